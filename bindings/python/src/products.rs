//! Inner products of many arrays with many.

use latsum::internal::Flat;
use latsum_erased::Operation;
use pyo3::prelude::*;

use crate::arrays::PerAxis;
use crate::call::{Call, Fields};
use crate::logbook::Logged;
use crate::results::Kind;

/// Python hears Ctrl-C only between operations. So the matrix is cut into squares that take a fraction of a
/// second: this is the bytes of one array times the products, on the host and on a GPU.
const BYTES_AT_ONCE: [usize; 2] = [1 << 32, 1 << 38];
const LEAST_SIDE: usize = 8;
const MOST_SIDE: usize = 256;

/// Without `columns`, they are the rows. `slices` are an axis and momenta. There is at least one array.
#[pyfunction]
pub(crate) fn block_products<'py>(
    rows: Vec<Bound<'py, PyAny>>,
    columns: Option<Vec<Bound<'py, PyAny>>>,
    slices: Option<(isize, Vec<Vec<i64>>)>,
    site_axes: isize,
    exact: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let logged = (Logged::begin("block_inner_product", exact).read(&["left"], &rows, site_axes)?)
        .read(&["right"], columns.as_deref().unwrap_or(&[]), site_axes)?;
    let (height, is_hermitian) = (rows.len(), columns.is_none());
    let mut call = Call::of(rows.into_iter().chain(columns.into_iter().flatten()), 0)?;
    let fields = Fields::all(&mut call, site_axes)?;
    call.unify(0..height, false)?;
    call.unify(height..call.tensors.len(), false)?;

    let (mut shape, mut momenta, mut direction) = (PerAxis::new(), Vec::new(), None);
    if let Some((axis, given)) = slices {
        let axis = fields.axis(axis)?;
        (momenta, direction) = (fields.momenta(given)?, Some(fields.lattice().len() - 1 - axis));
        shape.extend([momenta.len(), fields.lattice()[axis]]);
    }
    let arrays = if direction.is_some() {
        fields.axis_by_axis(&mut call)
    } else {
        fields.in_any_order(&mut call)
    }?;
    let (rows, columns) =
        if is_hermitian { (&arrays[..], &arrays[..]) } else { arrays.split_at(height) };
    let [count, slices] = shape[..].try_into().unwrap_or([1, 1]);
    shape.extend([rows.len(), columns.len()]);
    let kind = Kind {
        is_complex: fields.is_complex || direction.is_some(),
        is_exact: exact,
        is_product: true,
    };
    let mut results = kind.start(call.py, &shape)?;

    let (first, momenta): (_, Vec<_>) =
        (&call.tensors[0], momenta.iter().map(Vec::as_slice).collect());
    let bytes = first.len().saturating_mul(first.item_bytes).saturating_mul(count).max(1);
    let side = (BYTES_AT_ONCE[usize::from(first.gpu.is_some())] / bytes).isqrt();
    let side = (side - side % LEAST_SIDE).clamp(LEAST_SIDE, MOST_SIDE);
    for (top, left) in (0..).step_by(side).zip(rows.chunks(side)) {
        for (start, right) in (0..).step_by(side).zip(columns.chunks(side)) {
            let operation = match direction {
                Some(direction) => {
                    Operation::SliceBlockInnerProduct(left, right, direction, &momenta)
                }
                None if is_hermitian && top == start => Operation::GramMatrix(left),
                None => Operation::BlockInnerProduct(left, right),
            };
            let (sums, square) = (call.run(operation, Flat::new(exact))?, left.len() * right.len());
            for product in 0..slices * count * square {
                let (matrix, within) = (product / square, product % square);
                let own = matrix % count * slices + matrix / count;
                let (row, column) = (top + within / right.len(), start + within % right.len());
                results.set(
                    (own * rows.len() + row) * columns.len() + column,
                    &sums,
                    kind.first_sum(product),
                );
            }
            call.py.check_signals()?;
        }
    }
    logged.end(results.finish()?)
}
