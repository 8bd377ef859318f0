use std::ops::{BitAnd, BitOr, Neg, Not};

use crate::primitives::{Arithmetic, Assign, Imply, Sealed};
use crate::{Double, FixedSite, Int, Scalar, elementary};

/// The real number that site arithmetic is generic over.
///
/// One generic body runs on a plain `f64`, on the CPU's SIMD lanes, and on the recorder that
/// writes GPU kernels. Each operation is rounded as IEEE 754 says, and none is fused or reordered,
/// so all three give the same bits (but for the sign and payload of a NaN). The arithmetic is that
/// of `f64`, except in a site function that asks for `f32`.
///
/// ```
/// # use latsum_lattice::Number;
/// fn logistic<N: Number>(x: N) -> N {
///     1.0 / (1.0 + (-x).exp())
/// }
/// assert_eq!(logistic(0.0), 0.5);
/// ```
///
/// On a plain `f64`, `x.exp()` and `x.max(y)` find the standard library's methods, which give other
/// results. Write `Number::exp(x)` for these ones.
pub trait Number:
    Scalar
    + From<f64>
    + Arithmetic<Self, Self>
    + Arithmetic<f64, Self>
    + Assign<Self>
    + Assign<f64>
    + Neg<Output = Self>
    + Imply<f64, Is: Arithmetic<Self, Self> + Arithmetic<f64, f64>>
{
    /// The outcome of a comparison on each site.
    type Mask: Mask<Self>;

    /// The same value on every site.
    #[inline(always)]
    fn constant(value: f64) -> Self {
        Self::from(value)
    }

    /// `self * factor + term`, rounded once.
    fn mul_add(self, factor: Self, term: Self) -> Self;

    /// The correctly rounded square root.
    fn sqrt(self) -> Self;

    /// The absolute value.
    fn abs(self) -> Self;

    /// The nearest integer, and the even one at a tie.
    fn round_ties_even(self) -> Self;

    /// `self < other`; false if either is NaN.
    fn less_than(self, other: impl Into<Self>) -> Self::Mask;

    /// `self > other`; false if either is NaN.
    #[inline(always)]
    fn greater_than(self, other: impl Into<Self>) -> Self::Mask {
        other.into().less_than(self)
    }

    /// `self == other`; false if either is NaN.
    fn equals(self, other: impl Into<Self>) -> Self::Mask;

    /// The greater of the two. A NaN is passed on, and +0 is above −0.
    #[inline(always)]
    fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        let keeps = other.less_than(self) | (self.equals(other) & !self.equals(0.0));
        // What is left are two zeros or a NaN, and the sum is right for both.
        self.less_than(other).select(other, keeps.select(self, self + other))
    }

    /// The lesser of the two. A NaN is passed on, and −0 is below +0.
    #[inline(always)]
    fn min(self, other: impl Into<Self>) -> Self {
        -(-self).max(-other.into())
    }

    /// Calls `body` with this type's instruction set enabled.
    ///
    /// On SIMD lanes, code that is not inlined into such a call is many times slower. The matrix
    /// operations go through it, and [`site_helper!`](crate::site_helper) sends a function of your
    /// own through it.
    #[inline]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    /// A loop whose length differs from site to site. `step` is told how many turns are left, its own included.
    #[doc(hidden)]
    fn repeated<S: FixedSite<Scalar = Self>>(
        times: Self,
        start: S,
        step: impl FnMut(Self, S) -> S,
    ) -> S;

    /// The exponential, within one unit in the last place.
    fn exp(self) -> Self;

    /// The natural logarithm, within one unit in the last place.
    fn ln(self) -> Self;

    /// The sine and the cosine, each within one unit in the last place for any finite argument.
    fn sin_cos(self) -> (Self, Self);

    /// The first half of [`sin_cos`](Self::sin_cos).
    #[inline(always)]
    fn sin(self) -> Self {
        self.sin_cos().0
    }

    /// The second half of [`sin_cos`](Self::sin_cos).
    #[inline(always)]
    fn cos(self) -> Self {
        self.sin_cos().1
    }
}

/// A condition that holds on some sites and not on others. Combine masks with `&`, `|` and `!`.
///
/// A site function runs on many sites at once, so it cannot branch on a value. It computes both
/// alternatives, and selects.
///
/// ```
/// # use latsum_lattice::*;
/// fn sign<N: Number>(x: N) -> N {
///     x.less_than(0.0).select(-1.0, 1.0)
/// }
/// assert_eq!(sign(-3.0), -1.0);
/// ```
pub trait Mask<N: Number>:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self> + Sealed
{
    /// `yes` where the mask holds, and `no` elsewhere.
    fn select(self, yes: impl Into<N>, no: impl Into<N>) -> N;

    /// The same for integers.
    #[inline(always)]
    fn select_int(self, yes: impl Into<Int<N>>, no: impl Into<Int<N>>) -> Int<N>
    where
        N: Double<Mask = Self>,
    {
        Int::from_word(N::select_word(self, yes.into().to_word(), no.into().to_word()))
    }

    /// The same for whole site objects.
    #[inline(always)]
    fn select_site<S: FixedSite<Scalar = N>>(self, mut yes: S, no: S) -> S {
        N::enter(
            #[inline(always)]
            || {
                crate::site::combine_reals(
                    &mut yes,
                    &no,
                    #[inline(always)]
                    |yes, no| self.select(yes, no),
                );
            },
        );
        yes
    }
}

impl Sealed for bool {}

impl Mask<f64> for bool {
    #[inline(always)]
    fn select(self, yes: impl Into<f64>, no: impl Into<f64>) -> f64 {
        if self { yes.into() } else { no.into() }
    }
}

/// Defines a function for site functions to call, and keeps it at full speed on SIMD lanes.
///
/// A plain generic function gives the same bits, but on the CPU each of its operations on single
/// numbers becomes a call. `#[inline(always)]` cures that too, and takes longer to compile.
///
/// ```
/// # use latsum_lattice::*;
/// site_helper! {
///     /// The potential of φ⁴ theory.
///     fn potential<N: Number>(phi: N, lambda: N) -> N {
///         phi * phi + lambda * (phi * phi - 1.0) * (phi * phi - 1.0)
///     }
/// }
/// assert_eq!(potential(2.0, 0.5), 8.5);
/// ```
#[macro_export]
macro_rules! site_helper {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident<$N:ident: $Number:path $(, const $C:ident: $kind:ty)*>(
            $($parameter:ident: $ty:ty),* $(,)?
        ) $(-> $out:ty)? { $($body:tt)* }
    )*) => {$(
        $(#[$attribute])*
        #[inline(always)]
        $visibility fn $name<$N: $Number $(, const $C: $kind)*>(
            $($parameter: $ty),*
        ) $(-> $out)? {
            <$N as $crate::Number>::enter(#[inline(always)] || $(-> $out)? { $($body)* })
        }
    )*};
}

impl Number for f64 {
    type Mask = bool;

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        f64::mul_add(self, factor, term)
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        f64::sqrt(self)
    }
    #[inline(always)]
    fn abs(self) -> Self {
        f64::abs(self)
    }
    #[inline(always)]
    fn round_ties_even(self) -> Self {
        f64::round_ties_even(self)
    }
    #[inline(always)]
    fn less_than(self, other: impl Into<Self>) -> bool {
        self < other.into()
    }
    #[inline(always)]
    fn equals(self, other: impl Into<Self>) -> bool {
        self == other.into()
    }
    fn repeated<S>(mut left: Self, mut state: S, mut step: impl FnMut(Self, S) -> S) -> S {
        while left > 0.0 {
            (state, left) = (step(left, state), left - 1.0);
        }
        state
    }
    fn exp(self) -> Self {
        elementary::exp(self)
    }
    fn ln(self) -> Self {
        elementary::ln(self)
    }
    fn sin_cos(self) -> (Self, Self) {
        elementary::sin_cos(self)
    }
}
