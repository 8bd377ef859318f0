//! A loop that has been checked, as a back end gets it.

use std::any::TypeId;
use std::ops::Range;

use latsum_lattice::Precision;
use latsum_lattice::reduce::Plan;
use latsum_lattice::strides::{Digit, Strides};
use latsum_lattice::value::{self, Value};

use super::{Access, Arguments, Cause, Fault, Label, Memory, RangeError, Totals};
use crate::base::{Kind, with_default_float_mode};
use crate::error::Result;

/// A *position* counts the indices of a range, with the first axis running fastest.
#[derive(Clone, Default)]
pub(crate) struct Bounds {
    pub(crate) lower: Vec<i64>,
    pub(crate) extents: Vec<usize>,
    pub(crate) len: usize,
}

impl Bounds {
    /// This keeps a GPU's blocks few enough not to wrap the words of a sum.
    pub(crate) const MAX_LEN: usize = 1 << 50;

    pub(crate) fn new(axes: &[Range<i64>]) -> Result<Self, RangeError> {
        let extent = |axis: &Range<i64>| axis.end.max(axis.start).abs_diff(axis.start) as usize;
        let extents: Vec<_> = axes.iter().map(extent).collect();
        let len = extents.iter().fold(1_usize, |len, &extent| len.saturating_mul(extent));
        if len > Self::MAX_LEN {
            return Err(RangeError::TooLong { axes: axes.into() });
        }
        Ok(Self { lower: axes.iter().map(|axis| axis.start).collect(), extents, len })
    }

    /// The indices that have the `k`-th value along an axis.
    pub(crate) fn slice(&self, axis: usize, k: usize) -> Self {
        let mut slice = Self { len: self.len / self.extents[axis], ..self.clone() };
        (slice.lower[axis], slice.extents[axis]) = (self.lower[axis] + k as i64, 1);
        slice
    }
}

pub(crate) struct BufferOperand<'a, B: Memory> {
    pub(crate) label: Label,
    pub(crate) access: Access<'a, B::Bytes>,
    pub(crate) kind: Kind,
    /// Whether each index reads or writes the element of its own. The buffer then has them all.
    pub(crate) is_pointwise: bool,
}

impl<B: Memory> BufferOperand<'_, B> {
    pub(crate) fn len(&self) -> usize {
        B::bytes(self.access.memory()) / self.kind.bytes()
    }

    /// The first axis along which a range that is not empty leaves the buffer, and where.
    pub(crate) fn find_overhang(&self, bounds: &Bounds) -> Option<(usize, i64)> {
        self.label.extents.iter().enumerate().find_map(|(axis, &own)| {
            let (lower, end) = (bounds.lower[axis], own as i64);
            let overhangs = lower < 0 || lower + bounds.extents[axis] as i64 > end;
            overhangs.then_some((axis, if lower < 0 { lower } else { lower.max(end) }))
        })
    }

    /// The offset of the element of the first position, and the step along each axis of the range.
    pub(crate) fn own_elements(&self, bounds: &Bounds) -> (usize, Vec<Digit>) {
        if !self.is_pointwise {
            return (0, vec![Digit { count: 1, stride: 0 }; bounds.extents.len()]);
        }
        let dense = Strides::dense(self.label.extents.iter().copied());
        let digits: Vec<_> =
            dense.zip(&bounds.extents).map(|(digit, &count)| Digit { count, ..digit }).collect();
        let offsets = digits.iter().zip(&bounds.lower).map(|(digit, &k)| digit.stride * k as usize);
        (offsets.sum(), digits)
    }
}

/// What a scan writes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Prefixes {
    Exclusive,
    Inclusive,
    /// The values that are kept, each at the place that its exclusive prefix gives.
    Compacted,
}

#[derive(Clone, Copy, Hash)]
pub(crate) struct Scan {
    pub(crate) prefixes: Prefixes,
    pub(crate) buffer: usize,
}

pub(crate) struct RangeWork<'a, B: Memory> {
    /// Tells the body's code from that of all others.
    pub(crate) identity: TypeId,
    pub(crate) bounds: Bounds,
    pub(crate) buffers: Vec<BufferOperand<'a, B>>,
    pub(crate) arguments: Arguments,
    /// Where the arguments have the starting value: its sums, and then its state.
    pub(crate) start: usize,
    pub(crate) has_inner_loops: bool,
    /// Whether several lanes can share the work of an index.
    pub(crate) has_inner_reductions: bool,
    pub(crate) scan: Option<Scan>,
}

impl<B: Memory> RangeWork<'_, B> {
    /// How long an inner reduction is likely to be. Only the speed depends on this guess.
    pub(crate) fn likely_inner_len(&self) -> usize {
        self.buffers.iter().map(BufferOperand::len).max().unwrap_or(0) / self.bounds.len
    }

    /// A bound on the reals in any object that the body takes or returns.
    pub(crate) fn largest_object(&self, signature: RangeSignature) -> usize {
        self.arguments.words.len().max(signature.sums + signature.state)
    }

    /// The words of the sums and of the state.
    pub(crate) fn starting_value(&self, signature: RangeSignature) -> (&[u64], &[u64]) {
        self.arguments.words[self.start..].split_at(signature.sums)
    }
}

/// The sizes of a [`Plan`], in words. A body gives a term as its sums and then its state.
#[derive(Clone, Copy, Hash)]
pub(crate) struct RangeSignature {
    pub(crate) sums: usize,
    pub(crate) state: usize,
    pub(crate) output: usize,
    pub(crate) is_ordered: bool,
}

impl RangeSignature {
    pub(crate) const fn of<P: Plan>() -> Self {
        let (sums, state, output) = (P::Sums::WORDS, P::State::WORDS, P::Output::WORDS);
        Self { sums, state, output, is_ordered: P::IS_ORDERED }
    }

    /// Room for the words of the result.
    pub(crate) fn totals(self) -> Result<Totals> {
        Totals::new(Some(Precision::F64), self.output, 0)
    }
}

/// The finishing step on the host, from the words of the rounded sums and of the state.
pub(crate) fn finish_range<P: Plan>(sums: &[u64], state: &[u64]) -> Result<Totals> {
    let (mut totals, mut overflows) = (RangeSignature::of::<P>().totals()?, false);
    let sums = value::read::<P::Sums, f64>(|k| sums[k]);
    let state = value::read::<P::State, f64>(|k| state[k]);
    let output = with_default_float_mode(|| P::finish::<f64>(sums, state, &mut overflows));
    value::write::<P::Output, f64>(output, |k, word| totals.set_bits(k, word));
    if overflows {
        totals.fault = Fault::new(Cause::Overflow, 0);
    }
    Ok(totals)
}
