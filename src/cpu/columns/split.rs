//! Adds f64 values as pairs of integers.
//!
//! Adding x to an *anchor* 1.5·2ᵉ rounds x to whole units of 2ᵉ⁻⁵², and leaves their count in the
//! low bits of the result. A second anchor, 2⁵¹ times smaller, does the same to the remainder.
//! That is exact if the first result stayed in the anchor's binade and the second left nothing
//! over. NaN and infinity fail the first test. Each column has its own anchor, which follows the
//! data, because lanes hold distant regions of the lattice.

use std::ops::Range;

use latsum_lattice::primitives::{Double, Word};

use super::{COLUMNS, Group, Tile};
use crate::cpu::simd::{Floats, Isa, Words};
use crate::exact::Terms;
use crate::{ExactSum, Mask, Number};

/// The second anchor is this many binades below the first.
const SPLIT_BITS: u64 = 51;

/// A new anchor leaves room for values this many binades above the largest one seen.
const HEADROOM_BITS: u64 = 10;

/// An anchor is worth moving when one this much smaller would fit.
const STALE: f64 = 1.0 / 65536.0;

/// A row adds at most 2⁵¹ to a count, so this many rows and a tile more cannot wrap it.
const ROWS_BETWEEN_FLUSHES: u32 = 1 << 11;

const fn anchor(biased_exponent: u64) -> f64 {
    f64::from_bits(biased_exponent << 52 | 1 << 51)
}

/// Its second anchor counts units of the smallest subnormal.
const LEAST_ANCHOR: f64 = anchor(1 + SPLIT_BITS);
const GREATEST_ANCHOR: f64 = anchor(2046);

#[derive(Clone)]
#[repr(C, align(64))]
pub(super) struct Splits {
    anchors: [f64; COLUMNS],
    high: [i64; COLUMNS],
    low: [i64; COLUMNS],
    rows: u32,
}

impl Splits {
    pub(super) fn new() -> Self {
        let anchors = [anchor(1023 + 2 + HEADROOM_BITS); COLUMNS];
        Self { anchors, high: [0; COLUMNS], low: [0; COLUMNS], rows: 0 }
    }

    /// Empties some columns that have the same anchor.
    #[inline(always)]
    fn flush(&mut self, columns: Range<usize>, sum: &mut ExactSum) {
        let position = (self.anchors[columns.start].to_bits() >> 52) as usize - 1;
        let take =
            |counts: &mut [i64]| counts.iter_mut().map(|n| i128::from(std::mem::take(n))).sum();
        sum.add_units(take(&mut self.high[columns.clone()]), position);
        sum.add_units(take(&mut self.low[columns]), position - SPLIT_BITS as usize);
    }
}

/// The counts for one vector of columns, valid in the lanes where `faults` is zero.
struct Attempt<I: Isa> {
    high: Words<I>,
    low: Words<I>,
    faults: Words<I>,
}

#[inline(always)]
fn attempt<I: Isa, const ROWS: usize>(
    tile: Tile<'_, f64, ROWS>,
    first: usize,
    high_anchor: Floats<I>,
) -> Attempt<I> {
    let high_bits = high_anchor.to_word();
    let low_bits = high_bits.wrapping_sub(Words::splat(SPLIT_BITS << 52));
    let low_anchor = Floats::from_word(low_bits);

    let zero = Words::splat(0);
    let (mut high, mut low, mut strayed, mut left_over) = (zero, zero, zero, zero);
    for row in tile.rows() {
        tile.prefetch(row, first);
        let x = Floats::load(&row[first..]);
        let high_part = x + high_anchor;
        let remainder = x - (high_part - high_anchor);
        let low_part = remainder + low_anchor;
        high = high.wrapping_add(high_part.to_word());
        low = low.wrapping_add(low_part.to_word());
        strayed = strayed | (high_part.to_word() ^ high_bits);
        left_over = left_over | ((low_part - low_anchor).to_word() ^ remainder.to_word());
    }

    let doublings = const {
        assert!(ROWS.is_power_of_two());
        ROWS.ilog2()
    };
    Attempt {
        high: high.wrapping_sub(high_bits.shift_left(doublings)),
        low: low.wrapping_sub(low_bits.shift_left(doublings)),
        // The sign of a left-over is ignored, as a remainder may be −0.
        faults: strayed.shift_right(52) | left_over.shift_left(1),
    }
}

#[inline(always)]
fn fitting_anchor<I: Isa, const ROWS: usize>(tile: Tile<'_, f64, ROWS>, first: usize) -> Floats<I> {
    let mut largest = Floats::<I>::constant(0.0);
    for row in tile.rows() {
        let size = Floats::<I>::load(&row[first..]).abs();
        largest = largest.less_than(size).select(size, largest);
    }
    let binade = Floats::from_word(largest.to_word() & Words::splat(0x7ff << 52));
    let fitting = binade * anchor(1023 + 2 + HEADROOM_BITS);
    let fitting = fitting.less_than(LEAST_ANCHOR).select(LEAST_ANCHOR, fitting);
    fitting.greater_than(GREATEST_ANCHOR).select(GREATEST_ANCHOR, fitting)
}

/// An [`Attempt`] at all the columns of a tile, where scalar code can look at it.
#[derive(Default)]
struct Outcome {
    high: [i64; COLUMNS],
    low: [i64; COLUMNS],
    faults: [u64; COLUMNS],
}

impl Outcome {
    #[inline(always)]
    fn of<I: Isa, const ROWS: usize>(tile: Tile<'_, f64, ROWS>, anchors: &[f64; COLUMNS]) -> Self {
        let mut outcome = Self::default();
        for first in (0..COLUMNS).step_by(I::WIDTH) {
            let counts = attempt::<I, ROWS>(tile, first, Floats::load(&anchors[first..]));
            counts.high.store(&mut outcome.high[first..]);
            counts.low.store(&mut outcome.low[first..]);
            counts.faults.store(&mut outcome.faults[first..]);
        }
        outcome
    }
}

#[inline(always)]
fn terms_of<const ROWS: usize>(tile: Tile<'_, f64, ROWS>) -> [Terms<COLUMNS>; ROWS] {
    let mut terms = [Terms::ZEROS; ROWS];
    for (terms, row) in terms.iter_mut().zip(tile.rows()) {
        *terms = Terms::of(row);
    }
    terms
}

impl Group {
    #[inline(always)]
    pub(super) fn add_doubles<I: Isa, const ROWS: usize>(
        &mut self,
        tile: Tile<'_, f64, ROWS>,
        sums: &mut [ExactSum],
    ) {
        let Splits { anchors, high, low, rows } = &mut self.splits;
        let mut faults = Words::splat(0);
        for vector in 0..COLUMNS / I::WIDTH {
            let first = vector * I::WIDTH;
            let counts = attempt::<I, ROWS>(tile, first, Floats::load(&anchors[first..]));
            // Faulty or not: behind a test, the compiler would put off the additions and spill.
            Words::load(&high[first..]).wrapping_add(counts.high).store(&mut high[first..]);
            Words::load(&low[first..]).wrapping_add(counts.low).store(&mut low[first..]);
            faults = faults | counts.faults;
        }
        *rows += ROWS as u32;
        if !faults.is_zero() {
            self.recover::<I, ROWS>(tile, sums);
        }
        if self.splits.rows >= ROWS_BETWEEN_FLUSHES {
            self.flush(sums);
        }
    }

    #[cold]
    #[inline(never)]
    fn recover<I: Isa, const ROWS: usize>(
        &mut self,
        tile: Tile<'_, f64, ROWS>,
        sums: &mut [ExactSum],
    ) {
        I::enter(
            #[inline(always)]
            || self.redo_faulty_columns::<I, ROWS>(tile, sums),
        );
    }

    /// Takes back their counts, and tries anchors that fit this tile, or else gives up on them.
    #[inline(always)]
    fn redo_faulty_columns<I: Isa, const ROWS: usize>(
        &mut self,
        tile: Tile<'_, f64, ROWS>,
        sums: &mut [ExactSum],
    ) {
        let splits = &mut self.splits;
        let mut anchors = [0.0; COLUMNS];
        for first in (0..COLUMNS).step_by(I::WIDTH) {
            fitting_anchor::<I, ROWS>(tile, first).store(&mut anchors[first..]);
        }
        let before = Outcome::of::<I, ROWS>(tile, &splits.anchors);
        let after = Outcome::of::<I, ROWS>(tile, &anchors);
        let mut terms = None;
        for column in 0..COLUMNS {
            // Columns that are about to fail move too: one visit here is cheaper than many.
            let has_decayed = anchors[column] < splits.anchors[column] * STALE
                && after.high[column] != 0
                && after.faults[column] == 0;
            if before.faults[column] == 0 && !has_decayed {
                continue;
            }
            let sum = &mut sums[self.sums[column] as usize];
            splits.high[column] = splits.high[column].wrapping_sub(before.high[column]);
            splits.low[column] = splits.low[column].wrapping_sub(before.low[column]);
            if after.faults[column] == 0 {
                splits.flush(column..column + 1, sum);
                splits.anchors[column] = anchors[column];
                (splits.high[column], splits.low[column]) = (after.high[column], after.low[column]);
            } else {
                let terms = match &terms {
                    Some(terms) => terms,
                    None => terms.insert(terms_of(tile)),
                };
                sum.add_column(terms, column);
            }
        }
    }

    #[inline(never)]
    pub(super) fn flush(&mut self, sums: &mut [ExactSum]) {
        let Self { splits, sums: sum_of } = self;
        let alike =
            |column| (sum_of[column], splits.anchors[column]) == (sum_of[0], splits.anchors[0]);
        if (1..COLUMNS).all(alike) {
            splits.flush(0..COLUMNS, &mut sums[sum_of[0] as usize]);
        } else {
            for (column, &sum) in sum_of.iter().enumerate() {
                splits.flush(column..column + 1, &mut sums[sum as usize]);
            }
        }
        self.splits.rows = 0;
    }
}
