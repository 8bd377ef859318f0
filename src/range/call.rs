//! Gathers what a loop works on, checks that it fits together, and starts the work.

use std::any::TypeId;

use latsum_lattice::reduce::Plan;
use latsum_lattice::value::{self, Value};

use super::error::{Cause, Fault, Label};
use super::work::{Bounds, BufferOperand, RangeWork, Signature, finish};
use crate::arguments::Arguments;
use crate::backend::Access;
use crate::cpu::{Stack, with_default_float_mode};
use crate::totals::Totals;
use crate::{Backend, Deferred, Element, Result};

/// A call in the making.
pub struct RangeCall<'a, B: Backend> {
    pub(super) backend: &'a B,
    pub(super) work: RangeWork<'a, B>,
    /// The first thing that was wrong with the range or an argument.
    fault: Result<()>,
}

impl<'a, B: Backend> RangeCall<'a, B> {
    pub(super) fn new(backend: &'a B) -> Self {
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
        Self { backend, work, fault: Ok(()) }
    }

    /// Keeps an error for `check`, and gives a stand-in.
    pub(super) fn require<T: Default>(&mut self, outcome: Result<T>) -> T {
        outcome.unwrap_or_else(|error| {
            if self.fault.is_ok() {
                self.fault = Err(error);
            }
            T::default()
        })
    }

    /// Gives the buffer's number.
    pub(super) fn add<T: Element>(
        &mut self,
        name: &'static str,
        backend: &B,
        access: Access<'a, B::Memory>,
        extents: &[usize],
    ) -> usize {
        self.require(self.backend.check_shares_memory(backend));
        let label = Label { name, extents: extents.into() };
        self.work.buffers.push(BufferOperand { label, access, kind: T::KIND, is_owned: false });
        self.work.buffers.len() - 1
    }

    fn labels(&self) -> Vec<Label> {
        self.work.buffers.iter().map(|buffer| buffer.label.clone()).collect()
    }

    /// Finds what is wrong before anything is written, and then passes the starting value.
    pub(super) fn check<P: Plan>(&mut self, start: Option<P::Input>) -> Result<()> {
        std::mem::replace(&mut self.fault, Ok(()))?;
        let RangeWork { bounds, buffers, .. } = &self.work;
        for (buffer, operand) in buffers.iter().enumerate() {
            if operand.is_owned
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

    /// Starts a call that has been checked.
    pub(super) fn start<P: Plan>(
        &mut self,
        body: &B::RangeBody<'a>,
    ) -> Result<Deferred<P::Output, B>> {
        let pending = if self.work.bounds.len == 0 {
            let (sums, state) = self.work.starting_value(Signature::of::<P>());
            // A zero sum is +0.
            let sums: Vec<_> =
                sums.iter().map(|&sum| if sum << 1 == 0 { 0 } else { sum }).collect();
            finish::<P>(&sums, state)?.into()
        } else {
            let stack = Stack::for_body(self.work.largest_object(Signature::of::<P>()))?;
            stack.run(|| self.backend.for_each_index::<P>(body, &mut self.work))??
        };
        let labels = self.labels();
        pending.totals.fault.check(&labels)?;
        Ok(Deferred::fallible(self.backend, pending, move |totals: &Totals| {
            totals.fault.check(&labels)?;
            Ok(Value::from_plain(value::read::<P::Output, f64>(|k| totals.words()[k])))
        }))
    }
}
