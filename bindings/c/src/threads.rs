//! The calling program's own threads.

use std::ffi::c_void;

use latsum_erased::Failure;

/// Does one share of a job. It always returns.
pub type Work = unsafe extern "C" fn(job: *const c_void, share: usize);

/// Threads that the program has already. `latsum_openmp.h` fills this in for OpenMP's.
#[repr(C)]
pub struct Threads {
    /// It is passed to both functions, on whichever thread calls latsum.
    pub context: *mut c_void,
    /// How many threads a broadcast from this thread would have now. It is asked on each call.
    pub count: Option<unsafe extern "C" fn(context: *mut c_void) -> usize>,
    /// Calls `work(job, k)` for each k below `shares`, and returns when all have ended. Share k is the
    /// k-th contiguous part of a field. Any order on any threads gives the same result.
    pub broadcast: Option<
        unsafe extern "C" fn(context: *mut c_void, shares: usize, work: Work, job: *const c_void),
    >,
}

pub(crate) struct Callbacks {
    context: *mut c_void,
    count: unsafe extern "C" fn(*mut c_void) -> usize,
    broadcast: unsafe extern "C" fn(*mut c_void, usize, Work, *const c_void),
}

// SAFETY: the header says that the functions are called on any thread that calls latsum.
unsafe impl Send for Callbacks {}
// SAFETY: likewise.
unsafe impl Sync for Callbacks {}

impl Callbacks {
    /// # Safety
    /// The functions must do as `Threads` says, for as long as this lives.
    pub(crate) unsafe fn new(threads: &Threads) -> Result<Self, Failure> {
        let missing = |name| Failure::Argument(format!("threads->{name} is a null pointer"));
        Ok(Self {
            context: threads.context,
            count: threads.count.ok_or_else(|| missing("count"))?,
            broadcast: threads.broadcast.ok_or_else(|| missing("broadcast"))?,
        })
    }
}

type Job<'a> = &'a (dyn Fn(usize) + Sync);

impl latsum::Threads for Callbacks {
    fn count(&self) -> usize {
        // SAFETY: the promise to `new`.
        unsafe { (self.count)(self.context) }
    }

    fn broadcast(&self, shares: usize, job: Job<'_>) {
        unsafe extern "C" fn work(job: *const c_void, share: usize) {
            // SAFETY: it is the pointer below, and the broadcast has not returned.
            unsafe { (*job.cast::<Job<'_>>())(share) }
        }

        // SAFETY: the promise to `new`.
        unsafe { (self.broadcast)(self.context, shares, work, (&raw const job).cast()) }
    }
}
