//! The skeleton that applies a site function to every site, a vector of sites at a time.
//!
//! Only the loop over the vectors of a step is compiled for each function; the rest is shared.

mod bins;
mod fields;
mod in_place;
mod interior;
mod room;
mod step;
mod transpose;
mod traversal;
mod vector;

use std::ops::Range;

use self::bins::{Binning, Route};
use self::fields::Fields;
use self::in_place::InPlaceFields;
pub(crate) use self::step::Step;
use self::traversal::Traversal;
pub(crate) use self::vector::SiteVector;
use super::columns::ColumnSums;
use super::simd::Isa;
use super::table::SharedTable;
use super::workers::{Job, Results, SegmentSteps, Size};
use super::{Cpu, Simd};
use crate::base::Stack;
use crate::error::Result;
use crate::work::{Candidate, Operand, SiteSignature, SiteWork, Table, Totals};

/// This keeps a thread's terms and long accumulators within its cache.
const RESULTS_PER_SEGMENT: usize = 512;

/// The batches of lists share their fields, so one segment has them all. A step then goes through them in *rounds*
/// of this many results, while its sites are in the cache.
const RESULTS_PER_ROUND: usize = 128;

/// What a site costs at the least, and what a stencil costs over a plain read, in bytes.
const LEAST_SITE_COST: usize = 16;
const STENCIL_COST: usize = 4;

type Function<'a> = dyn Fn(&Step<'_>) + Sync + 'a;

pub(crate) fn run(
    cpu: &Cpu,
    signature: SiteSignature,
    function: &Function<'_>,
    work: &mut SiteWork<'_, Cpu>,
    mut table: Option<Table<'_, Cpu>>,
    mut totals: Totals,
) -> Result<Totals> {
    let bytes: usize = work.fields.iter().map(Operand::site_bytes).sum();
    let weight = match work.fields.iter().map(|field| 1 + field.others.len()).max() {
        Some(longest @ 2..) => longest.max(work.batches),
        _ if work.stencils.is_empty() => work.batches,
        _ => STENCIL_COST,
    };
    let volume = work.layout.geometry().volume();
    let cost = volume.saturating_mul(bytes.max(LEAST_SITE_COST)).saturating_mul(weight);
    let mut traversal = Traversal::new(work.layout, work.axis);
    let batches_of = |results: usize| (results / (signature.sums + signature.maxima).max(1)).max(1);
    let batches_per_segment = if work.has_lists() || table.is_some() {
        work.batches
    } else {
        batches_of(RESULTS_PER_SEGMENT)
    };
    let segments = traversal.slabs * work.batches.div_ceil(batches_per_segment);
    let stack = Stack::for_body(work.largest_object)?;
    let mut size = Size { segments, steps_per_segment: traversal.steps_per_slab(), cost, stack };
    let mut team = cpu.team(size);
    let route = table.as_ref().map(|table| {
        let digits = table.blocks.and_then(|blocks| blocks.digits(&traversal.sites));
        Route::new(table, digits, [volume, bytes.max(1), team.size])
    });
    if let Some(slots) = route.as_ref().and_then(|route| route.slots.clone()) {
        traversal = traversal.reordered(slots);
    }
    let in_place = InPlaceFields::new(cpu.simd, work, &traversal);
    let is_all_in_place = in_place.is_some_and(|plan| plan.fits(traversal.sites_per_slab));
    let fields = Fields::new((!is_all_in_place).then_some(cpu.simd), team.size, work, &traversal);
    // Each round would stage all fields again.
    let has_short_rounds = work.has_lists() && fields.staged_bytes == 0;
    let job = SiteLoop {
        in_place,
        fields,
        traversal,
        function,
        signature,
        simd: cpu.simd,
        arguments: &work.arguments.words,
        kept: work.kept.max(work.in_rooms),
        batches: work.batches,
        batches_per_segment,
        batches_per_round: batches_of(if has_short_rounds {
            RESULTS_PER_ROUND
        } else {
            RESULTS_PER_SEGMENT
        }),
    };
    let (Some(table), Some(route)) = (&mut table, &route) else {
        return cpu.run(&team, size, &job, &mut totals).map(|()| totals);
    };
    size.steps_per_segment = size.steps_per_segment.div_ceil(route.steps_per_task);
    team.size = team.size.min(if route.copies > 0 { route.copies } else { size.steps_per_segment });
    let binning = Binning {
        sites: &job,
        route,
        blocks: table.blocks,
        table: SharedTable::new(table, route.copies)?,
    };
    cpu.run(&team, size, &binning, &mut totals)?;
    binning.table.finish(&mut totals);
    Ok(totals)
}

/// A segment is some of the batches on one slab of the traversal.
struct SiteLoop<'a> {
    function: &'a Function<'a>,
    signature: SiteSignature,
    simd: Simd,
    traversal: Traversal<'a>,
    fields: Fields,
    in_place: Option<InPlaceFields>,
    arguments: &'a [u64],
    kept: usize,
    batches: usize,
    batches_per_segment: usize,
    batches_per_round: usize,
}

impl SiteLoop<'_> {
    #[inline(always)]
    fn rounds(&self, Range { start, end }: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let firsts =
            std::iter::successors(Some(start), |first| Some(first + self.batches_per_round));
        firsts
            .take_while(move |&first| first < end)
            .map(move |first| first..end.min(first + self.batches_per_round))
    }

    fn slab_and_batches(&self, segment: usize) -> (usize, Range<usize>) {
        let first = segment / self.traversal.slabs * self.batches_per_segment;
        (segment % self.traversal.slabs, first..self.batches.min(first + self.batches_per_segment))
    }

    /// Lets the step's terms compete for each node's maximum.
    fn compete(&self, step: &Step<'_>, candidates: &[f64], leaders: &mut [Candidate]) {
        let Traversal { sites, part, .. } = &self.traversal;
        for (k, (&value, &slot)) in candidates.iter().zip(step.slots()).enumerate() {
            let (leader, rank) =
                (&mut leaders[self.traversal.axis.node(k)], Candidate::rank(value));
            if rank >= leader.rank {
                let priority = !(part.global_index(&sites.point(slot)) as u64);
                *leader = Candidate { rank, priority }.max(*leader);
            }
        }
    }
}

impl Job for SiteLoop<'_> {
    /// Its results are in the order `[batch][k][node]`.
    #[inline(always)]
    fn work<I: Isa>(&self, segment: usize, chunks: SegmentSteps<'_, '_>, results: &mut Results) {
        let ((slab, batches), nodes) = (self.slab_and_batches(segment), self.traversal.axis.nodes);
        let SiteSignature { sums, streams, maxima, .. } = self.signature;
        let sums = batches.len() * sums;
        let columns = ColumnSums::new(sums.max(streams), sums * nodes, |stream| {
            let sum = if stream < sums { stream } else { stream % sums };
            std::array::from_fn(|column| sum * nodes + self.traversal.axis.node(column))
        });
        results.maxima.resize(batches.len() * maxima * nodes, Candidate::NONE);
        let mut step = Step::new(self, columns);
        for number in chunks.flatten() {
            step.move_to(slab, number);
            for round in self.rounds(batches.clone()) {
                let first = (round.start - batches.start) * self.signature.sums;
                step.apply(round);
                step.add_terms::<I>(first);
            }
            // A function that has maxima has one round.
            for (maximum, leaders) in results.maxima.chunks_exact_mut(nodes).enumerate() {
                let candidates = *step.tile(step.sums() + maximum);
                self.compete(&step, candidates.as_flattened(), leaders);
            }
        }
        step.finish(&mut results.sums);
    }

    fn deliver(&self, segment: usize, results: &Results, totals: &mut Totals) {
        let ((slab, batches), nodes) = (self.slab_and_batches(segment), self.traversal.axis.nodes);
        let place = |k: usize, per_batch: usize| {
            let slice = k % nodes * self.traversal.slabs + slab;
            (slice * self.batches + batches.start) * per_batch + k / nodes
        };
        for (k, sum) in results.sums.iter().enumerate() {
            totals.set(place(k, self.signature.sums), sum);
        }
        for (k, &leader) in results.maxima.iter().enumerate() {
            totals.maxima[place(k, self.signature.maxima)] = leader;
        }
    }
}
