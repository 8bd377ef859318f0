//! Where the reductions run.

use std::ffi::c_void;

use latsum::{Cpu, Cuda, Hip, Ranks};
use latsum_erased::{Device, Failure};

use crate::pointers::{Room, input};
use crate::{Callbacks, Status, Threads, guard};

const STREAM_PER_THREAD: usize = 2;

/// The CPU, or one stream of one GPU. Threads may share it. In a forked process, that of the CPU
/// starts its threads anew, and that of a GPU gives an error.
pub struct Backend(Device);

/// # Safety
/// Unless it is null, the pointer must be one that was made here and not yet freed.
pub(crate) unsafe fn device<'a>(backend: *const Backend) -> Result<&'a Device, Failure> {
    // SAFETY: the caller's promise.
    Ok(&unsafe { input("backend", backend, 1) }?[0].0)
}

/// # Safety
/// Unless it is null, `backend` must lead to room for a pointer.
unsafe fn create(
    backend: *mut *mut Backend,
    open: impl FnOnce() -> Result<Device, Failure>,
) -> Status {
    guard(|| {
        // SAFETY: the C caller's promise.
        let backend = unsafe { Room::new("backend", backend, 1) }?;
        backend.fill(&[Box::into_raw(Box::new(Backend(open()?)))])
    })
}

/// Makes a back end for host memory, with threads of its own. With 0 `threads`, it has one for each core
/// that the job was given. An OpenMP program is faster with `latsum_cpu_new_openmp`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_cpu_new(threads: usize, backend: *mut *mut Backend) -> Status {
    let threads = if threads == 0 { Ranks::single().cores() } else { threads };
    // SAFETY: the caller's promise.
    unsafe { create(backend, || Ok(Device::Cpu(Cpu::new().with_threads(threads)?))) }
}

/// Makes a back end for host memory, on the program's own threads. It keeps a copy of `threads`, whose
/// context must outlive it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_cpu_new_on_threads(
    threads: *const Threads,
    backend: *mut *mut Backend,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        let callbacks = || Callbacks::new(&input("threads", threads, 1)?[0]);
        create(backend, || Ok(Device::Cpu(Cpu::new().on_threads(callbacks()?))))
    }
}

/// Makes a back end for the device and managed memory of an NVIDIA GPU.
///
/// Its work is queued on `stream`, a `cudaStream_t` of that GPU which must outlive it. Null is the
/// legacy default stream, and `cudaStreamPerThread` is refused. Each call makes the GPU current, as
/// `cudaSetDevice` does. Calls are refused while the stream is being captured, and after
/// `cudaDeviceReset`; a new back end then works.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_cuda_new(
    device: usize,
    stream: *mut c_void,
    backend: *mut *mut Backend,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        create(backend, || Ok(Device::Cuda(Cuda::on_stream(device, shared("cuda", stream)?)?)))
    }
}

/// The same for an AMD GPU and a `hipStream_t`. It must not be used after `hipDeviceReset`.
///
/// The first one for each GPU holds some hard sums against the CPU's, and is an error if a bit differs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_hip_new(
    device: usize,
    stream: *mut c_void,
    backend: *mut *mut Backend,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { create(backend, || Ok(Device::Cuda(Hip::on_stream(device, shared("hip", stream)?)?))) }
}

/// Any thread may use a back end.
fn shared(runtime: &str, stream: *mut c_void) -> Result<*mut c_void, Failure> {
    if stream.addr() == STREAM_PER_THREAD {
        return Err(Failure::Argument(format!(
            "{runtime}StreamPerThread is another stream on each thread"
        )));
    }
    Ok(stream)
}

/// Frees a back end, or does nothing with null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_backend_free(backend: *mut Backend) {
    guard(|| {
        // SAFETY: it came from `Box::into_raw`, by the caller's promise.
        drop((!backend.is_null()).then(|| unsafe { Box::from_raw(backend) }));
        Ok(())
    });
}
