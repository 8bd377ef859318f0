//! Fingerprints. `docs/numerics.md` defines them bit for bit, and users store them.
//!
//! Each real gives a *term*: five rounds of Philox on its bits and its place. That is a bijection, so
//! no change of one real goes unseen. A fingerprint is the sum of the terms and of one for the shape.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign};
use std::str::FromStr;

use latsum_lattice::primitives::Word;
use latsum_lattice::random::{philox, philox_rounds};
use latsum_lattice::{Double, Mask};

use crate::error::Error;

/// The fewest after which each bit of a real or its place sways nearly all bits of the term.
const ROUNDS: usize = 5;

const VERSION: &str = "v1-";
const NAN: f64 = f64::from_bits(0x7ff8 << 48);

/// 128 bits that depend on a field's numbers and their places alone: not on its precision, layout, back
/// end, ranks or file format. [`Lattice::fingerprint`](crate::Lattice::fingerprint) takes it.
///
/// It sees one unit in the last place, a swap and a shift. All NaNs count as one value, and −0 differs
/// from +0. It is not cryptographic. Its text is the same in every release.
///
/// The fingerprints of boxes that tile a lattice add up to that of the lattice.
///
/// ```
/// # use latsum::*;
/// let cpu = Cpu::new();
/// let of_box = |sites: std::ops::Range<usize>, reals: &[f64]| {
///     let shape = Shape::from(Geometry::new([3])?).with_box([sites]);
///     View::<f64, _>::from_slice(&cpu, shape, Order::SiteMajor, reals)?.fingerprint()
/// };
/// let whole = of_box(0..3, &[1.0, 2.0, 3.0])?;
/// assert_eq!(of_box(0..1, &[1.0])? + of_box(1..3, &[2.0, 3.0])?, whole);
/// assert_eq!(whole.to_string().parse::<Fingerprint>()?, whole);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint([u32; 4]);

impl Fingerprint {
    /// Its four words. Adding fingerprints adds these modulo 2³², as `MPI_SUM` does with `MPI_UINT32_T`.
    pub const fn to_words(self) -> [u32; 4] {
        self.0
    }

    /// The fingerprint that has these words.
    pub const fn from_words(words: [u32; 4]) -> Self {
        Self(words)
    }

    /// The term of a lattice's extents and of the reals on each site.
    pub(crate) fn of_shape(extents: &[usize], reals: usize) -> Self {
        let start = [reals as u64, extents.len() as u64];
        let [low, high] = extents.iter().fold(start, |state, &len| philox(len as u64, state));
        Self([low, low >> 32, high, high >> 32].map(|word| word as u32))
    }

    /// That of the same reals in the same order, on a lattice of other extents.
    #[doc(hidden)]
    #[must_use]
    pub fn reshaped(self, [old, new]: [&[usize]; 2], reals: usize) -> Self {
        self + Self(Self::of_shape(old, reals).0.map(u32::wrapping_neg))
            + Self::of_shape(new, reals)
    }

    /// The term of some bits at a place.
    pub(crate) fn of_word(bits: u64, place: usize) -> Self {
        Self(term(bits, place as u64).map(|word| word as u32))
    }
}

/// Only the low half of each word counts.
#[inline(always)]
pub(crate) fn term<W: Word>(bits: W, place: W) -> [W; 4] {
    philox_rounds::<W, ROUNDS>(W::splat(0), [bits, place])
}

/// The bits by which a real counts.
#[inline(always)]
pub(crate) fn counted_bits<N: Double>(x: N) -> N::Word {
    x.equals(x).select(x, NAN).to_word()
}

impl Add for Fingerprint {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|k| self.0[k].wrapping_add(other.0[k])))
    }
}

impl AddAssign for Fingerprint {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Fingerprint {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

/// Writes `v1-` and 32 hexadecimal digits.
impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.0.iter().fold(0, |all, &word| all << 32 | u128::from(word));
        write!(f, "{VERSION}{all:032x}")
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fingerprint({self})")
    }
}

/// Reads that text in any letter case, with any white space around it.
impl FromStr for Fingerprint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_ascii_lowercase();
        let digits = (lower.strip_prefix(VERSION))
            .filter(|digits| digits.len() == 32 && !digits.starts_with('+'));
        let all = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok());
        let all =
            all.ok_or_else(|| Error::Fingerprint { text: text.chars().take(80).collect() })?;
        Ok(Self([96, 64, 32, 0].map(|shift| (all >> shift) as u32)))
    }
}
