use std::ops::Range;

use super::{ExactSum, LIMBS, WORDS, Window};
use crate::base::host_memory;
use crate::error::Result;

/// Many sums, cut down to the words that any of them occupies, so that little moves between cores.
///
/// Each word starts below 2³³, which leaves room to merge those of all ranks.
#[derive(Default)]
pub(crate) struct Windows {
    occupied: Range<usize>,
    words: Vec<i64>,
}

impl Windows {
    pub(crate) fn of(sums: &[ExactSum]) -> Result<Self> {
        let (occupied, mut windows) = (Self::occupied(sums), Self::default());
        windows.words = host_memory::reserve(sums.len() * (occupied.len() + 1))?;
        windows.fill(sums, occupied);
        Ok(windows)
    }

    pub(super) fn occupied(sums: &[ExactSum]) -> Range<usize> {
        let mut any = ExactSum::new();
        for sum in sums {
            any.words.iter_mut().zip(&sum.words).for_each(|(any, word)| *any |= word);
        }
        any.window().occupied()
    }

    /// The sums must have zeros in all words but the `occupied` ones.
    pub(super) fn fill(&mut self, sums: &[ExactSum], occupied: Range<usize>) {
        // One more word takes the last carry.
        self.occupied = occupied.start..WORDS.min(occupied.end + 1);
        self.words.resize(sums.len() * self.occupied.len(), 0);
        for (packed, sum) in self.words.chunks_exact_mut(self.occupied.len()).zip(sums) {
            let mut carry = 0;
            for (k, packed) in (occupied.start..).zip(packed) {
                let upper = if k < LIMBS - 1 { sum.words[k] >> 32 } else { 0 };
                *packed = sum.words[k] - (upper << 32) + std::mem::replace(&mut carry, upper);
            }
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    pub(super) fn get(&self, sum: usize) -> Window<'_> {
        let len = self.occupied.len();
        Window { first: self.occupied.start, words: &self.words[sum * len..][..len] }
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = Window<'_>> {
        let (first, len) = (self.occupied.start, self.occupied.len().max(1));
        self.words.chunks_exact(len).map(move |words| Window { first, words })
    }
}
