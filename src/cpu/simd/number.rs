//! [`Number`] on SIMD lanes, once for all tiers.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use bytemuck::{Pod, bytes_of, cast, cast_slice, cast_slice_mut, pod_read_unaligned};
use latsum_lattice::derive_number_operators;
use latsum_lattice::primitives::{Primitives, Word};

use super::Isa;
use crate::{Number, Precision, Real};

const SIGN: u64 = 1 << 63;

#[derive(Clone, Copy)]
pub(in crate::cpu) struct Floats<I: Isa>(I::F);

#[derive(Clone, Copy)]
pub(in crate::cpu) struct Words<I: Isa>(pub(in crate::cpu) I::U);

#[derive(Clone, Copy)]
pub(in crate::cpu) struct Mask<I: Isa>(I::Mask);

#[inline(always)]
fn read<Vector: Pod>(from: &[impl Pod]) -> Vector {
    pod_read_unaligned(&cast_slice(from)[..size_of::<Vector>()])
}

#[inline(always)]
fn write<Vector: Pod>(vector: Vector, to: &mut [impl Pod]) {
    cast_slice_mut(to)[..size_of::<Vector>()].copy_from_slice(bytes_of(&vector));
}

impl<I: Isa> Floats<I> {
    /// Widens the first `WIDTH` reals.
    #[inline(always)]
    pub(in crate::cpu) fn load<T: Real>(from: &[T]) -> Self {
        Self(if T::PRECISION == Precision::F32 { I::widen(read(from)) } else { read(from) })
    }

    /// Rounds into the first `WIDTH` reals.
    #[inline(always)]
    pub(in crate::cpu) fn store<T: Real>(self, to: &mut [T]) {
        if T::PRECISION == Precision::F32 {
            write(I::narrow(self.0), to)
        } else {
            write(self.0, to)
        }
    }
}

impl<I: Isa> Words<I> {
    /// The bits of as many items as fill a vector.
    #[inline(always)]
    pub(in crate::cpu) fn load(from: &[impl Pod]) -> Self {
        Self(read(from))
    }

    #[inline(always)]
    pub(in crate::cpu) fn store(self, to: &mut [impl Pod]) {
        write(self.0, to);
    }

    #[inline(always)]
    pub(in crate::cpu) fn is_zero(self) -> bool {
        I::is_zero(self.0)
    }
}

macro_rules! operators {
    ($($type:ident: $Op:ident $op:ident = $instruction:ident;)*) => {$(
        impl<I: Isa> $Op for $type<I> {
            type Output = Self;
            #[inline(always)]
            fn $op(self, other: Self) -> Self {
                Self(I::$instruction(self.0, other.0))
            }
        }
    )*};
}

operators! {
    Floats: Add add = add;
    Floats: Sub sub = sub;
    Floats: Mul mul = mul;
    Floats: Div div = div;
    Words: BitAnd bitand = and;
    Words: BitOr bitor = or;
    Words: BitXor bitxor = xor;
    Mask: BitAnd bitand = mask_and;
    Mask: BitOr bitor = mask_or;
}

derive_number_operators!([I: Isa] Floats<I>);

impl<I: Isa> Neg for Floats<I> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self::from_word(self.to_word() ^ Words::splat(SIGN))
    }
}

impl<I: Isa> Not for Mask<I> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(I::mask_not(self.0))
    }
}

impl<I: Isa> Word for Words<I> {
    #[inline(always)]
    fn splat(value: u64) -> Self {
        Self(I::splat(value))
    }
    #[inline(always)]
    fn wrapping_add(self, other: Self) -> Self {
        Self(I::add_u64(self.0, other.0))
    }
    #[inline(always)]
    fn wrapping_sub(self, other: Self) -> Self {
        Self(I::sub_u64(self.0, other.0))
    }
    #[inline(always)]
    fn mul_low_halves(self, other: Self) -> Self {
        Self(I::mul_low_halves(self.0, other.0))
    }
    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        Self(I::shift_left(self.0, bits))
    }
    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        Self(I::shift_right(self.0, bits))
    }
}

impl<I: Isa> Primitives for Floats<I> {
    type Word = Words<I>;

    #[inline(always)]
    fn to_word(self) -> Words<I> {
        Words(cast(self.0))
    }
    #[inline(always)]
    fn from_word(word: Words<I>) -> Self {
        Self(cast(word.0))
    }
    #[inline(always)]
    fn replace_beyond<const K: usize>(
        x: Self,
        limit: f64,
        mut values: [Self; K],
        rare: impl FnOnce() -> [Self; K],
    ) -> [Self; K] {
        let beyond = Self::constant(limit).less_than(x.abs());
        if I::any(beyond.0) {
            let replacements = I::enter(rare);
            for k in 0..K {
                values[k] = Self::select(beyond, replacements[k], values[k]);
            }
        }
        values
    }
}

impl<I: Isa> Number for Floats<I> {
    type Mask = Mask<I>;

    #[inline(always)]
    fn constant(value: f64) -> Self {
        Self::from_word(Words::splat(value.to_bits()))
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(I::mul_add(self.0, factor.0, term.0))
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(I::sqrt(self.0))
    }
    #[inline(always)]
    fn abs(self) -> Self {
        Self::from_word(self.to_word() & Words::splat(!SIGN))
    }
    #[inline(always)]
    fn round_ties_even(self) -> Self {
        Self(I::round_ties_even(self.0))
    }
    #[inline(always)]
    fn less_than(self, other: Self) -> Mask<I> {
        Mask(I::less_than(self.0, other.0))
    }
    #[inline(always)]
    fn equals(self, other: Self) -> Mask<I> {
        Mask(I::equals(self.0, other.0))
    }
    #[inline(always)]
    fn select(mask: Mask<I>, yes: Self, no: Self) -> Self {
        Self(I::blend(mask.0, no.0, yes.0))
    }
    #[inline(always)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        I::enter(body)
    }
}
