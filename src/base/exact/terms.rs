use super::{MINUS_INFINITY, NAN, PLUS_INFINITY};

/// Leaving this many bits in the second limb saves touching a third.
pub(super) const HIGH_BITS: u32 = 52;

/// A row of f64 values, cut up for the long accumulator. The cutting runs on vectors.
#[derive(Clone, Copy)]
pub(crate) struct Terms<const N: usize> {
    /// The limb that takes `lows`, while the next takes `highs`; or else the flag to set.
    pub(super) limbs: [u64; N],
    pub(super) lows: [i64; N],
    pub(super) highs: [i64; N],
}

impl<const N: usize> Terms<N> {
    pub(crate) const ZEROS: Self = Self { limbs: [0; N], lows: [0; N], highs: [0; N] };

    #[inline(always)]
    pub(crate) fn of(values: &[f64; N]) -> Self {
        const INFINITY: u64 = f64::INFINITY.to_bits();
        let mut terms = Self::ZEROS;
        for (k, value) in values.iter().enumerate() {
            let (magnitude, sign) = (value.abs().to_bits(), value.to_bits() as i64 >> 63);
            let position = (magnitude >> 52).saturating_sub(1);
            let count = ((magnitude - (position << 52)) as i64 ^ sign) - sign;
            terms.lows[k] = (count << (position % 32)) & 0xffff_ffff;
            terms.highs[k] = count >> (32 - position % 32);

            let infinity = if sign == 0 { PLUS_INFINITY } else { MINUS_INFINITY };
            let flag = if magnitude == INFINITY { infinity } else { NAN };
            terms.limbs[k] = if magnitude < INFINITY { position / 32 } else { flag as u64 };
        }
        terms
    }
}
