//! The integers of a loop's body.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use crate::primitives::{Double, IntegerOperation, Word};

/// An `i64` beside the number `N`: an index of a loop, or what is computed from one.
///
/// It has the operators of `i64`, with an `Int` or an `i64` on either side. Both sides of a
/// `select` are always computed, so none of them can fail:
///
/// - Arithmetic wraps, and a shift counts modulo 64.
/// - Division rounds towards zero. `x / 0` is 0, and `x % 0` is `x`.
///
/// ```
/// # use latsum_lattice::*;
/// fn wave_number<N: Double>(k: Int<N>, points: Int<N>) -> N {
///     (k * 2).less_than(points).select_int(k, k - points).to_number()
/// }
/// assert_eq!(wave_number::<f64>(7.into(), 8.into()), -1.0);
/// ```
#[derive(Clone, Copy)]
pub struct Int<N: Double> {
    word: N::Word,
    /// The axis whose index this is, if it comes straight from the loop.
    axis: Option<u8>,
}

crate::explain_comparisons!([N: Double] Int<N>);

#[doc(hidden)]
impl<N: Double> Int<N> {
    #[inline(always)]
    pub fn from_word(word: N::Word) -> Self {
        Self { word, axis: None }
    }

    #[inline(always)]
    pub fn to_word(self) -> N::Word {
        self.word
    }

    #[inline(always)]
    #[must_use]
    pub fn as_index_of(self, axis: usize) -> Self {
        Self { axis: Some(axis as u8), ..self }
    }

    #[inline(always)]
    pub fn is_index_of(self, axis: usize) -> bool {
        matches!(self.axis, Some(own) if own as usize == axis)
    }

    /// Whether it is in `0..end`, for an end that is not negative.
    #[inline(always)]
    pub fn lies_below(self, end: Self) -> N::Mask {
        (self ^ i64::MIN).less_than(end ^ i64::MIN)
    }
}

impl<N: Double> Int<N> {
    /// Rounds a number towards zero, as `as i64` does: it saturates, and NaN gives 0.
    #[inline(always)]
    pub fn truncate(number: N) -> Self {
        Self::from_word(number.to_integer())
    }

    /// The nearest number, and the even one at a tie.
    #[inline(always)]
    pub fn to_number(self) -> N {
        N::from_integer(self.word)
    }

    /// `self < other`.
    #[inline(always)]
    pub fn less_than(self, other: impl Into<Self>) -> N::Mask {
        N::integer_less_than(self.word, other.into().word)
    }

    /// `self > other`.
    #[inline(always)]
    pub fn greater_than(self, other: impl Into<Self>) -> N::Mask {
        other.into().less_than(self)
    }

    /// `self == other`.
    #[inline(always)]
    pub fn equals(self, other: impl Into<Self>) -> N::Mask {
        N::integer_equals(self.word, other.into().word)
    }

    /// The greater of the two.
    #[inline(always)]
    #[must_use]
    pub fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::from_word(N::select_word(self.less_than(other), other.word, self.word))
    }

    /// The lesser of the two.
    #[inline(always)]
    #[must_use]
    pub fn min(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::from_word(N::select_word(self.less_than(other), self.word, other.word))
    }

    /// The absolute value, which wraps for `i64::MIN`.
    #[inline(always)]
    #[must_use]
    pub fn abs(self) -> Self {
        self.max(-self)
    }

    /// The remainder that is not negative, as a periodic index needs it.
    #[inline(always)]
    #[must_use]
    pub fn rem_euclid(self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        let rest = self % divisor;
        rest + ((rest >> 63) & divisor.abs())
    }
}

impl<N: Double> From<i64> for Int<N> {
    #[inline(always)]
    fn from(value: i64) -> Self {
        Self::from_word(Word::splat(value as u64))
    }
}

impl From<Int<f64>> for i64 {
    fn from(value: Int<f64>) -> Self {
        value.word as Self
    }
}

impl<N: Double> Neg for Int<N> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self::from(0) - self
    }
}

impl<N: Double> Not for Int<N> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        self ^ -1
    }
}

macro_rules! operators {
    ($($Op:ident $op:ident, $Assign:ident $assign:ident: |$a:ident, $b:ident| $word:expr;)*) => {$(
        impl<N: Double, Right: Into<Self>> $Op<Right> for Int<N> {
            type Output = Self;
            #[inline(always)]
            fn $op(self, right: Right) -> Self {
                let ($a, $b) = (self.word, right.into().word);
                Self::from_word($word)
            }
        }

        impl<N: Double> $Op<Int<N>> for i64 {
            type Output = Int<N>;
            #[inline(always)]
            fn $op(self, right: Int<N>) -> Int<N> {
                Int::from(self).$op(right)
            }
        }

        impl<N: Double, Right: Into<Self>> std::ops::$Assign<Right> for Int<N> {
            #[inline(always)]
            fn $assign(&mut self, right: Right) {
                *self = (*self).$op(right);
            }
        }
    )*};
}

operators! {
    Add add, AddAssign add_assign: |a, b| a.wrapping_add(b);
    Sub sub, SubAssign sub_assign: |a, b| a.wrapping_sub(b);
    Mul mul, MulAssign mul_assign: |a, b| a.signed(IntegerOperation::Multiply, b);
    Div div, DivAssign div_assign: |a, b| a.signed(IntegerOperation::Divide, b);
    Rem rem, RemAssign rem_assign: |a, b| a.signed(IntegerOperation::Remainder, b);
    Shl shl, ShlAssign shl_assign: |a, b| a.signed(IntegerOperation::ShiftLeft, b);
    Shr shr, ShrAssign shr_assign: |a, b| a.signed(IntegerOperation::ShiftRight, b);
    BitAnd bitand, BitAndAssign bitand_assign: |a, b| a & b;
    BitOr bitor, BitOrAssign bitor_assign: |a, b| a | b;
    BitXor bitxor, BitXorAssign bitxor_assign: |a, b| a ^ b;
}
