//! NVIDIA's driver, through cudarc.

mod compiler;
mod nvrtc;

use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, LazyLock};

use cudarc::driver::result::{self, event, module, occupancy, stream};
use cudarc::driver::sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
use cudarc::driver::sys::{self, CUcontext, CUdevice_attribute, CUpointer_attribute, CUresult};
use cudarc::driver::{CudaContext, DriverError};

use self::compiler::Compiler;
use self::nvrtc::{Nvrtc, Version};
use super::library::Starter;
use super::{Command, Driver, Handle, Outcome, Properties, Resource, Runtime, STATIC_SHARED_BYTES};
use crate::error::{Error, Result};

struct CudaDriver {
    /// The device's primary context, which the CUDA runtime uses too.
    context: Arc<CudaContext>,
    /// A reset keeps the context's handle, and changes this.
    context_id: Option<u64>,
    compiler: Compiler,
}

static STARTER: Starter = Starter::of("CUDA");

pub(super) fn has_compiler() -> Result<bool> {
    Ok(Nvrtc::installed()?.next().is_some())
}

pub(super) fn open(ordinal: usize) -> Result<(Box<dyn Driver>, Properties)> {
    use CUdevice_attribute::{
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, CU_DEVICE_ATTRIBUTE_WARP_SIZE,
    };
    let failed = |error| Error::NoGpu {
        reason: format!("GPU {ordinal} does not open: {}", describe(error)),
    };
    let context = CudaContext::new(ordinal).map_err(failed)?;
    let count = |attribute| context.attribute(attribute).map(|n| n as usize).map_err(failed);
    let (major, minor) = context.compute_capability().map_err(failed)?;
    let compiler = Compiler::new(10 * major + minor, driver_version().map_err(failed)?)?;
    let warp_size = count(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?;
    let properties = Properties {
        runtime: Runtime::Cuda,
        ordinal,
        name: context.name().map_err(failed)?,
        total_memory: context.total_mem().map_err(failed)?,
        warp_size,
        dynamic_shared_bytes: count(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            - STATIC_SHARED_BYTES,
        // PTX leaves the order of an instruction's additions open. The tests have checked it on this architecture.
        has_tensor_chains: (major, minor, warp_size) == (9, 0, 32),
        multiprocessors: count(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        compiler: compiler.identity(),
    };
    Ok((Box::new(CudaDriver { context_id: id_of(&context), context, compiler }), properties))
}

pub(super) fn count() -> Result<usize> {
    let no_gpu = |reason: &str| Error::NoGpu { reason: reason.into() };
    // cudarc panics at the first call into a library that is missing.
    // SAFETY: loading NVIDIA's driver runs only its own initialisers.
    if !STARTER.is_known() && !unsafe { sys::is_culib_present() } {
        return Err(no_gpu("the NVIDIA driver's library (libcuda) was not found"));
    }
    STARTER.check()?;
    let count = CudaContext::device_count()
        .map_err(|error| no_gpu(&format!("the NVIDIA driver says: {}", describe(error))))?;
    if count == 0 {
        return Err(no_gpu("the NVIDIA driver finds no device"));
    }
    Ok(count as usize)
}

/// There is none after a reset, until the context is used again, nor with a driver before CUDA 12.
fn id_of(context: &CudaContext) -> Option<u64> {
    type GetId = unsafe extern "C" fn(CUcontext, &mut u64) -> CUresult;
    // SAFETY: the driver is loaded, and stays so. This is the type in cuda.h.
    static GET_ID: LazyLock<Option<GetId>> =
        LazyLock::new(|| unsafe { sys::culib().get(b"cuCtxGetId").ok().map(|function| *function) });
    let mut id = 0;
    // SAFETY: the handle of a primary context stays valid for as long as it is retained.
    unsafe { (*GET_ID)?(context.cu_ctx(), &mut id) }.result().ok().map(|()| id)
}

fn driver_version() -> Result<Version, DriverError> {
    let mut version = 0;
    // SAFETY: the call writes one integer.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
    Ok(Version(version / 1000, version % 1000 / 10))
}

fn describe(error: DriverError) -> String {
    let text = error.error_string().map_or("unknown error".into(), |text| text.to_string_lossy());
    format!("{text} ({:?})", error.0)
}

fn handle<T>(made: Result<*mut T, DriverError>) -> Outcome<Handle> {
    made.map(Handle::of).map_err(describe)
}

#[expect(clippy::undocumented_unsafe_blocks, reason = "each is safe as its handles are valid")]
impl Driver for CudaDriver {
    fn check_alive(&self) -> Result<()> {
        STARTER.check()?;
        if id_of(&self.context) != self.context_id {
            let reason = "it was reset after this back end was made, so make a new one".into();
            return Err(Error::Gpu { action: "queue work", reason });
        }
        Ok(())
    }

    fn make_current(&self) -> Outcome<()> {
        self.context.bind_to_thread().map_err(describe)
    }

    fn current(&self) -> Option<Handle> {
        result::ctx::get_current().ok().flatten().map(Handle::of)
    }

    fn restore(&self, context: Handle) {
        // Whoever made it current keeps it alive.
        _ = unsafe { result::ctx::set_current(context.raw()) };
    }

    fn compile(&self, source: &str) -> Outcome<Vec<u8>> {
        self.compiler.compile(source)
    }

    fn load(&self, binary: &[u8]) -> Outcome<Handle> {
        let loaded = unsafe { module::load_data(binary.as_ptr().cast()) };
        handle(loaded.and_then(|loaded| unsafe { module::get_function(loaded, c"kernel".into()) }))
    }

    fn occupancy(&self, kernel: Handle, threads: usize) -> Outcome<usize> {
        use occupancy::max_active_block_per_multiprocessor_with_flags as blocks;
        Ok(unsafe { blocks(kernel.raw(), threads as i32, 0, 0) }.map_err(describe)? as usize)
    }

    fn new_stream(&self) -> Outcome<Handle> {
        handle(stream::create(stream::StreamKind::NonBlocking))
    }

    fn new_event(&self) -> Outcome<Handle> {
        handle(event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING))
    }

    fn allocate(&self, stream: Option<Handle>, bytes: usize) -> Outcome<Option<u64>> {
        let allocated = match stream.filter(|_| self.context.has_async_alloc()) {
            Some(stream) => unsafe { result::malloc_async(stream.raw(), bytes) },
            None => unsafe { result::malloc_sync(bytes) },
        };
        match allocated {
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            _ => allocated.map(Some).map_err(describe),
        }
    }

    fn allocate_pinned(&self, bytes: usize) -> Outcome<(*mut u8, u64)> {
        let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
        let (host, mut device) =
            (unsafe { result::malloc_host(bytes, flags) }.map_err(describe)?, 0);
        let mapped = unsafe { sys::cuMemHostGetDevicePointer_v2(&raw mut device, host, 0) };
        mapped.result().map(|()| (host.cast(), device)).map_err(describe)
    }

    fn available_memory(&self) -> Outcome<usize> {
        Ok(result::mem_get_info().map_err(describe)?.0)
    }

    fn owner(&self, address: usize) -> Outcome<Option<usize>> {
        let mut asked = [
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        ];
        // Each takes 32 bits at most. An unknown address leaves them as they are, and is no error.
        let mut values = [0_u32; 3];
        let mut places = values.each_mut().map(|value| ptr::from_mut(value).cast());
        unsafe {
            sys::cuPointerGetAttributes(3, asked.as_mut_ptr(), places.as_mut_ptr(), address as u64)
        }
        .result()
        .map_err(describe)?;
        let [kind, is_managed, ordinal] = values;
        let on_device =
            (kind == sys::CUmemorytype::CU_MEMORYTYPE_DEVICE as u32).then_some(ordinal as usize);
        Ok(if is_managed != 0 { Some(self.context.ordinal()) } else { on_device })
    }

    unsafe fn submit(&self, stream: Handle, command: Command<'_>) -> Outcome<()> {
        let on = stream.raw();
        let submitted = unsafe {
            match command {
                Command::Clear { address, bytes } => result::memset_d8_async(address, 0, bytes, on),
                Command::Copy { to, from, bytes } => result::memcpy_dtod_async(to, from, bytes, on),
                Command::Upload { to, from } => result::memcpy_htod_async(to, &*from, on),
                Command::Download { to, from } => result::memcpy_dtoh_async(&mut *to, from, on),
                Command::Launch { kernel, blocks, threads, shared_bytes, arguments } => {
                    let (grid, block) = ((blocks as u32, 1, 1), (threads as u32, 1, 1));
                    let parameters = &mut [arguments.as_ptr() as *mut c_void];
                    let limit =
                        sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                    if shared_bytes > 0 {
                        result::function::set_function_attribute(
                            kernel.raw(),
                            limit,
                            shared_bytes as i32,
                        )
                        .map_err(describe)?;
                    }
                    result::launch_kernel(
                        kernel.raw(),
                        grid,
                        block,
                        shared_bytes as u32,
                        on,
                        parameters,
                    )
                }
                Command::Free { address } if self.context.has_async_alloc() => {
                    result::free_async(address, on)
                }
                Command::Free { address } => {
                    stream::synchronize(on).and(result::free_sync(address))
                }
                Command::Record { event } => event::record(event.raw(), on),
                Command::Await { event } => {
                    stream::wait_event(on, event.raw(), CU_EVENT_WAIT_DEFAULT)
                }
            }
        };
        submitted.map_err(describe)
    }

    fn wait_for_stream(&self, stream: Handle) -> Outcome<()> {
        unsafe { stream::synchronize(stream.raw()) }.map_err(describe)
    }

    fn wait_for_event(&self, event: Handle) -> Outcome<()> {
        unsafe { event::synchronize(event.raw()) }.map_err(describe)
    }

    fn is_idle(&self, stream: Handle) -> Outcome<bool> {
        match unsafe { sys::cuStreamQuery(stream.raw()) } {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            status => status.result().map(|()| true).map_err(describe),
        }
    }

    fn is_captured(&self, stream: Handle) -> Outcome<bool> {
        let none = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        let mut capture = none;
        match unsafe { sys::cuStreamIsCapturing(stream.raw(), &raw mut capture) } {
            CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT => Ok(true),
            status => status.result().map(|()| capture != none).map_err(describe),
        }
    }

    unsafe fn release(&self, resource: Resource) -> Outcome<()> {
        let released = match resource {
            Resource::Stream(stream) => unsafe { stream::destroy(stream.raw()) },
            Resource::Event(event) => unsafe { event::destroy(event.raw()) },
            Resource::Memory(address) => unsafe { result::free_sync(address) },
            Resource::Pinned(host) => unsafe { result::free_host(host.cast()) },
        };
        released.map_err(describe)
    }
}
