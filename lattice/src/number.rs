use std::ops::{BitAnd, BitOr, Neg, Not};

use crate::primitives::{Arithmetic, Assign, Imply, Primitives};
use crate::{Scalar, elementary};

/// The real number that site arithmetic is generic over.
///
/// One generic body runs on a plain `f64`, on the CPU's SIMD lanes, and on the recorder that
/// writes GPU kernels. Each operation is rounded as IEEE 754 says, and none is fused or reordered,
/// so all three give the same bits (but for the sign and payload of a NaN).
///
/// ```
/// # use latsum_lattice::Number;
/// fn logistic<N: Number>(x: N) -> N {
///     1.0 / (1.0 + (-x).exp())
/// }
/// assert_eq!(logistic(0.0), 0.5);
/// ```
///
/// On a plain `f64`, `x.exp()` finds the standard library's method, whose bits vary between
/// platforms. Write `Number::exp(x)` for the portable one.
pub trait Number:
    Scalar
    + Primitives
    + Arithmetic<Self, Self>
    + Arithmetic<f64, Self>
    + Assign<Self>
    + Assign<f64>
    + Neg<Output = Self>
    + Imply<f64, Is: Arithmetic<Self, Self> + Arithmetic<f64, f64>>
{
    /// The outcome of a comparison on each site.
    type Mask: Copy
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + Not<Output = Self::Mask>;

    /// The same value on every site.
    fn constant(value: f64) -> Self;

    /// `self * factor + term`, rounded once.
    fn mul_add(self, factor: Self, term: Self) -> Self;

    /// The correctly rounded square root.
    fn sqrt(self) -> Self;

    /// The absolute value.
    fn abs(self) -> Self;

    /// The nearest integer, and the even one at a tie.
    fn round_ties_even(self) -> Self;

    /// `self < other`; false if either is NaN.
    fn less_than(self, other: Self) -> Self::Mask;

    /// `self == other`; false if either is NaN.
    fn equals(self, other: Self) -> Self::Mask;

    /// `yes` where the mask holds, and `no` elsewhere.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;

    /// Calls `body` with this type's instruction set enabled.
    ///
    /// On SIMD lanes, code that is not inlined into such a call is many times slower. Wrap large
    /// operations in it, with an `#[inline(always)]` closure, in place of inlining them everywhere.
    #[inline(always)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    /// The exponential, within one unit in the last place.
    #[inline(always)]
    fn exp(self) -> Self {
        elementary::exp(self)
    }

    /// The natural logarithm, within one unit in the last place.
    #[inline(always)]
    fn ln(self) -> Self {
        elementary::ln(self)
    }

    /// The sine and the cosine, each within one unit in the last place for any finite argument.
    #[inline(always)]
    fn sin_cos(self) -> (Self, Self) {
        elementary::sin_cos(self)
    }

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

impl Number for f64 {
    type Mask = bool;

    #[inline(always)]
    fn constant(value: f64) -> Self {
        value
    }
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
    fn less_than(self, other: Self) -> bool {
        self < other
    }
    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self == other
    }
    #[inline(always)]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }
}
