use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::{INTEGER_SHIFT, polynomial, power_of_two, taylor, two_product, two_sum};
use crate::Mask;
use crate::primitives::{Double, Word};

/// π/2 as a sum of three numbers.
const HALF_PI: [f64; 3] = [FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33];

/// Up to here, three parts of π/2 reduce an argument well enough.
const MODERATE: f64 = power_of_two(20);

/// The digits of 2/π in base 2⁴⁸.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 25] = [
    0xa2f9836e4e44, 0x1529fc2757d1, 0xf534ddc0db62, 0x95993c439041, 0xfe5163abdebb,
    0xc561b7246e3a, 0x424dd2e00649, 0x2eea09d1921c, 0xfe1deb1cb129, 0xa73ee88235f5,
    0x2ebb4484e99c, 0x7026b45f7e41, 0x3991d6398353, 0x39f49c845f8b, 0xbdf9283b1ff8,
    0x97ffde05980f, 0xef2f118b5a0a, 0x6d1f6d367ecf, 0x27cb09b74f46, 0x3f669e5fea2d,
    0x7527bac7ebe5, 0xf17b3d0739f7, 0x8a5292ea6bfb, 0x5fb11f8d5d08, 0x56033046fc7b,
];

/// (r − sin r) / r³, in r².
const SIN_TAIL: [f64; 8] = taylor(3, 2, -1.0);

/// (cos r − 1 + r²/2) / r⁴, in r².
const COS_TAIL: [f64; 8] = taylor(4, 2, -1.0);

/// The angle `quadrant · π/2 + high + low`, as `[quadrant, high, low]` with |high| ≲ π/4.
type Reduced<N> = [N; 3];

/// The sine and the cosine.
#[inline(always)]
pub fn sin_cos<N: Double>(x: N) -> (N, N) {
    let angle = N::replace_beyond(
        x,
        MODERATE,
        reduce_moderate(x),
        #[inline(always)]
        || reduce_huge(x),
    );
    let (sin, cos) = evaluate(angle);
    // Keeps the sign of a zero.
    (x.equals(N::constant(0.0)).select(x, sin), cos)
}

/// The sine and cosine of `2π · turns`, for |turns| ≤ 1.
#[inline(always)]
pub fn sin_cos_of_turns<N: Double>(turns: N) -> (N, N) {
    let quadrants = turns * 4.0;
    let whole = quadrants.round_ties_even();
    evaluate(from_quadrants(whole, quadrants - whole, N::constant(0.0)))
}

#[inline(always)]
fn reduce_moderate<N: Double>(x: N) -> Reduced<N> {
    let quadrant = (x * FRAC_2_PI).round_ties_even();
    let exact = quadrant.mul_add(N::constant(-HALF_PI[0]), x);
    let (second, second_low) = two_product(quadrant, N::constant(-HALF_PI[1]));
    let (high, low) = two_sum(exact, second);
    [quadrant, high, low + quadrant.mul_add(N::constant(-HALF_PI[2]), second_low)]
}

/// Payne and Hanek's method: `x · 2/π` modulo 4 needs only a window of the digits of 2/π, as the
/// earlier ones give multiples of 4 and the later ones are too small to count.
#[inline(always)]
fn reduce_huge<N: Double>(x: N) -> Reduced<N> {
    const WINDOW: usize = 5;
    const DIGIT: f64 = power_of_two(-48);

    let zero = N::constant(0.0);
    let mut window = [zero; WINDOW];
    let mut scaled = x;
    for (first, digits) in TWO_OVER_PI.windows(WINDOW).enumerate() {
        // From 2⁵⁴ a number is a multiple of 4, and so is its product with the leading digit.
        let limit = if first == 0 { 0.0 } else { power_of_two(54) };
        let moves_on = !scaled.abs().less_than(N::constant(limit));
        scaled = moves_on.select(scaled * DIGIT, scaled);
        for k in 0..WINDOW {
            window[k] = moves_on.select(N::constant(digits[k] as f64), window[k]);
        }
    }

    let (mut whole, mut high, mut low) = (zero, zero, zero);
    for digit in window {
        let (product, error) = two_product(scaled, digit);
        for part in [product, error] {
            let below_four = part - (part * 0.25).round_ties_even() * 4.0;
            let (sum, sum_low) = two_sum(high, below_four);
            let carry = sum.round_ties_even();
            whole += carry;
            (high, low) = two_sum(sum - carry, low + sum_low);
        }
        scaled *= DIGIT;
    }
    from_quadrants(whole, high, low)
}

#[inline(always)]
fn from_quadrants<N: Double>(whole: N, high: N, low: N) -> Reduced<N> {
    let (angle, error) = two_product(high, N::constant(HALF_PI[0]));
    let error = high.mul_add(N::constant(HALF_PI[1]), error);
    [whole, angle, low.mul_add(N::constant(HALF_PI[0]), error)]
}

#[inline(always)]
fn evaluate<N: Double>([quadrant, r, r_low]: Reduced<N>) -> (N, N) {
    let (z, z_low) = two_product(r, r);
    let (cos_head, cos_low) = two_sum(N::constant(1.0), z * -0.5);
    let cos_low = cos_low - r.mul_add(r_low, z_low * 0.5);
    let cos = cos_head + (z * z).mul_add(polynomial(z, COS_TAIL), cos_low);
    let sin = r + (-r * z).mul_add(polynomial(z, SIN_TAIL), r_low * cos_head);

    // The extra half keeps a negative quadrant in the binade, in two's complement.
    let quadrant = (quadrant + const { 1.5 * INTEGER_SHIFT }).to_word();
    let one = N::Word::splat(1);
    let even = N::from_word((quadrant & one).shift_left(62)).equals(N::constant(0.0));
    (
        negate_in_lower_half(even.select(sin, cos), quadrant),
        negate_in_lower_half(even.select(cos, sin), quadrant.wrapping_add(one)),
    )
}

#[inline(always)]
fn negate_in_lower_half<N: Double>(value: N, quadrant: N::Word) -> N {
    N::from_word(value.to_word() ^ quadrant.shift_right(1).shift_left(63))
}
