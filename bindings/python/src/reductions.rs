//! Runs a reduction on arrays that `_arrays.py` has described.

use latsum::{Geometry, Order};
use latsum_erased::{Array, Entry, Failure, Operation};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::devices;
use crate::errors::raised;
use crate::sums::joined;

/// `Operand` in `_arrays.py`, taken as a tuple. pyo3 would look names up behind a lock the first time,
/// which a fork at that moment leaves locked for ever.
type Operand = (usize, usize, bool, bool, Vec<usize>, usize, bool);

fn array(operand: Operand) -> Result<Array, Failure> {
    let (address, bytes, is_complex, is_double, extents, entries, is_site_major) = operand;
    let types = [[Entry::F32, Entry::F64], [Entry::Complex32, Entry::Complex64]];
    Ok(Array {
        name: "an array".into(),
        address,
        bytes,
        entry: types[usize::from(is_complex)][usize::from(is_double)],
        entries,
        site_stride: 0,
        tail: 0,
        shape: Geometry::new(extents)?.into(),
        order: if is_site_major { Order::SiteMajor } else { Order::ComponentMajor },
    })
}

/// The bytes of the doubles, or the serialised sums if they are wanted `exact`.
///
/// `number` is the axis of a slice sum, or how many operands are on the left of a block.
#[pyfunction]
pub(crate) fn reduce<'py>(
    py: Python<'py>,
    name: &str,
    operands: Vec<Operand>,
    gpu: Option<usize>,
    number: usize,
    exact: bool,
) -> PyResult<Bound<'py, PyBytes>> {
    let device = devices::open(py, gpu)?;
    let arrays: Vec<_> =
        operands.into_iter().map(array).collect::<Result<_, _>>().map_err(raised)?;
    let reduction = match (name, &arrays[..]) {
        ("sum", [x]) => Operation::Sum(x, None),
        ("slice_sum", [x]) => Operation::Sum(x, Some(number)),
        ("norm2", [x]) => Operation::Norm2(x, None),
        ("vnorm2", [x]) => Operation::Vnorm2(x),
        ("vdot", [x, y]) => Operation::Vdot(x, y),
        ("inner_product", [x, y]) => Operation::InnerProduct(x, y, None),
        ("block_inner_product", _) => {
            Operation::BlockInnerProduct(&arrays[..number], &arrays[number..])
        }
        _ => unreachable!("the package makes no call {name} of {} arrays", arrays.len()),
    };
    // SAFETY: the package keeps the arrays alive. As with NumPy's own functions, the user must keep
    // other threads from writing them.
    let sums = py.detach(|| unsafe { device.start(reduction, exact) }?.wait());
    let sums = sums.map_err(|failure| devices::failed(gpu, failure))?;
    if exact {
        joined(py, sums.exact().iter().map(|sum| Ok(sum.to_bytes())))
    } else {
        joined(py, sums.rounded().iter().map(|sum| Ok(sum.to_ne_bytes())))
    }
}
