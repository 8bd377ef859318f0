//! The one rounding. `kernels/common/round.cuh` is its twin on the GPU.

use std::ops::Range;

use latsum_lattice::{Precision, Real};

use super::{LIMBS, MINUS_INFINITY, NAN, PLUS_INFINITY};

/// The occupied words of a long accumulator, carried or not. All others are zero.
///
/// Real sums fill three or four limbs, so this is what threads and GPUs hand over.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a> {
    pub(crate) first: usize,
    pub(crate) words: &'a [i64],
}

/// An IEEE 754 binary format, in the accumulator's terms.
struct Format {
    fraction_bits: usize,
    exponent_bits: usize,
    /// The accumulator's bit that equals the smallest subnormal.
    least_bit: usize,
}

const BINARY64: Format = Format { fraction_bits: 52, exponent_bits: 11, least_bit: 0 };
const BINARY32: Format = Format { fraction_bits: 23, exponent_bits: 8, least_bit: 1074 - 149 };

impl Format {
    #[inline]
    fn of(precision: Precision) -> &'static Self {
        if precision == Precision::F32 { &BINARY32 } else { &BINARY64 }
    }

    /// The sign bit, and the encoding of infinity.
    #[inline]
    fn sign_and_infinity(&self) -> (u64, u64) {
        let sign = 1 << (self.exponent_bits + self.fraction_bits);
        (sign, sign - (1 << self.fraction_bits))
    }
}

/// Rounds `count * 2^(position - 1074)`, for a position of 32 or more.
#[inline]
pub(super) fn round_count(count: i128, position: usize, precision: Precision) -> u64 {
    let (format, size) = (Format::of(precision), count.unsigned_abs());
    let ((sign, infinity), zeros) = (format.sign_and_infinity(), size.leading_zeros().min(127));
    let (aligned, top_digit_at) = (size << zeros, position + 96 - zeros as usize);
    let leading = Leading { bits: aligned >> 32, top_digit_at, sticky: aligned as u32 != 0 };
    leading.encode(format).min(infinity) | if count < 0 { sign } else { 0 }
}

impl<'a> Window<'a> {
    /// That of all the words of an accumulator.
    pub(crate) fn of(words: &'a [i64]) -> Self {
        let end = words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1);
        let first = words[..end].iter().position(|&word| word != 0).unwrap_or(0);
        Self { first, words: &words[first..end] }
    }

    pub(crate) fn occupied(self) -> Range<usize> {
        self.first..self.first + self.words.len()
    }

    /// Rounds to nearest, ties to even.
    pub(crate) fn round<T: Real>(self) -> T {
        from_bits(self.rounded_bits(T::PRECISION))
    }

    pub(crate) fn rounded_bits(self, precision: Precision) -> u64 {
        self.encode(Format::of(precision))
    }

    /// The word that stands for the value, if that is not finite.
    pub(super) fn flag(self) -> Option<usize> {
        let is_set = |word: usize| {
            word.checked_sub(self.first).and_then(|k| self.words.get(k)).is_some_and(|&w| w != 0)
        };
        match [PLUS_INFINITY, MINUS_INFINITY, NAN].map(is_set) {
            [false, false, false] => None,
            [true, false, false] => Some(PLUS_INFINITY),
            [false, true, false] => Some(MINUS_INFINITY),
            _ => Some(NAN),
        }
    }

    fn encode(self, format: &Format) -> u64 {
        let (sign, infinity) = format.sign_and_infinity();
        match self.flag() {
            Some(PLUS_INFINITY) => return infinity,
            Some(MINUS_INFINITY) => return sign | infinity,
            Some(_) => return infinity | 1 << (format.fraction_bits - 1),
            None => {}
        }
        let limbs = &self.words[..self.words.len().min(LIMBS.saturating_sub(self.first))];
        let negative = limbs.iter().fold(0, |carry, limb| (limb + carry) >> 32) < 0;
        let leading = Leading::of(limbs, self.first, if negative { -1 } else { 1 });
        let magnitude = leading.encode(format).min(infinity);
        if negative { sign | magnitude } else { magnitude }
    }
}

/// The real with this encoding.
pub(crate) fn from_bits<T: Real>(bits: u64) -> T {
    if T::PRECISION == Precision::F32 { bytemuck::cast(bits as u32) } else { bytemuck::cast(bits) }
}

/// The three highest digits of a non-negative number, and whether any lower one is non-zero.
#[derive(Clone, Copy, Default)]
struct Leading {
    bits: u128,
    /// The accumulator's bit that bit 64 stands for.
    top_digit_at: usize,
    sticky: bool,
}

impl Leading {
    /// Carries `sign` times the limbs, which start at limb `first`.
    fn of(limbs: &[i64], first: usize, sign: i64) -> Self {
        let (mut recent, mut leading, mut carry) = (Self::default(), Self::default(), 0);
        // One more digit takes the last carry.
        for (k, limb) in (first..).zip(limbs.iter().chain(&[0])) {
            let total = sign * limb + carry;
            carry = total >> 32;
            recent.push(total as u32, 32 * k);
            if total as u32 != 0 {
                leading = recent;
            }
        }
        leading
    }

    fn push(&mut self, digit: u32, position: usize) {
        self.sticky |= self.bits as u32 != 0;
        self.bits = self.bits >> 32 | u128::from(digit) << 64;
        self.top_digit_at = position;
    }

    /// The exponent and fraction fields. An overflow gives those of infinity, or more.
    #[inline]
    fn encode(self, format: &Format) -> u64 {
        if self.bits == 0 {
            return 0;
        }
        let highest = self.top_digit_at + self.bits.ilog2() as usize - 64;
        let last_kept = highest.saturating_sub(format.fraction_bits).max(format.least_bit);
        let dropped = (last_kept + 64 - self.top_digit_at).min(127);
        let (kept, rest) = ((self.bits >> dropped) as u64, self.bits & ((1 << dropped) - 1));
        let half = 1 << (dropped - 1);
        let rounds_up = rest > half || (rest == half && (self.sticky || kept & 1 == 1));
        // The implicit bit, and a carry out of the fraction, each step the exponent field.
        let exponent = (last_kept - format.least_bit) as u64;
        (exponent << format.fraction_bits) + kept + u64::from(rounds_up)
    }
}
