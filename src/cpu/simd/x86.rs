//! The tiers of x86-64: SSE2, AVX2 and AVX-512.
//!
//! Their safe methods are sound because users cannot name these types, and code runs on them only
//! in the tier of a `Cpu`, which refuses one that the processor lacks.

use std::arch::x86_64::*;
use std::sync::LazyLock;

use bytemuck::{Pod, must_cast as cast};
use latsum_lattice::elementary::two_sum;
use latsum_lattice::{Precision, Real};
use wide::{f32x4, f32x8, f32x16, f64x4, f64x8, u64x4, u64x8};

pub(crate) use super::baseline::Baseline as Portable;
use super::{Isa, Lanewise, instructions};

/// Calls a macro with the tiers, narrowest first, before its other input. Each comes with names for a closure, for
/// the type of that, and for the type of its result.
#[doc(hidden)]
#[macro_export]
macro_rules! __with_tiers {
    ([$($then:tt)+] $($input:tt)*) => {
        $($then)+! { @[(Portable portable F1 R1) (Avx2 avx2 F2 R2) (Avx512 avx512 F3 R3)] $($input)* }
    };
}
pub(crate) use __with_tiers as with_tiers;

/// Hints that a cache line will be read soon. The address need not be valid.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) };
}

/// A hint for a line that should wait in the second-level cache.
#[inline(always)]
pub(crate) fn prefetch_far(address: usize) {
    // SAFETY: as above.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address)) };
}

/// On AMD's cores, a burst of [`prefetch`] that misses the cache takes up to twice as long as one of [`prefetch_far`].
pub(crate) fn prefers_far_prefetch() -> bool {
    // The vendor is "AuthenticAMD". A virtual machine takes microseconds to tell.
    static IS_AMD: LazyLock<bool> = LazyLock::new(|| __cpuid(0).ebx.to_le_bytes() == *b"Auth");
    *IS_AMD
}

/// `wide`'s `mul_add` is not fused in a build for SSE2.
#[inline]
pub(super) fn fused_doubles(a: f64x4, b: f64x4, c: f64x4) -> f64x4 {
    cast(fused_lanes(a.to_array(), b.to_array(), c.to_array()))
}

#[inline]
pub(super) fn fused_singles(a: f32x8, b: f32x8, c: f32x8) -> f32x8 {
    cast(fused_lanes(a.to_array(), b.to_array(), c.to_array()))
}

#[inline(always)]
fn fused_lanes<T: Real, const N: usize>(a: [T; N], b: [T; N], c: [T; N]) -> [T; N] {
    std::array::from_fn(|k| fused(a[k], b[k], c[k]))
}

/// The software `mul_add` of f32 misrounds some subnormals, so this goes through f64: the product
/// is exact there, and a sum that is rounded to odd can be rounded again without harm.
#[inline(always)]
fn fused<T: Real>(a: T, b: T, c: T) -> T {
    let [a, b, c]: [f64; 3] = [a.into(), b.into(), c.into()];
    if T::PRECISION == Precision::F64 {
        return T::from_f64(a.mul_add(b, c));
    }
    let (sum, error) = two_sum(a * b, c);
    let is_inexact_and_even = error.abs() > 0.0 && sum.to_bits() & 1 == 0;
    let towards_error = if (error > 0.0) == (sum > 0.0) { 1 } else { -1 };
    let step = if is_inexact_and_even { towards_error } else { 0 };
    T::from_f64(f64::from_bits(sum.to_bits().wrapping_add_signed(step)))
}

/// Calls an intrinsic, with its arguments and its result cast from and to our types.
macro_rules! call {
    ($intrinsic:expr, $($argument:expr),*) => {
        // SAFETY: the intrinsic touches no memory, and the processor has it: see the module's docs.
        cast(unsafe { $intrinsic($(cast($argument)),*) })
    };
}

macro_rules! tier {
    ($tier:ident, $($feature:tt),+) => {
        #[derive(Clone, Copy)]
        pub struct $tier;

        impl $tier {
            fn is_detected() -> bool {
                $(is_x86_feature_detected!($feature))&&+
            }

            $(#[target_feature(enable = $feature)])+
            fn trampoline<R>(body: impl FnOnce() -> R) -> R {
                body()
            }
        }
    };
}

tier!(Avx2, "avx2", "fma", "bmi2");
tier!(Avx512, "avx2", "fma", "bmi2", "avx512f", "avx512dq");

const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

#[inline(always)]
fn count(bits: u32) -> [u64; 2] {
    [bits.into(), 0]
}

#[derive(Clone, Copy)]
pub struct Singles<I>(I);

#[inline(always)]
fn narrow<I: Isa, Vector: Pod>([low, high]: [I::F; 2]) -> Vector {
    cast([I::to_other(low), I::to_other(high)])
}

#[inline(always)]
fn widen<I: Isa>([low, high]: [I::Other; 2]) -> [I::F; 2] {
    [I::from_other(low), I::from_other(high)]
}

/// The low halves of both, and the high ones.
#[inline(always)]
fn swap_halves([a, b]: [u64x4; 2]) -> [u64x4; 2] {
    [call!(_mm256_permute2x128_si256::<0x20>, a, b), call!(_mm256_permute2x128_si256::<0x31>, a, b)]
}

/// The even lanes of both in turn, and the odd ones.
#[inline(always)]
fn unpack([a, b]: [u64x4; 2]) -> [u64x4; 2] {
    [call!(_mm256_unpacklo_epi64, a, b), call!(_mm256_unpackhi_epi64, a, b)]
}

#[inline(always)]
fn pick(a: u64x8, b: u64x8, lanes: [u64; 8]) -> u64x8 {
    call!(_mm512_permutex2var_epi64, a, lanes, b)
}

/// One tier in one precision. The intrinsics come in the order of their names here.
macro_rules! lanewise {
    (
        $type:ty: $F:ty, of $real:ty, in $tier:ty, with $Mask:ty, from $Other:ty;
        $add:expr, $sub:expr, $mul:expr, $div:expr, $mul_add:expr, $sqrt:expr, $round:ident, $compare:ident;
        $($own:tt)*
    ) => {
        impl Lanewise for $type {
            type Real = $real;
            type F = $F;
            type Other = $Other;
            type Mask = $Mask;
            type Tier = $tier;

            instructions! {
                add(a: $F, b: $F) -> $F = call!($add, a, b);
                sub(a: $F, b: $F) -> $F = call!($sub, a, b);
                mul(a: $F, b: $F) -> $F = call!($mul, a, b);
                div(a: $F, b: $F) -> $F = call!($div, a, b);
                mul_add(a: $F, b: $F, c: $F) -> $F = call!($mul_add, a, b, c);
                sqrt(a: $F) -> $F = call!($sqrt, a);
                round_ties_even(a: $F) -> $F = call!($round::<NEAREST>, a);
                less_than(a: $F, b: $F) -> $Mask = call!($compare::<_CMP_LT_OQ>, a, b);
                equals(a: $F, b: $F) -> $Mask = call!($compare::<_CMP_EQ_OQ>, a, b);
                $($own)*
            }
        }
    };
}

lanewise! {
    Avx2: f64x4, of f64, in Avx2, with f64x4, from f32x4;
    _mm256_add_pd, _mm256_sub_pd, _mm256_mul_pd, _mm256_div_pd,
    _mm256_fmadd_pd, _mm256_sqrt_pd, _mm256_round_pd, _mm256_cmp_pd;
    from_other(a: f32x4) -> f64x4 = call!(_mm256_cvtps_pd, a);
    to_other(a: f64x4) -> f32x4 = call!(_mm256_cvtpd_ps, a);
    blend(mask: f64x4, no: f64x4, yes: f64x4) -> f64x4 = call!(_mm256_blendv_pd, no, yes, mask);
    mask_and(a: f64x4, b: f64x4) -> f64x4 = call!(_mm256_and_pd, a, b);
    mask_or(a: f64x4, b: f64x4) -> f64x4 = call!(_mm256_or_pd, a, b);
    mask_not(a: f64x4) -> f64x4 = call!(_mm256_xor_pd, a, Self::splat(u64::MAX));
}

lanewise! {
    Singles<Avx2>: f32x8, of f32, in Avx2, with f32x8, from [f64x4; 2];
    _mm256_add_ps, _mm256_sub_ps, _mm256_mul_ps, _mm256_div_ps,
    _mm256_fmadd_ps, _mm256_sqrt_ps, _mm256_round_ps, _mm256_cmp_ps;
    from_other(a: [f64x4; 2]) -> f32x8 = narrow::<Avx2, _>(a);
    to_other(a: f32x8) -> [f64x4; 2] = widen::<Avx2>(cast(a));
    blend(mask: f32x8, no: f32x8, yes: f32x8) -> f32x8 = call!(_mm256_blendv_ps, no, yes, mask);
    mask_and(a: f32x8, b: f32x8) -> f32x8 = call!(_mm256_and_ps, a, b);
    mask_or(a: f32x8, b: f32x8) -> f32x8 = call!(_mm256_or_ps, a, b);
    mask_not(a: f32x8) -> f32x8 = call!(_mm256_xor_ps, a, Avx2::splat(u64::MAX));
}

impl Isa for Avx2 {
    type U = u64x4;
    type Singles = Singles<Self>;

    instructions! {
        is_present() -> bool = Self::is_detected();
        // SAFETY: the processor has the features: see the module's docs.
        enter<R>(body: impl FnOnce() -> R) -> R = unsafe { Self::trampoline(body) };
        any(mask: f64x4) -> bool = !Self::is_zero(cast(mask));

        splat(value: u64) -> u64x4 = call!(_mm256_set1_epi64x, value);
        is_zero(a: u64x4) -> bool = i32::is_positive(call!(_mm256_testz_si256, a, a));
        and(a: u64x4, b: u64x4) -> u64x4 = call!(_mm256_and_si256, a, b);
        or(a: u64x4, b: u64x4) -> u64x4 = call!(_mm256_or_si256, a, b);
        xor(a: u64x4, b: u64x4) -> u64x4 = call!(_mm256_xor_si256, a, b);
        add_u64(a: u64x4, b: u64x4) -> u64x4 = call!(_mm256_add_epi64, a, b);
        sub_u64(a: u64x4, b: u64x4) -> u64x4 = call!(_mm256_sub_epi64, a, b);
        mul_low_halves(a: u64x4, b: u64x4) -> u64x4 = call!(_mm256_mul_epu32, a, b);
        shift_left(a: u64x4, bits: u32) -> u64x4 = call!(_mm256_sll_epi64, a, count(bits));
        shift_right(a: u64x4, bits: u32) -> u64x4 = call!(_mm256_srl_epi64, a, count(bits));

        greater_i64(a: u64x4, b: u64x4) -> f64x4 = call!(_mm256_cmpgt_epi64, a, b);
        equal_u64(a: u64x4, b: u64x4) -> f64x4 = call!(_mm256_cmpeq_epi64, a, b);

        unzip(a: u64x4, b: u64x4) -> [u64x4; 2] = unpack(swap_halves([a, b]));
        zip(a: u64x4, b: u64x4) -> [u64x4; 2] = swap_halves(unpack([a, b]));
        unpack(a: u64x4, b: u64x4) -> [u64x4; 2] = unpack([a, b]);
        evens_first(a: u64x4) -> u64x4 = call!(_mm256_permute4x64_epi64::<0b11_01_10_00>, a);
        exchange(a: u64x4, bit: usize) -> u64x4 = match bit {
            1 => call!(_mm256_permute4x64_epi64::<0b10_11_00_01>, a),
            _ => call!(_mm256_permute4x64_epi64::<0b01_00_11_10>, a),
        };

        sub_u32(a: u64x4, b: u64x4) -> u64x4 = call!(_mm256_sub_epi32, a, b);
        min_u32(a: u64x4, b: u64x4) -> u64x4 = call!(_mm256_min_epu32, a, b);
        max_u32(a: u64x4, b: u64x4) -> u64x4 = call!(_mm256_max_epu32, a, b);
    }
}

lanewise! {
    Avx512: f64x8, of f64, in Avx512, with u8, from f32x8;
    _mm512_add_pd, _mm512_sub_pd, _mm512_mul_pd, _mm512_div_pd,
    _mm512_fmadd_pd, _mm512_sqrt_pd, _mm512_roundscale_pd, _mm512_cmp_pd_mask;
    from_other(a: f32x8) -> f64x8 = call!(_mm512_cvtps_pd, a);
    to_other(a: f64x8) -> f32x8 = call!(_mm512_cvtpd_ps, a);
    blend(mask: u8, no: f64x8, yes: f64x8) -> f64x8 = call!(_mm512_mask_blend_pd, mask, no, yes);
    mask_and(a: u8, b: u8) -> u8 = a & b;
    mask_or(a: u8, b: u8) -> u8 = a | b;
    mask_not(a: u8) -> u8 = !a;
}

lanewise! {
    Singles<Avx512>: f32x16, of f32, in Avx512, with u16, from [f64x8; 2];
    _mm512_add_ps, _mm512_sub_ps, _mm512_mul_ps, _mm512_div_ps,
    _mm512_fmadd_ps, _mm512_sqrt_ps, _mm512_roundscale_ps, _mm512_cmp_ps_mask;
    from_other(a: [f64x8; 2]) -> f32x16 = narrow::<Avx512, _>(a);
    to_other(a: f32x16) -> [f64x8; 2] = widen::<Avx512>(cast(a));
    blend(mask: u16, no: f32x16, yes: f32x16) -> f32x16 = call!(_mm512_mask_blend_ps, mask, no, yes);
    mask_and(a: u16, b: u16) -> u16 = a & b;
    mask_or(a: u16, b: u16) -> u16 = a | b;
    mask_not(a: u16) -> u16 = !a;
}

impl Isa for Avx512 {
    type U = u64x8;
    type Singles = Singles<Self>;

    instructions! {
        is_present() -> bool = Self::is_detected();
        // SAFETY: the processor has the features: see the module's docs.
        enter<R>(body: impl FnOnce() -> R) -> R = unsafe { Self::trampoline(body) };
        any(mask: u8) -> bool = mask != 0;

        splat(value: u64) -> u64x8 = call!(_mm512_set1_epi64, value);
        is_zero(a: u64x8) -> bool = !Self::any(call!(_mm512_test_epi64_mask, a, a));
        and(a: u64x8, b: u64x8) -> u64x8 = call!(_mm512_and_si512, a, b);
        or(a: u64x8, b: u64x8) -> u64x8 = call!(_mm512_or_si512, a, b);
        xor(a: u64x8, b: u64x8) -> u64x8 = call!(_mm512_xor_si512, a, b);
        add_u64(a: u64x8, b: u64x8) -> u64x8 = call!(_mm512_add_epi64, a, b);
        sub_u64(a: u64x8, b: u64x8) -> u64x8 = call!(_mm512_sub_epi64, a, b);
        mul_low_halves(a: u64x8, b: u64x8) -> u64x8 = call!(_mm512_mul_epu32, a, b);
        shift_left(a: u64x8, bits: u32) -> u64x8 = call!(_mm512_sll_epi64, a, count(bits));
        shift_right(a: u64x8, bits: u32) -> u64x8 = call!(_mm512_srl_epi64, a, count(bits));

        greater_i64(a: u64x8, b: u64x8) -> u8 = call!(_mm512_cmpgt_epi64_mask, a, b);
        equal_u64(a: u64x8, b: u64x8) -> u8 = call!(_mm512_cmpeq_epi64_mask, a, b);

        unzip(a: u64x8, b: u64x8) -> [u64x8; 2] =
            [pick(a, b, [0, 2, 4, 6, 8, 10, 12, 14]), pick(a, b, [1, 3, 5, 7, 9, 11, 13, 15])];
        zip(a: u64x8, b: u64x8) -> [u64x8; 2] =
            [pick(a, b, [0, 8, 1, 9, 2, 10, 3, 11]), pick(a, b, [4, 12, 5, 13, 6, 14, 7, 15])];
        unpack(a: u64x8, b: u64x8) -> [u64x8; 2] =
            [call!(_mm512_unpacklo_epi64, a, b), call!(_mm512_unpackhi_epi64, a, b)];
        evens_first(a: u64x8) -> u64x8 = pick(a, a, [0, 2, 4, 6, 1, 3, 5, 7]);
        exchange(a: u64x8, bit: usize) -> u64x8 =
            pick(a, a, cast(Self::xor(cast([0_u64, 1, 2, 3, 4, 5, 6, 7]), Self::splat(bit as u64))));

        sub_u32(a: u64x8, b: u64x8) -> u64x8 = call!(_mm512_sub_epi32, a, b);
        min_u32(a: u64x8, b: u64x8) -> u64x8 = call!(_mm512_min_epu32, a, b);
        max_u32(a: u64x8, b: u64x8) -> u64x8 = call!(_mm512_max_epu32, a, b);
    }
}
