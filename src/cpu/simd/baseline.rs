//! The tier that every processor of an architecture has: `wide`'s own arithmetic, except where its result depends
//! on the build's flags.

use bytemuck::cast;
use wide::{f32x4, f32x8, f64x4, i64x4, u32x8, u64x4};

use super::architecture::{fused_doubles, fused_singles};
use super::{Isa, Lanewise, instructions};

macro_rules! lanewise {
    ($name:ident: $F:ident of $real:ident, converted from $Other:ty as [$other:ident; $width:literal], $fused:ident) => {
        #[derive(Clone, Copy)]
        pub struct $name;

        impl Lanewise for $name {
            type Real = $real;
            type F = $F;
            type Other = $Other;
            type Mask = $F;
            type Tier = Baseline;

            instructions! {
                from_other(a: $Other) -> $F = cast(cast::<_, [$other; $width]>(a).map(|x| x as $real));
                to_other(a: $F) -> $Other = cast(a.to_array().map(|x| x as $other));

                add(a: $F, b: $F) -> $F = a + b;
                sub(a: $F, b: $F) -> $F = a - b;
                mul(a: $F, b: $F) -> $F = a * b;
                div(a: $F, b: $F) -> $F = a / b;
                mul_add(a: $F, b: $F, c: $F) -> $F = $fused(a, b, c);
                sqrt(a: $F) -> $F = a.sqrt();
                round_ties_even(a: $F) -> $F = cast(a.to_array().map($real::round_ties_even));

                less_than(a: $F, b: $F) -> $F = a.simd_lt(b);
                equals(a: $F, b: $F) -> $F = a.simd_eq(b);
                blend(mask: $F, no: $F, yes: $F) -> $F = mask.bitselect(yes, no);
                mask_and(a: $F, b: $F) -> $F = a & b;
                mask_or(a: $F, b: $F) -> $F = a | b;
                mask_not(a: $F) -> $F = !a;
            }
        }
    };
}

lanewise!(Baseline: f64x4 of f64, converted from f32x4 as [f32; 4], fused_doubles);
lanewise!(BaselineSingles: f32x8 of f32, converted from [f64x4; 2] as [f64; 8], fused_singles);

impl Isa for Baseline {
    type U = u64x4;
    type Singles = BaselineSingles;

    #[inline]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    instructions! {
        is_present() -> bool = true;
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

        greater_i64(a: u64x4, b: u64x4) -> f64x4 = cast(cast::<_, i64x4>(a).simd_gt(cast::<_, i64x4>(b)));
        equal_u64(a: u64x4, b: u64x4) -> f64x4 = cast(a.simd_eq(b));

        unzip(a: u64x4, b: u64x4) -> [u64x4; 2] = [pick([a, b], [0, 2, 4, 6]), pick([a, b], [1, 3, 5, 7])];
        zip(a: u64x4, b: u64x4) -> [u64x4; 2] = [pick([a, b], [0, 4, 1, 5]), pick([a, b], [2, 6, 3, 7])];
        unpack(a: u64x4, b: u64x4) -> [u64x4; 2] = [pick([a, b], [0, 4, 2, 6]), pick([a, b], [1, 5, 3, 7])];
        evens_first(a: u64x4) -> u64x4 = pick([a, a], [0, 2, 1, 3]);
        exchange(a: u64x4, bit: usize) -> u64x4 = pick([a, a], [bit, 1 ^ bit, 2 ^ bit, 3 ^ bit]);

        sub_u32(a: u64x4, b: u64x4) -> u64x4 = cast(halves(a) - halves(b));
        min_u32(a: u64x4, b: u64x4) -> u64x4 = cast(halves(a).min(halves(b)));
        max_u32(a: u64x4, b: u64x4) -> u64x4 = cast(halves(a).max(halves(b)));
    }
}

#[inline(always)]
fn pick(both: [u64x4; 2], [a, b, c, d]: [usize; 4]) -> u64x4 {
    let lanes: [u64; 8] = cast(both);
    cast([lanes[a], lanes[b], lanes[c], lanes[d]])
}

#[inline(always)]
fn low_half(a: u64x4) -> u64x4 {
    a & u64x4::splat(u32::MAX.into())
}

#[inline(always)]
fn halves(a: u64x4) -> u32x8 {
    cast(a)
}
