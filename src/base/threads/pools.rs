//! Starts threads, in a process that may fork or may be unable to start any.
//!
//! A fork copies no thread but the one that calls it, so a pool is of use only to the process that
//! started it. Nothing here takes a lock, which a fork could leave locked for ever.

use std::error::Error as _;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, process, thread};

use once_cell::race::OnceBox;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::spinning::SpinningPool;
use super::{cores, on_all_cores};
use crate::base::host_memory;
use crate::error::{Error, Result};

/// What Rust gives a new thread.
const STACK_BYTES: usize = 2 << 20;

/// For back ends that have no threads of their own.
pub(super) static GLOBAL: Pools =
    Pools { spinning: PerProcess(OnceBox::new()), rayon: PerProcess(OnceBox::new()) };

/// Each is started when it is first needed.
#[derive(Default)]
pub(crate) struct Pools {
    /// For reductions and updates.
    spinning: PerProcess<SpinningPool>,
    /// For packing and files.
    rayon: PerProcess<ThreadPool>,
}

impl Pools {
    pub(super) fn spinning(&self, threads: usize) -> Result<&SpinningPool> {
        self.spinning.current(&|| start(threads, || SpinningPool::new(threads)))
    }

    pub(super) fn rayon(&self, threads: usize) -> Result<&ThreadPool> {
        self.rayon.current(&|| start_rayon(threads))
    }
}

fn start_rayon(threads: usize) -> Result<ThreadPool> {
    start(threads, || ThreadPoolBuilder::new().num_threads(threads).build())
}

fn start<Pool, E: ToString>(
    threads: usize,
    build: impl FnOnce() -> Result<Pool, E>,
) -> Result<Pool> {
    check_room_for(threads)?;
    on_all_cores(build).map_err(|error| Error::Threads { threads, reason: error.to_string() })
}

/// `None` stands for the pool that rayon would choose.
pub(super) fn callers_rayon() -> Result<Option<&'static ThreadPool>> {
    if rayon::current_thread_index().is_some() || has_global_pool()? {
        return Ok(None);
    }
    GLOBAL.rayon.current(&|| start_rayon(default_count())).map(Some)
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
            let has_failed = on_all_cores(|| ThreadPoolBuilder::new().build_global())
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
    asked.filter(|&count| count > 0).unwrap_or_else(cores)
}

/// A thread that gets its stack and nothing more aborts the process.
fn check_room_for(threads: usize) -> Result<()> {
    host_memory::check_address_space(threads.saturating_mul(STACK_BYTES))
        .map_err(|error| Error::Threads { threads, reason: format!("their stacks of {error}") })
}

/// A pool for the process that asked first, and then those for its forks.
struct PerProcess<Pool>(OnceBox<Started<Pool>>);

struct Started<Pool> {
    process: u32,
    /// Only `drop` takes it.
    pool: Option<Pool>,
    later: PerProcess<Pool>,
}

impl<Pool> Default for PerProcess<Pool> {
    fn default() -> Self {
        Self(OnceBox::new())
    }
}

impl<Pool> PerProcess<Pool> {
    fn current(&self, start: &dyn Fn() -> Result<Pool>) -> Result<&Pool> {
        let process = process::id();
        let started = self.0.get_or_try_init(|| {
            start()
                .map(|pool| Box::new(Started { process, pool: Some(pool), later: Self::default() }))
        })?;
        match &started.pool {
            Some(pool) if started.process == process => Ok(pool),
            _ => started.later.current(start),
        }
    }
}

impl<Pool> Drop for Started<Pool> {
    fn drop(&mut self) {
        // Ending a pool takes the locks of its threads.
        if self.process != process::id() {
            std::mem::forget(self.pool.take());
        }
    }
}
