//! SIMD tiers, chosen at run time. The file of each architecture has the one list of its tiers.
//!
//! `wide` picks its instructions at compile time, so it is used as it is only for an architecture's
//! first tier. The others keep its types, and cast them to call the intrinsics.

#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arm.rs")]
pub(crate) mod architecture;
mod baseline;
mod number;

use std::arch::asm;
use std::fmt;

use bytemuck::Pod;

pub(super) use self::architecture::{prefers_far_prefetch, prefetch, prefetch_far};
pub(crate) use self::number::Floats;
pub(super) use self::number::Words;
use crate::base::inlined;
use crate::work::Returns;
use latsum_lattice::Real;

/// An instruction set that the CPU back end can run on. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Simd {
    /// What every processor of the architecture has: SSE2. On AArch64 it stands for `Neon`.
    Portable,
    /// AVX2, with FMA and BMI2.
    Avx2,
    /// AVX-512 F and DQ.
    Avx512,
    /// NEON, the one tier of AArch64.
    Neon,
}

/// Evaluates `$body` with `$I` as the type of a tier that the processor has. It is compiled once for each tier.
macro_rules! on_tier {
    (@[$(($Tier:ident $($names:tt)*))*] $simd:expr, $I:ident => $body:expr) => {
        match $simd {
            $($crate::cpu::Simd::$Tier => {
                type $I = $crate::cpu::architecture::$Tier;
                $body
            })*
            _ => unreachable!("a `Cpu` has only tiers of its architecture"),
        }
    };
    ($simd:expr, $I:ident => $body:expr) => {
        $crate::cpu::with_tiers!([$crate::cpu::on_tier] $simd, $I => $body)
    };
}
pub(crate) use on_tier;

macro_rules! present {
    (@[$(($Tier:ident $($names:tt)*))*]) => {
        [$(architecture::$Tier::is_present().then_some(Simd::$Tier)),*]
    };
}

impl Simd {
    /// The tiers that this processor has, narrowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        architecture::with_tiers!([present]).into_iter().flatten()
    }
}

/// Writes `portable`, `avx2`, `avx512` or `neon`.
impl fmt::Display for Simd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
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

    on_tier!(simd, I => {
        assert!(I::is_present());
        enter::<I, T>(task)
    })
}

/// A precision that a site function can compute in: `f32` or `f64`.
///
/// With `T: Arithmetic`, `site_fn!(T, ...)` writes one map for both.
pub trait Arithmetic: Real + Returns<()> {
    #[doc(hidden)]
    type In<I: Isa>: Lanewise;
}

impl Arithmetic for f64 {
    type In<I: Isa> = I;
}

impl Arithmetic for f32 {
    type In<I: Isa> = I::Singles;
}

/// The fewest f64 lanes in any tier's vector.
pub(super) const MIN_WIDTH: usize = 4;

/// The most f64 lanes in any tier's vector.
pub(super) const MAX_DOUBLES: usize = 8;

/// The f64 lanes of a tier.
#[inline]
pub(super) fn width(simd: Simd) -> usize {
    if simd == Simd::Avx512 { MAX_DOUBLES } else { MIN_WIDTH }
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

    fn is_present() -> bool;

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

#[inline]
pub(super) fn prefetch_all<T: ?Sized>(value: &T) {
    let first = std::ptr::from_ref(value).cast::<u8>();
    let lines = (first.addr() % CACHE_LINE + size_of_val(value)).div_ceil(CACHE_LINE);
    (0..lines).for_each(|line| prefetch(first.wrapping_add(line * CACHE_LINE)));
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
