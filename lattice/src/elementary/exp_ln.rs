use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::{INTEGER_SHIFT, from_integer, polynomial, power_of_two, taylor, two_product, two_sum};
use crate::Mask;
use crate::primitives::{Double, Word};

/// ln 2 − `LN_2`.
const LN_2_LOW: f64 = 2.3190468138462996e-17;

/// (eʳ − 1 − r) / r².
const EXP_TAIL: [f64; 13] = taylor(2, 1, 1.0);

/// (2 atanh s − 2s) / s³, in s².
const ATANH_TAIL: [f64; 11] = {
    let mut terms = [0.0; 11];
    let mut k = 0;
    while k < terms.len() {
        terms[k] = 2.0 / (2 * k + 3) as f64;
        k += 1;
    }
    terms
};

/// eˣ = 2ᵏ eʳ, with |r| ≤ ln 2 / 2.
#[inline(always)]
pub fn exp<N: Double>(x: N) -> N {
    // Beyond these the result is 0 or ∞ already. A NaN passes both.
    let (floor, ceiling) = (N::constant(-746.0), N::constant(710.0));
    let x = x.less_than(floor).select(floor, x);
    let x = ceiling.less_than(x).select(ceiling, x);

    let k = (x * LOG2_E).round_ties_even();
    let (r, r_low) = two_sum(k.mul_add(N::constant(-LN_2), x), k * -LN_2_LOW);
    let (head, head_low) = two_sum(N::constant(1.0), r);
    let value = head + (r * r).mul_add(polynomial(r, EXP_TAIL), r_low.mul_add(head, head_low));

    // 2ᵏ itself may be out of range when the result is not.
    let half = (k * 0.5).round_ties_even();
    value * two_to_the(half) * two_to_the(k - half)
}

#[inline(always)]
fn two_to_the<N: Double>(k: N) -> N {
    N::from_word((k + const { INTEGER_SHIFT + 1023.0 }).to_word().shift_left(52))
}

/// ln x = k ln 2 + 2 atanh s, where x = 2ᵏ (1 + f), √½ ≤ 1 + f < √2 and s = f / (2 + f).
#[inline(always)]
pub fn ln<N: Double>(x: N) -> N {
    const FRACTION_MASK: u64 = (1 << 52) - 1;
    const LOWEST: u64 = FRAC_1_SQRT_2.to_bits();

    let subnormal = x.less_than(N::constant(f64::MIN_POSITIVE));
    let normal = subnormal.select(x * power_of_two(54), x);
    let bias = subnormal.select(N::constant(1077.0), N::constant(1023.0));

    // After this offset the exponent field steps at √2, not at 2.
    let word = normal.to_word().wrapping_add(Word::splat(1.0_f64.to_bits() - LOWEST));
    let k = from_integer::<N>(word.shift_right(52)) - bias;
    let fraction = (word & Word::splat(FRACTION_MASK)).wrapping_add(Word::splat(LOWEST));
    let f = N::from_word(fraction) - 1.0;

    // 2s = f − f²/2 + s f²/2 keeps the rounding of s out of the leading terms.
    let s = f / (f + 2.0);
    let (half_square, z) = (f * f * 0.5, s * s);
    let (octaves, octaves_low) = two_product(k, N::constant(LN_2));
    let (head, head_low) = two_sum(octaves, f);
    let low = k.mul_add(N::constant(LN_2_LOW), octaves_low) + head_low;
    let tail = s.mul_add(z.mul_add(polynomial(z, ATANH_TAIL), half_square), low);
    let value = head + (tail - half_square);

    let (zero, infinity) = (N::constant(0.0), N::constant(f64::INFINITY));
    let value = x.equals(infinity).select(infinity, value);
    let value = zero.less_than(x).select(value, N::constant(f64::NAN));
    x.equals(zero).select(-infinity, value)
}
