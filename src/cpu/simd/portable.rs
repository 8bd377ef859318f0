//! `wide`'s own arithmetic, except where its result depends on the build's flags.

use bytemuck::cast;
use wide::{f32x4, f64x4, u32x8, u64x4};

use super::{Isa, instructions};

#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Isa for Portable {
    type F = f64x4;
    type U = u64x4;
    type Narrow = f32x4;
    type Mask = f64x4;

    #[inline]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    #[inline(always)]
    fn prefetch(_: *const u8) {}

    /// `wide`'s `mul_add` is not fused in a baseline build.
    #[inline(always)]
    fn mul_add(a: f64x4, b: f64x4, c: f64x4) -> f64x4 {
        let [a, b, c] = [a.to_array(), b.to_array(), c.to_array()];
        f64x4::from_array(std::array::from_fn(|lane| a[lane].mul_add(b[lane], c[lane])))
    }

    instructions! {
        widen(a: f32x4) -> f64x4 = cast(a.to_array().map(f64::from));
        narrow(a: f64x4) -> f32x4 = cast(a.to_array().map(|x| x as f32));

        add(a: f64x4, b: f64x4) -> f64x4 = a + b;
        sub(a: f64x4, b: f64x4) -> f64x4 = a - b;
        mul(a: f64x4, b: f64x4) -> f64x4 = a * b;
        div(a: f64x4, b: f64x4) -> f64x4 = a / b;
        sqrt(a: f64x4) -> f64x4 = a.sqrt();
        round_ties_even(a: f64x4) -> f64x4 = cast(a.to_array().map(f64::round_ties_even));

        less_than(a: f64x4, b: f64x4) -> f64x4 = a.simd_lt(b);
        equals(a: f64x4, b: f64x4) -> f64x4 = a.simd_eq(b);
        blend(mask: f64x4, no: f64x4, yes: f64x4) -> f64x4 = mask.bitselect(yes, no);
        mask_and(a: f64x4, b: f64x4) -> f64x4 = a & b;
        mask_or(a: f64x4, b: f64x4) -> f64x4 = a | b;
        mask_not(a: f64x4) -> f64x4 = !a;
        any(mask: f64x4) -> bool = mask.any();

        splat(value: u64) -> u64x4 = u64x4::splat(value);
        is_zero(a: u64x4) -> bool = a == u64x4::splat(0);
        and(a: u64x4, b: u64x4) -> u64x4 = a & b;
        or(a: u64x4, b: u64x4) -> u64x4 = a | b;
        xor(a: u64x4, b: u64x4) -> u64x4 = a ^ b;
        add_u64(a: u64x4, b: u64x4) -> u64x4 = a + b;
        sub_u64(a: u64x4, b: u64x4) -> u64x4 = a - b;
        mul_low_halves(a: u64x4, b: u64x4) -> u64x4 = low_half(a) * low_half(b);
        shift_left(a: u64x4, bits: u32) -> u64x4 = a << bits;
        shift_right(a: u64x4, bits: u32) -> u64x4 = a >> bits;

        sub_u32(a: u64x4, b: u64x4) -> u64x4 = cast(halves(a) - halves(b));
        min_u32(a: u64x4, b: u64x4) -> u64x4 = cast(halves(a).min(halves(b)));
        max_u32(a: u64x4, b: u64x4) -> u64x4 = cast(halves(a).max(halves(b)));
    }
}

#[inline(always)]
fn low_half(a: u64x4) -> u64x4 {
    a & u64x4::splat(u32::MAX.into())
}

#[inline(always)]
fn halves(a: u64x4) -> u32x8 {
    cast(a)
}
