//! The skeleton that runs a body on every position, and adds its terms to the bins that it names.

use super::tree::{self, Column, TILE};
use super::{Loop, Visit};
use crate::base::exact::Accumulators;
use crate::cpu::Cpu;
use crate::cpu::simd::Isa;
use crate::cpu::table::{SharedTable, TERMS_PER_TILE};
use crate::cpu::workers::{Job, Results, SegmentSteps};
use crate::error::Result;
use crate::work::{RangeSignature, Table, Totals};

struct Binning<'a> {
    job: &'a Loop<'a>,
    table: SharedTable<'a>,
}

pub(super) fn run(
    cpu: &Cpu,
    job: &Loop<'_>,
    table: &mut Table<'_, Cpu>,
    totals: &mut Totals,
) -> Result<()> {
    let size = job.size(job.bounds.len.div_ceil(TILE));
    let (mut team, terms) = (cpu.team(size), job.bounds.len.saturating_mul(table.sums));
    team.size = team.size.min(SharedTable::most_copies(table, terms));
    let binning = Binning { job, table: SharedTable::new(table, team.size)? };
    cpu.run(&team, size, &binning, totals).map(|()| binning.table.finish(totals))
}

impl Job for Binning<'_> {
    #[inline(always)]
    fn work<I: Isa>(&self, _: usize, tiles: SegmentSteps<'_, '_>, results: &mut Results) {
        let (job, RangeSignature { sums, state, .. }) = (self.job, self.job.signature);
        let (mut visit, mut columns) = (Visit::new(job), tree::columns(sums + state));
        let mut adder = self.table.adder();
        for first in
            tiles.flatten().map(|tile| tile * TILE).take_while(|_| job.fault.get().is_none())
        {
            let len = TILE.min(job.bounds.len - first);
            visit.fill(first, len, &mut columns);
            // The index is the first word of the state.
            let (terms, states) = columns.split_at_mut(sums);
            for (part, indices) in states[0].0[..len].chunks(TERMS_PER_TILE).enumerate() {
                let (start, mut bins, mut largest) =
                    (part * TERMS_PER_TILE, [0; TERMS_PER_TILE], 0);
                for (bin, &index) in bins.iter_mut().zip(indices) {
                    (*bin, largest) = (index as usize, largest.max(index as usize));
                }
                if largest >= self.table.bins {
                    let stray = bins.iter().position(|&bin| bin >= self.table.bins).unwrap_or(0);
                    bins.fill(adder.stray(first + start + stray, indices[stray]));
                }
                adder.aim(&bins, indices.len());
                for (sum, Column(terms)) in terms.iter_mut().enumerate() {
                    let tile = &mut terms[start..][..TERMS_PER_TILE];
                    tile[indices.len()..].fill(0);
                    adder.add::<I>(sum, &bytemuck::cast_slice(tile)[0]);
                }
            }
        }
        Accumulators::default().hand_over(&mut results.sums);
    }

    fn deliver(&self, _: usize, _: &Results, _: &mut Totals) {}
}
