//! Counter-based random numbers, written once over [`Double`].
//!
//! Contract: a value depends only on the [`Seed`], the site's global index and the component, and
//! never changes between releases. `docs/numerics.md` defines it bit for bit.

use crate::Precision;
use crate::elementary::{from_integer, power_of_two, sin_cos_of_turns};
use crate::primitives::{Double, Word};

/// Names one random field: a seed, a stream and a draw number.
///
/// Fields that differ in any of the three are independent. A plain `u64` converts to stream 0,
/// draw 0.
///
/// ```
/// # use latsum_lattice::random::Seed;
/// const MOMENTA: u64 = 1;
/// let trajectory = 250;
/// let seed = Seed::new(42).with_stream(MOMENTA).with_draw(trajectory);
/// assert_ne!(seed, Seed::from(42));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seed {
    seed: u64,
    stream: u64,
    draw: u64,
}

impl Seed {
    /// Stream 0, draw 0 of this seed.
    pub const fn new(seed: u64) -> Self {
        Self { seed, stream: 0, draw: 0 }
    }

    /// Another stream: one for each purpose, say.
    #[must_use]
    pub const fn with_stream(self, stream: u64) -> Self {
        Self { stream, ..self }
    }

    /// Another draw from the stream: one for each trajectory, say.
    #[must_use]
    pub const fn with_draw(self, draw: u64) -> Self {
        Self { draw, ..self }
    }
}

impl From<u64> for Seed {
    fn from(seed: u64) -> Self {
        Self::new(seed)
    }
}

/// The 128 bits that [`block`] takes to tell this field from all others.
pub fn field_key(seed: Seed) -> [u64; 2] {
    philox(seed.seed, [seed.stream, seed.draw])
}

/// The random words for components `2 * pair` and `2 * pair + 1` of a site.
#[inline(always)]
pub fn block<W: Word>(field_key: [W; 2], site: W, pair: W) -> [W; 2] {
    philox(field_key[0], [site, pair ^ field_key[1]])
}

/// Uniform in [0, 1), with as many bits as the precision holds, so that none rounds up to 1.
#[inline(always)]
pub fn uniform<N: Double>(word: N::Word, precision: Precision) -> N {
    let leading = from_integer::<N>(word.shift_right(40)) * power_of_two(-24);
    match precision {
        Precision::F32 => leading,
        Precision::F64 => {
            let trailing = from_integer::<N>(word.shift_left(24).shift_right(35));
            trailing.mul_add(N::constant(power_of_two(-53)), leading)
        }
    }
}

/// Two independent normal deviates of unit variance, by Box and Muller's method.
#[inline(always)]
pub fn gaussian_pair<N: Double>(words: [N::Word; 2]) -> [N; 2] {
    let radius = ((1.0 - uniform::<N>(words[0], Precision::F64)).ln() * -2.0).sqrt();
    let (sin, cos) = sin_cos_of_turns(uniform::<N>(words[1], Precision::F64));
    [radius * cos, radius * sin]
}

/// Salmon, Moraes, Dror and Shaw's Philox4x32-10, with two 32-bit words in each of ours, low first.
#[inline(always)]
pub fn philox<W: Word>(key: W, counter: [W; 2]) -> [W; 2] {
    let (x, low) = (philox_rounds::<W, 10>(key, counter), W::splat(u32::MAX.into()));
    [(x[0] & low) | x[1].shift_left(32), (x[2] & low) | x[3].shift_left(32)]
}

/// Its four 32-bit words after some rounds, each in the low half of one of ours.
#[inline(always)]
pub fn philox_rounds<W: Word, const ROUNDS: usize>(key: W, counter: [W; 2]) -> [W; 4] {
    const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
    const KEY_STEPS: [u64; 2] = [0x9e37_79b9, 0xbb67_ae85];

    // Only low halves count: the products ignore whatever gathers in the high ones.
    let mut key = [key, key.shift_right(32)];
    let mut x = [counter[0], counter[0].shift_right(32), counter[1], counter[1].shift_right(32)];
    for _ in 0..ROUNDS {
        let first = x[0].mul_low_halves(W::splat(MULTIPLIERS[0]));
        let second = x[2].mul_low_halves(W::splat(MULTIPLIERS[1]));
        x = [
            second.shift_right(32) ^ x[1] ^ key[0],
            second,
            first.shift_right(32) ^ x[3] ^ key[1],
            first,
        ];
        key = [
            key[0].wrapping_add(W::splat(KEY_STEPS[0])),
            key[1].wrapping_add(W::splat(KEY_STEPS[1])),
        ];
    }
    x
}
