//! What a site function returns, and what its caller gets for that.

use crate::site::{build, each_real};
use crate::{FixedSite, Number};

/// Asks a site function for the greatest of these numbers, in place of their sum.
#[derive(Clone, Copy, Debug)]
pub struct Max<N>(pub N);

/// Asks a site function for the least of these numbers, in place of their sum.
#[derive(Clone, Copy, Debug)]
pub struct Min<N>(pub N);

/// A minimum or a maximum, and where it lies.
///
/// A NaN beats every number, −0 is below +0, and of equal values the first site wins, with x
/// running fastest.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Extremum {
    /// The value. A NaN is always `0x7ff8_0000_0000_0000`.
    pub value: f64,
    /// The coordinates of its site.
    pub coordinates: Vec<usize>,
}

impl Extremum {
    #[doc(hidden)]
    pub fn new(value: f64, coordinates: Vec<usize>) -> Self {
        Self { value, coordinates }
    }

    /// The minimum, if this is the maximum of the negated values.
    #[doc(hidden)]
    #[must_use]
    pub fn negated(self) -> Self {
        Self { value: if self.value.is_nan() { self.value } else { -self.value }, ..self }
    }
}

/// Takes a site's terms, in order.
pub trait TermSink<N> {
    /// The term of the next sum.
    fn add(&mut self, term: N);
    /// The candidate for the next maximum.
    fn compete(&mut self, candidate: N);
}

/// Gives the results of a reduction, in order.
pub trait Results {
    /// The next sum.
    fn sum(&mut self) -> f64;
    /// The next maximum, unless there were no sites.
    fn maximum(&mut self) -> Option<Extremum>;
}

/// What the body of a site function may return: nothing, a site object to sum, a [`Max`] or a
/// [`Min`], or a tuple of up to four of these. Tuples nest.
#[diagnostic::on_unimplemented(
    message = "a site function cannot return `{Self}`",
    note = "return `()`, a site object to sum, `Max(x)`, `Min(x)`, or a tuple of these",
    note = "a literal needs `Number::constant(1.0)`, and a stencil or an output needs `.get()`"
)]
pub trait Terms<N: Number> {
    /// What the caller gets.
    type Output;
    /// How many sums it feeds.
    const SUMS: usize;
    /// How many minima and maxima it feeds.
    const EXTREMA: usize;

    /// Hands over this site's terms.
    fn feed(&self, sink: &mut impl TermSink<N>);
    /// Puts the caller's value together.
    fn output(results: &mut impl Results) -> Self::Output;
}

#[diagnostic::do_not_recommend]
impl<S: FixedSite<Scalar: Number>> Terms<S::Scalar> for S {
    type Output = S::Map<f64>;
    const SUMS: usize = S::REALS;
    const EXTREMA: usize = 0;

    #[inline(always)]
    fn feed(&self, sink: &mut impl TermSink<S::Scalar>) {
        each_real(
            self,
            #[inline(always)]
            |term| sink.add(term),
        );
    }

    fn output(results: &mut impl Results) -> Self::Output {
        build(0.0, || results.sum())
    }
}

impl<N: Number> Terms<N> for Max<N> {
    type Output = Option<Extremum>;
    const SUMS: usize = 0;
    const EXTREMA: usize = 1;

    #[inline(always)]
    fn feed(&self, sink: &mut impl TermSink<N>) {
        sink.compete(self.0);
    }

    fn output(results: &mut impl Results) -> Self::Output {
        results.maximum()
    }
}

impl<N: Number> Terms<N> for Min<N> {
    type Output = Option<Extremum>;
    const SUMS: usize = 0;
    const EXTREMA: usize = 1;

    #[inline(always)]
    fn feed(&self, sink: &mut impl TermSink<N>) {
        sink.compete(-self.0);
    }

    fn output(results: &mut impl Results) -> Self::Output {
        results.maximum().map(Extremum::negated)
    }
}

/// A result that is made of sums alone, and so can be the argument of another site function.
pub trait Sums: 'static {
    /// How the site function sees it.
    type Value<N: Number>;
    /// How many sums it has.
    const SUMS: usize;

    /// Puts the value together from its numbers.
    fn value<N: Number>(next: &mut impl FnMut() -> N) -> Self::Value<N>;
}

impl<S: FixedSite<Scalar = f64>> Sums for S {
    type Value<N: Number> = S::Value<N>;
    const SUMS: usize = S::REALS;

    #[inline(always)]
    #[expect(clippy::redundant_closure, reason = "a call through `&mut` might not be inlined")]
    fn value<N: Number>(next: &mut impl FnMut() -> N) -> S::Value<N> {
        build(
            N::constant(0.0),
            #[inline(always)]
            || next(),
        )
    }
}

macro_rules! impl_for_tuple {
    ($($T:ident $k:tt),*) => {
        #[allow(unused_variables, clippy::unused_unit, reason = "one of the tuples is empty")]
        impl<N: Number, $($T: Terms<N>),*> Terms<N> for ($($T,)*) {
            type Output = ($($T::Output,)*);
            const SUMS: usize = 0 $(+ $T::SUMS)*;
            const EXTREMA: usize = 0 $(+ $T::EXTREMA)*;

            #[inline(always)]
            fn feed(&self, sink: &mut impl TermSink<N>) {
                $(self.$k.feed(sink);)*
            }

            fn output(results: &mut impl Results) -> Self::Output {
                ($($T::output(results),)*)
            }
        }

        #[allow(unused_variables, clippy::unused_unit, reason = "one of the tuples is empty")]
        impl<$($T: Sums),*> Sums for ($($T,)*) {
            type Value<N: Number> = ($($T::Value<N>,)*);
            const SUMS: usize = 0 $(+ $T::SUMS)*;

            #[inline(always)]
            fn value<N: Number>(next: &mut impl FnMut() -> N) -> Self::Value<N> {
                ($($T::value(next),)*)
            }
        }
    };
}

impl_for_tuple!();
impl_for_tuple!(A 0, B 1);
impl_for_tuple!(A 0, B 1, C 2);
impl_for_tuple!(A 0, B 1, C 2, D 3);
