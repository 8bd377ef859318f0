//! What a back end supplies to make a [`Number`](crate::Number).
//!
//! Each primitive has one possible result, so that anything built from them has the same bits on
//! every back end. `latsum` does not re-export this module, which keeps its traits sealed.

use std::ops::{BitAnd, BitOr, BitXor};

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
}

/// A number of double precision, with the operations behind the elementary functions and the
/// random numbers.
pub trait Double: crate::Number {
    /// The integer that holds this number's bits.
    type Word: Word;

    /// The IEEE 754 binary64 encoding.
    fn to_word(self) -> Self::Word;

    /// The number with this encoding.
    fn from_word(word: Self::Word) -> Self;

    /// Replaces `values` by the result of `rare` on the sites where `|x| > limit`, and does not
    /// pay for `rare` when there is no such site.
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
    fn replace_beyond<const K: usize>(
        x: Self,
        limit: f64,
        values: [Self; K],
        rare: impl FnOnce() -> [Self; K],
    ) -> [Self; K] {
        if x.abs() > limit { rare() } else { values }
    }
}
