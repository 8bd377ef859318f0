//! Runs an operation on arrays that `_arrays.py` has described.

use latsum::{Error, Geometry, Order, Partition};
use latsum_erased::{Array, Basis, Binned, Entry, Factors, Failure, Operation};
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

/// An array's last axis is direction 0.
fn in_array_order(mut failure: Failure) -> Failure {
    match &mut failure {
        Failure::Latsum(Error::Bin { place, .. }) => place.reverse(),
        Failure::Latsum(Error::DependentBasis { block, .. }) => block.reverse(),
        _ => {}
    }
    failure
}

/// The bytes of the doubles, or the serialised sums if they are wanted `exact`.
///
/// `numbers` are the operation's axes, sizes, counts or flags, and `factors` the bytes of its doubles.
#[pyfunction]
pub(crate) fn reduce<'py>(
    py: Python<'py>,
    name: &str,
    operands: Vec<Operand>,
    gpu: Option<usize>,
    numbers: Vec<usize>,
    factors: &[u8],
    exact: bool,
) -> PyResult<Bound<'py, PyBytes>> {
    let device = devices::open(py, gpu)?;
    let arrays: Vec<_> =
        operands.into_iter().map(array).collect::<Result<_, _>>().map_err(raised)?;
    let reals: Vec<_> =
        factors.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect();
    let (partition, components, momenta): (_, Vec<_>, Vec<_>);
    let operation = match (name.split_once(" by "), name, &arrays[..], &numbers[..]) {
        (Some((name, kind)), _, arrays, _) => {
            partition = if kind == "axes" {
                Partition::axes(&numbers)
            } else {
                Partition::blocks(&numbers)
            };
            let reduction = match (name, arrays) {
                ("sum", [x]) => Binned::SumBy(x, &partition),
                ("norm2", [x]) => Binned::Norm2By(x, &partition),
                _ => Binned::InnerProductBy(&arrays[0], &arrays[1], &partition),
            };
            Operation::Binned(reduction, None)
        }
        (_, "indexed_sum", [x, index], &[bins]) => {
            Operation::Binned(Binned::IndexedSum { x, index, bins }, None)
        }
        (_, "sum", [x], _) => Operation::Sum(x, numbers.first().copied()),
        (_, "norm2", [x], _) => Operation::Norm2(x, None),
        (_, "vnorm2", [x], _) => Operation::Vnorm2(x),
        (_, "vdot", [x, y], _) => Operation::Vdot(x, y),
        (_, "inner_product", [x, y], _) => Operation::InnerProduct(x, y, None),
        (_, "block_inner_product", _, &[rows]) => {
            Operation::BlockInnerProduct(&arrays[..rows], &arrays[rows..])
        }
        (_, "block_inner_product", _, &[rows, axis, count, ref all @ ..]) => {
            components = all.iter().map(|&component| component as i64).collect();
            momenta = (0..count)
                .map(|k| &components[k * all.len() / count..][..all.len() / count])
                .collect();
            Operation::SliceBlockInnerProduct(&arrays[..rows], &arrays[rows..], axis, &momenta)
        }
        _ => Operation::Basis(
            match (name, &arrays[..], Factors { reals: &reals, is_complex: numbers == [1] }) {
                ("axpy", [y, x @ ..], a) => Basis::Axpy { y, a, x },
                ("rotate", basis, q) => Basis::Rotate { basis, q },
                ("project", [coarse, fine, basis @ ..], _) => {
                    Basis::Project { coarse, fine, basis }
                }
                ("promote", [coarse, fine, basis @ ..], _) => {
                    Basis::Promote { fine, coarse, basis }
                }
                ("orthonormalize", basis, _) => Basis::Orthonormalize { basis, blocks: &numbers },
                _ => unreachable!("the package makes no call {name} of {} arrays", arrays.len()),
            },
        ),
    };
    let sums = py.detach(|| {
        // SAFETY: the package keeps the arrays alive. As with NumPy's own functions, the user must keep other
        // threads from them.
        let started = unsafe { device.start(operation, exact) }?;
        // The arrays' own library may go on in any stream.
        if matches!(operation, Operation::Basis(_)) {
            device.synchronize()?;
        }
        started.wait()
    });
    let sums = sums.map_err(|failure| devices::failed(gpu, in_array_order(failure)))?;
    if exact {
        joined(py, sums.exact().iter().map(|sum| Ok(sum.to_bytes())))
    } else {
        joined(py, sums.rounded().iter().map(|sum| Ok(sum.to_ne_bytes())))
    }
}
