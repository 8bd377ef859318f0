//! The operations on a basis, for `basis.py`.

use latsum::Error;
use latsum::internal::Flat;
use latsum_erased::{Basis, Factors, Failure, Operation};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::arrays::{Tensor, tuple};
use crate::call::{Call, Fields};
use crate::logbook::Logged;

type Arrays<'py> = Vec<Bound<'py, PyAny>>;

fn run(call: &Call<'_>, operation: Basis<'_>, logged: Logged<'_>) -> PyResult<()> {
    let outcome = call.try_run(Operation::Basis(operation), Flat::default());
    call.note_writes()?;
    outcome.map_err(|mut failure| {
        // An array's last axis is direction 0.
        if let Failure::Latsum(Error::DependentBasis { block, .. }) = &mut failure {
            block.reverse();
        }
        call.raised(failure)
    })?;
    // Only these two have sums.
    let result = match operation {
        Basis::Project { .. } => call.tensors[0].array.clone(),
        Basis::Orthonormalize { basis, .. } => call.tensors[basis.len() - 1].array.clone(),
        _ => call.py.None().into_bound(call.py),
    };
    logged.end(result).map(drop)
}

/// The first few arrays are written, and so cannot be replaced by copies that are alike.
fn check_alike(call: &Call<'_>, written: usize) -> PyResult<()> {
    call.check_one_dtype(0..written, "the vectors of a basis")?;
    let first = &call.tensors[0];
    let differs = |other: &&Tensor<'_>| {
        (0..first.shape.len())
            .any(|axis| first.shape[axis] > 1 && first.strides[axis] != other.strides[axis])
    };
    call.tensors[..written].iter().find(differs).filter(|_| first.len() > 0).map_or(
        Ok(()),
        |other| {
            Err(PyValueError::new_err(format!(
                "the vectors of a basis need the same strides, but have {:?} and {:?}",
                first.strides, other.strides
            )))
        },
    )
}

/// A rotation of all the arrays, or else an axpy into the first. `factors` are the bytes of doubles.
#[pyfunction]
pub(crate) fn combine(
    arrays: Arrays<'_>,
    rotates: bool,
    factors: &[u8],
    is_complex: bool,
) -> PyResult<()> {
    let (operation, names) =
        if rotates { ("rotate", &["basis"][..]) } else { ("basis_axpy", &["y", "x"][..]) };
    let logged = Logged::begin(operation, false).read(names, &arrays, 0)?;
    let (len, written) = (arrays.len(), if rotates { arrays.len() } else { 1 });
    let mut call = Call::of(arrays, written)?;
    let fields = Fields::all(&mut call, 0)?;
    fields.check_can_take(&call, is_complex)?;
    check_alike(&call, written)?;
    call.unify(written..len, true)?;
    let arrays = fields.in_any_order(&mut call)?;
    let reals: Vec<_> =
        factors.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect();
    let factors = Factors { reals: &reals, is_complex };
    match rotates {
        true => run(&call, Basis::Rotate { basis: &arrays, q: factors }, logged),
        false => run(&call, Basis::Axpy { y: &arrays[0], a: factors, x: &arrays[1..] }, logged),
    }
}

/// A projection into `coarse`, or else a promotion into `fine`.
#[pyfunction]
pub(crate) fn transfer<'py>(
    projects: bool,
    coarse: Bound<'py, PyAny>,
    fine: Bound<'py, PyAny>,
    basis: Arrays<'py>,
    site_axes: isize,
) -> PyResult<()> {
    let logged = match projects {
        true => Logged::begin("project", false).read(&["fine"], [&fine], site_axes),
        false => Logged::begin("promote", false).read(&["coarse"], [&coarse], 1),
    };
    let logged = logged?.read(&["basis"], &basis, site_axes)?;
    let (len, mut arrays) = (basis.len() + 1, basis);
    let (first_fine, of_coarse) = if projects { (1, 0) } else { (0, len) };
    arrays.insert(0, fine);
    arrays.insert(of_coarse, coarse);
    let mut call = Call::of(arrays, 1)?;
    let fine = Fields::new(&mut call, first_fine..first_fine + len, site_axes)?;
    let coarse = Fields::new(&mut call, of_coarse..of_coarse + 1, 1)?;
    if fine.is_complex != coarse.is_complex {
        let [fine, coarse] = [first_fine, of_coarse].map(|number| call.tensors[number].dtype());
        return Err(PyTypeError::new_err(format!(
            "fine arrays of {fine} cannot have a coarse one of {coarse}"
        )));
    }
    let divides = |(&len, &count): (&usize, &usize)| len.is_multiple_of(count);
    if fine.lattice().len() != coarse.lattice().len()
        || !fine.lattice().iter().zip(coarse.lattice()).all(divides)
    {
        let (coarse, fine) = (tuple(coarse.lattice()), tuple(fine.lattice()));
        return Err(PyValueError::new_err(format!(
            "a lattice of shape {coarse} is no coarsening of {fine}"
        )));
    }
    call.unify(first_fine + 1..first_fine + len, true)?;
    let (coarse, all) = (&coarse.axis_by_axis(&mut call)?[0], fine.axis_by_axis(&mut call)?);
    let (fine, basis) = (&all[0], &all[1..]);
    run(
        &call,
        if projects {
            Basis::Project { coarse, fine, basis }
        } else {
            Basis::Promote { fine, coarse, basis }
        },
        logged,
    )
}

#[pyfunction]
pub(crate) fn orthonormalize(
    basis: Arrays<'_>,
    blocks: Vec<isize>,
    site_axes: isize,
) -> PyResult<()> {
    let logged = Logged::begin("orthonormalize", false).read(&["basis"], &basis, site_axes)?;
    let written = basis.len();
    let mut call = Call::of(basis, written)?;
    let fields = Fields::all(&mut call, site_axes)?;
    check_alike(&call, written)?;
    let (blocks, basis) = (&fields.blocks(&blocks)?, &fields.axis_by_axis(&mut call)?);
    run(&call, Basis::Orthonormalize { basis, blocks }, logged)
}
