//! The skeleton that runs a body on every position, and reduces its terms.

use std::ops::Range;
use std::sync::OnceLock;

use super::tree::{self, Column, Subtrees, TILE, TILE_HEIGHT};
use super::{Loop, Visit};
use crate::base::with_default_float_mode;
use crate::cpu::Cpu;
use crate::cpu::columns::{COLUMNS, ColumnSums, DOUBLE_ROWS, Summand, Tile};
use crate::cpu::simd::{self, Isa};
use crate::cpu::workers::{Job, Results, SegmentSteps};
use crate::error::Result;
use crate::work::{RangeSignature, Totals};

/// A range is cut into at most this many subtrees, which the threads share.
const MOST_STEPS: usize = 1 << 10;

/// A shorter step would spend its time on the top of its tree.
const LEAST_STEP: usize = 8 * TILE;

struct Reduction<'a> {
    job: &'a Loop<'a>,
    /// A power of two.
    step_len: usize,
    roots: Vec<OnceLock<Vec<u64>>>,
}

/// Gives the words of the rounded sums and of the state, with those of the starting value in them.
pub(super) fn run(
    cpu: &Cpu,
    job: &Loop<'_>,
    sums: &[u64],
    state: &[u64],
) -> Result<(Vec<u64>, Vec<u64>)> {
    let least = match (job.has_teams, job.has_inner_loops) {
        (true, _) => 1,
        (_, true) => simd::width(job.simd),
        _ => LEAST_STEP,
    };
    let step_len = job.bounds.len.div_ceil(MOST_STEPS).next_power_of_two().max(least);
    let roots = vec![OnceLock::new(); job.bounds.len.div_ceil(step_len)];
    let (reduction, mut totals) =
        (Reduction { job, step_len, roots }, Totals::new(None, sums.len(), 0)?);
    let size = job.size(reduction.roots.len());
    cpu.run(&cpu.team(size), size, &reduction, &mut totals)?;

    let sums = totals.exact.iter().cloned().zip(sums);
    let sums = sums.map(|(sum, &start)| (sum + f64::from_bits(start)).to_f64().to_bits());
    let state = with_default_float_mode(|| {
        let mut steps = Subtrees::default();
        let roots = reduction.roots.into_iter().filter_map(OnceLock::into_inner);
        roots.for_each(|root| steps.push(&job.joins, root));
        steps.into_root(&job.joins).map_or(state.into(), |root| (job.joins.join)(state, &root))
    });
    Ok((sums.collect(), state))
}

/// One thread's joins within a step.
struct Joiner<'a> {
    job: &'a Loop<'a>,
    tiles: Subtrees,
    /// Where order does not matter, the tiles are joined place by place, and only then in a tree.
    places: Vec<Column>,
    places_in_use: usize,
}

impl Joiner<'_> {
    fn take(&mut self, terms: &mut [Column], len: usize) {
        let Loop { joins, signature, .. } = self.job;
        if signature.is_ordered {
            self.tiles.push(joins, joins.rise(terms, &mut [], len, TILE_HEIGHT));
        } else if self.places_in_use == 0 {
            for (to, from) in self.places.iter_mut().zip(terms) {
                to.0[..len].copy_from_slice(&from.0[..len]);
            }
            self.places_in_use = len;
        } else {
            joins.accumulate(&mut self.places, terms, len);
        }
    }

    fn root(&mut self) -> Option<Vec<u64>> {
        match std::mem::take(&mut self.places_in_use) {
            0 => std::mem::take(&mut self.tiles).into_root(&self.job.joins),
            len => Some(self.job.joins.rise(&mut self.places, &mut [], len, TILE_HEIGHT)),
        }
    }
}

impl Reduction<'_> {
    fn positions(&self, step: usize) -> Range<usize> {
        step * self.step_len..self.job.bounds.len.min((step + 1) * self.step_len)
    }
}

impl Job for Reduction<'_> {
    #[inline(always)]
    fn work<I: Isa>(&self, _: usize, chunks: SegmentSteps<'_, '_>, results: &mut Results) {
        let (job, RangeSignature { sums, state, is_ordered, .. }) = (self.job, self.job.signature);
        let mut exact = ColumnSums::new(sums, sums, |sum| [sum; COLUMNS]);
        let (mut visit, mut columns) = (Visit::new(job), tree::columns(sums + state));
        let places = tree::columns(if is_ordered { 0 } else { state });
        let mut joiner = Joiner { job, tiles: Subtrees::default(), places, places_in_use: 0 };
        for step in chunks.flatten() {
            let positions = self.positions(step);
            for first in positions.clone().step_by(TILE).take_while(|_| job.fault.get().is_none()) {
                let len = TILE.min(positions.end - first);
                visit.fill(first, len, &mut columns);
                let (terms, states) = columns.split_at_mut(sums);
                for (sum, Column(terms)) in terms.iter_mut().enumerate() {
                    let terms = &mut terms[..len.next_multiple_of(COLUMNS * DOUBLE_ROWS)];
                    terms[len..].fill(0);
                    for tile in bytemuck::cast_slice(terms) {
                        f64::add_tile::<I>(&mut exact, sum, Tile::dense(tile));
                    }
                }
                if state > 0 {
                    joiner.take(states, len);
                }
            }
            if let Some(root) = joiner.root() {
                self.roots[step].get_or_init(|| root);
            }
        }
        exact.finish(&mut results.sums);
    }

    fn deliver(&self, _: usize, results: &Results, totals: &mut Totals) {
        results.sums.iter().enumerate().for_each(|(k, sum)| totals.set(k, sum));
    }
}
