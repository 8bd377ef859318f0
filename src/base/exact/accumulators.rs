//! One thread's sums, and what it hands over of them.
//!
//! A small field takes less time to read than long accumulators take to clear, move and round. So
//! while all that is added counts units of one size, as it mostly does, a sum is a single `i128`.

use std::ops::Range;

use latsum_lattice::Precision;
use smallvec::SmallVec;

use super::window::round_count;
use super::{ExactSum, MAX_PENDING, WORDS, Window, Windows};

/// [`round_count`] needs this many bits below a unit.
const LEAST_POSITION: usize = 32;

#[derive(Default)]
pub(crate) struct Accumulators {
    /// Each counts units of `2^(position - 1074)`.
    counts: Vec<i128>,
    position: Option<usize>,
    /// What the counts could not take. There may be spare ones. All words but the `used` ones are zero.
    long: Vec<ExactSum>,
    used: Range<usize>,
}

impl Accumulators {
    /// Starts this many from zero. Any earlier ones must have been handed over.
    pub(crate) fn start(&mut self, len: usize) {
        self.counts.clear();
        self.counts.resize(len, 0);
        self.long.resize(self.long.len().max(len), ExactSum::new());
    }

    pub(crate) fn len(&self) -> usize {
        self.counts.len()
    }

    /// Adds `count * 2^(position - 1074)` to one sum.
    #[inline(always)]
    pub(crate) fn add_units(&mut self, sum: usize, count: i128, position: usize) {
        if count == 0 {
            return;
        }
        let fits = position >= LEAST_POSITION && *self.position.get_or_insert(position) == position;
        match self.counts[sum].checked_add(count) {
            Some(total) if fits => self.counts[sum] = total,
            _ => self.add_long(sum, |long| long.add_units(count, position)),
        }
    }

    /// `add` tells which words it has touched.
    #[inline(never)]
    fn add_long(&mut self, sum: usize, add: impl FnOnce(&mut ExactSum) -> Range<usize>) {
        let will_carry = self.long[sum].pending >= MAX_PENDING;
        let touched = add(&mut self.long[sum]);
        self.used = match &self.used {
            _ if will_carry => 0..WORDS,
            used if used.is_empty() => touched,
            used => used.start.min(touched.start)..used.end.max(touched.end),
        };
    }

    /// For additions that may touch any word.
    #[inline(always)]
    pub(crate) fn get_mut(&mut self, sum: usize) -> &mut ExactSum {
        self.used = 0..WORDS;
        &mut self.long[sum]
    }

    /// Adds another thread's sums, which must be as many.
    pub(crate) fn add(&mut self, other: &Partials) {
        // Mostly the threads count the same units.
        let mut done = 0;
        if self.position == Some(other.position) {
            for (own, &count) in self.counts.iter_mut().zip(&other.counts) {
                let Some(total) = own.checked_add(count) else { break };
                (*own, done) = (total, done + 1);
            }
        }
        for sum in done..other.len {
            match other.get(sum) {
                Partial::Count(count, position) => self.add_units(sum, count, position),
                Partial::Long(window) => self.add_long(sum, |long| {
                    long.add_window(window);
                    window.first..WORDS.min(window.occupied().end + 1)
                }),
            }
        }
    }

    /// Moves the sums out, and clears only the words that were used.
    pub(crate) fn hand_over(&mut self, to: &mut Partials) {
        let (len, position) = (self.len(), self.position.take().unwrap_or(LEAST_POSITION));
        to.len = len;
        to.counts.clear();
        if self.used.is_empty() {
            to.counts.extend_from_slice(&self.counts);
            to.position = position;
            return;
        }
        for sum in 0..len {
            let count = self.counts[sum];
            if count != 0 {
                self.add_long(sum, |long| long.add_units(count, position));
            }
        }
        let used = match std::mem::take(&mut self.used) {
            used if used.len() == WORDS => Windows::occupied(&self.long[..len]),
            used => used,
        };
        to.long.fill(&self.long[..len], used.clone());
        for sum in &mut self.long[..len] {
            sum.words[used.clone()].fill(0);
            sum.pending = 0;
        }
    }
}

/// Sums that have been handed over: as counts, or else as long accumulators.
#[derive(Default)]
pub(crate) struct Partials {
    len: usize,
    /// A solver's few sums need no memory of their own, which another thread would have to fetch.
    counts: SmallVec<[i128; 3]>,
    position: usize,
    long: Windows,
}

impl Partials {
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = Partial<'_>> {
        (0..self.len).map(|sum| self.get(sum))
    }

    #[inline]
    fn get(&self, sum: usize) -> Partial<'_> {
        match self.counts.get(sum) {
            Some(&count) => Partial::Count(count, self.position),
            None => Partial::Long(self.long.get(sum)),
        }
    }

    /// The memory that holds them.
    pub(crate) fn bytes(&self) -> &[u8] {
        if self.counts.len() == self.len {
            bytemuck::cast_slice(&self.counts)
        } else {
            self.long.bytes()
        }
    }
}

/// One sum, in either form.
#[derive(Clone, Copy, derive_more::From)]
pub(crate) enum Partial<'a> {
    /// With the position of its unit.
    Count(i128, usize),
    Long(Window<'a>),
}

impl Partial<'_> {
    #[inline]
    pub(crate) fn rounded_bits(self, precision: Precision) -> u64 {
        match self {
            Self::Count(count, position) => round_count(count, position, precision),
            Self::Long(window) => window.rounded_bits(precision),
        }
    }

    pub(crate) fn add_to(self, sum: &mut ExactSum) {
        match self {
            Self::Count(count, position) => _ = sum.add_units(count, position),
            Self::Long(window) => sum.add_window(window),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn terms() -> impl Strategy<Value = (i128, usize)> {
        let tie =
            (any::<i64>(), 0..64, -1..=1_i128).prop_map(|(n, up, off)| (i128::from(n) << up) + off);
        let count = prop_oneof![(any::<i128>(), 0..128).prop_map(|(n, down)| n >> down), tie];
        (count, prop_oneof![0..70_usize, 880..940_usize, Just(1000), 1950..=1997_usize])
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        #[test]
        fn counts_merge_and_round_as_long_accumulators_do(
            terms in prop::collection::vec(terms(), 1..4),
            is_one_size: bool,
        ) {
            let [mut own, mut all] = [(); 2].map(|()| Accumulators::default());
            let (mut expected, mut partials) = (ExactSum::new(), Partials::default());
            all.start(1);
            for &(count, position) in &terms {
                let position = if is_one_size { terms[0].1 } else { position };
                expected.add_units(count, position);
                own.start(1);
                own.add_units(0, count, position);
                own.hand_over(&mut partials);
                all.add(&partials);
            }
            all.hand_over(&mut partials);
            let (found, mut long) = (partials.iter().next().unwrap(), ExactSum::new());
            found.add_to(&mut long);
            prop_assert_eq!(&long, &expected);
            for precision in [Precision::F32, Precision::F64] {
                prop_assert_eq!(found.rounded_bits(precision), expected.window().rounded_bits(precision));
            }
        }
    }
}
