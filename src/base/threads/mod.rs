//! Whose threads a call runs on: the host program's, latsum's own, or those of a rayon pool.
//!
//! Work is cut into *shares*, one for each thread of a *team*. Share k goes to the same thread on
//! every call, which then finds its part of a solver's fields in its own cache.

mod affinity;
mod pools;
mod spinning;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use rayon::{Scope, ThreadPool};

pub(crate) use self::affinity::{cores, on_all_cores};
use self::pools::Pools;
use self::spinning::Lease;
use super::{Stack, unpoisoned, with_default_float_mode};
use crate::error::Result;

/// Threads that a program has already, such as OpenMP's, for [`Cpu::on_threads`](crate::Cpu::on_threads).
///
/// ```
/// use latsum::{Cpu, Threads};
///
/// struct Pool(rayon::ThreadPool);
///
/// impl Threads for Pool {
///     fn count(&self) -> usize {
///         self.0.current_num_threads()
///     }
///
///     fn broadcast(&self, shares: usize, work: &(dyn Fn(usize) + Sync)) {
///         self.0.broadcast(|own| (own.index()..shares).step_by(own.num_threads()).for_each(work));
///     }
/// }
///
/// let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
/// assert_eq!(Cpu::new().on_threads(Pool(pool)).threads(), 3);
/// ```
pub trait Threads: Send + Sync + 'static {
    /// How many threads a broadcast from this thread would have now. It is asked on each call.
    fn count(&self) -> usize;

    /// Calls `work(k)` for each k below `shares`, and returns when all have ended.
    ///
    /// Share k is the k-th contiguous part of a field, so it is best given to the thread that works
    /// on that part elsewhere. Any order on any threads gives the same result. `work` never panics.
    fn broadcast(&self, shares: usize, work: &(dyn Fn(usize) + Sync));
}

pub(crate) const MAX_THREADS: usize = 1024;

/// Below this cost, in bytes, even threads that are awake take longer to reach than the work does.
const LEAST_SHARED_BYTES: usize = 64 << 10;

/// Each thread that takes part costs the caller about as much as reading this many bytes.
const BYTES_PER_WAKING_THREAD: usize = 1 << 20;
const BYTES_PER_SPINNING_THREAD: usize = 8 << 10;

type Work<'a> = dyn Fn(usize) + Sync + 'a;

/// Where a back end gets its threads.
#[derive(Clone, derive_more::Debug)]
pub(crate) enum ThreadSource {
    /// The rayon pool of whoever calls, or else as many threads as the global one has.
    Callers,
    Own(usize, #[debug(skip)] Arc<Pools>),
    Host(#[debug(skip)] Arc<dyn Threads>),
}

impl ThreadSource {
    pub(crate) fn start(count: usize) -> Result<Self> {
        let pools = Arc::<Pools>::default();
        pools.spinning(count)?;
        Ok(Self::Own(count, pools))
    }

    /// Runs work that may use rayon.
    pub(crate) fn install<R: Send>(&self, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
        let (mut work, mut outcome) = (Some(work), None);
        self.enter(&mut || outcome = work.take().map(|work| work()))?;
        outcome.expect("the work has run")
    }

    /// This much is compiled only once.
    fn enter(&self, work: &mut (dyn FnMut() + Send)) -> Result<()> {
        match self.rayon()? {
            Some(pool) => pool.install(work),
            None => work(),
        }
        Ok(())
    }

    /// `None` stands for the pool that rayon would choose.
    fn rayon(&self) -> Result<Option<&ThreadPool>> {
        match self {
            Self::Own(count, pools) => pools.rayon(*count).map(Some),
            _ => pools::callers_rayon(),
        }
    }

    /// The calling thread is the only one while no others can be started.
    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Host(threads) => threads.count().clamp(1, MAX_THREADS),
            Self::Own(count, pools) => pools.spinning(*count).map_or(1, |_| *count),
            Self::Callers => self.rayon().map_or(1, |pool| {
                pool.map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads)
            }),
        }
    }

    /// As many threads as some steps are worth. `cost` is the bytes that one could read in their time.
    pub(crate) fn team(&self, cost: usize, steps: usize) -> Team<'_> {
        let alone = Team { size: 1, members: Members::Caller };
        // Even asking for the thread count would start them.
        if cost < LEAST_SHARED_BYTES || steps < 2 {
            return alone;
        }
        let count = self.count();
        let [size, woken] = [BYTES_PER_SPINNING_THREAD, BYTES_PER_WAKING_THREAD]
            .map(|bytes| count.min(steps).min(cost / bytes));
        let spinning = match self {
            _ if size < 2 => return alone,
            Self::Host(threads) => return Team { size, members: Members::Host(&**threads) },
            Self::Own(_, pools) => pools.spinning(count).ok(),
            Self::Callers if rayon::current_thread_index().is_some() => None,
            Self::Callers => pools::GLOBAL.spinning(count).ok(),
        };
        match spinning.and_then(|pool| pool.lease()) {
            Some(lease) if woken > 1 || lease.is_in_demand() => {
                Team { size, members: Members::Spinning(lease) }
            }
            _ if woken < 2 => alone,
            // Another caller has the spinning threads, or this one is rayon's.
            _ => self
                .rayon()
                .map_or(alone, |pool| Team { size: woken, members: Members::Rayon(pool) }),
        }
    }
}

/// The threads of one call.
pub(crate) struct Team<'a> {
    pub(crate) size: usize,
    members: Members<'a>,
}

enum Members<'a> {
    Caller,
    Host(&'a dyn Threads),
    Spinning(Lease<'a>),
    Rayon(Option<&'a ThreadPool>),
}

impl Team<'_> {
    /// Calls `work` with each share's number, in the default floating-point mode.
    ///
    /// A thread that cannot get its stack takes no part, and a host may leave shares out, or give
    /// one twice. So `work` has to claim what it does, and the caller to see to the rest.
    pub(crate) fn broadcast(&self, stack: Stack, work: impl Fn(usize) + Sync) {
        let (size, panic) = (self.size, Mutex::new(None));
        let caught = &panic;
        // It owns what it needs, as each pointer to follow is a wait for the caller's cache.
        self.start(&move |share| {
            if share < size {
                guarded(stack, &work, share, caught);
            }
        });
        if let Some(payload) = unpoisoned(panic.into_inner()) {
            resume_unwind(payload);
        }
    }

    fn start(&self, work: &Work<'_>) {
        let size = self.size;
        match &self.members {
            Members::Caller => work(0),
            Members::Host(threads) => threads.broadcast(size, work),
            Members::Spinning(lease) => lease.broadcast(size, work),
            Members::Rayon(None) => rayon::in_place_scope(|scope| fan_out(scope, size, work)),
            Members::Rayon(Some(pool)) => pool.in_place_scope(|scope| fan_out(scope, size, work)),
        }
    }
}

fn guarded(
    stack: Stack,
    work: &Work<'_>,
    share: usize,
    panic: &Mutex<Option<Box<dyn Any + Send>>>,
) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(|| on_this_thread(stack, work, share))) {
        *unpoisoned(panic.lock()) = Some(payload);
    }
}

/// Does one share, as a team's thread would.
pub(crate) fn on_this_thread(stack: Stack, work: &Work<'_>, share: usize) -> Result<()> {
    stack.run(|| with_default_float_mode(|| work(share)))
}

/// The caller takes a share too: it is the one thread that is sure to be awake.
fn fan_out<'a>(scope: &Scope<'a>, shares: usize, work: &'a Work<'_>) {
    (1..shares).for_each(|share| scope.spawn(move |_| work(share)));
    work(0);
}
