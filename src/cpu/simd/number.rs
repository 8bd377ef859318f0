//! [`Number`] on SIMD lanes, once for all tiers.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use bytemuck::{Pod, Zeroable, bytes_of, cast, cast_slice, cast_slice_mut, pod_read_unaligned};
use latsum_lattice::primitives::{Double, IntegerOperation, Sealed, Word};
use latsum_lattice::{
    FixedSite, Mask, Number, Precision, Real, derive_number_operators, elementary,
};

use super::{Isa, Lanewise, MAX_DOUBLES, MAX_WIDTH, instructions};
use crate::base::inlined;

/// A number on each lane of a vector.
#[derive(Clone, Copy)]
pub struct Floats<L: Lanewise>(L::F);

#[derive(Clone, Copy)]
pub struct Words<I: Isa>(pub(in crate::cpu) I::U);

#[derive(Clone, Copy)]
pub struct LaneMask<L: Lanewise>(L::Mask);

impl<L: Lanewise> Floats<L> {
    /// The sign bits of the reals in a word.
    const SIGNS: u64 = match L::Real::PRECISION {
        Precision::F32 => 1 << 63 | 1 << 31,
        _ => 1 << 63,
    };

    /// Converts the first `WIDTH` reals.
    #[inline(always)]
    pub(in crate::cpu) fn load<T: Real>(from: &[T]) -> Self {
        // SAFETY: the slice has that many.
        unsafe { Self::read(from[..L::WIDTH].as_ptr()) }
    }

    /// Converts into the first `WIDTH` reals.
    #[inline(always)]
    pub(in crate::cpu) fn store<T: Real>(self, to: &mut [T]) {
        // SAFETY: the slice has that many.
        unsafe { self.write(to[..L::WIDTH].as_mut_ptr()) }
    }

    /// `load`, without the checks that a slice costs in a loop.
    ///
    /// # Safety
    /// `WIDTH` reals must be readable there.
    #[inline(always)]
    pub(in crate::cpu) unsafe fn read<T: Real>(from: *const T) -> Self {
        // SAFETY: the caller's promise; either type is `WIDTH` reals of its precision.
        Self(unsafe {
            if T::PRECISION == L::Real::PRECISION {
                from.cast::<L::F>().read_unaligned()
            } else {
                L::from_other(from.cast::<L::Other>().read_unaligned())
            }
        })
    }

    /// `store`, likewise.
    ///
    /// # Safety
    /// `WIDTH` reals must be writable there.
    #[inline(always)]
    pub(in crate::cpu) unsafe fn write<T: Real>(self, to: *mut T) {
        // SAFETY: as in `read`.
        unsafe {
            if T::PRECISION == L::Real::PRECISION {
                to.cast::<L::F>().write_unaligned(self.0);
            } else {
                to.cast::<L::Other>().write_unaligned(L::to_other(self.0));
            }
        }
    }

    /// Reads pairs of reals that start `stride` reals apart.
    ///
    /// # Safety
    /// Half as many pairs as a vector has lanes must be readable there.
    #[inline(always)]
    pub(in crate::cpu) unsafe fn gather<T: Real>(from: *const T, stride: usize) -> Self {
        // A place of the vector's own type stays in a register.
        let (mut own, mut other) = (L::F::zeroed(), L::Other::zeroed());
        let is_own = T::PRECISION == L::Real::PRECISION;
        let pairs: *mut T = if is_own { (&raw mut own).cast() } else { (&raw mut other).cast() };
        // SAFETY: the caller's promise, and either place holds `WIDTH` reals.
        unsafe {
            for pair in 0..L::WIDTH / 2 {
                pairs.add(2 * pair).copy_from_nonoverlapping(from.add(pair * stride), 2);
            }
            Self::read(pairs)
        }
    }

    /// Its inverse.
    ///
    /// # Safety
    /// The pairs must be writable.
    #[inline(always)]
    pub(in crate::cpu) unsafe fn scatter<T: Real>(self, to: *mut T, stride: usize) {
        let (own, other) = (self.0, L::to_other(self.0));
        let is_own = T::PRECISION == L::Real::PRECISION;
        let pairs: *const T =
            if is_own { (&raw const own).cast() } else { (&raw const other).cast() };
        for pair in 0..L::WIDTH / 2 {
            // SAFETY: as in `gather`.
            unsafe { to.add(pair * stride).copy_from_nonoverlapping(pairs.add(2 * pair), 2) };
        }
    }

    /// What a field of `T` would give back.
    #[inline(always)]
    pub(in crate::cpu) fn rounded_to<T: Real>(self) -> Self {
        if T::PRECISION == L::Real::PRECISION {
            self
        } else {
            Self(L::from_other(L::to_other(self.0)))
        }
    }

    #[inline(always)]
    fn bits(self) -> Words<L::Tier> {
        Words(cast(self.0))
    }

    /// Computes in f64, and rounds the results.
    #[inline(always)]
    fn in_double<const K: usize>(
        self,
        function: impl Fn(Floats<L::Tier>) -> [Floats<L::Tier>; K],
    ) -> [Self; K] {
        Self::enter(inlined!(|| {
            let (mut arguments, mut results) = ([0.0; MAX_WIDTH], [[0.0; MAX_WIDTH]; K]);
            self.store(&mut arguments);
            for first in (0..L::WIDTH).step_by(L::Tier::WIDTH) {
                let values = function(Floats::load(&arguments[first..]));
                for k in 0..K {
                    values[k].store(&mut results[k][first..]);
                }
            }
            let mut rounded = [self; K];
            for k in 0..K {
                rounded[k] = Self::load(&results[k]);
            }
            rounded
        }))
    }
}

impl<I: Isa> Words<I> {
    /// The bits of as many items as fill a vector.
    #[inline(always)]
    pub(in crate::cpu) fn load(from: &[impl Pod]) -> Self {
        Self(pod_read_unaligned(&cast_slice(from)[..size_of::<I::U>()]))
    }

    #[inline(always)]
    pub(in crate::cpu) fn store(self, to: &mut [impl Pod]) {
        cast_slice_mut(to)[..size_of::<I::U>()].copy_from_slice(bytes_of(&self.0));
    }

    #[inline(always)]
    pub(in crate::cpu) fn is_zero(self) -> bool {
        I::is_zero(self.0)
    }

    /// The lanes, and then zeros.
    #[inline(always)]
    pub(in crate::cpu) fn to_array(self) -> [u64; MAX_DOUBLES] {
        let mut lanes = [0; _];
        self.store(&mut lanes);
        lanes
    }

    /// The compiler finds the tier's instruction for `lane`, if there is one.
    #[inline(always)]
    pub(in crate::cpu) fn from_fn(lane: impl Fn(usize) -> u64) -> Self {
        let mut lanes = [0; MAX_DOUBLES];
        for (k, word) in lanes[..I::WIDTH].iter_mut().enumerate() {
            *word = lane(k);
        }
        Self::load(&lanes)
    }
}

impl<I: Isa> LaneMask<I> {
    #[inline(always)]
    pub(in crate::cpu) fn any(self) -> bool {
        I::any(self.0)
    }
}

macro_rules! operators {
    ($($type:ident<$Bound:ident>: $Op:ident $op:ident = $instruction:ident;)*) => {$(
        impl<I: $Bound> $Op for $type<I> {
            type Output = Self;
            instructions! { $op(self, other: Self) -> Self = Self(I::$instruction(self.0, other.0)); }
        }
    )*};
}

operators! {
    Floats<Lanewise>: Add add = add;
    Floats<Lanewise>: Sub sub = sub;
    Floats<Lanewise>: Mul mul = mul;
    Floats<Lanewise>: Div div = div;
    Words<Isa>: BitAnd bitand = and;
    Words<Isa>: BitOr bitor = or;
    Words<Isa>: BitXor bitxor = xor;
    LaneMask<Lanewise>: BitAnd bitand = mask_and;
    LaneMask<Lanewise>: BitOr bitor = mask_or;
}

derive_number_operators!([L: Lanewise] Floats<L>);

impl<L: Lanewise> From<f64> for Floats<L> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        let word: u64 = match L::Real::PRECISION {
            Precision::F32 => cast([value as f32; 2]),
            _ => value.to_bits(),
        };
        Self(cast(L::Tier::splat(word)))
    }
}

impl<L: Lanewise> Neg for Floats<L> {
    type Output = Self;
    instructions! { neg(self) -> Self = Self(cast((self.bits() ^ Words::splat(Self::SIGNS)).0)); }
}

impl<L: Lanewise> Not for LaneMask<L> {
    type Output = Self;
    instructions! { not(self) -> Self = Self(L::mask_not(self.0)); }
}

impl<L: Lanewise> Sealed for LaneMask<L> {}

impl<L: Lanewise> Mask<Floats<L>> for LaneMask<L> {
    #[inline(always)]
    fn select(self, yes: impl Into<Floats<L>>, no: impl Into<Floats<L>>) -> Floats<L> {
        Floats(L::blend(self.0, no.into().0, yes.into().0))
    }
}

impl<I: Isa> Word for Words<I> {
    instructions! {
        splat(value: u64) -> Self = Self(I::splat(value));
        wrapping_add(self, other: Self) -> Self = Self(I::add_u64(self.0, other.0));
        wrapping_sub(self, other: Self) -> Self = Self(I::sub_u64(self.0, other.0));
        mul_low_halves(self, other: Self) -> Self = Self(I::mul_low_halves(self.0, other.0));
        shift_left(self, bits: u32) -> Self = Self(I::shift_left(self.0, bits));
        shift_right(self, bits: u32) -> Self = Self(I::shift_right(self.0, bits));
    }

    #[inline(always)]
    fn signed(self, operation: IntegerOperation, other: Self) -> Self {
        let (a, b) = (self.to_array(), other.to_array());
        Self::from_fn(inlined!(|lane| operation.apply(a[lane], b[lane])))
    }
}

impl<I: Isa> Double for Floats<I> {
    type Word = Words<I>;

    instructions! {
        to_word(self) -> Words<I> = self.bits();
        from_word(word: Words<I>) -> Self = Self(cast(word.0));
        integer_less_than(a: Words<I>, b: Words<I>) -> LaneMask<I> = LaneMask(I::greater_i64(b.0, a.0));
        integer_equals(a: Words<I>, b: Words<I>) -> LaneMask<I> = LaneMask(I::equal_u64(a.0, b.0));
    }

    #[inline(always)]
    fn to_integer(self) -> Words<I> {
        let lanes = self.bits().to_array();
        Words::from_fn(inlined!(|lane| f64::from_word(lanes[lane]).to_integer()))
    }
    #[inline(always)]
    fn from_integer(word: Words<I>) -> Self {
        let lanes = word.to_array();
        Self::from_word(Words::from_fn(inlined!(|lane| f64::from_integer(lanes[lane]).to_word())))
    }
    #[inline(always)]
    fn replace_beyond<const K: usize>(
        x: Self,
        limit: f64,
        mut values: [Self; K],
        rare: impl FnOnce() -> [Self; K],
    ) -> [Self; K] {
        let beyond = x.abs().greater_than(limit);
        if beyond.any() {
            let replacements = I::enter(rare);
            for k in 0..K {
                values[k] = beyond.select(replacements[k], values[k]);
            }
        }
        values
    }
}

impl<L: Lanewise> Number for Floats<L> {
    type Mask = LaneMask<L>;

    instructions! {
        mul_add(self, factor: Self, term: Self) -> Self = Self(L::mul_add(self.0, factor.0, term.0));
        sqrt(self) -> Self = Self(L::sqrt(self.0));
        abs(self) -> Self = Self(cast((self.bits() & Words::splat(!Self::SIGNS)).0));
        round_ties_even(self) -> Self = Self(L::round_ties_even(self.0));
        less_than(self, other: impl Into<Self>) -> LaneMask<L> = LaneMask(L::less_than(self.0, other.into().0));
        equals(self, other: impl Into<Self>) -> LaneMask<L> = LaneMask(L::equals(self.0, other.into().0));
        exp(self) -> Self = self.in_double(inlined!(|x| [elementary::exp(x)]))[0];
        ln(self) -> Self = self.in_double(inlined!(|x| [elementary::ln(x)]))[0];
        sin_cos(self) -> (Self, Self) = self.in_double(inlined!(|x| elementary::sin_cos(x).into())).into();
        enter<R>(body: impl FnOnce() -> R) -> R = L::Tier::enter(body);
    }

    #[inline(always)]
    fn repeated<S: FixedSite<Scalar = Self>>(
        mut left: Self,
        mut state: S,
        mut step: impl FnMut(Self, S) -> S,
    ) -> S {
        while !left.greater_than(0.0).select(1.0, 0.0).bits().is_zero() {
            state = left.greater_than(0.0).select_site(step(left, state), state);
            left -= 1.0;
        }
        state
    }
}
