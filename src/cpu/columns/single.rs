//! Adds f32 values in plain f64, which is exact while their exponents lie close together.

use latsum_lattice::Number;
use latsum_lattice::primitives::Word;

use super::{COLUMNS, Group, LongSums, SINGLE_ROWS as ROWS, Tile};
use crate::base::ExactSum;
use crate::cpu::simd::{Floats, Isa, MIN_WIDTH, Words};

/// An f64 has this many more bits than an f32.
const SPARE_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;

/// How far apart the exponents in a column may be; the other spare bits are for the carries.
const MAX_SPAN: u32 = SPARE_BITS - ROWS.ilog2();

#[inline(always)]
fn splat_u32<I: Isa>(value: u32) -> I::U {
    I::splat(u64::from(value) << 32 | u64::from(value))
}

/// The least and the greatest non-zero size in each column of a vector of f32.
#[derive(Clone, Copy)]
struct Span<I: Isa> {
    least: I::U,
    greatest: I::U,
}

impl<I: Isa> Span<I> {
    #[inline(always)]
    fn new() -> Self {
        Self { least: splat_u32::<I>(u32::MAX), greatest: splat_u32::<I>(0) }
    }

    #[inline(always)]
    fn include(&mut self, values: &[f32]) {
        let size = I::and(Words::<I>::load(values).0, splat_u32::<I>(!(1 << 31)));
        self.greatest = I::max_u32(self.greatest, size);
        // A zero wraps round, and so does not count as small.
        self.least = I::min_u32(self.least, I::sub_u32(size, splat_u32::<I>(1)));
    }

    /// Non-zero in the columns whose exponents lie too far apart.
    #[inline(always)]
    fn excess(self) -> Words<I> {
        let span = I::sub_u32(I::max_u32(self.greatest, self.least), self.least);
        let limit = splat_u32::<I>(MAX_SPAN << 23);
        Words(I::xor(I::max_u32(span, limit), limit))
    }
}

impl Group {
    /// Reduces the tile to one row of f64. Infinities and NaN pass into it as they should.
    #[inline(always)]
    pub(super) fn add_singles<I: Isa>(&mut self, tile: Tile<'_, f32, ROWS>, long: &mut LongSums) {
        let vectors = COLUMNS / I::WIDTH;
        let mut sums = [Floats::<I>::constant(-0.0); COLUMNS / MIN_WIDTH];
        let mut spans = [Span::<I>::new(); COLUMNS / MIN_WIDTH / 2];
        for row in tile.rows() {
            tile.prefetch(row, 0);
            for (k, sum) in sums[..vectors].iter_mut().enumerate() {
                *sum += Floats::load(&row[k * I::WIDTH..]);
            }
            for (k, span) in spans[..vectors / 2].iter_mut().enumerate() {
                span.include(&row[2 * k * I::WIDTH..]);
            }
        }

        let (mut row, mut faults) = ([0.0; COLUMNS], [0_u32; COLUMNS]);
        let mut any_fault = Words::splat(0);
        for (k, sum) in sums[..vectors].iter().enumerate() {
            sum.store(&mut row[k * I::WIDTH..]);
        }
        for (k, span) in spans[..vectors / 2].iter().enumerate() {
            span.excess().store(&mut faults[2 * k * I::WIDTH..]);
            any_fault = any_fault | span.excess();
        }
        if !any_fault.is_zero() {
            self.bin_columns(tile, &faults, &mut row, long);
        }
        self.add_doubles::<I, 1>(Tile::dense(&[row]), &mut long.exact);
    }

    /// Takes the faulty columns out of `row`, and adds their values one by one.
    #[cold]
    #[inline(never)]
    fn bin_columns(
        &self,
        tile: Tile<'_, f32, ROWS>,
        faults: &[u32; COLUMNS],
        row: &mut [f64; COLUMNS],
        long: &mut LongSums,
    ) {
        long.bins.resize_with(long.exact.len(), Bins::default);
        for column in (0..COLUMNS).filter(|&column| faults[column] != 0) {
            let sum = self.sums[column] as usize;
            long.bins[sum].add(tile.column(column), long.exact.get_mut(sum));
            row[column] = 0.0;
        }
    }
}

/// Plain f64 sums, one for each band of f32 exponents. A value touches one, not two limbs.
#[derive(Default)]
pub(super) struct Bins {
    bands: [f64; 256 / Self::SPAN as usize],
    values: usize,
}

impl Bins {
    const SPAN: u32 = 16;
    const CAPACITY: usize = 1 << (SPARE_BITS - Self::SPAN);

    #[inline(always)]
    fn add(&mut self, values: [f32; ROWS], overflow: &mut ExactSum) {
        for value in values {
            let exponent = value.to_bits() >> 23 & 0xff;
            self.bands[(exponent / Self::SPAN) as usize] += f64::from(value);
        }
        self.values += ROWS;
        if self.values == Self::CAPACITY {
            self.flush(overflow);
        }
    }

    #[inline(never)]
    pub(super) fn flush(&mut self, sum: &mut ExactSum) {
        std::mem::take(self).bands.into_iter().for_each(|band| *sum += band);
    }
}
