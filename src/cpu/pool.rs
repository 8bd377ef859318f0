//! The threads of a back end, in a process that may fork or may be unable to start any.
//!
//! A fork copies no thread but the one that calls it, so a pool is of use only to the process that
//! started it. Nothing here takes a lock, which a fork could leave locked for ever.

use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, process, thread};

use once_cell::race::OnceBox;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result, host_memory};

/// What Rust gives a new thread.
const STACK_BYTES: usize = 2 << 20;

#[derive(Clone, Debug)]
pub(crate) enum Threads {
    /// The rayon pool of whoever calls, or else the global one.
    Callers,
    Own(usize, Arc<Pools>),
}

impl Threads {
    pub(super) fn start(count: usize) -> Result<Self> {
        let threads = Self::Own(count, Arc::default());
        threads.pool()?;
        Ok(threads)
    }

    /// Runs work that may use rayon.
    pub(crate) fn install<R: Send>(&self, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
        let (mut work, mut outcome) = (Some(work), None);
        self.enter(&mut || outcome = work.take().map(|work| work()))?;
        outcome.expect("the work has run")
    }

    /// This much is compiled only once.
    fn enter(&self, work: &mut (dyn FnMut() + Send)) -> Result<()> {
        match self.pool()? {
            Some(pool) => pool.install(work),
            None => work(),
        }
        Ok(())
    }

    /// The calling thread is the only one while no others can be started.
    pub(super) fn count(&self) -> usize {
        match self.pool() {
            Ok(Some(pool)) => pool.current_num_threads(),
            Ok(None) => rayon::current_num_threads(),
            Err(_) => 1,
        }
    }

    /// `None` stands for the pool that rayon would choose.
    pub(super) fn pool(&self) -> Result<Option<&ThreadPool>> {
        static IN_PLACE_OF_GLOBAL: Pools = Pools(OnceBox::new());
        match self {
            Self::Own(count, pools) => pools.current(|| *count).map(Some),
            Self::Callers if rayon::current_thread_index().is_some() => Ok(None),
            Self::Callers if has_global_pool()? => Ok(None),
            Self::Callers => IN_PLACE_OF_GLOBAL.current(default_count).map(Some),
        }
    }
}

/// Starts rayon's global pool, unless the program has. rayon itself would panic if that failed, and
/// it never tries twice.
fn has_global_pool() -> Result<bool> {
    static TRIED_BY: AtomicU32 = AtomicU32::new(0);
    static RUNS_IN: AtomicU32 = AtomicU32::new(0);
    let process = process::id();
    if TRIED_BY.load(Ordering::Acquire) == 0 {
        check_room_for(default_count())?;
        if TRIED_BY.compare_exchange(0, process, Ordering::AcqRel, Ordering::Acquire).is_ok() {
            // Only a failure to start a thread has a source. Any other means that there is a pool.
            let has_failed = ThreadPoolBuilder::new()
                .build_global()
                .is_err_and(|error| error.source().is_some());
            RUNS_IN.store(if has_failed { u32::MAX } else { process }, Ordering::Release);
        }
    }
    // Another thread of this process may be starting it.
    while TRIED_BY.load(Ordering::Acquire) == process && RUNS_IN.load(Ordering::Acquire) == 0 {
        thread::yield_now();
    }
    Ok(RUNS_IN.load(Ordering::Acquire) == process)
}

/// As rayon counts them.
fn default_count() -> usize {
    let asked = env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    asked.filter(|&count| count > 0).unwrap_or_else(cores)
}

/// A thread that gets its stack and nothing more aborts the process.
fn check_room_for(threads: usize) -> Result<()> {
    host_memory::check_address_space(threads.saturating_mul(STACK_BYTES))
        .map_err(|error| Error::Threads { threads, reason: format!("their stacks of {error}") })
}

/// A pool for the process that asked first, and then those for its forks.
#[derive(Debug, Default)]
pub(crate) struct Pools(OnceBox<Started>);

struct Started {
    process: u32,
    /// Only `drop` takes it.
    pool: Option<ThreadPool>,
    later: Pools,
}

impl Pools {
    fn current(&self, count: impl Fn() -> usize) -> Result<&ThreadPool> {
        let started = self.0.get_or_try_init(|| {
            let threads = count();
            check_room_for(threads)?;
            let pool = (ThreadPoolBuilder::new().num_threads(threads).build())
                .map_err(|error| Error::Threads { threads, reason: error.to_string() })?;
            let started =
                Started { process: process::id(), pool: Some(pool), later: Self::default() };
            Result::<_>::Ok(Box::new(started))
        })?;
        match &started.pool {
            Some(pool) if started.process == process::id() => Ok(pool),
            _ => started.later.current(count),
        }
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        // Ending a pool takes the locks of its threads.
        if self.process != process::id() {
            std::mem::forget(self.pool.take());
        }
    }
}
