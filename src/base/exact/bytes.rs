//! The serialised form of an exact sum. `docs/formats.md` defines it; it must stay readable.

use super::{ExactSum, LIMBS, MINUS_INFINITY, NAN, PLUS_INFINITY};
use crate::error::{Error, Result};

const MAGIC: [u8; 4] = *b"LSUM";
const VERSION: u16 = 1;
const HEADER_BYTES: usize = 8;

/// The flag word of each kind of value, indexed by the number that is stored for it.
const KINDS: [Option<usize>; 4] = [None, Some(PLUS_INFINITY), Some(MINUS_INFINITY), Some(NAN)];

impl ExactSum {
    /// Serialises the sum. Equal sums give equal bytes on every machine, and every later release
    /// reads them.
    ///
    /// ```
    /// use latsum::ExactSum;
    ///
    /// let sum = ExactSum::from(1e300) + 1e-300;
    /// assert_eq!(ExactSum::from_bytes(&sum.to_bytes())?, sum);
    /// # Ok::<(), latsum::Error>(())
    /// ```
    pub fn to_bytes(&self) -> Vec<u8> {
        let sum = self.normalised();
        let flag = sum.window().flag();
        let kind = KINDS.iter().position(|&kind| kind == flag).expect("every flag has a kind");
        let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes(), &(kind as u16).to_le_bytes()].concat();
        bytes.extend(sum.words[..LIMBS].iter().flat_map(|&limb| (limb as u32).to_le_bytes()));
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::decode(bytes).map_err(|reason| Error::SerialisedSum { reason })
    }

    fn decode(bytes: &[u8]) -> Result<Self, String> {
        let (header, limbs) = (bytes.split_first_chunk::<HEADER_BYTES>())
            .filter(|(header, _)| header.starts_with(&MAGIC))
            .ok_or_else(|| format!("its {} bytes do not start with an LSUM header", bytes.len()))?;
        let [version, kind] = [4, 6].map(|at| u16::from_le_bytes([header[at], header[at + 1]]));
        if version != VERSION {
            return Err(format!("its version is {version}, and this release reads {VERSION}"));
        }
        if limbs.len() != 4 * LIMBS {
            return Err(format!("it has {} bytes, not {}", bytes.len(), HEADER_BYTES + 4 * LIMBS));
        }

        let mut sum = Self::new();
        for (word, limb) in sum.words.iter_mut().zip(limbs.as_chunks().0) {
            *word = u32::from_le_bytes(*limb).into();
        }
        sum.words[LIMBS - 1] = (sum.words[LIMBS - 1] as i32).into();
        match KINDS.get(usize::from(kind)) {
            Some(None) => {}
            Some(Some(flag)) if sum == Self::new() => sum.words[*flag] = 1,
            _ => return Err(format!("its kind, {kind}, is unknown or at odds with its digits")),
        }
        Ok(sum)
    }
}
