//! Adds f64 values as pairs of integers.
//!
//! Adding x to an *anchor* 1.5·2ᵉ rounds x to whole units of 2ᵉ⁻⁵², and leaves their count in the
//! low bits of the result. So the rows of a tile are added to one running anchor, and what each
//! addition loses to a second, far smaller one. That is exact if the first stayed in its binade and
//! the second lost nothing. NaN and infinity fail the first test. Each column has its own anchor,
//! which follows the data, because lanes hold distant regions of the lattice.

use latsum_lattice::primitives::{Double, Word};
use latsum_lattice::{Mask, Number};

use super::{COLUMNS, DOUBLE_ROWS, Group, Tile};
use crate::base::exact::{Accumulators, Terms};
use crate::base::inlined;
use crate::cpu::simd::{Floats, Isa, Words};

/// The second anchor is this many binades below the first. A row loses at most half a unit of the
/// first, so a tile moves the second by a quarter of its binade at most.
const SPLIT_BITS: u64 = 51 - DOUBLE_ROWS.ilog2() as u64;

/// A new anchor leaves room for values this many binades above the largest one seen.
const HEADROOM_BITS: u64 = 10;

/// An anchor is worth moving when one this much smaller would fit.
const STALE: f64 = 1.0 / 65536.0;

/// A tile adds at most 2⁵¹ to a count, so this many cannot wrap it.
const TILES_BETWEEN_FLUSHES: u32 = 1 << 11;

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
    tiles: u32,
}

impl Splits {
    pub(super) fn new() -> Self {
        let anchors = [anchor(1023 + 2 + HEADROOM_BITS); COLUMNS];
        Self { anchors, high: [0; COLUMNS], low: [0; COLUMNS], tiles: 0 }
    }

    /// Empties a column, and gives its value in units of the second anchor.
    #[inline(always)]
    fn take(&mut self, column: usize) -> i128 {
        let take = |count: &mut i64| i128::from(std::mem::take(count));
        (take(&mut self.high[column]) << SPLIT_BITS) + take(&mut self.low[column])
    }

    /// The bit of the long accumulator that such a unit stands for.
    #[inline(always)]
    fn position(&self, column: usize) -> usize {
        ((self.anchors[column].to_bits() >> 52) - 1 - SPLIT_BITS) as usize
    }
}

/// The running anchors of one vector of columns.
#[derive(Clone, Copy)]
struct Running<I: Isa> {
    start: Words<I>,
    high: Floats<I>,
    low: Floats<I>,
}

/// Non-zero in the lanes where the additions were not exact.
#[derive(Clone, Copy)]
struct Faults<I: Isa> {
    strayed: Words<I>,
    left_over: Words<I>,
}

impl<I: Isa> Faults<I> {
    #[inline(always)]
    fn none() -> Self {
        Self { strayed: Words::splat(0), left_over: Words::splat(0) }
    }

    #[inline(always)]
    fn lanes(self) -> Words<I> {
        // The sign of a left-over is ignored, as a remainder may be −0.
        self.strayed.shift_right(52) | self.left_over.shift_left(1)
    }
}

impl<I: Isa> Running<I> {
    #[inline(always)]
    fn new(anchors: &[f64]) -> Self {
        let start = Words::load(anchors);
        Self { start, high: Floats::from_word(start), low: Floats::from_word(Self::second(start)) }
    }

    #[inline(always)]
    fn second(anchor: Words<I>) -> Words<I> {
        anchor.wrapping_sub(Words::splat(SPLIT_BITS << 52))
    }

    /// At most [`DOUBLE_ROWS`] times.
    #[inline(always)]
    fn add(&mut self, x: Floats<I>, faults: &mut Faults<I>) {
        let high = self.high + x;
        let remainder = x - (high - self.high);
        let low = self.low + remainder;
        faults.strayed = faults.strayed | (high.to_word() ^ self.start);
        faults.left_over = faults.left_over | ((low - self.low).to_word() ^ remainder.to_word());
        (self.high, self.low) = (high, low);
    }

    /// How many units each anchor has moved.
    #[inline(always)]
    fn counts(self) -> [Words<I>; 2] {
        let Self { start, high, low } = self;
        [high.to_word().wrapping_sub(start), low.to_word().wrapping_sub(Self::second(start))]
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

/// The counts of a tile, where scalar code can look at them. Those with a fault mean nothing.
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
            let (mut running, mut faults) = (Running::<I>::new(&anchors[first..]), Faults::none());
            for row in tile.rows() {
                running.add(Floats::load(&row[first..]), &mut faults);
            }
            let [high, low] = running.counts();
            high.store(&mut outcome.high[first..]);
            low.store(&mut outcome.low[first..]);
            faults.lanes().store(&mut outcome.faults[first..]);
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
        sums: &mut Accumulators,
    ) {
        let Splits { anchors, high, low, tiles } = &mut self.splits;
        const { assert!(ROWS <= DOUBLE_ROWS) };
        let mut faults = Faults::none();
        // Each addition waits for the last, so two vectors go side by side.
        for pair in 0..COLUMNS / I::WIDTH / 2 {
            let firsts = [2 * pair * I::WIDTH, (2 * pair + 1) * I::WIDTH];
            let mut running =
                [Running::<I>::new(&anchors[firsts[0]..]), Running::new(&anchors[firsts[1]..])];
            for row in tile.rows() {
                for k in 0..2 {
                    tile.prefetch(row, firsts[k]);
                    running[k].add(Floats::load(&row[firsts[k]..]), &mut faults);
                }
            }
            // Faulty or not: behind a test, the compiler would put off the additions and spill.
            for k in 0..2 {
                let (first, [more_high, more_low]) = (firsts[k], running[k].counts());
                Words::load(&high[first..]).wrapping_add(more_high).store(&mut high[first..]);
                Words::load(&low[first..]).wrapping_add(more_low).store(&mut low[first..]);
            }
        }
        *tiles += 1;
        if !faults.lanes().is_zero() {
            self.recover::<I, ROWS>(tile, sums);
        }
        if self.splits.tiles >= TILES_BETWEEN_FLUSHES {
            self.flush(sums);
        }
    }

    #[cold]
    #[inline(never)]
    fn recover<I: Isa, const ROWS: usize>(
        &mut self,
        tile: Tile<'_, f64, ROWS>,
        sums: &mut Accumulators,
    ) {
        I::enter(inlined!(|| self.redo_faulty_columns::<I, ROWS>(tile, sums)));
    }

    /// Takes back their counts, and tries anchors that fit this tile, or else gives up on them.
    #[inline(always)]
    fn redo_faulty_columns<I: Isa, const ROWS: usize>(
        &mut self,
        tile: Tile<'_, f64, ROWS>,
        sums: &mut Accumulators,
    ) {
        let splits = &mut self.splits;
        let mut anchors = [0.0; COLUMNS];
        for first in (0..COLUMNS).step_by(I::WIDTH) {
            fitting_anchor::<I, ROWS>(tile, first).store(&mut anchors[first..]);
        }
        let before = Outcome::of::<I, ROWS>(tile, &splits.anchors);
        let after = Outcome::of::<I, ROWS>(tile, &anchors);
        let mut terms = None;
        for (column, &anchor) in anchors.iter().enumerate() {
            // Columns that are about to fail move too: one visit here is cheaper than many.
            let has_decayed = anchor < splits.anchors[column] * STALE
                && after.high[column] != 0
                && after.faults[column] == 0;
            if before.faults[column] == 0 && !has_decayed {
                continue;
            }
            let sum = self.sums[column] as usize;
            splits.high[column] = splits.high[column].wrapping_sub(before.high[column]);
            splits.low[column] = splits.low[column].wrapping_sub(before.low[column]);
            if after.faults[column] == 0 {
                sums.add_units(sum, splits.take(column), splits.position(column));
                splits.anchors[column] = anchor;
                (splits.high[column], splits.low[column]) = (after.high[column], after.low[column]);
            } else {
                let terms = match &terms {
                    Some(terms) => terms,
                    None => terms.insert(terms_of(tile)),
                };
                sums.get_mut(sum).add_column(terms, column);
            }
        }
    }

    #[inline(never)]
    pub(super) fn flush(&mut self, sums: &mut Accumulators) {
        let Self { splits, sums: sum_of } = self;
        let keys: [_; COLUMNS + 2] = std::array::from_fn(|column| match sum_of.get(column) {
            Some(&sum) => u64::from(sum) << 32 | splits.position(column) as u64,
            None => u64::MAX,
        });
        // Where re and im lie side by side, it is every other column that has the same sum.
        for part in 0..2 {
            let (mut high, mut low) = (0, 0);
            for column in (0..COLUMNS / 2).map(|pair| 2 * pair + part) {
                high += i128::from(splits.high[column]);
                low += i128::from(splits.low[column]);
                if keys[column + 2] != keys[column] {
                    let count = (high << SPLIT_BITS) + low;
                    sums.add_units(sum_of[column] as usize, count, splits.position(column));
                    (high, low) = (0, 0);
                }
            }
        }
        (splits.high, splits.low, splits.tiles) = ([0; _], [0; _], 0);
    }
}
