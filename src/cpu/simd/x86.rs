//! The AVX2 and AVX-512 tiers.
//!
//! Their safe methods are sound because `dispatch`, which checks the processor, is the only code
//! that can name these types.

use std::arch::x86_64::*;

use bytemuck::must_cast as cast;
use wide::{f32x4, f32x8, f64x4, f64x8, u64x4, u64x8};

use super::{Isa, instructions};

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
        pub(super) struct $tier;

        impl $tier {
            pub(super) fn is_present() -> bool {
                $(is_x86_feature_detected!($feature))&&+
            }

            $(#[target_feature(enable = $feature)])+
            fn trampoline<R>(body: impl FnOnce() -> R) -> R {
                body()
            }
        }
    };
}

macro_rules! entry_and_prefetch {
    () => {
        #[inline(always)]
        fn enter<R>(body: impl FnOnce() -> R) -> R {
            // SAFETY: the processor has the features: see the module's docs.
            unsafe { Self::trampoline(body) }
        }

        #[inline(always)]
        fn prefetch(address: *const u8) {
            // SAFETY: a prefetch never faults, and every x86-64 processor has it.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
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

impl Isa for Avx2 {
    type F = f64x4;
    type U = u64x4;
    type Narrow = f32x4;
    type Mask = f64x4;

    entry_and_prefetch!();

    instructions! {
        widen(a: f32x4) -> f64x4 = call!(_mm256_cvtps_pd, a);
        narrow(a: f64x4) -> f32x4 = call!(_mm256_cvtpd_ps, a);

        add(a: f64x4, b: f64x4) -> f64x4 = call!(_mm256_add_pd, a, b);
        sub(a: f64x4, b: f64x4) -> f64x4 = call!(_mm256_sub_pd, a, b);
        mul(a: f64x4, b: f64x4) -> f64x4 = call!(_mm256_mul_pd, a, b);
        div(a: f64x4, b: f64x4) -> f64x4 = call!(_mm256_div_pd, a, b);
        mul_add(a: f64x4, b: f64x4, c: f64x4) -> f64x4 = call!(_mm256_fmadd_pd, a, b, c);
        sqrt(a: f64x4) -> f64x4 = call!(_mm256_sqrt_pd, a);
        round_ties_even(a: f64x4) -> f64x4 = call!(_mm256_round_pd::<NEAREST>, a);

        less_than(a: f64x4, b: f64x4) -> f64x4 = call!(_mm256_cmp_pd::<_CMP_LT_OQ>, a, b);
        equals(a: f64x4, b: f64x4) -> f64x4 = call!(_mm256_cmp_pd::<_CMP_EQ_OQ>, a, b);
        blend(mask: f64x4, no: f64x4, yes: f64x4) -> f64x4 = call!(_mm256_blendv_pd, no, yes, mask);
        mask_and(a: f64x4, b: f64x4) -> f64x4 = call!(_mm256_and_pd, a, b);
        mask_or(a: f64x4, b: f64x4) -> f64x4 = call!(_mm256_or_pd, a, b);
        mask_not(a: f64x4) -> f64x4 = call!(_mm256_xor_pd, a, Self::splat(u64::MAX));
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

        sub_u32(a: u64x4, b: u64x4) -> u64x4 = call!(_mm256_sub_epi32, a, b);
        min_u32(a: u64x4, b: u64x4) -> u64x4 = call!(_mm256_min_epu32, a, b);
        max_u32(a: u64x4, b: u64x4) -> u64x4 = call!(_mm256_max_epu32, a, b);
    }
}

impl Isa for Avx512 {
    type F = f64x8;
    type U = u64x8;
    type Narrow = f32x8;
    type Mask = u8;

    entry_and_prefetch!();

    instructions! {
        widen(a: f32x8) -> f64x8 = call!(_mm512_cvtps_pd, a);
        narrow(a: f64x8) -> f32x8 = call!(_mm512_cvtpd_ps, a);

        add(a: f64x8, b: f64x8) -> f64x8 = call!(_mm512_add_pd, a, b);
        sub(a: f64x8, b: f64x8) -> f64x8 = call!(_mm512_sub_pd, a, b);
        mul(a: f64x8, b: f64x8) -> f64x8 = call!(_mm512_mul_pd, a, b);
        div(a: f64x8, b: f64x8) -> f64x8 = call!(_mm512_div_pd, a, b);
        mul_add(a: f64x8, b: f64x8, c: f64x8) -> f64x8 = call!(_mm512_fmadd_pd, a, b, c);
        sqrt(a: f64x8) -> f64x8 = call!(_mm512_sqrt_pd, a);
        round_ties_even(a: f64x8) -> f64x8 = call!(_mm512_roundscale_pd::<NEAREST>, a);

        less_than(a: f64x8, b: f64x8) -> u8 = call!(_mm512_cmp_pd_mask::<_CMP_LT_OQ>, a, b);
        equals(a: f64x8, b: f64x8) -> u8 = call!(_mm512_cmp_pd_mask::<_CMP_EQ_OQ>, a, b);
        blend(mask: u8, no: f64x8, yes: f64x8) -> f64x8 = call!(_mm512_mask_blend_pd, mask, no, yes);
        mask_and(a: u8, b: u8) -> u8 = a & b;
        mask_or(a: u8, b: u8) -> u8 = a | b;
        mask_not(a: u8) -> u8 = !a;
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

        sub_u32(a: u64x8, b: u64x8) -> u64x8 = call!(_mm512_sub_epi32, a, b);
        min_u32(a: u64x8, b: u64x8) -> u64x8 = call!(_mm512_min_epu32, a, b);
        max_u32(a: u64x8, b: u64x8) -> u64x8 = call!(_mm512_max_epu32, a, b);
    }
}
