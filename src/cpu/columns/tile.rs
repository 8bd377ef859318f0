use std::marker::PhantomData;

use super::COLUMNS;
use crate::base::inlined;
use crate::cpu::simd::{self, CACHE_LINE, opaque};

/// How far ahead each row is prefetched, in bytes.
const AHEAD: usize = 14 * CACHE_LINE;

/// `ROWS` runs of [`COLUMNS`] reals, a stride apart. Its bounds are checked once, not for each row.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Tile<'a, T, const ROWS: usize> {
    first: *const T,
    stride: usize,
    /// Whether memory goes on after each row, and will be read too.
    has_streams: bool,
    data: PhantomData<&'a [T]>,
}

impl<'a, T: Copy + Default, const ROWS: usize> Tile<'a, T, ROWS> {
    /// The tile at the start of `data`, if it fits.
    #[inline(always)]
    pub(in crate::cpu) fn strided(data: &'a [T], stride: usize) -> Option<Self> {
        let last_row = stride.checked_mul(ROWS - 1)?;
        let fits = data.len().checked_sub(last_row)? >= COLUMNS;
        fits.then_some(Self { first: data.as_ptr(), stride, has_streams: true, data: PhantomData })
    }

    #[inline(always)]
    pub(in crate::cpu) fn dense(rows: &'a [[T; COLUMNS]; ROWS]) -> Self {
        Self { first: rows.as_ptr().cast(), stride: COLUMNS, has_streams: false, data: PhantomData }
    }

    #[inline(always)]
    pub(super) fn rows(self) -> impl Iterator<Item = &'a [T; COLUMNS]> {
        let mut next = self.first;
        (0..ROWS).map(inlined!(move |_| {
            // SAFETY: the constructors saw to it that every row lies in the borrowed data.
            let row = unsafe { &*next.cast() };
            next = opaque(next.wrapping_add(self.stride));
            row
        }))
    }

    #[inline(always)]
    pub(super) fn column(self, column: usize) -> [T; ROWS] {
        let mut values = [T::default(); ROWS];
        for (value, row) in values.iter_mut().zip(self.rows()) {
            *value = row[column];
        }
        values
    }

    /// Asks for what lies further along in memory, if `row[column]` starts a cache line.
    #[inline(always)]
    pub(super) fn prefetch(self, row: &[T; COLUMNS], column: usize) {
        if self.has_streams && (column * size_of::<T>()).is_multiple_of(CACHE_LINE) {
            simd::prefetch((&raw const row[column]).cast::<u8>().wrapping_add(AHEAD));
        }
    }
}
