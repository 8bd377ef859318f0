//! The skeleton that sums each component of a field.
//!
//! The field is read as a matrix in which a column always holds the same component. A step is a
//! strip of `ROWS` rows.

use std::ops::Range;

use super::columns::{COLUMNS, ColumnSums, Summand, Tile};
use super::simd::Isa;
use super::workers::{Job, Pieces};
use crate::Layout;
use crate::backend::Operand;
use crate::exact::Windows;
use crate::host_memory::HostBuffer;

/// How far the streams of a tile run before they start again further on.
const STREAM_BYTES: usize = 128 << 10;

pub(super) struct ComponentSums<'a, T, const ROWS: usize> {
    /// Starts at the first column that is summed.
    data: &'a [T],
    row_len: usize,
    columns: usize,
    lanes: usize,
    components: usize,
}

impl<'a, T: Summand<ROWS>, const ROWS: usize> ComponentSums<'a, T, ROWS> {
    pub(super) fn new(
        layout: &Layout,
        field: Operand<&'a HostBuffer>,
        components: Range<usize>,
    ) -> Self {
        let lanes = layout.lanes();
        let outer_len = field.reals * lanes;
        // With all components at once, several outer sites make a row of whole tiles.
        let (row_len, columns) = if components.len() == field.reals {
            let row_len = outer_len << COLUMNS.ilog2().saturating_sub(outer_len.trailing_zeros());
            (row_len, row_len)
        } else {
            (outer_len, components.len() * lanes)
        };
        let data = &bytemuck::cast_slice(field.buffer)[components.start * lanes..];
        Self { data, row_len, columns, lanes, components: components.len() }
    }

    /// Adds whole strips. Their rows are dealt to `ROWS` streams, each of which runs through
    /// memory in order: that is what the hardware prefetches best.
    #[inline(always)]
    fn add_strips<I: Isa>(&self, sums: &mut ColumnSums, first: usize, strips: usize) {
        let stride = strips * self.row_len;
        let mut padded;
        for row in first * ROWS..first * ROWS + strips {
            for group in 0..self.columns.div_ceil(COLUMNS) {
                let data = self.data.get(row * self.row_len + group * COLUMNS..).unwrap_or(&[]);
                let columns = COLUMNS.min(self.columns - group * COLUMNS);
                let tile = match Tile::strided(data, stride) {
                    Some(tile) if columns == COLUMNS => tile,
                    _ => {
                        padded = padded_tile(data, stride, columns);
                        Tile::dense(&padded)
                    }
                };
                T::add_tile::<I>(sums, group, tile);
            }
        }
    }
}

/// A copy of a tile that sticks out of the matrix, filled up with zeros.
#[inline(never)]
fn padded_tile<T: Summand<ROWS>, const ROWS: usize>(
    data: &[T],
    stride: usize,
    columns: usize,
) -> [[T; COLUMNS]; ROWS] {
    let mut tile = [[T::default(); COLUMNS]; ROWS];
    for (row, values) in tile.iter_mut().zip(data.chunks(stride)) {
        let len = values.len().min(columns);
        row[..len].copy_from_slice(&values[..len]);
    }
    tile
}

impl<T: Summand<ROWS>, const ROWS: usize> Job for ComponentSums<'_, T, ROWS> {
    fn steps(&self) -> usize {
        self.data.len().div_ceil(ROWS * self.row_len)
    }

    fn cost(&self) -> usize {
        self.data.len() / self.row_len * self.columns * size_of::<T>()
    }

    #[inline(always)]
    fn work<I: Isa>(&self, pieces: Pieces<'_>) -> Windows {
        let mut sums = ColumnSums::new(self.columns.div_ceil(COLUMNS), self.components, self.lanes);
        let most_strips = (STREAM_BYTES / (self.row_len * size_of::<T>())).max(1);
        for mut piece in pieces {
            while !piece.is_empty() {
                // An odd count keeps the streams out of each other's cache sets.
                let strips = (piece.len().min(most_strips) - 1) / 2 * 2 + 1;
                self.add_strips::<I>(&mut sums, piece.start, strips);
                piece.start += strips;
            }
        }
        sums.finish()
    }
}
