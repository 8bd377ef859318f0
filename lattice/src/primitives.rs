//! What a back end supplies to make a [`Number`](crate::Number).
//!
//! Each primitive has one possible result, so that anything built from them has the same bits on
//! every back end. Of this module `latsum` re-exports only `Double`, so its traits stay sealed.

use std::ops::{BitAnd, BitOr, BitXor};

use crate::Mask;

/// Marks the types that latsum itself provides.
pub trait Sealed {}

/// A 64-bit unsigned integer for each site. Arithmetic wraps.
pub trait Word:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    /// The same value on every site.
    fn splat(value: u64) -> Self;
    /// The sum modulo 2⁶⁴.
    fn wrapping_add(self, other: Self) -> Self;
    /// The difference modulo 2⁶⁴.
    fn wrapping_sub(self, other: Self) -> Self;
    /// The full product of the low 32 bits of each.
    fn mul_low_halves(self, other: Self) -> Self;
    /// Shifts left by less than 64.
    fn shift_left(self, bits: u32) -> Self;
    /// Shifts right by less than 64, filling with zeros.
    fn shift_right(self, bits: u32) -> Self;
    /// Takes both words as signed.
    fn signed(self, operation: IntegerOperation, other: Self) -> Self;
}

/// What an [`Int`](crate::Int) needs besides the operations of a [`Word`].
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "`apply` defines them")]
pub enum IntegerOperation {
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

impl IntegerOperation {
    /// The result for one pair of words.
    #[inline(always)]
    pub fn apply(self, left: u64, right: u64) -> u64 {
        let (a, b) = (left as i64, right as i64);
        (match self {
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide if b == 0 => 0,
            Self::Divide => a.wrapping_div(b),
            Self::Remainder if b == 0 => a,
            Self::Remainder => a.wrapping_rem(b),
            Self::ShiftLeft => a << (b & 63),
            Self::ShiftRight => a >> (b & 63),
        }) as u64
    }
}

/// A [`Number`](crate::Number) of double precision. The bodies of loops compute in one, and have
/// an [`Int`](crate::Int) beside it.
pub trait Double: crate::Number {
    /// The integer that holds this number's bits.
    #[doc(hidden)]
    type Word: Word;

    /// The IEEE 754 binary64 encoding.
    #[doc(hidden)]
    fn to_word(self) -> Self::Word;

    /// The number with this encoding.
    #[doc(hidden)]
    fn from_word(word: Self::Word) -> Self;

    /// As `as i64` converts.
    #[doc(hidden)]
    fn to_integer(self) -> Self::Word;

    /// As `as f64` converts an `i64`.
    #[doc(hidden)]
    fn from_integer(word: Self::Word) -> Self;

    /// Takes both words as signed.
    #[doc(hidden)]
    fn integer_less_than(a: Self::Word, b: Self::Word) -> Self::Mask;

    #[doc(hidden)]
    fn integer_equals(a: Self::Word, b: Self::Word) -> Self::Mask;

    #[doc(hidden)]
    #[inline(always)]
    fn select_word(mask: Self::Mask, yes: Self::Word, no: Self::Word) -> Self::Word {
        mask.select(Self::from_word(yes), Self::from_word(no)).to_word()
    }

    /// Replaces `values` by the result of `rare` on the sites where `|x| > limit`, and does not
    /// pay for `rare` when there is no such site.
    #[doc(hidden)]
    fn replace_beyond<const K: usize>(
        x: Self,
        limit: f64,
        values: [Self; K],
        rare: impl FnOnce() -> [Self; K],
    ) -> [Self; K];
}

/// Lets a trait put bounds on another type, so that `N: Number` alone makes `1.0 - n` compile.
pub trait Imply<T>: Alias<T, Is = T> {}
impl<T, U> Imply<T> for U {}

/// Names `T` as an associated type, which is where implied bounds can stand.
pub trait Alias<T> {
    /// Always `T`.
    type Is;
}
impl<T, U> Alias<T> for U {
    type Is = T;
}

/// The four operations with `Right` on the right.
pub trait Arithmetic<Right, Out>:
    std::ops::Add<Right, Output = Out>
    + std::ops::Sub<Right, Output = Out>
    + std::ops::Mul<Right, Output = Out>
    + std::ops::Div<Right, Output = Out>
{
}
impl<Left, Right, Out> Arithmetic<Right, Out> for Left where
    Left: std::ops::Add<Right, Output = Out>
        + std::ops::Sub<Right, Output = Out>
        + std::ops::Mul<Right, Output = Out>
        + std::ops::Div<Right, Output = Out>
{
}

/// Their assigning forms.
pub trait Assign<Right>:
    std::ops::AddAssign<Right>
    + std::ops::SubAssign<Right>
    + std::ops::MulAssign<Right>
    + std::ops::DivAssign<Right>
{
}
impl<Left, Right> Assign<Right> for Left where
    Left: std::ops::AddAssign<Right>
        + std::ops::SubAssign<Right>
        + std::ops::MulAssign<Right>
        + std::ops::DivAssign<Right>
{
}

/// Nothing implements this. It only gives the compiler words for a `<` or an `==` in a body.
#[diagnostic::on_unimplemented(
    message = "a body runs on many sites at once, so it cannot compare or branch as `f64` does",
    label = "write `x.less_than(y).select(yes, no)`, or the same with `greater_than` or `equals`"
)]
pub trait Comparable {}

/// Gives a type comparisons that no one can call. See [`Comparable`].
#[macro_export]
macro_rules! explain_comparisons {
    ([$($generics:tt)*] $type:ty) => {
        #[doc(hidden)]
        impl<Right: $crate::primitives::Comparable, $($generics)*> PartialEq<Right> for $type {
            fn eq(&self, _: &Right) -> bool {
                false
            }
        }
        #[doc(hidden)]
        impl<Right: $crate::primitives::Comparable, $($generics)*> PartialOrd<Right> for $type {
            fn partial_cmp(&self, _: &Right) -> Option<::std::cmp::Ordering> {
                None
            }
        }
    };
}

/// Derives what a number type needs from its four operations on itself: the forms with an `f64`
/// on either side, the assigning forms, products with site objects, and the marker traits.
#[macro_export]
macro_rules! derive_number_operators {
    ([$($generics:tt)*] $number:ty) => {
        impl<$($generics)*> $crate::primitives::Sealed for $number {}
        impl<$($generics)*> $crate::Scalar for $number {}
        $crate::derive_number_operators!([$($generics)*] $number, Add add, AddAssign add_assign);
        $crate::derive_number_operators!([$($generics)*] $number, Sub sub, SubAssign sub_assign);
        $crate::derive_number_operators!([$($generics)*] $number, Mul mul, MulAssign mul_assign);
        $crate::derive_number_operators!([$($generics)*] $number, Div div, DivAssign div_assign);
        $crate::derive_left_products!([$($generics)*] $number);
        $crate::explain_comparisons!([$($generics)*] $number);
    };
    ([$($generics:tt)*] $number:ty, $Op:ident $op:ident, $Assign:ident $assign:ident) => {
        impl<$($generics)*> ::std::ops::$Op<f64> for $number {
            type Output = Self;
            #[inline(always)]
            fn $op(self, right: f64) -> Self {
                ::std::ops::$Op::$op(self, <Self as $crate::Number>::constant(right))
            }
        }
        impl<$($generics)*> ::std::ops::$Op<$number> for f64 {
            type Output = $number;
            #[inline(always)]
            fn $op(self, right: $number) -> $number {
                ::std::ops::$Op::$op(<$number as $crate::Number>::constant(self), right)
            }
        }
        impl<Right, $($generics)*> ::std::ops::$Assign<Right> for $number
        where
            Self: ::std::ops::$Op<Right, Output = Self>,
        {
            #[inline(always)]
            fn $assign(&mut self, right: Right) {
                *self = ::std::ops::$Op::$op(*self, right);
            }
        }
    };
}

impl Word for u64 {
    #[inline(always)]
    fn splat(value: u64) -> Self {
        value
    }
    #[inline(always)]
    fn wrapping_add(self, other: Self) -> Self {
        u64::wrapping_add(self, other)
    }
    #[inline(always)]
    fn wrapping_sub(self, other: Self) -> Self {
        u64::wrapping_sub(self, other)
    }
    #[inline(always)]
    fn mul_low_halves(self, other: Self) -> Self {
        u64::from(self as u32) * u64::from(other as u32)
    }
    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        self << bits
    }
    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        self >> bits
    }
    #[inline(always)]
    fn signed(self, operation: IntegerOperation, other: Self) -> Self {
        operation.apply(self, other)
    }
}

impl Double for f64 {
    type Word = u64;

    #[inline(always)]
    fn to_word(self) -> u64 {
        self.to_bits()
    }
    #[inline(always)]
    fn from_word(word: u64) -> Self {
        f64::from_bits(word)
    }
    #[inline(always)]
    fn to_integer(self) -> u64 {
        self as i64 as u64
    }
    #[inline(always)]
    fn from_integer(word: u64) -> Self {
        word as i64 as Self
    }
    #[inline(always)]
    fn integer_less_than(a: u64, b: u64) -> bool {
        (a as i64) < (b as i64)
    }
    #[inline(always)]
    fn integer_equals(a: u64, b: u64) -> bool {
        a == b
    }
    #[inline(always)]
    fn replace_beyond<const K: usize>(
        x: Self,
        limit: f64,
        values: [Self; K],
        rare: impl FnOnce() -> [Self; K],
    ) -> [Self; K] {
        if x.abs() > limit { rare() } else { values }
    }
}
