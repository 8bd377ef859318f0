//! Inner products of many fields with many.
//!
//! A pass over memory takes a square of the result. Each batch is a tile of that square, whose
//! chains stay in registers, and the batches find each other's fields in the cache.

use std::marker::PhantomData;

use latsum_lattice::algebra::Chains;
use latsum_lattice::primitives::Double;
use latsum_lattice::{Algebra, Complex, FixedSite, Precision, Real};
use num_complex::Complex64;

use super::units;
use crate::base::{ExactSum, host_memory, inlined};
use crate::call::{Needs, Operation, Request, SiteCall};
use crate::error::Result;
use crate::field::{Lattice, Like, RealOf, UnitOf};
use crate::work::{Pending, Totals, WordContext};

const FIELDS_PER_SIDE: usize = 8;
const TILE_ROWS: usize = 2;
const TILE_COLUMNS: usize = 2;

/// The matrix of `left[i].inner_product(&right[j])`, indexed `[i][j]`, with the bits of those
/// calls. It reads a field once for every eight on the other side.
///
/// ```
/// # use latsum::*;
/// # let (cpu, geometry) = (Cpu::new(), Geometry::new([4, 4, 4, 8])?);
/// let field = |seed| Field::<Spinor<f64>, _>::gaussian(&cpu, &geometry, seed);
/// let (basis, w) = ([field(1)?, field(2)?, field(3)?], field(4)?);
/// assert_eq!(block_inner_product(&basis, &[&w])?[2][0], basis[2].inner_product(&w)?);
/// # Ok::<(), Error>(())
/// ```
pub fn block_inner_product<L: Lattice>(
    left: &[L],
    right: &[impl Like<L>],
) -> Result<Vec<Vec<Complex64>>> {
    let totals = products(left, right, Some(Precision::F64), |_, _| true)?;
    matrix(left, right.len(), |k| totals.complex(k))
}

/// [`block_inner_product`], before the rounding of its sums over sites.
pub fn exact_block_inner_product<L: Lattice>(
    left: &[L],
    right: &[impl Like<L>],
) -> Result<Vec<Vec<Complex<ExactSum>>>> {
    let totals = products(left, right, None, |_, _| true)?;
    let entry =
        |k: usize| Complex::new(totals.exact[2 * k].clone(), totals.exact[2 * k + 1].clone());
    matrix(left, right.len(), entry)
}

/// The Hermitian case: `block_inner_product(fields, fields)`, for little more than half the work.
pub fn gram_matrix<L: Lattice>(fields: &[L]) -> Result<Vec<Vec<Complex64>>> {
    let totals = hermitian_products(fields, Some(Precision::F64))?;
    matrix(fields, fields.len(), |k| totals.complex(k))
}

pub(crate) fn hermitian_products<L: Lattice>(
    fields: &[L],
    rounding: Option<Precision>,
) -> Result<Totals> {
    let (mut totals, side) =
        (products(fields, fields, rounding, |row, column| row <= column)?, fields.len());
    for (row, column) in (0..side).flat_map(|row| (0..row).map(move |k| (row, k))) {
        totals.set_conjugate(row * side + column, column * side + row);
    }
    Ok(totals)
}

fn matrix<T>(
    left: &[impl Lattice],
    columns: usize,
    entry: impl Fn(usize) -> T,
) -> Result<Vec<Vec<T>>> {
    let row = |row| (row * columns..(row + 1) * columns).map(&entry).collect();
    let matrix = host_memory::collect_rows(columns * size_of::<T>(), (0..left.len()).map(row));
    match left.first() {
        Some(field) => field.record_failure(matrix),
        None => matrix,
    }
}

/// An entry that is wanted must have wanted ones above it and to its right.
pub(crate) fn products<L: Lattice, R: Like<L>>(
    left: &[L],
    right: &[R],
    rounding: Option<Precision>,
    is_wanted: fn(usize, usize) -> bool,
) -> Result<Totals> {
    let entries = left.len().saturating_mul(right.len());
    if entries == 0 {
        return Totals::new(rounding, 0, 0);
    }
    let packings = left.iter().map(L::packing).chain(right.iter().map(R::packing));
    let is_local = { packings }.any(|packing| packing.is_local);
    // The ranks merge once, after all the passes.
    let request =
        Request { is_local, rounding, ..Request::of(&left[0], "block", entries.saturating_mul(2)) };
    let pending = request.fulfil(|mut totals| {
        for (top, rows) in passes(left) {
            for (first, columns) in passes(right) {
                let corners = (0..rows.len()).step_by(TILE_ROWS).flat_map(|row| {
                    (0..columns.len()).step_by(TILE_COLUMNS).map(move |column| (row, column))
                });
                let tiles: Vec<_> = corners
                    .filter(|(row, column)| is_wanted(top + row, first + column + TILE_COLUMNS - 1))
                    .collect();
                let entry = |row, column| (top + row) * right.len() + first + column;
                pass(rows, columns, &tiles, &mut totals, entry)?;
            }
        }
        Ok(Pending::<L::Backend>::from(totals))
    });
    pending?.wait()
}

/// Runs of fields that are laid out alike, each with the number of its first.
fn passes<L: Lattice>(fields: &[L]) -> impl Iterator<Item = (usize, &[L])> {
    let runs = fields.chunk_by(|a, b| {
        (a.layout(), a.packing().placement) == (b.layout(), b.packing().placement)
    });
    runs.flat_map(|run| run.chunks(FIELDS_PER_SIDE)).scan(0, |next, run| {
        *next += run.len();
        Some((*next - run.len(), run))
    })
}

/// `tiles` are given by their first row and column, and `entry` finds those in the matrix.
fn pass<L: Lattice, R: Like<L>>(
    rows: &[L],
    columns: &[R],
    tiles: &[(usize, usize)],
    matrix: &mut Totals,
    entry: impl Fn(usize, usize) -> usize,
) -> Result<()> {
    // The last field fills up each side, so that one kernel serves every shape.
    let mut call = SiteCall::new().local().rounded_to(matrix.rounding()).in_batches(tiles.len());
    (0..FIELDS_PER_SIDE).for_each(|k| _ = call.read(&rows[k.min(rows.len() - 1)]));
    (0..FIELDS_PER_SIDE).for_each(|k| _ = call.read(&columns[k.min(columns.len() - 1)]));
    let corners = tiles.iter().flat_map(|&(row, column)| [row, FIELDS_PER_SIDE + column]);
    let words = 2 * FIELDS_PER_SIDE.pow(2) / (TILE_ROWS * TILE_COLUMNS);
    call.pass(corners.chain(std::iter::repeat(0)).take(words).map(|field| field as u64));

    let totals = call.start::<Tile<UnitOf<L>, RealOf<L>, RealOf<R>>>()?.wait()?;
    let entries = tiles.iter().flat_map(|&(row, column)| {
        (0..TILE_ROWS * TILE_COLUMNS)
            .map(move |k| (row + k / TILE_COLUMNS, column + k % TILE_COLUMNS))
    });
    for (k, (row, column)) in entries.enumerate() {
        if row < rows.len() && column < columns.len() {
            (0..2)
                .for_each(|part| matrix.copy(2 * entry(row, column) + part, &totals, 2 * k + part));
        }
    }
    Ok(())
}

struct Tile<U, L, R>(PhantomData<(U, L, R)>);

impl<U: FixedSite, L: Real, R: Real> Operation for Tile<U, L, R> {
    const SUMS: usize = 2 * TILE_ROWS * TILE_COLUMNS;
    const NEEDS: Needs = Needs::Sites;

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "iterators would not be inlined into the tier")]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let corner = site.batch() * 2;
        let (top, first) = (site.argument(corner), site.argument(corner + 1.into()));
        let mut left = [site.place_like(top, 0); TILE_ROWS];
        for row in 1..TILE_ROWS {
            left[row] = site.place_like(top + row.into(), 0);
        }
        let mut right = [site.place_like(first, FIELDS_PER_SIDE); TILE_COLUMNS];
        for column in 1..TILE_COLUMNS {
            right[column] = site.place_like(first + column.into(), FIELDS_PER_SIDE);
        }
        let chains = site.fold(
            units::<U, N, C>(site),
            [[Chains::zero(); TILE_ROWS]; TILE_COLUMNS],
            inlined!(|unit, mut chains| {
                let mut x = [U::Map::<N>::zero(); TILE_ROWS];
                for row in 0..TILE_ROWS {
                    x[row] = site.load::<L, _>(left[row], unit * U::REALS);
                }
                for column in 0..TILE_COLUMNS {
                    let y = site.load::<R, _>(right[column], unit * U::REALS);
                    for row in 0..TILE_ROWS {
                        chains[column][row] = chains[column][row].extended(x[row], &y);
                    }
                }
                chains
            }),
        );
        for k in 0..TILE_ROWS * TILE_COLUMNS {
            let product = chains[k % TILE_COLUMNS][k / TILE_COLUMNS].value();
            site.contribute(2 * k, product.re);
            site.contribute(2 * k + 1, product.im);
        }
    }
}
