//! Shares a job between threads. Sums are exact, so who takes which piece does not matter.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::Scope;

use super::simd::{self, Isa, Task};
use super::{Cpu, with_default_float_mode};
use crate::backend::Sink;
use crate::exact::Windows;

/// A thread is woken only for this much work: below it, waking costs more than it saves.
const BYTES_PER_WORKER: usize = 1 << 20;

/// Enough to even out threads of unequal speed, and few enough to keep the pieces long.
const PIECES_PER_WORKER: usize = 16;

/// Work that comes in independent steps, and gives some exact sums.
pub(super) trait Job: Sync {
    fn steps(&self) -> usize;

    /// The cost of all steps, as the bytes that could be read in that time.
    fn cost(&self) -> usize;

    /// One thread's share. Must be `#[inline(always)]`.
    fn work<I: Isa>(&self, pieces: Pieces<'_>) -> Windows;
}

/// Ranges of steps. Each step is given out once, to one of the threads.
#[derive(Clone, Copy)]
pub(super) struct Pieces<'a> {
    next: &'a AtomicUsize,
    len: usize,
    steps: usize,
}

impl Iterator for Pieces<'_> {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let start = self.next.fetch_add(self.len, Ordering::Relaxed);
        (start < self.steps).then(|| start..self.steps.min(start + self.len))
    }
}

struct Share<'a, J>(&'a J, Pieces<'a>);

impl<J: Job> Task for Share<'_, J> {
    type Output = Windows;

    #[inline(always)]
    fn run<I: Isa>(self) -> Windows {
        self.0.work::<I>(self.1)
    }
}

impl Cpu {
    pub(super) fn run(&self, job: &impl Job, sink: &mut dyn Sink) {
        let steps = job.steps();
        let workers = match (job.cost() / BYTES_PER_WORKER).min(steps) {
            // Even asking for the thread count would start rayon's pool.
            0 | 1 => 1,
            wanted => wanted.min(self.threads()),
        };
        let len = steps.div_ceil(workers * PIECES_PER_WORKER).max(1);
        let pieces = Pieces { next: &AtomicUsize::new(0), len, steps };
        let work = || with_default_float_mode(|| simd::dispatch(self.simd, Share(job, pieces)));
        let totals = if workers == 1 { work() } else { self.share(workers, &work) };
        totals.iter().for_each(|total| sink.take(total));
    }

    fn share(&self, workers: usize, work: &Work<'_>) -> Windows {
        let mut shares: Vec<_> = (0..workers).map(|_| Windows::default()).collect();
        match &self.pool {
            Some(pool) => pool.in_place_scope(|scope| fan_out(scope, &mut shares, work)),
            None => rayon::in_place_scope(|scope| fan_out(scope, &mut shares, work)),
        }
        Windows::merge(&shares)
    }
}

type Work<'a> = dyn Fn() -> Windows + Sync + 'a;

/// The caller takes a share too: it is the one thread that is sure to be awake.
fn fan_out<'a>(scope: &Scope<'a>, shares: &'a mut [Windows], work: &'a Work<'_>) {
    let (own, others) = shares.split_first_mut().expect("there is a worker");
    for share in others {
        scope.spawn(|_| *share = work());
    }
    *own = work();
}
