//! Runs a job on a team, and merges its threads' results. Sums are exact, so who takes which step
//! does not matter.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Mutex;

use smallvec::SmallVec;

use super::Cpu;
use super::shares::{Claims, Deal};
use super::simd::{self, Isa, Task};
use crate::base::exact::{Accumulators, Partials};
use crate::base::threads::{Team, on_this_thread};
use crate::base::{Reused, Stack, unpoisoned};
use crate::error::Result;
use crate::work::{Candidate, Totals};

/// A thread holds about this many finished results before it delivers them. So a job with very
/// many needs no second copy of them all, and the threads seldom wait for each other.
const RESULTS_PER_DELIVERY: usize = 1 << 10;

/// A job comes in independent *steps*. They fall into *segments* of equal length, and each segment has
/// results of its own.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) segments: usize,
    pub(super) steps_per_segment: usize,
    /// That of all steps, as the bytes that could be read in their time.
    pub(super) cost: usize,
    /// What each thread needs.
    pub(super) stack: Stack,
}

pub(super) trait Job: Sync {
    /// Does one thread's steps of a segment, and sets its sums and adds its maxima to `results`. Must
    /// be `#[inline(always)]`.
    fn work<I: Isa>(&self, segment: usize, chunks: SegmentSteps<'_, '_>, results: &mut Results);

    /// Moves a segment's results to their places.
    fn deliver(&self, segment: usize, results: &Results, totals: &mut Totals);
}

/// Those of some steps of one segment.
#[derive(Default)]
pub(super) struct Results {
    segment: usize,
    pub(super) sums: Partials,
    pub(super) maxima: Vec<Candidate>,
}

/// One thread's ranges of steps.
struct Chunks<'a> {
    dealt: &'a mut dyn Iterator<Item = Range<usize>>,
    /// What is left of the last chunk.
    rest: Range<usize>,
    /// How many steps this thread has been given.
    taken: usize,
}

impl Chunks<'_> {
    fn peek(&mut self) -> Option<usize> {
        if self.rest.is_empty() {
            self.rest = self.dealt.next()?;
        }
        Some(self.rest.start)
    }
}

/// A thread's ranges for as long as they lie in one segment, counted from its start.
pub(super) struct SegmentSteps<'s, 'a> {
    chunks: &'s mut Chunks<'a>,
    segment: Range<usize>,
}

impl Iterator for SegmentSteps<'_, '_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let start = self.chunks.peek().filter(|start| self.segment.contains(start))?;
        let end = self.chunks.rest.end.min(self.segment.end);
        self.chunks.rest.start = end;
        self.chunks.taken += end - start;
        Some(start - self.segment.start..end - self.segment.start)
    }
}

/// What the caller and one thread of its team have between them.
#[derive(Default)]
#[repr(align(128))]
struct Slot {
    claims: Claims,
    outbox: Mutex<Outbox>,
}

impl Slot {
    fn outbox(&mut self) -> &mut Outbox {
        unpoisoned(self.outbox.get_mut())
    }
}

/// The results that a thread has not delivered, and after them spare ones.
#[derive(Default)]
struct Outbox {
    results: SmallVec<[Results; 1]>,
    len: usize,
}

/// The caller's memory for a job.
#[derive(Default)]
struct Workspace {
    slots: Vec<Slot>,
    /// For each result in an outbox: its segment, its thread, and its place there.
    order: Vec<[usize; 3]>,
    sums: Accumulators,
    merged: Results,
}

impl Workspace {
    /// Merges and delivers what the first threads have left, and makes their slots ready for reuse.
    #[inline(never)]
    fn deliver(&mut self, threads: usize, job: &impl Job, totals: &mut Totals) {
        let Self { slots, order, sums, merged } = self;
        order.clear();
        for (thread, slot) in slots[..threads].iter_mut().enumerate() {
            slot.claims = Claims::default();
            let Outbox { results, len } = slot.outbox();
            for (place, results) in results[..std::mem::take(len)].iter().enumerate() {
                simd::prefetch_all(results.sums.bytes());
                order.push([results.segment, thread, place]);
            }
        }
        order.sort_unstable();
        for parts in order.chunk_by(|a, b| a[0] == b[0]) {
            let [segment, thread, place] = parts[0];
            let first = &slots[thread].outbox().results[place];
            if parts.len() == 1 {
                job.deliver(segment, first, totals);
                continue;
            }
            sums.start(first.sums.iter().len());
            merged.maxima.clone_from(&first.maxima);
            for &[_, thread, place] in parts {
                let part = &slots[thread].outbox().results[place];
                sums.add(&part.sums);
                let maxima = merged.maxima.iter_mut().zip(&part.maxima);
                maxima.for_each(|(best, own)| *best = *own.max(best));
            }
            sums.hand_over(&mut merged.sums);
            job.deliver(segment, merged, totals);
        }
    }
}

thread_local!(static WORKSPACE: Cell<Workspace> = Cell::default());

struct Worker<'a, 't, J> {
    job: &'a J,
    /// In a segment.
    steps: usize,
    chunks: Chunks<'a>,
    outbox: &'a mut Outbox,
    totals: &'a Mutex<&'t mut Totals>,
}

impl<J: Job> Task for Worker<'_, '_, J> {
    type Output = ();

    #[inline(always)]
    fn run<I: Isa>(self) {
        let Self { job, steps, mut chunks, outbox, totals } = self;
        // The last results in the outbox are of whole segments, which need no other thread's.
        let (mut first_whole, mut held) = (outbox.len, 0);
        while let Some(step) = chunks.peek() {
            let (segment, taken_before) = (step / steps, chunks.taken);
            let (own, results) = (segment * steps..(segment + 1) * steps, outbox.push(segment));
            job.work::<I>(segment, SegmentSteps { chunks: &mut chunks, segment: own }, results);
            if chunks.taken - taken_before < steps {
                outbox.results.swap(first_whole, outbox.len - 1);
                first_whole += 1;
                continue;
            }
            held += 1 + results.sums.iter().len() + results.maxima.len();
            if held >= RESULTS_PER_DELIVERY {
                let mut totals = unpoisoned(totals.lock());
                for results in &outbox.results[first_whole..outbox.len] {
                    job.deliver(results.segment, results, &mut totals);
                }
                (outbox.len, held) = (first_whole, 0);
            }
        }
    }
}

impl Outbox {
    fn push(&mut self, segment: usize) -> &mut Results {
        self.len += 1;
        self.results.resize_with(self.results.len().max(self.len), Results::default);
        let results = &mut self.results[self.len - 1];
        results.segment = segment;
        results.maxima.clear();
        results
    }
}

impl Cpu {
    pub(super) fn team(&self, size: Size) -> Team<'_> {
        self.threads.team(size.cost, size.segments * size.steps_per_segment)
    }

    pub(super) fn run(
        &self,
        team: &Team<'_>,
        size: Size,
        job: &impl Job,
        totals: &mut Totals,
    ) -> Result<()> {
        let Size { segments, steps_per_segment: steps, cost, stack } = size;
        let deal = Deal::new(segments * steps, team.size, cost);
        let mut workspace = Reused::take(&WORKSPACE);
        let slots = workspace.slots.len().max(team.size);
        workspace.slots.resize_with(slots, Slot::default);
        let (shared, lock, simd) = (&workspace.slots[..], &Mutex::new(&mut *totals), self.simd);
        let work = move |share: usize| {
            // These are in the caller's cache, and had better be on their way all at once.
            simd::prefetch_all(job);
            simd::prefetch_all(&shared[share]);
            let dealt = &mut deal.chunks(share, |share| &shared[share].claims);
            let outbox = &mut *unpoisoned(shared[share].outbox.lock());
            let chunks = Chunks { dealt, rest: 0..0, taken: 0 };
            simd::dispatch(simd, Worker { job, steps, chunks, outbox, totals: lock });
        };
        team.broadcast(stack, work);
        simd::prefetch_all(&shared[..team.size]);
        let mut left_out = (0..team.size).filter(|&share| !deal.is_finished(&shared[share].claims));
        if let Err(error) = left_out.try_for_each(|k| on_this_thread(stack, &work, k)) {
            workspace.slots.clear();
            return Err(error);
        }
        workspace.deliver(team.size, job, totals);
        Ok(())
    }
}
