//! From a skeleton's table on this rank to the sums of all bins, rounded once.

use std::hash::Hash;
use std::ops::Range;

use latsum_lattice::blocks::Blocks;
use latsum_lattice::order::Placement;
use latsum_lattice::{Double, Geometry, Lanes, Layout, Mask, Precision};

use super::{Needs, Operation, SiteCall};
use crate::backend::Backend;
use crate::base::exact::Estimator;
use crate::base::{ExactSum, host_memory, with_default_float_mode};
use crate::error::{Error, Result};
use crate::ranks::Ranks;
use crate::work::{
    Access, Entries, Memory, Operand, Packing, Pair, Pending, Selection, Stray, Table, Totals,
    WordContext,
};

/// The most long accumulators that exist at a time.
const ENTRIES_PER_RUN: usize = 1 << 16;

/// How the sums of bins are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Rounded,
    /// The same, but a GPU is not waited for. So a stray index is no error there, and makes all sums NaN.
    Queued,
    Exact,
}

/// The bins that a call asks for, and afterwards their sums.
pub(crate) struct Bins<B: Memory> {
    /// Without these, each site or position names its bin.
    pub(super) blocks: Option<Blocks>,
    count: usize,
    /// Those of a bin.
    pub(crate) sums: usize,
    /// Whether all ranks add to the same bins.
    pub(crate) are_shared: bool,
    wanted: Wanted,
    pub(crate) outcome: Binned<B>,
}

/// The sums, bin after bin.
pub(crate) enum Binned<B: Memory> {
    Rounded(B::Buffer),
    Exact(Vec<ExactSum>),
}

impl<B: Memory> Binned<B> {
    pub(crate) fn into_rounded(self) -> B::Buffer {
        let Self::Rounded(sums) = self else { unreachable!("the caller has asked for those") };
        sums
    }
}

/// High, low and slack.
type Estimate = [f64; 3];

/// Runs a skeleton, as often as it is asked to.
pub(super) type Run<'r, B> = dyn FnMut(Table<'_, B>, Totals) -> Result<Totals> + 'r;

/// Tells where a stray index is, and what it is.
pub(super) type Describe<'d> = dyn Fn(Stray) -> (Vec<i64>, String) + 'd;

fn bytes_of<T>(count: usize) -> usize {
    count.saturating_mul(size_of::<T>()).min(isize::MAX as usize)
}

impl<B: Backend> Bins<B> {
    /// Bins that no other rank adds to, with so many sums each.
    pub(crate) fn new(
        backend: &B,
        blocks: Option<Blocks>,
        [count, sums]: [usize; 2],
        wanted: Wanted,
    ) -> Result<Self> {
        let len = count.saturating_mul(sums);
        let outcome = match wanted {
            Wanted::Exact => Binned::Exact(host_memory::filled(ExactSum::new(), len)?),
            _ => Binned::Rounded(backend.zeroed(bytes_of::<f64>(len))?),
        };
        Ok(Self { blocks, count, sums, are_shared: false, wanted, outcome })
    }

    pub(crate) fn len(&self) -> usize {
        self.count.saturating_mul(self.sums)
    }

    fn table<'a>(&self, entries: Entries<'a, B>) -> Table<'a, B> {
        Table { blocks: self.blocks, bins: self.count, sums: self.sums, entries }
    }

    /// `purpose` must be the same on all ranks.
    pub(super) fn fill(
        &mut self,
        (backend, ranks): (&B, &Ranks),
        purpose: impl Hash,
        describe: &Describe<'_>,
        run: &mut Run<'_, B>,
    ) -> Result<()> {
        let is_merged = self.are_shared && ranks.size() > 1;
        let estimates = self.estimate(backend, is_merged, describe, run);
        let is_mended = !is_merged && matches!(self.outcome, Binned::Rounded(_));
        let outcome = estimates.and_then(|estimates| match is_mended {
            true => self.mend(backend, &estimates, run).map(|()| Vec::new()),
            false => Ok(estimates),
        });
        let purpose = ("bins", purpose, self.sums, is_merged.then_some(self.count));
        let (estimates, _) = ranks.begin_collective(purpose, outcome, &mut [])?;
        for first in (0..estimates.len()).step_by(ENTRIES_PER_RUN) {
            let window = first..estimates.len().min(first + ENTRIES_PER_RUN);
            let mut sums = ranks.agree(self.exact_sums(&estimates, window, run))?;
            if is_merged {
                sums = ranks.sum(&sums)?;
            }
            ranks.record_failure(self.keep(backend, first, sums))?;
        }
        Ok(())
    }

    /// Makes the first run, and gives its estimates if the host has more to do. Where it can, it rounds them.
    fn estimate(
        &mut self,
        backend: &B,
        is_merged: bool,
        describe: &Describe<'_>,
        run: &mut Run<'_, B>,
    ) -> Result<Vec<Estimate>> {
        let (len, slack_bytes) = (self.len(), bytes_of::<f64>(self.len()));
        let mut pairs = backend.zeroed_scratch(bytes_of::<Pair>(len))?;
        let mut slacks = backend.zeroed_scratch(slack_bytes + size_of::<Stray>())?;
        let entries = Entries::Estimated { pairs: &mut *pairs, slacks: &mut *slacks };
        run(self.table(entries), Totals::new(None, 0, 0)?)?;
        if let Binned::Rounded(rounded) = &mut self.outcome
            && !is_merged
            && len > 0
        {
            let doubts = round(backend, [&pairs, &slacks], rounded, len)?;
            if let Some(mend) = B::MENDER.filter(|_| self.wanted == Wanted::Queued) {
                let (blocks, bins, sums) = (self.blocks, self.count, self.sums);
                let run = &mut |entries: Entries<'_, B>| {
                    run(Table { blocks, bins, sums, entries }, Totals::new(None, 0, 0)?).map(drop)
                };
                return mend(backend, [rounded, &mut slacks], run).map(|()| Vec::new());
            }
            if doubts.wait()?.double(0) == 0.0 {
                return Ok(Vec::new());
            }
        }
        let mut estimates =
            backend.inspect(&slacks, 0..slack_bytes + size_of::<Stray>(), |bytes| {
                let (slacks, stray) = bytes.split_at(slack_bytes);
                let stray: Stray = bytemuck::pod_read_unaligned(stray);
                if stray.place > 0 {
                    let (place, index) = describe(stray);
                    return Err(Error::Bin { index, place, bins: self.count });
                }
                host_memory::collect(
                    bytemuck::cast_slice(slacks).iter().map(|&slack| [0.0, 0.0, slack]),
                )
            })??;
        if len > 0 {
            backend.inspect(&pairs, 0..bytes_of::<Pair>(len), |bytes| {
                let pairs = estimates.iter_mut().zip(bytemuck::cast_slice::<_, Pair>(bytes));
                pairs.for_each(|(estimate, pair)| estimate[..2].copy_from_slice(pair));
            })?;
        }
        Ok(estimates)
    }

    /// Replaces the rounded sums that are in doubt.
    fn mend(&mut self, backend: &B, estimates: &[Estimate], run: &mut Run<'_, B>) -> Result<()> {
        let is_in_doubt =
            |&entry: &usize| Estimator::<f64, f64>::rounded(estimates[entry].into()).is_nan();
        let mut doubts = (0..estimates.len()).filter(is_in_doubt);
        loop {
            let offsets: Vec<_> =
                with_default_float_mode(|| doubts.by_ref().take(ENTRIES_PER_RUN).collect());
            if offsets.is_empty() {
                return Ok(());
            }
            let sums: Vec<_> =
                self.redo(&offsets, run)?.exact.iter().map(ExactSum::to_f64).collect();
            let selection = Selection::new(backend, &offsets, [1, 1], Precision::F64)?;
            if let Binned::Rounded(rounded) = &mut self.outcome {
                backend.scatter(
                    rounded,
                    &selection,
                    (&*backend.buffer_of(bytemuck::cast_slice(&sums))?, 0),
                )?;
            }
        }
    }

    fn redo(&self, entries: &[usize], run: &mut Run<'_, B>) -> Result<Totals> {
        run(self.table(Entries::Exact(entries)), Totals::new(None, entries.len(), 0)?)
    }

    /// An estimate that has no slack is exact already.
    fn exact_sums(
        &self,
        estimates: &[Estimate],
        window: Range<usize>,
        run: &mut Run<'_, B>,
    ) -> Result<Vec<ExactSum>> {
        let pairs =
            estimates[window.clone()].iter().map(|&[high, low, _]| ExactSum::from(high) + low);
        let mut sums = host_memory::collect(pairs)?;
        let has_slack = |&entry: &usize| estimates[entry][2].to_bits() != 0;
        let inexact: Vec<_> = window.clone().filter(has_slack).collect();
        if !inexact.is_empty() {
            for (entry, sum) in inexact.iter().zip(self.redo(&inexact, run)?.exact.into_inner()) {
                sums[entry - window.start] = sum;
            }
        }
        Ok(sums)
    }

    fn keep(&mut self, backend: &B, first: usize, sums: Vec<ExactSum>) -> Result<()> {
        match &mut self.outcome {
            Binned::Exact(all) => all[first..].iter_mut().zip(sums).for_each(|(to, sum)| *to = sum),
            Binned::Rounded(all) => {
                let rounded: Vec<_> = sums.iter().map(ExactSum::to_f64).collect();
                backend.overwrite(all, bytes_of::<f64>(first), bytemuck::cast_slice(&rounded))?;
            }
        }
        Ok(())
    }
}

/// Rounds on the back end, and counts the sums that are in doubt.
fn round<B: Backend>(
    backend: &B,
    [pairs, slacks]: [&B::Bytes; 2],
    to: &mut B::Bytes,
    len: usize,
) -> Result<Pending<B>> {
    let layout = Layout::new(&Geometry::new([len])?, &Lanes::Count(1), 1)?;
    let [of_reals, of_pairs] = [1, 2].map(|reals| {
        let placement = Placement::packed(&layout, reals);
        let layout = layout.clone();
        Packing { layout, placement, strided: None, site_len: 1, reals, is_local: true }
    });
    let mut call = SiteCall::new().local();
    call.add_field(backend, Operand::new::<f64>(Access::Write(to), &of_reals));
    call.end_like_fields();
    call.add_field(backend, Operand::new::<Pair>(Access::Read(pairs), &of_pairs));
    call.add_field(backend, Operand::new::<f64>(Access::Read(slacks), &of_reals));
    call.start::<Rounding>()
}

struct Rounding;

impl Operation for Rounding {
    const SUMS: usize = 1;
    const NEEDS: Needs = Needs::Sites;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let [high, low] = site.load::<f64, [N; 2]>(site.place(1), 0.into());
        let slack = site.load::<f64, N>(site.place(2), 0.into());
        let sum = Estimator::<f64, N>::rounded((high, low, slack));
        site.store::<f64, N>(site.place(0), 0.into(), &sum);
        site.contribute(0, sum.equals(sum).select(0.0, 1.0));
    }
}
