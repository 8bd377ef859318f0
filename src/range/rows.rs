//! Scans within a body, and the rows that they write.

use std::marker::PhantomData;
use std::ops::Range;

use latsum_lattice::reduce::{Plan, Reduction, Scannable};
use latsum_lattice::value::{self, In, Value};
use latsum_lattice::{Double, Int, Mask};

use super::arguments::Binding;
use super::handles::check_narrowing;
use super::inner::{Team, len};
use super::{Argument, Loops};
use crate::backend::Backend;
use crate::base::{Element, inlined};
use crate::buffer::Buffer;
use crate::call::RangeCall;
use crate::work::{Access, Bounds, Cause, RangeContext, RangeError};

/// A scan of run-time length, in the body of a [`range_fn!`](crate::range_fn): Kokkos's scan within a team.
///
/// `inner_scan!(inner, k in lower..upper, term, row.inclusive())` writes each prefix to element `k` of a
/// [`Row`](crate::range::Row), and gives the total. It takes any term that a scan does, and has that scan's bits.
///
/// ```
/// # use latsum::{*, range::{Inner, Rows}};
/// # let cpu = Cpu::new();
/// let mut out = Buffer::<i64, 2, _>::zeros(&cpu, [4, 2])?;
/// let sum_of_totals = range_fn!(&cpu, [m in 0..2], [row = Rows(&mut out), inner = Inner], {
///     inner_scan!(inner, k in 0..m + 3, k + 1, row.inclusive())
/// })
/// .run()?;
/// assert_eq!((out.as_slice(), sum_of_totals), (&[1, 3, 6, 0, 1, 3, 6, 10][..], 16));
/// # Ok::<(), Error>(())
/// ```
#[macro_export]
macro_rules! inner_scan {
    ($inner:expr, $index:pat in $($rest:tt)*) => {
        $crate::__inner!(scan $inner, $index, [] $($rest)*)
    };
}

/// Listed in [`range_fn!`](crate::range_fn), it gives each index a [`Row`] of a buffer that has one more axis
/// than the loop. A row runs along the first.
#[derive(Debug)]
pub struct Rows<'a, T: Element, const K: usize, B: Backend>(pub &'a mut Buffer<T, K, B>);

/// The number of a buffer, and the position of its extents.
#[derive(Clone, Copy)]
pub struct WrittenRows<T>(usize, usize, PhantomData<T>);

impl<'a, T: Element, const K: usize, B: Backend, const D: usize> Argument<'a, B, D>
    for Rows<'a, T, K, B>
{
    type Binding = WrittenRows<T>;

    fn bind(self, call: &mut RangeCall<'a, B>, name: &'static str) -> Self::Binding {
        const { assert!(K == D + 1, "`Rows` needs a buffer with one more axis than the loop has") };
        let (Self(rows), Bounds { lower, extents: counts, len }) = (self, &call.work.bounds);
        let extents = rows.extents();
        let ends = (0..D).filter(|_| *len > 0).flat_map(|axis| {
            [(axis + 1, lower[axis]), (axis + 1, lower[axis] + counts[axis] as i64 - 1)]
        });
        if let Some((axis, index)) =
            { ends }.find(|&(axis, index)| !(0..extents[axis] as i64).contains(&index))
        {
            let outside =
                RangeError::OutOfBounds { buffer: name, axis, index, extents: extents.into() };
            call.checks.require::<()>(Err(outside.into()));
        }
        let buffer = call.add::<T>(name, &rows.backend, Access::Write(&mut *rows.memory), &extents);
        WrittenRows(
            buffer,
            call.work.arguments.pass(extents.map(|extent| extent as u64)),
            PhantomData,
        )
    }
}

impl<T: Element> Binding for WrittenRows<T> {
    type Value<N: Double, C: RangeContext<N>> = Row<T, N, C>;

    #[inline(always)]
    fn value<N: Double, C: RangeContext<N>>(self, context: C, indices: &[Int<N>]) -> Row<T, N, C> {
        let mut start = Int::from(0);
        for axis in (0..indices.len()).rev() {
            start = (start + indices[axis]) * Int::from_word(context.argument(self.1 + axis));
        }
        let len = Int::from_word(context.argument(self.1));
        Row { context, buffer: self.0, start, len, element: PhantomData }
    }
}

/// What [`Rows`] becomes in the body: the row of its own index, which only [`inner_scan!`](crate::inner_scan) writes.
pub struct Row<T, N: Double, C> {
    context: C,
    buffer: usize,
    start: Int<N>,
    len: Int<N>,
    element: PhantomData<T>,
}

impl<T, N: Double, C> Row<T, N, C> {
    /// Each prefix ends with the term of its element.
    #[inline(always)]
    pub fn inclusive(&mut self) -> Prefixes<'_, T, N, C> {
        Prefixes { row: self, ahead: 1 }
    }

    /// Each prefix ends before that.
    #[inline(always)]
    pub fn exclusive(&mut self) -> Prefixes<'_, T, N, C> {
        Prefixes { row: self, ahead: 0 }
    }
}

pub struct Prefixes<'r, T, N: Double, C> {
    row: &'r Row<T, N, C>,
    /// Element k gets the prefix of this many more than k terms.
    ahead: i64,
}

/// The levels of the largest team.
const MOST_LEVELS: usize = 8;

impl<T: Element, N: Double, C: RangeContext<N>> Prefixes<'_, T, N, C> {
    #[inline(always)]
    pub fn scan<R: Reduction<N, Plan: Scannable<Output = T::Value>>>(
        self,
        _: impl Loops<N>,
        range: Range<Int<N>>,
        term: impl Fn(Int<N>) -> R,
    ) -> In<T::Value, N> {
        let (&Row { context, buffer, len: room, .. }, wanted) = (self.row, len(&range));
        let (is_below, is_above) = (range.start.less_than(0), room.less_than(range.end));
        let overhangs = wanted.greater_than(0) & (is_below | is_above);
        let index = is_below.select_int(range.start, range.start.max(room));
        context.fail_where(overhangs, Cause::OutOfBounds { buffer, axis: 0 }, index);
        let len = overhangs.select_int(0, wanted);
        context.in_team(inlined!(|size, rank| {
            let team = Team { context, size, rank, len };
            self.in_team::<<R::Plan as Scannable>::Scan>(
                team,
                range.start,
                inlined!(|k| term(range.start + k).input()),
            )
        }))
    }

    /// Each turn of the team takes a subtree of the terms. The prefix of all of them needs a lane too.
    #[inline(always)]
    fn in_team<S: Plan<Output = T::Value>>(
        &self,
        team: Team<N, C>,
        lower: Int<N>,
        term: impl Fn(Int<N>) -> In<S::Input, N>,
    ) -> In<T::Value, N> {
        let (Team { context, rank, len, .. }, levels) = (team, team.size.ilog2() as usize);
        let mut total = context.prefixes::<S>(
            (len >> levels as i64) + 1,
            inlined!(|turn, mut prefix| {
                let (position, identity) =
                    ((turn << levels as i64) + rank, S::identity().splat::<N>());
                // A lane past the end must not read.
                let has_term = position.less_than(len).select_int(1, 0);
                let mut root = context.fold::<S::State>(
                    has_term,
                    identity,
                    inlined!(|_, _| S::split::<N>(term(position)).1),
                );
                let mut lefts = [identity; MOST_LEVELS];
                for (level, left) in lefts[..levels].iter_mut().enumerate() {
                    let (own, right) = team.pair::<S::State>(root, 1 << level);
                    (*left, root) = (own, S::join::<N>(own, right));
                }
                for level in (0..levels).rev() {
                    let is_left = (rank & (1 << level)).equals(0);
                    prefix = value::select::<S::State, N>(
                        is_left,
                        prefix,
                        S::join::<N>(prefix, lefts[level]),
                    );
                }
                let element = position - self.ahead;
                self.store(
                    lower + element,
                    element.lies_below(len),
                    self.finish::<S>(prefix, element.lies_below(len)),
                );
                (root, prefix)
            }),
        );
        for level in 0..levels {
            let (left, right) = team.pair::<S::State>(total, 1 << level);
            total = value::select::<S::State, N>((len & (1 << level)).equals(0), left, right);
        }
        self.finish::<S>(total, true.splat::<N>())
    }

    #[inline(always)]
    fn finish<S: Plan>(&self, prefix: In<S::State, N>, is_used: N::Mask) -> In<S::Output, N> {
        let mut overflows = false.splat::<N>();
        let output = S::finish::<N>(S::Sums::BLANK.splat(), prefix, &mut overflows);
        self.row.context.fail_where(overflows & is_used, Cause::Overflow, 0.into());
        output
    }

    #[inline(always)]
    fn store(&self, element: Int<N>, is_stored: N::Mask, output: In<T::Value, N>) {
        let &Row { context, buffer, start, .. } = self.row;
        value::write::<T::Value, N>(
            output,
            inlined!(|_, word| {
                check_narrowing::<T, N>(context, (buffer, is_stored), word);
                context.scatter::<T>(buffer, is_stored, start + element, word);
            }),
        );
    }
}
