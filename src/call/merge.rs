//! Merges the totals of all ranks.
//!
//! Sums travel unrounded, as words below 2³³ in i64, so that 2³⁰ ranks cannot overflow them. A few
//! sums travel in the roll call, if they keep to the words around 1. For more, the roll call counts who
//! occupies which word, and a second all-reduce has only those words.

use std::hash::Hash;
use std::ops::Range;

use crate::base::ExactSum;
use crate::base::exact::{WORDS, Window, Windows};
use crate::error::Result;
use crate::ranks::{Collective, PAYLOAD, Ranks};
use crate::work::{Candidate, Totals};

/// This bounds the memory that is allocated during a collective.
const SUMS_PER_ROUND: usize = 1 << 12;

/// Those of `inner_product_norm2`.
const MOST_FEW: usize = 3;

/// The word that has the bit of 1.
const ONE: usize = 1074 / 32;

/// The words of each of a few sums that the roll call has room for. Most lie below 1, as do most bits of a sum.
fn words_around_one(sums: usize) -> Range<usize> {
    let len = (PAYLOAD - 1) / sums.max(1);
    let end = ONE + 1 + len / 4;
    end - len..end
}

/// One rank's results, and where the first of each kind belongs among those of the call.
pub(super) struct Share {
    sums: Windows,
    first_sum: usize,
    maxima: Vec<Candidate>,
    first_maximum: usize,
}

impl Share {
    pub(super) fn new(unrounded: Totals, first_sum: usize, first_maximum: usize) -> Result<Self> {
        let sums = Windows::of(&unrounded.exact)?;
        Ok(Self { sums, first_sum, maxima: unrounded.maxima.into_inner(), first_maximum })
    }

    /// Writes some words of each of some sums of the call, over zeros.
    fn write(&self, sums: Range<usize>, kept: &Range<usize>, words: &mut [i64]) {
        let own = self.sums.iter().skip(sums.start.saturating_sub(self.first_sum));
        let rows =
            words.chunks_exact_mut(kept.len()).skip(self.first_sum.saturating_sub(sums.start));
        for (sum, row) in own.zip(rows) {
            for (k, &word) in (sum.first..).zip(sum.words).filter(|(k, _)| kept.contains(k)) {
                row[k - kept.start] = word;
            }
        }
    }

    fn occupied(&self) -> impl Iterator<Item = usize> {
        let words = self.sums.iter().flat_map(|sum| (sum.first..).zip(sum.words));
        words.filter(|&(_, &word)| word != 0).map(|(k, _)| k)
    }
}

/// The totals start as those of no sites.
pub(super) fn totals(
    ranks: &Ranks,
    purpose: impl Hash,
    outcome: Result<(Share, Totals)>,
) -> Result<Totals> {
    let mut payload = [0; PAYLOAD];
    let [misfits, words @ ..] = &mut payload;
    match &outcome {
        Ok((share, all)) if all.sums() <= MOST_FEW => {
            let kept = words_around_one(all.sums());
            share.write(0..all.sums(), &kept, words);
            *misfits = share.occupied().any(|k| !kept.contains(&k)).into();
        }
        // Each word has two counts.
        Ok((share, _)) => share.occupied().for_each(|k| words[k / 2] |= 1 << (k % 2 * 32)),
        Err(_) => {}
    }
    let ((share, mut all), collective) =
        ranks.begin_collective(("merge", purpose), outcome, &mut payload)?;
    let [misfits, words @ ..] = payload;
    if all.sums() > MOST_FEW {
        let counts: [i64; WORDS] =
            std::array::from_fn(|k| words[k / 2] >> (k % 2 * 32) & 0xffff_ffff);
        add_occupied(&collective, &share, Window::of(&counts).occupied(), &mut all);
    } else if misfits > 0 {
        add_occupied(&collective, &share, 0..WORDS, &mut all);
    } else {
        let kept = words_around_one(all.sums());
        for (sum, words) in words.chunks_exact(kept.len()).take(all.sums()).enumerate() {
            all.set(sum, Window { first: kept.start, words });
        }
    }
    all.maxima[share.first_maximum..][..share.maxima.len()].copy_from_slice(&share.maxima);
    all.maxima.chunks_mut(SUMS_PER_ROUND).for_each(|leaders| compete(&collective, leaders));
    Ok(all)
}

impl Ranks {
    /// Adds the ranks' sums, element by element and exactly. Each rank must give as many.
    pub fn sum(&self, sums: &[ExactSum]) -> Result<Vec<ExactSum>> {
        // Unlike a skeleton's, these may have any size.
        let own = |mut copy: Totals| {
            copy.exact.iter_mut().zip(sums).for_each(|(copy, sum)| *copy = sum.clone().bounded());
            Ok((Share::new(copy, 0, 0)?, Totals::new(None, sums.len(), 0)?))
        };
        let all = totals(self, sums.len(), Totals::new(None, sums.len(), 0).and_then(own))?;
        Ok(all.exact.into_inner().into_iter().map(ExactSum::bounded).collect())
    }
}

fn add_occupied(collective: &Collective<'_>, share: &Share, kept: Range<usize>, all: &mut Totals) {
    for first in (0..all.sums()).step_by(SUMS_PER_ROUND).filter(|_| !kept.is_empty()) {
        let sums = first..all.sums().min(first + SUMS_PER_ROUND);
        let mut words = vec![0; sums.len() * kept.len()];
        share.write(sums.clone(), &kept, &mut words);
        collective.add(&mut words);
        for (sum, words) in sums.zip(words.chunks_exact(kept.len())) {
            all.set(sum, Window { first: kept.start, words });
        }
    }
}

/// First the values compete, and then the sites that have the winning one.
fn compete(collective: &Collective<'_>, leaders: &mut [Candidate]) {
    // Some MPI libraries compare unsigned words as signed ones.
    let greatest = |words: Vec<u64>| {
        let mut signed: Vec<_> = words.into_iter().map(|word| word as i64 ^ i64::MIN).collect();
        collective.greatest(&mut signed);
        signed.into_iter().map(|word| (word ^ i64::MIN) as u64)
    };
    let ranks = greatest(leaders.iter().map(|leader| leader.rank).collect());
    for (leader, rank) in leaders.iter_mut().zip(ranks) {
        *leader = Candidate { rank, ..Candidate::NONE }.max(*leader);
    }
    let priorities = greatest(leaders.iter().map(|leader| leader.priority).collect());
    leaders.iter_mut().zip(priorities).for_each(|(leader, priority)| leader.priority = priority);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_million_ranks_cannot_overflow_a_word() {
        let doubled = |sum: ExactSum, times| (0..times).fold(sum, |sum, _| sum.clone() + sum);
        // Its limbs have been added to for as long as they can be without a carry.
        let all_ones = f64::from_bits((1 << 62) - 1);
        for value in [all_ones, -all_ones, f64::MAX, -f64::MIN_POSITIVE, f64::INFINITY] {
            let mut own = Totals::new(None, 1, 0).unwrap();
            own.exact[0] = doubled(value.into(), 8);
            let (expected, mut words) = (doubled(own.exact[0].clone(), 20), [0; WORDS]);
            Share::new(own, 0, 0).unwrap().write(0..1, &(0..WORDS), &mut words);
            assert!(words.iter().all(|word| word.abs() < 1 << 33));

            let mut all = Totals::new(None, 1, 0).unwrap();
            all.set(0, Window::of(&words.map(|word| word << 20)));
            assert_eq!(all.exact[0], expected);
        }
    }
}
