//! Runs a site function into a table, in an order that gives each thread bins of its own if it can.

use latsum_lattice::blocks::{BinDigit, Blocks};
use latsum_lattice::strides::{Digit, Strides};

use super::traversal::SITES_PER_STEP;
use super::{SiteLoop, Step};
use crate::cpu::Cpu;
use crate::cpu::columns::{COLUMNS, ColumnSums};
use crate::cpu::simd::Isa;
use crate::cpu::table::{Adder, SharedTable};
use crate::cpu::workers::{Job, Results, SegmentSteps};
use crate::work::{Pair, Table, Totals};

/// Memory is read in pieces of at least this size.
const LEAST_RUN_BYTES: usize = 8 << 10;

/// A table of this size costs nothing to copy, and stays in a thread's cache.
const SMALL_TABLE_BYTES: usize = 32 << 10;

/// The bins of this many sites in a row are looked up, and not worked out.
const MOST_IN_PATTERN: usize = 64;

/// How the threads go through the sites.
pub(super) struct Route {
    /// The map from a site's turn to its slot.
    pub(super) slots: Option<Strides>,
    /// How many steps a thread takes at once.
    pub(super) steps_per_task: usize,
    /// Those of the table. With none, a task has all the sites of its bins.
    pub(super) copies: usize,
    bins: Option<BinsInTurn>,
}

impl Route {
    /// `digits` are those of the table's blocks, if they have any.
    pub(super) fn new(
        table: &Table<'_, Cpu>,
        digits: Option<Vec<BinDigit>>,
        [sites, site_bytes, threads]: [usize; 3],
    ) -> Self {
        let copies = SharedTable::most_copies(table, sites.saturating_mul(table.sums)).min(threads);
        let mut route = Self { slots: None, steps_per_task: 1, copies, bins: None };
        let (Some(mut digits), Some(Blocks { first, .. })) = (digits, table.blocks) else {
            return route;
        };
        if threads > 1 && !table.is_exact() && table.len() * size_of::<Pair>() > SMALL_TABLE_BYTES {
            let sorted = members_first(&digits, (LEAST_RUN_BYTES / site_bytes).max(COLUMNS));
            let closed =
                sorted.iter().rposition(|digit| digit.bins == 0).map_or(0, |last| last + 1);
            let closed: usize = sorted[..closed].iter().map(|digit| digit.count).product();
            // The fewest steps that are whole groups of bins.
            let steps = closed >> closed.trailing_zeros().min(SITES_PER_STEP.ilog2());
            if sites / (steps * SITES_PER_STEP) >= copies.max(2) {
                let slots =
                    sorted.iter().map(|digit| Digit { count: digit.count, stride: digit.slots });
                (route.slots, route.steps_per_task, route.copies) =
                    (Some(slots.collect()), steps, 0);
                digits = sorted;
            }
        }
        Self { bins: Some(BinsInTurn::new(&digits, first)), ..route }
    }
}

/// Keeps the fastest digits, for a `run` of sites. Of the others, those of members come first.
fn members_first(digits: &[BinDigit], run: usize) -> Vec<BinDigit> {
    let (mut sorted, mut rest) = (Vec::new(), Vec::new());
    for &BinDigit { count, slots, bins } in digits {
        let least = run.div_ceil(slots);
        let fits =
            |&kept: &usize| count.is_multiple_of(kept) && (kept * slots).is_multiple_of(COLUMNS);
        let kept =
            if least > 1 { (least..count.min(8 * least)).find(fits).unwrap_or(count) } else { 1 };
        sorted.push(BinDigit { count: kept, slots, bins });
        rest.push(BinDigit { count: count / kept, slots: slots * kept, bins: bins * kept });
    }
    rest.sort_by_key(|digit| digit.bins != 0);
    sorted.into_iter().chain(rest).filter(|digit| digit.count > 1).collect()
}

/// The map from a site's turn to its bin, with few divisions.
struct BinsInTurn {
    /// For the fastest digits.
    pattern: Vec<usize>,
    others: Strides,
}

impl BinsInTurn {
    fn new(digits: &[BinDigit], first: usize) -> Self {
        let all: Strides =
            digits.iter().map(|digit| Digit { count: digit.count, stride: digit.bins }).collect();
        let (mut period, mut others) = (1, all.digits());
        while let [fastest, rest @ ..] = others
            && period * fastest.count <= MOST_IN_PATTERN
        {
            (period, others) = (period * fastest.count, rest);
        }
        let pattern = (0..period).map(|turn| first + all.map(turn)).collect();
        Self { pattern, others: others.iter().copied().collect() }
    }

    #[inline(always)]
    fn fill(&self, first: usize, mut bins: &mut [usize]) {
        let (mut period, mut skipped) = (first / self.pattern.len(), first % self.pattern.len());
        let Digit { count, stride } =
            *self.others.digits().first().unwrap_or(&Digit { count: 1, stride: 0 });
        while !bins.is_empty() {
            let (start, periods) = (self.others.map(period), count - period % count);
            let len = bins.len().min(periods * self.pattern.len() - skipped);
            let mut run = bins.split_off_mut(..len).expect("it is no longer");
            if let [only] = self.pattern[..] {
                run.iter_mut().enumerate().for_each(|(k, bin)| *bin = only + start + k * stride);
            } else {
                for start in (0..).map(|k| start + k * stride) {
                    let pattern = &self.pattern[std::mem::take(&mut skipped)..];
                    run.iter_mut().zip(pattern).for_each(|(bin, own)| *bin = start + own);
                    let Some(rest) = run.get_mut(pattern.len()..) else { break };
                    run = rest;
                }
            }
            period += periods;
        }
    }
}

pub(super) struct Binning<'a> {
    pub(super) sites: &'a SiteLoop<'a>,
    pub(super) route: &'a Route,
    pub(super) blocks: Option<Blocks>,
    pub(super) table: SharedTable<'a>,
}

impl Binning<'_> {
    #[inline(always)]
    fn aim(&self, adder: &mut Adder<'_>, step: &mut Step<'_>, number: usize) {
        let (traversal, len, mut bins) =
            (&self.sites.traversal, step.slots().len(), [0; SITES_PER_STEP]);
        if let Some(in_turn) = &self.route.bins {
            in_turn.fill(number * SITES_PER_STEP, &mut bins[..len]);
        } else if let Some(blocks) = &self.blocks {
            for (bin, &slot) in bins.iter_mut().zip(step.slots()) {
                *bin = blocks.bin(&traversal.sites.point(slot));
            }
        } else {
            let indices = *step.tile(0);
            for ((bin, &index), &slot) in
                bins.iter_mut().zip(indices.as_flattened()).zip(step.slots())
            {
                *bin = index as i64 as usize;
                if *bin >= self.table.bins || *bin as i64 as f64 != index {
                    let site = traversal.part.global_index(&traversal.sites.point(slot));
                    *bin = adder.stray(site, index.to_bits());
                }
            }
        }
        adder.aim(&bins, len);
    }
}

impl Job for Binning<'_> {
    #[inline(always)]
    fn work<I: Isa>(&self, _: usize, tasks: SegmentSteps<'_, '_>, results: &mut Results) {
        let (job, per_task) = (self.sites, self.route.steps_per_task);
        // Without blocks, the first term of each batch is the bin.
        let (terms, skipped) = (job.signature.sums, usize::from(self.blocks.is_none()));
        let mut step = Step::new(job, ColumnSums::new(0, 0, |_| [0; _]));
        let (mut adder, steps) = (self.table.adder(), job.traversal.steps_per_slab());
        for number in
            tasks.flat_map(|tasks| tasks.start * per_task..steps.min(tasks.end * per_task))
        {
            step.move_to(0, number);
            for batches in job.rounds(0..job.batches) {
                step.apply(batches.clone());
                if batches.start == 0 {
                    self.aim(&mut adder, &mut step, number);
                }
                for (own, batch) in batches.enumerate() {
                    for term in skipped..terms {
                        adder.add::<I>(
                            batch * (terms - skipped) + term - skipped,
                            step.tile(own * terms + term),
                        );
                    }
                }
            }
        }
        step.finish(&mut results.sums);
    }

    fn deliver(&self, _: usize, _: &Results, _: &mut Totals) {}
}
