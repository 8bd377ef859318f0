//! Inner products of many fields with many, as matrices.

use latsum_lattice::{Complex, Precision};
use num_complex::Complex64;

use super::products::Products;
use crate::base::{ExactSum, host_memory};
use crate::error::Result;
use crate::field::{Lattice, Like};
use crate::work::Totals;

/// The matrix of `left[i].inner_product(&right[j])`, indexed `[i][j]`, with the bits of those
/// calls. It reads each field about once, and uses a GPU's f64 tensor cores where it can.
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
    let totals = products(left, right, Some(Precision::F64)).whole()?;
    matrix(left, right.len(), |k| totals.complex(k))
}

/// [`block_inner_product`], before the rounding of its sums over sites.
pub fn exact_block_inner_product<L: Lattice>(
    left: &[L],
    right: &[impl Like<L>],
) -> Result<Vec<Vec<Complex<ExactSum>>>> {
    let totals = products(left, right, None).whole()?;
    let entry =
        |k: usize| Complex::new(totals.exact[2 * k].clone(), totals.exact[2 * k + 1].clone());
    matrix(left, right.len(), entry)
}

/// The Hermitian case: `block_inner_product(fields, fields)`, for little more than half the work.
pub fn gram_matrix<L: Lattice>(fields: &[L]) -> Result<Vec<Vec<Complex64>>> {
    let totals = hermitian_products(fields, Some(Precision::F64))?;
    matrix(fields, fields.len(), |k| totals.complex(k))
}

/// The same on each slice along `axis`, with the phase of each momentum: the sum of `exp(−i p·x) ⟨left[i](x),
/// right[j](x)⟩`, as all-to-all meson fields need it.
///
/// The result is indexed `[momentum][slice][i][j]`. Momenta are as in [`Lattice::slice_momentum_sums`].
///
/// ```
/// # use latsum::*;
/// # let (cpu, geometry) = (Cpu::new(), Geometry::new([4, 4, 4, 8])?);
/// let field = |seed| Field::<Spinor<f64>, _>::gaussian(&cpu, &geometry, seed);
/// let (w, v) = ([field(1)?, field(2)?], [field(3)?]);
/// let mesons = slice_block_inner_product(&w, &v, 3, &[[0, 0, 0], [0, 0, 1]])?;
/// assert_eq!(mesons[0][5][1][0], w[1].slice_inner_product(&v[0], 3)?[5]);
/// # Ok::<(), Error>(())
/// ```
pub fn slice_block_inner_product<L: Lattice>(
    left: &[L],
    right: &[impl Like<L>],
    axis: usize,
    momenta: &[impl AsRef<[i64]>],
) -> Result<Vec<Vec<Vec<Vec<Complex64>>>>> {
    let totals = products(left, right, Some(Precision::F64)).by_slice(axis, momenta)?;
    let slices = left.first().map_or(0, |field| field.geometry().extents()[axis]);
    let of_momentum = |momentum| {
        let firsts =
            (0..slices).map(|slice| (slice * momenta.len() + momentum) * left.len() * right.len());
        firsts.map(|first| matrix(left, right.len(), |k| totals.complex(first + k))).collect()
    };
    (0..momenta.len()).map(of_momentum).collect()
}

pub(crate) fn hermitian_products<L: Lattice>(
    fields: &[L],
    rounding: Option<Precision>,
) -> Result<Totals> {
    let upper =
        Products { is_wanted: |row, column| row <= column, ..products(fields, fields, rounding) };
    upper.logged("gram_matrix", || {
        let (mut totals, side) = (upper.whole()?, fields.len());
        for (row, column) in (0..side).flat_map(|row| (0..row).map(move |k| (row, k))) {
            totals.set_conjugate(row * side + column, column * side + row);
        }
        Ok(totals)
    })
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

pub(crate) fn products<'a, L, R>(
    left: &'a [L],
    right: &'a [R],
    rounding: Option<Precision>,
) -> Products<'a, L, R> {
    Products { left, right, rounding, is_wanted: |_, _| true }
}
