//! From a skeleton's results on this rank's box to those of the call.

use latsum_lattice::part::Part;
use latsum_lattice::{Precision, Site};

use super::{Stored, merge};
use crate::backend::Backend;
use crate::error::Result;
use crate::ranks::Ranks;
use crate::work::{Memory, Pending, Totals};

/// The results that a call asks for.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) ranks: &'a Ranks,
    pub(crate) part: &'a Part,
    /// The operation, which must be the same on all ranks.
    pub(crate) name: &'static str,
    /// Whether only this rank's sites count.
    pub(crate) is_local: bool,
    /// The direction along which each slice has results of its own. The lattice must have it.
    pub(crate) axis: Option<usize>,
    pub(crate) rounding: Option<Precision>,
    /// For each slice, as are the maxima.
    pub(crate) sums: usize,
    pub(crate) maxima: usize,
}

impl<'a> Request<'a> {
    /// Some sums over a field's sites, rounded to f64.
    pub(crate) fn of<S: Site, B: Backend>(
        field: &'a impl Stored<S, B>,
        name: &'static str,
        sums: usize,
    ) -> Self {
        let (ranks, packing) = (field.parts().0.ranks(), field.packing());
        let (part, is_local, rounding) =
            (packing.layout.part(), packing.is_local, Some(Precision::F64));
        Self { ranks, part, name, is_local, axis: None, rounding, sums, maxima: 0 }
    }

    /// The results of no sites.
    pub(crate) fn zeros(&self) -> Result<Totals> {
        self.totals(self.rounding, self.slices())
    }

    fn slices(&self) -> usize {
        self.axis.map_or(1, |axis| self.part.lattice().extents()[axis])
    }

    fn totals(&self, rounding: Option<Precision>, slices: usize) -> Result<Totals> {
        Totals::new(rounding, slices.saturating_mul(self.sums), slices.saturating_mul(self.maxima))
    }

    /// Whether the box's results, if it has any, are wanted unrounded, and so can be taken in parts.
    pub(super) fn takes_parts(&self) -> bool {
        self.sums + self.maxima == 0 || self.ranks.participants(self.is_local).size() > 1
    }

    /// The unrounded results of the box's slices, with no sites.
    pub(super) fn of_box(&self) -> Result<Totals> {
        self.totals(None, self.axis.map_or(1, |axis| self.part.range(axis).len()))
    }

    /// `start` fills the totals of the box, whose slices count from its origin.
    pub(crate) fn fulfil<B: Memory>(
        &self,
        start: impl FnOnce(Totals) -> Result<Pending<B>>,
    ) -> Result<Pending<B>> {
        let mut start = Some(start);
        self.fulfil_by(&mut |totals| start.take().expect("it is called once")(totals))
    }

    /// This much is compiled only once for each back end.
    fn fulfil_by<B: Memory>(
        &self,
        start: &mut dyn FnMut(Totals) -> Result<Pending<B>>,
    ) -> Result<Pending<B>> {
        let ranks = self.ranks.participants(self.is_local);
        if self.part.is_whole() || (ranks.size() == 1 && self.axis.is_none()) {
            return self.zeros().and_then(start);
        }
        if self.sums == 0 && self.maxima == 0 {
            return ranks.record_failure(self.zeros().and_then(start));
        }
        let own = self.axis.map_or(0..1, |axis| self.part.range(axis));
        if ranks.size() == 1 {
            let (slices, per_slice) = (self.slices(), [self.sums, self.maxima]);
            let totals = self.totals(self.rounding, own.len()).and_then(start)?.wait()?;
            return totals.among(slices, own.start, per_slice).map(Pending::from);
        }
        let outcome = self.of_box().and_then(start).and_then(Pending::wait);
        let outcome = outcome.and_then(|totals| {
            let share = merge::Share::new(totals, own.start * self.sums, own.start * self.maxima)?;
            Ok((share, self.zeros()?))
        });
        let purpose =
            (self.name, self.part.lattice(), self.part.grid(), self.axis, self.sums, self.maxima);
        merge::totals(ranks, purpose, outcome).map(Pending::from)
    }
}
