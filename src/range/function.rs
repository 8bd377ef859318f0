//! The ways to run a loop.

use std::any::{TypeId, type_name};
use std::collections::VecDeque;
use std::fmt;

use latsum_lattice::reduce::{IntegerSum, Kept, Plan, Scannable};
use latsum_lattice::value::Value;

use super::Argument;
use crate::backend::{Backend, Deferred};
use crate::base::{Element, Kind, host_memory};
use crate::buffer::Buffer;
use crate::call::{Bins, RangeCall, Wanted};
use crate::error::{Error, Result};
use crate::work::{Prefixes, RangeError, Scan};

/// So many slices are queued before the first is awaited.
const SLICES_IN_FLIGHT: usize = 64;

/// A loop of rank `D` with its arguments, as [`range_fn!`](crate::range_fn) makes it.
///
/// `P` follows from what the body returns: `P::Output` is the result, and `P::Input` is one term
/// on the host. After an error in the middle of a loop, what it has written is unspecified.
#[must_use = "a loop does nothing until it is run"]
pub struct RangeFn<'a, P: Plan, const D: usize, B: Backend> {
    pub(super) call: RangeCall<'a, B>,
    pub(super) body: B::RangeBody<'a>,
    pub(super) start: Option<P::Input>,
}

impl<P: Plan, const D: usize, B: Backend> RangeFn<'_, P, D, B> {
    /// Puts one more term before all others. A sum with it is still rounded once.
    ///
    /// It has the form of what the reducer was given: `(value, location)` for
    /// [`min_at`](crate::reduce::min_at), say, and an optional location for
    /// [`first`](crate::reduce::first).
    pub fn starting_from(self, term: P::Input) -> Self {
        Self { start: Some(term), ..self }
    }

    /// Runs it, and waits for its result or its error.
    pub fn run(self) -> Result<P::Output> {
        self.defer()?.into_value()
    }

    /// Starts it, and leaves its result to be [awaited or passed on](Deferred).
    ///
    /// On a GPU an error in the middle of the loop comes from `wait`. A loop that is given such a
    /// result fails too, and an update or a site function sees NaN.
    pub fn defer(mut self) -> Result<Deferred<P::Output, B>> {
        self.call.check::<P>(self.start)?;
        self.call.start::<P>(&self.body)
    }

    /// Runs it, with a result of its own for each index along `axis`: an array of run-time length.
    ///
    /// Each slice is a loop of its own. For very many short ones,
    /// [`inner_reduce!`](crate::inner_reduce) is faster, and leaves the results in a buffer.
    pub fn run_by_slice(mut self, axis: usize) -> Result<Vec<P::Output>> {
        self.call.check::<P>(self.start)?;
        let whole = self.call.work.bounds.clone();
        let slices = *whole.extents.get(axis).ok_or(RangeError::Axis { axis, rank: D })?;
        let (mut results, mut queued) = (host_memory::reserve(slices)?, VecDeque::new());
        for k in 0..slices {
            self.call.work.bounds = whole.slice(axis, k);
            queued.push_back(self.call.start::<P>(&self.body)?);
            let in_flight = if k + 1 < slices { SLICES_IN_FLIGHT } else { 0 };
            for slice in queued.drain(..queued.len().saturating_sub(in_flight)) {
                results.push(slice.into_value()?);
            }
        }
        Ok(results)
    }
}

impl<P: Plan, const D: usize, B: Backend> RangeFn<'_, (IntegerSum, P), D, B> {
    /// Runs a body that returns `(index, numbers)`, and sums the numbers of each index below `bins`.
    ///
    /// Each sum is exact and rounded once. The result has them bin after bin, with as many for each as the
    /// body returns. Any other index is an error that names its place. The loop cannot write.
    ///
    /// ```
    /// # use latsum::*;
    /// # let cpu = Cpu::new();
    /// let x = Buffer::from_slice(&cpu, [5], &[1e16_f64, 0.5, 1.0, 0.25, -1e16])?;
    /// let sums = range_fn!(&cpu, [i in 0..5], [x = &x], (i & 1, x.at([i]))).indexed_sum(3)?;
    /// assert_eq!(sums.as_slice(), [1.0, 0.75, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn indexed_sum(mut self, bins: usize) -> Result<Buffer<f64, 1, B>> {
        const { assert!(P::State::WORDS == 0, "bins take sums of numbers, and no other reducer") };
        if self.start.is_some() {
            return Err(Error::BinnedWrite);
        }
        self.call.check::<(IntegerSum, P)>(None)?;
        let mut bins = Bins::new(self.call.backend, None, [bins, P::Sums::WORDS], Wanted::Rounded)?;
        self.call.fill::<(IntegerSum, P)>(&self.body, &mut bins)?;
        Ok(Buffer::holding(self.call.backend, [bins.len()], bins.outcome.into_rounded()))
    }
}

/// Scans write the result of each prefix of the terms to `out[i]`, and give the total.
///
/// A scan of numbers is rounded at each addition, so its total may differ from their exact sum.
impl<'a, P: Scannable, B: Backend> RangeFn<'a, P, 1, B> {
    /// Each prefix ends with the term of its index.
    ///
    /// ```
    /// # use latsum::*;
    /// # let cpu = Cpu::new();
    /// let x = Buffer::from_slice(&cpu, [4], &[3_i32, 1, 4, 1])?;
    /// let mut out = Buffer::<i32, 1, _>::zeros(&cpu, [4])?;
    /// range_fn!(&cpu, [i in 0..4], [x = &x], reduce::max(x.at([i]))).inclusive_scan(&mut out)?;
    /// assert_eq!(out.as_slice(), [3, 3, 4, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn inclusive_scan(
        self,
        out: &'a mut Buffer<impl Element<Value = P::Output>, 1, B>,
    ) -> Result<P::Output> {
        self.scan_into::<P::Scan>(out, Prefixes::Inclusive)
    }

    /// Each prefix ends before the term of its index.
    pub fn exclusive_scan(
        self,
        out: &'a mut Buffer<impl Element<Value = P::Output>, 1, B>,
    ) -> Result<P::Output> {
        self.scan_into::<P::Scan>(out, Prefixes::Exclusive)
    }

    /// [`inclusive_scan`](Self::inclusive_scan) into the one `&mut` buffer that is listed.
    pub fn inclusive_scan_in_place(self) -> Result<P::Output>
    where
        P::Output: Element,
    {
        self.scan_in_place(Prefixes::Inclusive)
    }

    /// [`exclusive_scan`](Self::exclusive_scan) into the one `&mut` buffer that is listed.
    ///
    /// ```
    /// # use latsum::*;
    /// # let cpu = Cpu::new();
    /// let mut counts = Buffer::from_slice(&cpu, [4], &[3_i32, 1, 4, 1])?;
    /// let total = range_fn!(&cpu, [_ in 0..4], [counts = &mut counts], counts.get())
    ///     .exclusive_scan_in_place()?;
    /// assert_eq!((counts.as_slice(), total), (&[0, 3, 4, 8][..], 9));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn exclusive_scan_in_place(self) -> Result<P::Output>
    where
        P::Output: Element,
    {
        self.scan_in_place(Prefixes::Exclusive)
    }

    fn scan_in_place(self, prefixes: Prefixes) -> Result<P::Output> {
        let wants_integers = TypeId::of::<P::Output>() == TypeId::of::<i64>();
        let buffers = self.call.work.buffers.iter().enumerate().filter(|(_, buffer)| {
            buffer.access.is_written()
                && matches!(buffer.kind, Kind::I32 | Kind::I64) == wants_integers
        });
        match buffers.map(|(number, _)| number).collect::<Vec<_>>()[..] {
            [buffer] => self.scan::<P::Scan>(Scan { prefixes, buffer }),
            ref all => {
                let values = if wants_integers { "integers" } else { "numbers" };
                Err(RangeError::InPlace { values, buffers: all.len() }.into())
            }
        }
    }
}

impl<'a, V: Value, B: Backend> RangeFn<'a, Kept<V>, 1, B> {
    /// Writes the values that [`keep`](crate::reduce::keep) keeps to the start of `out`, in order,
    /// and gives their number.
    ///
    /// ```
    /// # use latsum::*;
    /// # let cpu = Cpu::new();
    /// let mut squares = Buffer::<i64, 1, _>::zeros(&cpu, [9])?;
    /// let kept = range_fn!(&cpu, [i in -4..5], [], reduce::keep((i & 1).equals(1), i * i))
    ///     .compact(&mut squares)?;
    /// assert_eq!(squares.as_slice()[..kept], [9, 1, 1, 9]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn compact(self, out: &'a mut Buffer<impl Element<Value = V>, 1, B>) -> Result<usize> {
        if self.start.is_some() {
            return Err(RangeError::CompactionStart {}.into());
        }
        let room = out.len();
        let kept = self.scan_into::<Kept<V>>(out, Prefixes::Compacted)? as usize;
        if kept > room { Err(RangeError::NoRoom { kept, room }.into()) } else { Ok(kept) }
    }
}

impl<'a, P: Plan, B: Backend> RangeFn<'a, P, 1, B> {
    fn scan_into<S: Plan<Input = P::Input>>(
        mut self,
        out: &'a mut Buffer<impl Element, 1, B>,
        prefixes: Prefixes,
    ) -> Result<S::Output> {
        let buffer = out.bind(&mut self.call, "out").0;
        self.scan::<S>(Scan { prefixes, buffer })
    }

    fn scan<S: Plan<Input = P::Input>>(mut self, scan: Scan) -> Result<S::Output> {
        self.call.work.scan = Some(scan);
        self.call.work.buffers[scan.buffer].is_pointwise = scan.prefixes != Prefixes::Compacted;
        self.call.check::<S>(self.start)?;
        self.call.start::<S>(&self.body)?.into_value()
    }
}

impl<P: Plan, const D: usize, B: Backend> fmt::Debug for RangeFn<'_, P, D, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RangeFn").field("result", &type_name::<P::Output>()).finish_non_exhaustive()
    }
}
