//! The site function of block products and projections: a batch is a tile of results, whose chains stay in registers.
//!
//! Its fields are two lists, and then any phases. Its arguments are the number of momenta, and then the first row
//! and column of each tile. The tiles' momenta are batches in a row.

use std::marker::PhantomData;

use latsum_lattice::algebra::Chains;
use latsum_lattice::primitives::Double;
use latsum_lattice::{Algebra, Complex, FixedSite, Real};

use super::units;
use crate::base::inlined;
use crate::call::{Needs, Operation};
use crate::work::WordContext;

pub(in crate::field) const TILE_ROWS: usize = 2;

/// The sums of one product of sites made of `U`. Real ones have no imaginary part.
pub(in crate::field) const fn parts<U: FixedSite>() -> usize {
    if U::REALS > U::ENTRIES { 2 } else { 1 }
}

/// A list that is whole tiles long.
pub(in crate::field) fn padded<L>(fields: &[L], tile: usize) -> impl Iterator<Item = &L> {
    (0..fields.len().next_multiple_of(tile)).map(|k| &fields[k.min(fields.len() - 1)])
}

pub(in crate::field) struct Tile<U, L, R, const COLUMNS: usize, const IS_PHASED: bool>(
    PhantomData<(U, L, R)>,
);

impl<U: FixedSite, L: Real, R: Real, const COLUMNS: usize, const IS_PHASED: bool> Operation
    for Tile<U, L, R, COLUMNS, IS_PHASED>
{
    const SUMS: usize = TILE_ROWS * COLUMNS * if IS_PHASED { 2 } else { parts::<U>() };
    const NEEDS: Needs = Needs::Sites;

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "iterators would not be inlined into the tier")]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let momenta = site.argument(0.into());
        let corner = if IS_PHASED { site.batch() / momenta } else { site.batch() } * 2;
        let (top, first) = (site.argument(corner + 1.into()), site.argument(corner + 2.into()));
        let mut left = [site.place_in(0, top); TILE_ROWS];
        for row in 1..TILE_ROWS {
            left[row] = site.place_in(0, top + row.into());
        }
        let mut right = [site.place_in(1, first); COLUMNS];
        for column in 1..COLUMNS {
            right[column] = site.place_in(1, first + column.into());
        }
        let chains = site.fold(
            units::<U, N, C>(site),
            [[Chains::zero(); TILE_ROWS]; COLUMNS],
            inlined!(|unit, mut chains| {
                let mut x = [U::Map::<N>::zero(); TILE_ROWS];
                for row in 0..TILE_ROWS {
                    x[row] = site.load::<L, _>(left[row], unit * U::REALS);
                }
                for column in 0..COLUMNS {
                    let y = site.load::<R, _>(right[column], unit * U::REALS);
                    for row in 0..TILE_ROWS {
                        chains[column][row] = chains[column][row].extended(x[row], &y);
                    }
                }
                chains
            }),
        );
        let mut phase = Complex::zero();
        if IS_PHASED {
            phase = site.load::<f64, Complex<N>>(site.place(2), site.batch() % momenta * 2);
        }
        let parts = Self::SUMS / (TILE_ROWS * COLUMNS);
        for k in 0..TILE_ROWS * COLUMNS {
            let product = chains[k % COLUMNS][k / COLUMNS].value();
            let term = if IS_PHASED { phase * product } else { product };
            site.contribute(parts * k, term.re);
            if parts == 2 {
                site.contribute(2 * k + 1, term.im);
            }
        }
    }
}
