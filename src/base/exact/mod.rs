//! The long accumulator and its one rounding.
//!
//! Contract: nothing in this file rounds but `to_f64` and `to_f32`. All but the rare product is integer
//! arithmetic, so the floating-point mode of the thread does not matter.

mod accumulators;
mod bytes;
mod estimate;
mod terms;
mod window;
mod windows;
mod words;

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Neg, Range, Sub, SubAssign};

pub(crate) use accumulators::{Accumulators, Partial, Partials};
pub(crate) use estimate::{Estimate, Estimator};
pub(crate) use terms::Terms;
pub(crate) use window::{Window, from_bits};
pub(crate) use windows::Windows;

use super::with_default_float_mode;

/// Limb `k` counts units of `2^(32k - 1074)`. An f64 reaches limb 65; the rest is room to grow.
pub(crate) const LIMBS: usize = 68;
/// The words after the limbs are non-zero once +∞, −∞ or NaN has been added.
const PLUS_INFINITY: usize = LIMBS;
const MINUS_INFINITY: usize = LIMBS + 1;
const NAN: usize = LIMBS + 2;
pub(crate) const WORDS: usize = LIMBS + 3;

/// Low enough that two sums can be added without wrapping a limb.
const MAX_PENDING: u32 = 1 << 29;

/// A sum that has not been rounded.
///
/// Adding and subtracting are exact, so their order does not matter, and the difference of two
/// large sums keeps all its digits. Infinities and NaN behave as in IEEE 754. A value beyond
/// 2¹¹⁰¹, which takes 2⁷⁷ terms of `f64::MAX`, counts as infinite.
///
/// ```
/// use latsum::ExactSum;
///
/// let old: ExactSum = [1e16, 1.0].into_iter().sum();
/// let new = ExactSum::from(1e16) + 1.25;
/// assert_eq!(new.to_f64() - old.to_f64(), 2.0);
/// assert_eq!((new - old).to_f64(), 0.25);
/// ```
#[derive(Clone)]
pub struct ExactSum {
    words: [i64; WORDS],
    /// How far a limb may have moved since the last carry, in units of 2³².
    pending: u32,
}

impl ExactSum {
    /// Zero.
    pub const fn new() -> Self {
        Self { words: [0; WORDS], pending: 0 }
    }

    /// Rounds to the nearest `f64`, ties to even. Zero is +0, and NaN is `0x7ff8_0000_0000_0000`.
    pub fn to_f64(&self) -> f64 {
        self.window().round()
    }

    /// Rounds straight to the nearest `f32`, ties to even. NaN is `0x7fc0_0000`.
    pub fn to_f32(&self) -> f32 {
        self.window().round()
    }

    /// Adds `a * b` with no rounding, as [`vdot`](crate::Lattice::vdot) does.
    ///
    /// ```
    /// let mut sum = latsum::ExactSum::from(-1.0);
    /// sum.add_product(1.0 + f64::EPSILON, 1.0 - f64::EPSILON);
    /// assert_eq!(sum.to_f64(), -f64::EPSILON * f64::EPSILON);
    /// ```
    #[inline]
    pub fn add_product(&mut self, a: f64, b: f64) {
        let exponent = |x: f64| (x.to_bits() >> 52) as usize & 0x7ff;
        let significand = |x: f64| {
            let sign = x.to_bits() as i64 >> 63;
            i128::from((((x.to_bits() % (1 << 52)) | 1 << 52) as i64 ^ sign) - sign)
        };
        // Between these, the product neither overflows nor has bits below the least subnormal.
        let (position, highest) =
            ((exponent(a) + exponent(b)).wrapping_sub(1076), 1074 + 1023 - 106);
        if position <= highest && [a, b].iter().all(|&x| (1..0x7ff).contains(&exponent(x))) {
            self.add_units(significand(a) * significand(b), position);
        } else {
            self.add_rare_product(a, b);
        }
    }

    #[inline(never)]
    fn add_rare_product(&mut self, a: f64, b: f64) {
        with_default_float_mode(|| {
            let (a, b) = std::hint::black_box((a, b));
            let product = a * b;
            *self += product;
            if product.is_finite() {
                *self += a.mul_add(b, -product);
            }
        });
    }

    pub(crate) fn window(&self) -> Window<'_> {
        Window::of(&self.words)
    }

    /// The same value, with a last limb that is no larger than a carried one.
    pub(crate) fn bounded(self) -> Self {
        if i32::try_from(self.words[LIMBS - 1]).is_ok() { self } else { self.normalised() }
    }

    /// Adds one column of some rows, for one check of the room left.
    #[inline(always)]
    pub(crate) fn add_column<const N: usize, const ROWS: usize>(
        &mut self,
        rows: &[Terms<N>; ROWS],
        column: usize,
    ) {
        self.reserve(const { (ROWS as u32) << (terms::HIGH_BITS - 32) });
        for row in rows {
            let limb = row.limbs[column] as usize;
            if limb < LIMBS - 1 {
                self.words[limb] += row.lows[column];
                self.words[limb + 1] += row.highs[column];
            } else {
                self.words[limb] = 1;
            }
        }
    }

    /// Adds `count * 2^(position - 1074)`, and tells which limbs that touches.
    #[inline(always)]
    fn add_units(&mut self, count: i128, position: usize) -> Range<usize> {
        let (touched, shift) = (position / 32..position / 32 + 5, position % 32);
        let digits = [0, 32, 64, 96].map(|bits| i64::from((count << shift >> bits) as u32));
        self.reserve(1);
        let limbs = &mut self.words[touched.clone()];
        limbs.iter_mut().zip(digits).for_each(|(limb, digit)| *limb += digit);
        limbs[4] += (count >> 96) as i64 >> (32 - shift);
        touched
    }

    pub(crate) fn add_window(&mut self, window: Window<'_>) {
        self.reserve(2);
        for (k, &word) in (window.first..).zip(window.words) {
            if k < LIMBS - 1 {
                self.words[k] += word & 0xffff_ffff;
                self.words[k + 1] += word >> 32;
            } else if k < LIMBS {
                self.words[k] += word;
            } else {
                self.words[k] |= i64::from(word != 0);
            }
        }
    }

    /// Makes room for a limb to move by `growth` times 2³².
    #[inline(always)]
    fn reserve(&mut self, growth: u32) {
        if self.pending >= MAX_PENDING {
            self.normalise();
        }
        self.pending += growth;
    }

    /// Brings the words to the one form that each value has: limbs in `0..2³²` but for the last,
    /// which is a signed 32-bit number; or else a single flag of 1.
    #[cold]
    fn normalise(&mut self) {
        for limb in 0..LIMBS - 1 {
            self.words[limb + 1] += self.words[limb] >> 32;
            self.words[limb] &= 0xffff_ffff;
        }
        let top = self.words[LIMBS - 1];
        let overflow = if top < 0 { MINUS_INFINITY } else { PLUS_INFINITY };
        if let Some(flag) = self.window().flag().or(i32::try_from(top).is_err().then_some(overflow))
        {
            self.words = [0; WORDS];
            self.words[flag] = 1;
        }
        self.pending = 0;
    }

    fn normalised(&self) -> Self {
        let mut sum = self.clone();
        sum.normalise();
        sum
    }
}

impl Default for ExactSum {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ExactSum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ExactSum(≈{:?})", self.to_f64())
    }
}

/// Compares the exact values. NaN equals NaN here.
impl PartialEq for ExactSum {
    fn eq(&self, other: &Self) -> bool {
        self.normalised().words == other.normalised().words
    }
}

impl Eq for ExactSum {}

impl From<f64> for ExactSum {
    fn from(value: f64) -> Self {
        Self::new() + value
    }
}

impl Neg for ExactSum {
    type Output = Self;

    fn neg(mut self) -> Self {
        self.words[..LIMBS].iter_mut().for_each(|limb| *limb = -*limb);
        self.words.swap(PLUS_INFINITY, MINUS_INFINITY);
        self
    }
}

impl AddAssign<f64> for ExactSum {
    #[inline]
    fn add_assign(&mut self, value: f64) {
        self.add_column(&[Terms::of(&[value])], 0);
    }
}

impl AddAssign<&Self> for ExactSum {
    fn add_assign(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(word, other)| *word += other);
        self.pending += other.pending + 1;
        self.reserve(0);
    }
}

impl AddAssign for ExactSum {
    fn add_assign(&mut self, other: Self) {
        *self += &other;
    }
}

impl<Term> SubAssign<Term> for ExactSum
where
    Self: AddAssign<Term>,
{
    fn sub_assign(&mut self, term: Term) {
        *self = -(-std::mem::take(self) + term);
    }
}

impl<Term> Add<Term> for ExactSum
where
    Self: AddAssign<Term>,
{
    type Output = Self;

    fn add(mut self, term: Term) -> Self {
        self += term;
        self
    }
}

impl<Term> Sub<Term> for ExactSum
where
    Self: AddAssign<Term>,
{
    type Output = Self;

    fn sub(mut self, term: Term) -> Self {
        self -= term;
        self
    }
}

impl<Term> Sum<Term> for ExactSum
where
    Self: AddAssign<Term>,
{
    fn sum<I: Iterator<Item = Term>>(terms: I) -> Self {
        let mut sum = Self::new();
        terms.for_each(|term| sum += term);
        sum
    }
}
