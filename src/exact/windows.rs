use std::ops::Range;

use super::{ExactSum, LIMBS, WORDS, Window};
use crate::{Result, host_memory};

/// Many sums, cut down to the words that any of them occupies, so that little moves between cores.
///
/// Each word starts below 2³³, which leaves room to merge those of all threads.
pub(crate) struct Windows {
    sums: usize,
    occupied: Range<usize>,
    words: Vec<i64>,
}

impl Windows {
    fn zeros(sums: usize, occupied: Range<usize>) -> Self {
        Self { sums, words: vec![0; sums * occupied.len()], occupied }
    }

    /// For as many sums as a thread works on at a time.
    pub(crate) fn of(sums: &[ExactSum]) -> Self {
        Self::within(sums, Self::occupied(sums))
    }

    /// For any number of sums.
    pub(crate) fn try_of(sums: &[ExactSum]) -> Result<Self> {
        let occupied = Self::occupied(sums);
        host_memory::check_room(sums.len() * occupied.len() * size_of::<i64>())?;
        Ok(Self::within(sums, occupied))
    }

    fn occupied(sums: &[ExactSum]) -> Range<usize> {
        let mut any = ExactSum::new();
        for sum in sums {
            any.words.iter_mut().zip(&sum.words).for_each(|(any, word)| *any |= word);
        }
        let Window { first, words } = any.window();
        // One more word takes the last carry.
        first..WORDS.min(first + words.len() + 1)
    }

    fn within(sums: &[ExactSum], occupied: Range<usize>) -> Self {
        let (first, mut windows) = (occupied.start, Self::zeros(sums.len(), occupied));
        for (packed, sum) in windows.words.chunks_exact_mut(windows.occupied.len()).zip(sums) {
            let mut carry = 0;
            for (k, packed) in (first..).zip(packed) {
                let upper = if k < LIMBS - 1 { sum.words[k] >> 32 } else { 0 };
                *packed = sum.words[k] - (upper << 32) + std::mem::replace(&mut carry, upper);
            }
        }
        windows
    }

    /// Adds parts that have the same number of sums.
    pub(crate) fn merge<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let first = parts.clone().map(|part| part.occupied.start).min().unwrap_or(0);
        let end = parts.clone().map(|part| part.occupied.end).max().unwrap_or(1);
        let mut total = Self::zeros(parts.clone().next().map_or(0, |part| part.sums), first..end);
        for part in parts {
            for (total, part) in total.words.chunks_exact_mut(end - first).zip(part.iter()) {
                let total = &mut total[part.first - first..];
                total.iter_mut().zip(part.words).for_each(|(total, word)| *total += word);
            }
        }
        total
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = Window<'_>> {
        let first = self.occupied.start;
        self.words.chunks_exact(self.occupied.len()).map(move |words| Window { first, words })
    }
}
