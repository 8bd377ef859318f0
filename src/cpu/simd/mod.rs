//! SIMD tiers, chosen at run time.
//!
//! `wide` picks its instructions at compile time, so it is used as it is only for the portable
//! tier. The others keep its types, and cast them to call the intrinsics.

mod number;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fmt;

use bytemuck::Pod;

pub(super) use number::{Floats, Words};

/// An instruction set that the CPU back end can run on. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Simd {
    /// Whatever the build's target has: SSE2 or NEON.
    Portable,
    /// AVX2, with FMA and BMI2.
    Avx2,
    /// AVX-512 F and DQ.
    Avx512,
}

impl Simd {
    /// The tiers that this processor has, narrowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [Self::Portable, Self::Avx2, Self::Avx512].into_iter().filter(|tier| tier.is_present())
    }

    fn is_present(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => x86::Avx2::is_present(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => x86::Avx512::is_present(),
            tier => tier == Self::Portable,
        }
    }
}

/// Writes `portable`, `avx2` or `avx512`.
impl fmt::Display for Simd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        })
    }
}

/// Code that is generic over the tier.
pub(super) trait Task {
    type Output;

    /// Must be `#[inline(always)]`.
    fn run<I: Isa>(self) -> Self::Output;
}

/// The only place that names a tier's type, so none is used on a processor that lacks it.
pub(super) fn dispatch<T: Task>(simd: Simd, task: T) -> T::Output {
    fn enter<I: Isa, T: Task>(task: T) -> T::Output {
        I::enter(
            #[inline(always)]
            || task.run::<I>(),
        )
    }

    assert!(simd.is_present());
    match simd {
        #[cfg(target_arch = "x86_64")]
        Simd::Avx2 => enter::<x86::Avx2, T>(task),
        #[cfg(target_arch = "x86_64")]
        Simd::Avx512 => enter::<x86::Avx512, T>(task),
        _ => enter::<portable::Portable, T>(task),
    }
}

/// The fewest and the most f64 lanes in any tier's vector.
pub(super) const MIN_WIDTH: usize = 4;
pub(super) const MAX_WIDTH: usize = 8;

/// The instructions of one tier.
pub(super) trait Isa: Copy + Send + Sync + 'static {
    /// A vector of f64.
    type F: Pod + Send + Sync;
    /// A vector of as many u64, or twice as many u32.
    type U: Pod;
    /// A vector of as many f32.
    type Narrow: Pod;
    type Mask: Copy;

    const WIDTH: usize = size_of::<Self::F>() / size_of::<f64>();

    /// Calls `body` from a function that has this tier's features.
    fn enter<R>(body: impl FnOnce() -> R) -> R;

    /// Hints that a cache line will be read soon. The address need not be valid.
    fn prefetch(address: *const u8);

    fn widen(a: Self::Narrow) -> Self::F;
    fn narrow(a: Self::F) -> Self::Narrow;

    fn add(a: Self::F, b: Self::F) -> Self::F;
    fn sub(a: Self::F, b: Self::F) -> Self::F;
    fn mul(a: Self::F, b: Self::F) -> Self::F;
    fn div(a: Self::F, b: Self::F) -> Self::F;
    fn mul_add(a: Self::F, b: Self::F, c: Self::F) -> Self::F;
    fn sqrt(a: Self::F) -> Self::F;
    fn round_ties_even(a: Self::F) -> Self::F;

    fn less_than(a: Self::F, b: Self::F) -> Self::Mask;
    fn equals(a: Self::F, b: Self::F) -> Self::Mask;
    fn blend(mask: Self::Mask, no: Self::F, yes: Self::F) -> Self::F;
    fn mask_and(a: Self::Mask, b: Self::Mask) -> Self::Mask;
    fn mask_or(a: Self::Mask, b: Self::Mask) -> Self::Mask;
    fn mask_not(a: Self::Mask) -> Self::Mask;
    fn any(mask: Self::Mask) -> bool;

    fn splat(value: u64) -> Self::U;
    fn is_zero(a: Self::U) -> bool;
    fn and(a: Self::U, b: Self::U) -> Self::U;
    fn or(a: Self::U, b: Self::U) -> Self::U;
    fn xor(a: Self::U, b: Self::U) -> Self::U;
    fn add_u64(a: Self::U, b: Self::U) -> Self::U;
    fn sub_u64(a: Self::U, b: Self::U) -> Self::U;
    fn mul_low_halves(a: Self::U, b: Self::U) -> Self::U;
    fn shift_left(a: Self::U, bits: u32) -> Self::U;
    fn shift_right(a: Self::U, bits: u32) -> Self::U;

    fn sub_u32(a: Self::U, b: Self::U) -> Self::U;
    fn min_u32(a: Self::U, b: Self::U) -> Self::U;
    fn max_u32(a: Self::U, b: Self::U) -> Self::U;
}

/// Defines `#[inline(always)]` methods, one to a line.
macro_rules! instructions {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $out:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name($($argument: $ty),*) -> $out {
            $body
        }
    )*};
}
use instructions;
