//! Elementary functions, written once over [`Double`].
//!
//! Contract: the error is under one unit in the last place, special values follow IEEE 754, and
//! the bits are the same on every back end and in every release. Random fields are built on these
//! bits, so the order of operations here is fixed. The polynomials are Taylor series.

mod exp_ln;
mod trigonometric;

pub use exp_ln::{exp, ln};
pub use trigonometric::{sin_cos, sin_cos_of_turns};

use crate::primitives::{Double, Word};

/// Adding this to a small non-negative integer leaves the integer in the low bits of the word.
const INTEGER_SHIFT: f64 = power_of_two(52);

/// For exponents of normal numbers.
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// Converts a word below 2⁵² exactly.
#[inline(always)]
pub fn from_integer<N: Double>(word: N::Word) -> N {
    N::from_word(word | Word::splat(INTEGER_SHIFT.to_bits())) - INTEGER_SHIFT
}

/// `ratio^k / (first + k * step)!` for k from 0.
const fn taylor<const TERMS: usize>(first: usize, step: usize, ratio: f64) -> [f64; TERMS] {
    let mut terms = [0.0; TERMS];
    let (mut k, mut n, mut factorial, mut sign) = (0, 0, 1.0, 1.0);
    while k < TERMS {
        while n < first + k * step {
            n += 1;
            factorial *= n as f64;
        }
        terms[k] = sign / factorial;
        sign *= ratio;
        k += 1;
    }
    terms
}

/// Horner's rule, with the constant term first.
#[inline(always)]
fn polynomial<N: Double, const TERMS: usize>(x: N, coefficients: [f64; TERMS]) -> N {
    let mut value = N::constant(coefficients[TERMS - 1]);
    for k in (0..TERMS - 1).rev() {
        value = value.mul_add(x, N::constant(coefficients[k]));
    }
    value
}

/// The rounded sum and its exact error.
#[inline(always)]
pub fn two_sum<N: Double>(a: N, b: N) -> (N, N) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// The rounded product and its exact error.
#[inline(always)]
fn two_product<N: Double>(a: N, b: N) -> (N, N) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}
