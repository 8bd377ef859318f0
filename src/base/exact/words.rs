//! The form of an exact sum that is added word by word. `docs/formats.md` defines it; it must stay
//! readable.

use super::{ExactSum, LIMBS, Window};
use crate::error::{Error, Result};

/// "LS", and the version.
const TAG: i64 = 0x4c53_0001;
const HEADER_WORDS: usize = 2;

/// So many sums of words below 2³² leave room for a carry.
const MOST_SUMS: i64 = 1 << 30;

impl ExactSum {
    /// The length of [`to_words`](Self::to_words).
    pub const WORDS: usize = HEADER_WORDS + super::WORDS;

    /// The sum as integers that can be added element by element, as `MPI_SUM` does.
    ///
    /// The words of up to 2³⁰ sums add up to words of their sum, and all zeros are words of zero.
    /// Every later release reads them.
    ///
    /// ```
    /// use latsum::ExactSum;
    ///
    /// let [a, b, c] = [1e300, 1.0, -1e300].map(|term| ExactSum::from(term).to_words());
    /// let total = std::array::from_fn(|k| a[k] + b[k] + c[k]);
    /// assert_eq!(ExactSum::from_words(&total)?.to_f64(), 1.0);
    /// # Ok::<(), latsum::Error>(())
    /// ```
    pub fn to_words(&self) -> [i64; Self::WORDS] {
        let mut words = [0; Self::WORDS];
        words[..HEADER_WORDS].copy_from_slice(&[1, TAG]);
        words[HEADER_WORDS..].copy_from_slice(&self.normalised().words);
        words
    }

    /// Reads what [`to_words`](Self::to_words) gave, or a sum of such.
    pub fn from_words(words: &[i64; Self::WORDS]) -> Result<Self> {
        check(words).map_err(|reason| Error::SerialisedSum { reason })?;
        let mut sum = Self::new();
        sum.add_window(Window { first: 0, words: &words[HEADER_WORDS..] });
        Ok(sum.normalised())
    }
}

fn check(words: &[i64; ExactSum::WORDS]) -> Result<(), String> {
    let [sums, tag, rest @ ..] = *words;
    if !(0..=MOST_SUMS).contains(&sums) || tag != sums * TAG {
        return Err(format!(
            "its first words, {sums} and {tag:#x}, are not n and n times {TAG:#x}, the tag of \
             version 1, for an n up to 2^30"
        ));
    }
    let bounds = |k: usize| match k.cmp(&(LIMBS - 1)) {
        std::cmp::Ordering::Less => 0..=sums * i64::from(u32::MAX),
        std::cmp::Ordering::Equal => sums * i64::from(i32::MIN)..=sums * i64::from(i32::MAX),
        std::cmp::Ordering::Greater => 0..=sums,
    };
    match rest.iter().enumerate().find(|&(k, word)| !bounds(k).contains(word)) {
        Some((k, word)) => {
            Err(format!("{sums} sums cannot give {word} in word {}", HEADER_WORDS + k))
        }
        None => Ok(()),
    }
}
