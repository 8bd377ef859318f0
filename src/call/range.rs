//! Gathers what a loop works on, checks that it fits together, and starts the work.

use std::any::TypeId;

use latsum_lattice::Geometry;
use latsum_lattice::reduce::Plan;
use latsum_lattice::strides::Strides;
use latsum_lattice::value::{self, Value};

use super::checks::Checks;
use super::logged::of_buffer;
use super::{Binned, Bins, Logged};
use crate::backend::{Backend, Deferred};
use crate::base::{Element, Kind, Stack, with_default_float_mode};
use crate::error::{Error, Result};
use crate::logbook::Entry;
use crate::ranks::SINGLE;
use crate::work::{
    Access, Arguments, Bounds, BufferOperand, Cause, Fault, Label, RangeSignature, RangeWork,
    Stray, Table, Totals, finish_range,
};

/// A call in the making.
pub struct RangeCall<'a, B: Backend> {
    pub(crate) backend: &'a B,
    pub(crate) work: RangeWork<'a, B>,
    pub(crate) checks: Checks<'a, B>,
}

impl<'a, B: Backend> RangeCall<'a, B> {
    pub(crate) fn new(backend: &'a B) -> Self {
        let work = RangeWork {
            identity: TypeId::of::<()>(),
            bounds: Bounds::default(),
            buffers: Vec::new(),
            arguments: Arguments::default(),
            start: 0,
            has_inner_loops: false,
            has_inner_reductions: false,
            scan: None,
        };
        Self { backend, work, checks: Checks::new(Some(backend)) }
    }

    /// Gives the buffer's number.
    pub(crate) fn add<T: Element>(
        &mut self,
        name: &'static str,
        backend: &'a B,
        access: Access<'a, B::Bytes>,
        extents: &[usize],
    ) -> usize {
        self.checks.use_backend(backend);
        let label = Label { name, extents: extents.into() };
        self.work.buffers.push(BufferOperand { label, access, kind: T::KIND, is_pointwise: false });
        self.work.buffers.len() - 1
    }

    fn labels(&self) -> Vec<Label> {
        self.work.buffers.iter().map(|buffer| buffer.label.clone()).collect()
    }

    /// Begins the call's entry in the log.
    fn logged(&self, operation: &str, has_results: bool) -> Result<Logged> {
        let entry = Logged(Entry::begin(operation, has_results, &SINGLE));
        self.work
            .buffers
            .iter()
            .try_fold(entry, |logged, buffer| logged.read_buffer(self.backend, buffer))
    }

    /// Finds what is wrong before anything is written, and then passes the starting value.
    pub(crate) fn check<P: Plan>(&mut self, start: Option<P::Input>) -> Result<()> {
        self.checks.outcome()?;
        let RangeWork { bounds, buffers, .. } = &self.work;
        for (buffer, operand) in buffers.iter().enumerate() {
            if operand.is_pointwise
                && bounds.len > 0
                && let Some((axis, index)) = operand.find_overhang(bounds)
            {
                Fault::new(Cause::OutOfBounds { buffer, axis }, index).check(&self.labels())?;
            }
        }
        let parts = with_default_float_mode(|| match start {
            Some(start) => P::split::<f64>(start.splat()),
            None => (P::Sums::BLANK, P::identity()).splat::<f64>(),
        });
        self.work.start = self.work.arguments.pass(value::to_words::<(P::Sums, P::State)>(parts));
        Ok(())
    }

    /// Runs a call that has been checked, and whose body returns an index and sums.
    pub(crate) fn fill<P: Plan>(
        &mut self,
        body: &B::RangeBody<'a>,
        bins: &mut Bins<B>,
    ) -> Result<()> {
        if self.work.buffers.iter().any(|buffer| buffer.access.is_written()) {
            return Err(Error::BinnedWrite);
        }
        let logged = self.logged("indexed_sum", true)?;
        let (labels, Bounds { lower, extents, len }) = (self.labels(), self.work.bounds.clone());
        let stack = Stack::for_body(self.work.largest_object(RangeSignature::of::<P>()))?;
        let run = &mut |table: Table<'_, B>, totals| {
            if len == 0 {
                return Ok(totals);
            }
            let totals = stack.run(|| {
                self.backend.for_each_index_into_bins::<P>(body, &mut self.work, (table, totals))
            })??;
            Ok(totals.fault.check(&labels).map(|()| totals)?)
        };
        let describe = |Stray { place, index }| {
            let digits =
                Strides::digits_of::<{ Geometry::MAX_DIMENSIONS }>(place as usize - 1, &extents);
            (
                lower.iter().zip(digits).map(|(lower, digit)| lower + digit as i64).collect(),
                (index as i64).to_string(),
            )
        };
        bins.fill((self.backend, &SINGLE), (), &describe, run)?;
        let Binned::Rounded(sums) = &bins.outcome else { return Ok(()) };
        logged.end_with_field(|| of_buffer(self.backend, sums, Kind::F64, &[bins.len()]))
    }

    /// Starts a call that has been checked.
    pub(crate) fn start<P: Plan>(
        &mut self,
        body: &B::RangeBody<'a>,
    ) -> Result<Deferred<P::Output, B>> {
        let operation = if self.work.scan.is_some() { "scan" } else { "range_fn" };
        let logged = self.logged(operation, P::Output::WORDS > 0)?;
        let pending = if self.work.bounds.len == 0 {
            let (sums, state) = self.work.starting_value(RangeSignature::of::<P>());
            // A zero sum is +0.
            let sums: Vec<_> =
                sums.iter().map(|&sum| if sum << 1 == 0 { 0 } else { sum }).collect();
            finish_range::<P>(&sums, state)?.into()
        } else {
            let stack = Stack::for_body(self.work.largest_object(RangeSignature::of::<P>()))?;
            stack.run(|| self.backend.for_each_index::<P>(body, &mut self.work))??
        };
        let labels = self.labels();
        pending.totals.fault.check(&labels)?;
        let deferred = Deferred::fallible(self.backend, pending, move |totals: &Totals| {
            totals.fault.check(&labels)?;
            Ok(P::Output::from_plain(value::read::<P::Output, f64>(|k| totals.words()[k])))
        });
        // A fault is left for the caller's own wait.
        if let Some(Ok(output)) = logged.is_wanted().then(|| deferred.wait()) {
            logged.end(|results| output.show(&mut |value| results.plain(value)))?;
        }
        Ok(deferred)
    }
}
