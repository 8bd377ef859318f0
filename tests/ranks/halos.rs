//! The memory that a GPU's halos are sent from.

use std::ffi::{c_int, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use latsum::mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Request};
use latsum::{
    Backend, Cpu, Cuda, Field, Lattice, LatticeMut, Max, Neighbours, Order, Ranks, Result, View,
    site_fn,
};

use crate::{emulator, in_process, lattice, on_ranks};

static TAKES_DEVICE_MEMORY: AtomicBool = AtomicBool::new(false);
static SENT_FROM: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Takes the place of the library's own. Any MPI can reach the emulator's device memory.
#[unsafe(no_mangle)]
extern "C" fn MPIX_Query_cuda_support() -> c_int {
    TAKES_DEVICE_MEMORY.load(Ordering::Relaxed).into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Isend(
    from: *const c_void,
    count: c_int,
    kind: MPI_Datatype,
    to: c_int,
    tag: c_int,
    communicator: MPI_Comm,
    request: *mut MPI_Request,
) -> c_int {
    SENT_FROM.lock().unwrap().push(from.addr());
    // SAFETY: the arguments are the caller's, unchanged.
    unsafe { ffi::PMPI_Isend(from, count, kind, to, tag, communicator, request) }
}

/// Each turn has other numbers in the same ghosts, and sums and maxima from both the interior and the rim.
fn turns<B: Backend>(backend: &B) -> Result<Vec<String>> {
    let mut x = Field::<f64, B>::gaussian(backend, lattice(&[6, 14]), 1)?;
    let (mut y, mut results) = (x.zeros_like()?, Vec::new());
    for _ in 0..3 {
        let hop = site_fn!([y = &mut y, x = Neighbours(&x)], {
            y.set(x.shift(1, 2).get() - x.shift(1, -1).get());
            (y.get() * y.get(), Max(y.get()))
        });
        results.push(format!("{:?}", (hop.run_by_slice(0)?, y.fingerprint()?)));
        x.axpy(0.5, &y)?;
    }
    Ok(results)
}

fn is_on_device(gpu: &Cuda, address: usize) -> bool {
    // SAFETY: the view is never read.
    unsafe {
        View::<f32, _>::from_device_pointer(gpu, lattice(&[1]), Order::SiteMajor, address as _, 1)
    }
    .is_ok()
}

fn check(takes_device_memory: bool) -> Result<()> {
    in_process::load(&emulator::FOLDER);
    TAKES_DEVICE_MEMORY.store(takes_device_memory, Ordering::Relaxed);
    assert_eq!(
        std::hint::black_box(MPIX_Query_cuda_support as extern "C" fn() -> c_int)() == 1,
        takes_device_memory
    );
    let gpu = Cuda::new(0)?.with_ranks(&Ranks::world()?.with_grid([1, 2])?);
    assert_eq!(turns(&gpu)?, turns(&Cpu::new())?);
    let sent_from = SENT_FROM.lock().unwrap().clone();
    assert_eq!(sent_from, sent_from[..2].repeat(3), "each call has the same memory");
    assert_eq!(is_on_device(&Cuda::new(0)?, sent_from[0]), takes_device_memory);
    Ok(())
}

#[test]
fn halos_go_through_pinned_memory() {
    on_ranks(&[2], || check(false));
}

#[test]
fn an_mpi_that_takes_device_memory_gets_it() {
    on_ranks(&[2], || check(true));
}
