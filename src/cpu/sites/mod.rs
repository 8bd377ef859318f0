//! The skeleton that applies a site function to every site, a vector of sites at a time.
//!
//! Only the loop over the vectors of a step is compiled for each function; the rest is shared.

mod fields;
mod in_place;
mod interior;
mod step;
mod transpose;
mod traversal;
mod vector;

use std::ops::Range;

use self::fields::Fields;
use self::in_place::InPlaceFields;
pub(crate) use self::step::Step;
use self::traversal::Traversal;
pub(crate) use self::vector::SiteVector;
use super::columns::ColumnSums;
use super::simd::Isa;
use super::workers::{Job, Results, SegmentSteps, Size};
use super::{Cpu, Simd};
use crate::base::Stack;
use crate::error::Result;
use crate::work::{Candidate, Operand, SiteSignature, SiteWork, Totals};

/// This keeps a thread's terms and long accumulators within its cache.
const RESULTS_PER_SEGMENT: usize = 512;

/// What a site costs at the least, and what a stencil costs over a plain read, in bytes.
const LEAST_SITE_COST: usize = 16;
const STENCIL_COST: usize = 4;

type Function<'a> = dyn Fn(&Step<'_>) + Sync + 'a;

pub(crate) fn run(
    cpu: &Cpu,
    signature: SiteSignature,
    function: &Function<'_>,
    mut work: SiteWork<'_, Cpu>,
    mut totals: Totals,
) -> Result<Totals> {
    let bytes: usize = work.fields.iter().map(Operand::site_bytes).sum();
    let weight = if work.stencils.is_empty() { work.batches } else { STENCIL_COST };
    let volume = work.layout.geometry().volume();
    let cost = volume.saturating_mul(bytes.max(LEAST_SITE_COST)).saturating_mul(weight);
    let traversal = Traversal::new(work.layout, work.axis);
    let batches_per_segment =
        (RESULTS_PER_SEGMENT / (signature.sums + signature.maxima).max(1)).max(1);
    let segments = traversal.slabs * work.batches.div_ceil(batches_per_segment);
    let stack = Stack::for_body(work.largest_object)?;
    let size = Size { segments, steps_per_segment: traversal.steps_per_slab(), cost, stack };
    let team = cpu.team(size);
    let in_place = InPlaceFields::new(cpu.simd, &mut work, &traversal);
    let is_all_in_place = in_place.is_some_and(|plan| plan.fits(traversal.sites_per_slab));
    let staging = (!is_all_in_place).then_some(cpu.simd);
    let job = SiteLoop {
        in_place,
        fields: Fields::new(staging, team.size, &mut work, &traversal),
        traversal,
        function,
        signature,
        simd: cpu.simd,
        arguments: &work.arguments.words,
        batches: work.batches,
        batches_per_segment,
    };
    cpu.run(&team, size, &job, &mut totals).map(|()| totals)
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
    batches: usize,
    batches_per_segment: usize,
}

impl SiteLoop<'_> {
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
        let mut step = Step::new(self, batches, columns);
        for number in chunks.flatten() {
            step.move_to(slab, number);
            (self.function)(&step);
            step.add_terms::<I>();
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
