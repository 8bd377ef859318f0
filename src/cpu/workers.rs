//! Shares a job between threads. Sums are exact, so who takes which piece does not matter.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::Scope;

use super::simd::{self, Isa, Task};
use super::{Cpu, Stack, with_default_float_mode};
use crate::Result;
use crate::exact::Windows;
use crate::totals::{Candidate, Totals};

/// A thread is woken only for this much work: below it, waking costs more than it saves.
const BYTES_PER_WORKER: usize = 1 << 20;

/// Enough to even out threads of unequal speed, and few enough to keep the pieces long.
const PIECES_PER_WORKER: usize = 16;

/// A thread holds about this many finished results before it delivers them. So a job with very
/// many needs no second copy of them all, and the threads seldom wait for each other.
const RESULTS_PER_DELIVERY: usize = 1 << 10;

/// Work that comes in independent steps. They fall into segments of equal length, and each segment
/// has results of its own.
pub(super) trait Job: Sync {
    fn segments(&self) -> usize;

    fn steps_per_segment(&self) -> usize;

    /// The cost of all steps, as the bytes that could be read in that time.
    fn cost(&self) -> usize;

    /// What each thread needs.
    fn stack(&self) -> Stack {
        Stack::default()
    }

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
    /// How many steps this thread has been given.
    taken: usize,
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
        self.pieces.taken += end - start;
        Some(start - self.segment.start..end - self.segment.start)
    }
}

/// One thread's shares, each with its segment.
type Shares = Vec<(usize, Share)>;

struct Worker<'a, 't, J> {
    job: &'a J,
    pieces: Pieces<'a>,
    totals: &'a Mutex<&'t mut Totals>,
}

impl<J: Job> Task for Worker<'_, '_, J> {
    /// The shares that are still to be delivered.
    type Output = Shares;

    #[inline(always)]
    fn run<I: Isa>(self) -> Shares {
        let Self { job, mut pieces, totals } = self;
        let (mut whole, mut partial, mut results) = (Shares::new(), Shares::new(), 0);
        while let Some(step) = pieces.peek() {
            let len = job.steps_per_segment();
            let (segment, taken_before) = (step / len, pieces.taken);
            let stretch =
                Stretch { pieces: &mut pieces, segment: segment * len..(segment + 1) * len };
            let share = job.work::<I>(segment, stretch);
            if pieces.taken - taken_before < len {
                partial.push((segment, share));
                continue;
            }
            results += 1 + share.sums.iter().len() + share.maxima.len();
            whole.push((segment, share));
            if results >= RESULTS_PER_DELIVERY {
                let mut totals = totals.lock().unwrap_or_else(PoisonError::into_inner);
                deliver(job, std::mem::take(&mut whole), &mut totals);
                results = 0;
            }
        }
        whole.append(&mut partial);
        whole
    }
}

/// The shares must make up whole segments.
#[inline(never)]
fn deliver(job: &impl Job, mut shares: Shares, totals: &mut Totals) {
    shares.sort_by_key(|&(segment, _)| segment);
    for shares in shares.chunk_by(|a, b| a.0 == b.0) {
        match shares {
            [(segment, only)] => job.deliver(*segment, only, totals),
            _ => job.deliver(shares[0].0, &Share::merge(shares), totals),
        }
    }
}

impl Cpu {
    pub(super) fn run(&self, job: &impl Job, totals: &mut Totals) -> Result<()> {
        let steps = job.segments() * job.steps_per_segment();
        let (workers, len) = (self.workers(job.cost(), steps), self.piece_len(job.cost(), steps));
        let (next, shared) = (&AtomicUsize::new(0), &Mutex::new(&mut *totals));
        let work = || {
            let pieces = Pieces { next, len, steps, rest: 0..0, taken: 0 };
            simd::dispatch(self.simd, Worker { job, pieces, totals: shared })
        };
        let shares = self.share(workers, job.stack(), &work)?;
        deliver(job, shares.into_iter().flatten().collect(), totals);
        Ok(())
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

    /// Calls `work` on up to so many threads, in the default floating-point mode. Any one call must
    /// be able to do the whole job, as a thread that cannot get its stack takes no part.
    pub(super) fn share<R: Send>(
        &self,
        workers: usize,
        stack: Stack,
        work: &Work<'_, R>,
    ) -> Result<Vec<R>> {
        let work = &|| stack.run(|| with_default_float_mode(work));
        if workers == 1 {
            return Ok(vec![work()?]);
        }
        let mut shares: Vec<_> = (0..workers).map(|_| None).collect();
        let work = &|| Some(work());
        match self.threads.pool()? {
            Some(pool) => pool.in_place_scope(|scope| fan_out(scope, &mut shares, work)),
            None => rayon::in_place_scope(|scope| fan_out(scope, &mut shares, work)),
        }
        let is_done = shares.iter().flatten().any(Result::is_ok);
        shares.into_iter().flatten().filter(|share| share.is_ok() || !is_done).collect()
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
