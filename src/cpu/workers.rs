//! Shares a job between threads. Sums are exact, so who takes which piece does not matter.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::Scope;

use super::simd::{self, Isa, Task};
use super::{Cpu, with_default_float_mode};
use crate::exact::Windows;
use crate::totals::{Candidate, Totals};

/// A thread is woken only for this much work: below it, waking costs more than it saves.
const BYTES_PER_WORKER: usize = 1 << 20;

/// Enough to even out threads of unequal speed, and few enough to keep the pieces long.
const PIECES_PER_WORKER: usize = 16;

/// Work that comes in independent steps. They fall into segments of equal length, and each segment
/// has results of its own.
pub(super) trait Job: Sync {
    fn segments(&self) -> usize;

    fn steps_per_segment(&self) -> usize;

    /// The cost of all steps, as the bytes that could be read in that time.
    fn cost(&self) -> usize;

    /// One thread's share of a segment. Must be `#[inline(always)]`.
    fn work<I: Isa>(&self, segment: usize, pieces: Stretch<'_, '_>) -> Share;

    /// Moves a segment's results to their places.
    fn deliver(&self, segment: usize, share: &Share, totals: &mut Totals);
}

pub(super) struct Share {
    pub(super) sums: Windows,
    pub(super) maxima: Vec<Candidate>,
}

impl Share {
    fn merge(shares: &[(usize, Self)]) -> Self {
        let shares = shares.iter().map(|(_, share)| share);
        let best = |k| shares.clone().map(|share| share.maxima[k]).max();
        let maxima = shares.clone().next().map_or(0, |share| share.maxima.len());
        Self {
            maxima: (0..maxima).filter_map(best).collect(),
            sums: Windows::merge(shares.map(|share| &share.sums)),
        }
    }
}

/// One thread's ranges of steps. Each step is given out once, to one of the threads.
struct Pieces<'a> {
    next: &'a AtomicUsize,
    len: usize,
    steps: usize,
    /// What is left of the last piece.
    rest: Range<usize>,
}

impl Pieces<'_> {
    fn peek(&mut self) -> Option<usize> {
        if self.rest.is_empty() {
            let start = self.next.fetch_add(self.len, Ordering::Relaxed);
            self.rest = start..self.steps.min(start + self.len);
        }
        (!self.rest.is_empty()).then_some(self.rest.start)
    }
}

/// A thread's ranges for as long as they lie in one segment, counted from its start.
pub(super) struct Stretch<'s, 'a> {
    pieces: &'s mut Pieces<'a>,
    segment: Range<usize>,
}

impl Iterator for Stretch<'_, '_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let start = self.pieces.peek().filter(|start| self.segment.contains(start))?;
        let end = self.pieces.rest.end.min(self.segment.end);
        self.pieces.rest.start = end;
        Some(start - self.segment.start..end - self.segment.start)
    }
}

/// One thread's shares, each with its segment.
type Shares = Vec<(usize, Share)>;

struct Worker<'a, J>(&'a J, Pieces<'a>);

impl<J: Job> Task for Worker<'_, J> {
    type Output = Shares;

    #[inline(always)]
    fn run<I: Isa>(self) -> Shares {
        let (Self(job, mut pieces), mut shares) = (self, Vec::new());
        while let Some(step) = pieces.peek() {
            let (segment, len) = (step / job.steps_per_segment(), job.steps_per_segment());
            let stretch =
                Stretch { pieces: &mut pieces, segment: segment * len..(segment + 1) * len };
            shares.push((segment, job.work::<I>(segment, stretch)));
        }
        shares
    }
}

impl Cpu {
    pub(super) fn run(&self, job: &impl Job, totals: &mut Totals) {
        let steps = job.segments() * job.steps_per_segment();
        let (workers, len) = (self.workers(job.cost(), steps), self.piece_len(job.cost(), steps));
        let next = &AtomicUsize::new(0);
        let work =
            || simd::dispatch(self.simd, Worker(job, Pieces { next, len, steps, rest: 0..0 }));
        let mut shares: Shares = self.share(workers, &work).into_iter().flatten().collect();
        shares.sort_by_key(|&(segment, _)| segment);
        for shares in shares.chunk_by(|a, b| a.0 == b.0) {
            match shares {
                [(segment, only)] => job.deliver(*segment, only, totals),
                _ => job.deliver(shares[0].0, &Share::merge(shares), totals),
            }
        }
    }

    /// How many threads some steps of this cost are worth.
    pub(super) fn workers(&self, cost: usize, steps: usize) -> usize {
        match (cost / BYTES_PER_WORKER).min(steps) {
            // Even asking for the thread count would start rayon's pool.
            0 | 1 => 1,
            wanted => wanted.min(self.threads()),
        }
    }

    /// How many of them a thread takes at a time.
    pub(super) fn piece_len(&self, cost: usize, steps: usize) -> usize {
        match self.workers(cost, steps) {
            1 => steps,
            workers => steps.div_ceil(workers * PIECES_PER_WORKER),
        }
    }

    /// Calls `work` once for each worker, in the default floating-point mode.
    pub(super) fn share<R: Default + Send>(&self, workers: usize, work: &Work<'_, R>) -> Vec<R> {
        let mut shares: Vec<_> = (0..workers).map(|_| R::default()).collect();
        let work = &|| with_default_float_mode(work);
        match &self.pool {
            _ if workers == 1 => shares[0] = work(),
            Some(pool) => pool.in_place_scope(|scope| fan_out(scope, &mut shares, work)),
            None => rayon::in_place_scope(|scope| fan_out(scope, &mut shares, work)),
        }
        shares
    }
}

type Work<'a, R> = dyn Fn() -> R + Sync + 'a;

/// The caller takes a share too: it is the one thread that is sure to be awake.
fn fan_out<'a, R: Send>(scope: &Scope<'a>, shares: &'a mut [R], work: &'a Work<'_, R>) {
    let (own, others) = shares.split_first_mut().expect("there is a worker");
    for share in others {
        scope.spawn(|_| *share = work());
    }
    *own = work();
}
