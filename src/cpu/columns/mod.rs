//! The cheap stage in front of the long accumulators.
//!
//! Data arrives in small tiles, and each column of a tile belongs to one sum. The stage adds a
//! tile in a few vector instructions a row, and proves that it lost nothing. A column that fails
//! the proof goes to the long accumulator value by value. So tuning here cannot change a result.

mod single;
mod split;
mod tile;

use std::cell::Cell;

use latsum_lattice::Real;
pub(super) use tile::Tile;

use self::single::Bins;
use self::split::Splits;
use super::simd::Isa;
use crate::base::Reused;
use crate::base::exact::{Accumulators, Partials};

/// A cache line of f32, and a whole number of vectors in every tier.
pub(super) const COLUMNS: usize = 16;

/// Each row of a tile is a stream in memory, and all may fall in one set of an 8-way cache.
pub(super) const DOUBLE_ROWS: usize = 8;

/// For f32, more rows pay: they share the work that follows their plain sum.
pub(super) const SINGLE_ROWS: usize = 16;

thread_local!(static SPARE: Cell<State> = Cell::default());

/// One thread's sums.
pub(super) struct ColumnSums(Reused<State>);

#[derive(Default)]
struct State {
    groups: Vec<Group>,
    long: LongSums,
}

/// The state of [`COLUMNS`] neighbouring columns.
#[derive(Clone)]
struct Group {
    splits: Splits,
    /// Which sum each column belongs to.
    sums: [u32; COLUMNS],
}

/// Where everything ends up.
#[derive(Default)]
struct LongSums {
    exact: Accumulators,
    /// Empty until some f32 data needs them.
    bins: Vec<Bins>,
}

/// A storage type, with the way its tiles are added.
pub(super) trait Summand<const ROWS: usize>: Real {
    fn add_tile<I: Isa>(sums: &mut ColumnSums, group: usize, tile: Tile<'_, Self, ROWS>);
}

impl Summand<DOUBLE_ROWS> for f64 {
    #[inline(always)]
    fn add_tile<I: Isa>(sums: &mut ColumnSums, group: usize, tile: Tile<'_, f64, DOUBLE_ROWS>) {
        let State { groups, long } = &mut *sums.0;
        groups[group].add_doubles::<I, DOUBLE_ROWS>(tile, &mut long.exact);
    }
}

impl Summand<SINGLE_ROWS> for f32 {
    #[inline(always)]
    fn add_tile<I: Isa>(sums: &mut ColumnSums, group: usize, tile: Tile<'_, f32, SINGLE_ROWS>) {
        let State { groups, long } = &mut *sums.0;
        groups[group].add_singles::<I>(tile, long);
    }
}

impl ColumnSums {
    /// `sums_of(group)` tells which of the `sums` each column of a group belongs to.
    pub(super) fn new(
        groups: usize,
        sums: usize,
        sums_of: impl Fn(usize) -> [usize; COLUMNS],
    ) -> Self {
        let group = |group| Group { splits: Splits::new(), sums: sums_of(group).map(|k| k as u32) };
        let mut state = Reused::take(&SPARE);
        state.groups.extend((0..groups).map(group));
        state.long.exact.start(sums);
        Self(state)
    }

    pub(super) fn finish(&mut self, to: &mut Partials) {
        let State { groups, long: LongSums { exact, bins } } = &mut *self.0;
        groups.iter_mut().for_each(|group| group.flush(exact));
        groups.clear();
        bins.drain(..).enumerate().for_each(|(sum, mut bins)| bins.flush(exact.get_mut(sum)));
        exact.hand_over(to);
    }
}
