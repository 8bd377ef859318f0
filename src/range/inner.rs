//! Loops within a body, written once for all back ends.

use std::ops::Range;

use latsum_lattice::primitives::Sealed;
use latsum_lattice::reduce::{Plan, Reduction};
use latsum_lattice::value::{self, Form, In, Value};
use latsum_lattice::{Double, Int, Mask};

use crate::base::exact::{Estimate, Estimator};
use crate::base::{inlined, inlined_value};
use crate::work::{Cause, RangeContext};

/// Listed in [`range_fn!`](crate::range_fn), it lets the body use [`inner_fold!`](crate::inner_fold),
/// [`inner_reduce!`](crate::inner_reduce) and [`inner_scan!`](crate::inner_scan).
#[derive(Clone, Copy, Debug)]
pub struct Inner;

/// A sequential loop of run-time length, in the body of a [`range_fn!`](crate::range_fn).
///
/// `inner_fold!(inner, k in lower..upper, state = start, next)` gives the last state. `inner` is
/// the listed [`Inner`](crate::range::Inner). A state is made of numbers and integers.
///
/// ```
/// # use latsum::{*, range::Inner};
/// # let cpu = Cpu::new();
/// let mut out = Buffer::<i64, 1, _>::zeros(&cpu, [7])?;
/// range_fn!(&cpu, [n in 0..7], [out = &mut out, inner = Inner], {
///     let start = (Int::from(0), Int::from(1));
///     out.set(inner_fold!(inner, _ in 0..n, (a, b) = start, (b, a + b)).0);
/// })
/// .run()?;
/// assert_eq!(out.as_slice(), [0, 1, 1, 2, 3, 5, 8]);
/// # Ok::<(), Error>(())
/// ```
#[macro_export]
macro_rules! inner_fold {
    ($inner:expr, $index:pat in $($rest:tt)*) => {
        $crate::__inner!(fold $inner, $index, [] $($rest)*)
    };
}

/// A reduction of run-time length, in the body of a [`range_fn!`](crate::range_fn): the second
/// level of Kokkos's team policy.
///
/// `inner_reduce!(inner, k in lower..upper, term)` takes any term that a body may return, and has
/// the bits of a `range_fn!` over the same terms. The body can store the result, compute with it,
/// or return it. latsum picks how many threads or SIMD lanes share the work.
///
/// ```
/// # use latsum::{*, range::Inner};
/// # let cpu = Cpu::new();
/// let values = Buffer::from_slice(&cpu, [5], &[1e16_f64, 1.0, -1e16, 2.0, 3.0])?;
/// let starts = Buffer::from_slice(&cpu, [4], &[0_i32, 3, 3, 5])?;
/// let mut sums = Buffer::<f64, 1, _>::zeros(&cpu, [3])?;
///
/// let greatest = range_fn!(
///     &cpu,
///     [m in 0..3],
///     [values = &values, starts = &starts, sums = &mut sums, inner = Inner],
///     {
///         let sum = inner_reduce!(inner, k in starts.at([m])..starts.at([m + 1]), values.at([k]));
///         sums.set(sum);
///         reduce::max(sum)
///     },
/// )
/// .run()?;
/// assert_eq!((sums.as_slice(), greatest), (&[1.0, 0.0, 5.0][..], 5.0));
/// # Ok::<(), Error>(())
/// ```
///
/// Its term cannot write, as that would race.
///
/// ```compile_fail,E0596
/// # use latsum::{*, range::Inner};
/// # fn race(cpu: &Cpu, out: &mut Buffer<i64, 1, Cpu>) {
/// range_fn!(cpu, [_ in 0..1], [out, inner = Inner], inner_reduce!(inner, k in 0..9, out.set(k)));
/// # }
/// ```
#[macro_export]
macro_rules! inner_reduce {
    ($inner:expr, $index:pat in $($rest:tt)*) => {
        $crate::__inner!(reduce $inner, $index, [] $($rest)*)
    };
}

/// Splits the range at its `..`, so that its ends may be of different types.
#[doc(hidden)]
#[macro_export]
macro_rules! __inner {
    (fold $inner:expr, $index:pat, [$($lower:tt)+] .. $upper:expr, $state:pat = $start:expr, $next:expr $(,)?) => {
        $crate::range::Loops::fold(
            $inner,
            ($($lower)+).into()..($upper).into(),
            $start,
            #[inline(always)] |$index, $state| $next,
        )
    };
    (reduce $inner:expr, $index:pat, [$($lower:tt)+] .. $upper:expr, $term:expr $(,)?) => {
        $crate::range::Loops::reduce(
            $inner,
            ($($lower)+).into()..($upper).into(),
            #[inline(always)] |$index| $term,
        )
    };
    (scan $inner:expr, $index:pat, [$($lower:tt)+] .. $upper:expr, $term:expr, $row:expr $(,)?) => {
        $row.scan($inner, ($($lower)+).into()..($upper).into(), #[inline(always)] |$index| $term)
    };
    ($kind:ident $inner:expr, $index:pat, [$($lower:tt)*] $next:tt $($rest:tt)*) => {
        $crate::__inner!($kind $inner, $index, [$($lower)* $next] $($rest)*)
    };
    ($($rest:tt)*) => {
        compile_error!("expected `k in lower..upper`, and then `term`, or `term, row`, or `state = start, next`")
    };
}

/// What [`Inner`] becomes in the body. A helper takes it as `impl Loops<N>`.
pub trait Loops<N: Double>: Copy + Sealed {
    #[doc(hidden)]
    fn fold<F: Form<N>>(self, range: Range<Int<N>>, start: F, next: impl Fn(Int<N>, F) -> F) -> F;

    #[doc(hidden)]
    fn reduce<R: Reduction<N>>(
        self,
        range: Range<Int<N>>,
        term: impl Fn(Int<N>) -> R,
    ) -> In<<R::Plan as Plan>::Output, N>;
}

/// The context, with nothing but [`Loops`] to show.
#[derive(Clone, Copy)]
pub struct Looping<C>(pub(super) C);

impl<C> Sealed for Looping<C> {}

/// A length that would wrap is cut to one that never ends either.
#[inline(always)]
pub(super) fn len<N: Double>(Range { start, end }: &Range<Int<N>>) -> Int<N> {
    let len = *end - *start;
    start.less_than(*end).select_int(len.less_than(0).select_int(i64::MAX, len), 0)
}

impl<N: Double, C: RangeContext<N>> Loops<N> for Looping<C> {
    #[inline(always)]
    fn fold<F: Form<N>>(self, range: Range<Int<N>>, start: F, next: impl Fn(Int<N>, F) -> F) -> F {
        let next = inlined_value!(|k, state| next(range.start + k, state));
        self.0.fold::<F::Value>(len(&range), start, next)
    }

    #[inline(always)]
    fn reduce<R: Reduction<N>>(
        self,
        range: Range<Int<N>>,
        term: impl Fn(Int<N>) -> R,
    ) -> In<<R::Plan as Plan>::Output, N> {
        let (context, len) = (self.0, len(&range));
        let parts = inlined_value!(|k: Int<N>| R::Plan::split::<N>(term(range.start + k).input()));
        let (sums, state) = context.in_team(inlined!(|size, rank| {
            Team { context, size, rank, len }.reduce::<R::Plan>(&parts)
        }));
        let mut overflows = false.splat::<N>();
        let output = R::Plan::finish::<N>(sums, state, &mut overflows);
        context.fail_where(overflows, Cause::Overflow, 0.into());
        output
    }
}

type Parts<P, N> = In<(<P as Plan>::Sums, <P as Plan>::State), N>;

/// One lane's part in a reduction of `len` terms. All lanes get the result.
#[derive(Clone, Copy)]
pub(super) struct Team<N: Double, C> {
    pub(super) context: C,
    pub(super) size: usize,
    pub(super) rank: Int<N>,
    pub(super) len: Int<N>,
}

impl<N: Double, C: RangeContext<N>> Team<N, C> {
    #[inline(always)]
    fn reduce<P: Plan>(self, parts: &impl Fn(Int<N>) -> Parts<P, N>) -> Parts<P, N> {
        let mut result = (P::Sums::BLANK, P::identity()).splat::<N>();
        if P::Sums::WORDS > 0 || !P::IS_ORDERED {
            result = self.in_any_order::<P>(parts);
        }
        if P::IS_ORDERED {
            result.1 = self.in_tree::<P>(parts);
        }
        result
    }

    /// The values of this lane and of the one whose rank differs in a bit, the lower rank's first.
    /// So both compute the same from them.
    #[inline(always)]
    pub(super) fn pair<V: Value>(self, own: In<V, N>, bit: i64) -> (In<V, N>, In<V, N>) {
        let other =
            value::map::<V, N>(own, inlined!(|_, word| self.context.exchange(word, bit as usize)));
        value::select::<(V, V), N>((self.rank & bit).equals(0), (own, other), (other, own))
    }

    /// The lanes take the terms in turn. An ordered state is left as the identity.
    #[inline(always)]
    fn in_any_order<P: Plan>(self, parts: &impl Fn(Int<N>) -> Parts<P, N>) -> Parts<P, N> {
        let bits = i64::from(self.size.ilog2());
        let count = ((self.len - self.rank - 1) >> bits) + 1;
        let (mut estimate, mut state) = self.context.fold::<(Estimate<P::Sums>, P::State)>(
            count,
            (<Estimate<P::Sums>>::BLANK, P::identity()).splat::<N>(),
            inlined!(|k, (estimate, state)| {
                let (sums, next) = parts((k << bits) + self.rank);
                let state = if P::IS_ORDERED { state } else { P::join::<N>(state, next) };
                (Estimator::<P::Sums, N>::add(estimate, sums), state)
            }),
        );
        for bit in (0..bits).map(|level| 1 << level) {
            let (left, right) = self.pair::<Estimate<P::Sums>>(estimate, bit);
            estimate = Estimator::<P::Sums, N>::merge(left, right);
            if !P::IS_ORDERED {
                let (left, right) = self.pair::<P::State>(state, bit);
                state = P::join::<N>(left, right);
            }
        }
        let mut sums = Estimator::<P::Sums, N>::rounded(estimate);
        if P::Sums::WORDS > 0 {
            let terms = inlined_value!(|k: Int<N>| parts((k << bits) + self.rank).0);
            sums = self.context.redo_nans::<P::Sums>(sums, self.size, count, terms);
        }
        (sums, state)
    }

    /// Each lane takes one subtree.
    #[inline(always)]
    fn in_tree<P: Plan>(self, parts: &impl Fn(Int<N>) -> Parts<P, N>) -> In<P::State, N> {
        let bits = i64::from(self.size.ilog2());
        let mut last = (self.len - 1).max(0) >> bits;
        for doubling in 0..6 {
            last |= last >> (1 << doubling);
        }
        let share = last.min(i64::MAX - 1) + 1;
        let first = self.rank * share;
        let mut state = self
            .context
            .pairwise::<P>((self.len - first).max(0).min(share), inlined!(|k| parts(first + k).1));
        for bit in (0..bits).map(|level| 1 << level) {
            let (left, right) = self.pair::<P::State>(state, bit);
            let has_right = (((self.rank | bit) & -bit) * share).less_than(self.len);
            state = value::select::<P::State, N>(has_right, P::join::<N>(left, right), left);
        }
        let identity = P::identity().splat::<N>();
        value::select::<P::State, N>(self.len.equals(0), identity, P::join::<N>(identity, state))
    }
}
