//! SIMD tiers, chosen at run time.
//!
//! `wide` picks its instructions at compile time, so it is used as it is only for the portable
//! tier. The others keep its types, and cast them to call the intrinsics.

mod number;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::arch::asm;
use std::fmt;

use bytemuck::Pod;

pub(crate) use self::number::Floats;
pub(super) use self::number::Words;
use self::portable::Portable;
#[cfg(not(target_arch = "x86_64"))]
use self::portable::{Portable as Avx2, Portable as Avx512};
#[cfg(target_arch = "x86_64")]
use self::x86::{Avx2, Avx512};
use crate::base::inlined;
use crate::work::Returns;
use latsum_lattice::Real;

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

    pub(super) fn is_present(self) -> bool {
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

/// Runs a task in a tier that the processor has.
pub(super) fn dispatch<T: Task>(simd: Simd, task: T) -> T::Output {
    fn enter<I: Isa, T: Task>(task: T) -> T::Output {
        I::enter(inlined!(|| task.run::<I>()))
    }

    assert!(simd.is_present());
    match simd {
        Simd::Portable => enter::<Portable, T>(task),
        Simd::Avx2 => enter::<Avx2, T>(task),
        Simd::Avx512 => enter::<Avx512, T>(task),
    }
}

/// A precision that a site function can compute in: `f32` or `f64`.
///
/// With `T: Arithmetic`, `site_fn!(T, ...)` writes one map for both.
pub trait Arithmetic: Real + Returns<()> {
    #[doc(hidden)]
    type Portable: Lanewise;
    #[doc(hidden)]
    type Avx2: Lanewise;
    #[doc(hidden)]
    type Avx512: Lanewise;
}

impl Arithmetic for f64 {
    type Portable = Portable;
    type Avx2 = Avx2;
    type Avx512 = Avx512;
}

impl Arithmetic for f32 {
    type Portable = <Portable as Isa>::Singles;
    type Avx2 = <Avx2 as Isa>::Singles;
    type Avx512 = <Avx512 as Isa>::Singles;
}

/// The fewest f64 lanes in any tier's vector.
pub(super) const MIN_WIDTH: usize = 4;

/// The most f64 lanes in any tier's vector.
pub(super) const MAX_DOUBLES: usize = 8;

/// The f64 lanes of a tier.
#[inline]
pub(super) fn width(simd: Simd) -> usize {
    [Portable::WIDTH, Avx2::WIDTH, Avx512::WIDTH][simd as usize]
}

/// The most lanes in any vector.
pub(super) const MAX_WIDTH: usize = 16;

/// The floating-point instructions of one tier, in one precision.
#[allow(missing_docs, reason = "users cannot name it")]
pub trait Lanewise: Copy + Send + Sync + 'static {
    type Real: Real;
    /// A vector of those.
    type F: Pod + Send + Sync;
    /// As many reals of the other precision.
    type Other: Pod;
    type Mask: Copy;
    /// The tier, whose own vectors are of f64.
    type Tier: Isa;

    const WIDTH: usize = size_of::<Self::F>() / size_of::<Self::Real>();

    fn from_other(a: Self::Other) -> Self::F;
    fn to_other(a: Self::F) -> Self::Other;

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
}

/// The instructions of one tier.
#[allow(missing_docs, reason = "users cannot name it")]
pub trait Isa: Lanewise<Real = f64, Tier = Self> {
    /// A vector of u64, or twice as many u32.
    type U: Pod;
    type Singles: Lanewise<Real = f32, Tier = Self>;

    /// Calls `body` from a function that has this tier's features.
    fn enter<R>(body: impl FnOnce() -> R) -> R;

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

    fn greater_i64(a: Self::U, b: Self::U) -> Self::Mask;
    fn equal_u64(a: Self::U, b: Self::U) -> Self::Mask;

    /// The even and the odd lanes of two vectors in a row.
    fn unzip(a: Self::U, b: Self::U) -> [Self::U; 2];
    /// Its inverse.
    fn zip(even: Self::U, odd: Self::U) -> [Self::U; 2];
    /// The even lanes of both in turn, and the odd ones. It is its own inverse.
    fn unpack(a: Self::U, b: Self::U) -> [Self::U; 2];
    /// The even lanes, and then the odd ones.
    fn evens_first(a: Self::U) -> Self::U;
    /// Swaps the lanes whose numbers differ in one bit.
    fn exchange(a: Self::U, bit: usize) -> Self::U;

    fn sub_u32(a: Self::U, b: Self::U) -> Self::U;
    fn min_u32(a: Self::U, b: Self::U) -> Self::U;
    fn max_u32(a: Self::U, b: Self::U) -> Self::U;
}

pub(super) const CACHE_LINE: usize = 64;

/// Hints that a cache line will be read soon. The address need not be valid.
#[inline(always)]
pub(super) fn prefetch(_address: *const u8) {
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

#[inline]
pub(super) fn prefetch_all<T: ?Sized>(value: &T) {
    let first = std::ptr::from_ref(value).cast::<u8>();
    let lines = (first.addr() % CACHE_LINE + size_of_val(value)).div_ceil(CACHE_LINE);
    (0..lines).for_each(|line| prefetch(first.wrapping_add(line * CACHE_LINE)));
}

/// A hint for a line that should wait in the second-level cache.
#[inline(always)]
pub(super) fn prefetch_far(_address: usize) {
    // SAFETY: as above.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(_address));
    }
}

/// Makes the compiler step one pointer. Left alone, it unrolls, keeps many offsets, and spills.
#[inline(always)]
pub(super) fn opaque<T>(pointer: *const T) -> *const T {
    let mut address = pointer.addr();
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {} */", inout(reg) address, options(pure, nomem, nostack, preserves_flags)) };
    pointer.with_addr(address)
}

/// Defines `#[inline(always)]` methods, one to a line.
macro_rules! instructions {
    ($($name:ident $(<$T:ident>)? ($($arguments:tt)*) $(-> $out:ty)? = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name $(<$T>)? ($($arguments)*) $(-> $out)? {
            $body
        }
    )*};
}
pub(super) use instructions;
