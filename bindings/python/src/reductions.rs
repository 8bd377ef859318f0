//! The reductions whose results come to the host: over the whole lattice, and over its slices.

use latsum::internal::Flat;
use latsum_erased::{Array, Operation, Sought};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Order, PerAxis, Role, product, tuple, unravel};
use crate::call::{Call, Fields};
use crate::logbook::Logged;
use crate::results::Kind;

/// What the reduction of this name gives for a set of sites: the kind of its results, and their shape.
pub(crate) fn outcome<'f>(name: &str, fields: &'f Fields, is_exact: bool) -> (Kind, &'f [usize]) {
    let (is_sum, is_product) = (name == "sum", fields.numbers.len() == 2);
    let is_complex = fields.is_complex && (is_sum || is_product);
    (Kind { is_complex, is_exact, is_product }, if is_sum { fields.site() } else { &[] })
}

fn operation<'a>(name: &str, arrays: &'a [Array], axis: Option<usize>) -> Operation<'a> {
    match (name, arrays) {
        ("sum", [x]) => Operation::Sum(x, axis),
        ("norm2", [x]) => Operation::Norm2(x, axis),
        ("inner_product", [x, y]) => Operation::InnerProduct(x, y, axis),
        ("inner_product_norm2", [x, y]) => Operation::InnerProductNorm2(x, y),
        ("vdot", [x, y]) => Operation::Vdot(x, y),
        ("vnorm2", [x]) => Operation::Vnorm2(x),
        _ => unreachable!("the package makes no call {name} of {} arrays", arrays.len()),
    }
}

#[pyfunction]
pub(crate) fn whole<'py>(
    name: &str,
    arrays: &Bound<'py, PyTuple>,
    site_axes: isize,
    exact: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let logged = Logged::of(name, arrays, site_axes, exact)?;
    let mut call = Call::of(arrays, 0)?;
    let fields = Fields::all(&mut call, site_axes)?;
    let arrays = fields.in_any_order(&mut call)?;
    let sums = call.run(operation(name, &arrays, None), Flat::new(exact))?;
    let (py, (kind, shape)) = (call.py, outcome(name, &fields, exact));
    let first = kind.all(py, shape, &sums)?;
    if name != "inner_product_norm2" {
        return logged.end(first);
    }
    let norm2 = Kind { is_complex: false, ..kind }.picked(py, &[], &sums, |_| 2)?;
    logged.end(PyTuple::new(py, [first, norm2])?.into_any())
}

/// Only a sum can have momenta.
#[pyfunction]
pub(crate) fn by_slice<'py>(
    name: &str,
    arrays: &Bound<'py, PyTuple>,
    axis: isize,
    momenta: Option<Vec<Vec<i64>>>,
    site_axes: isize,
    exact: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let logged = Logged::of(name, arrays, site_axes, exact)?;
    let mut call = Call::of(arrays, 0)?;
    let fields = Fields::all(&mut call, site_axes)?;
    let (axis, flat) = (fields.axis(axis)?, Flat::new(exact));
    let (slices, (kind, site)) = (fields.lattice()[axis], outcome(name, &fields, exact));
    let mut shape: PerAxis<_> = [slices].iter().chain(site).copied().collect();
    let Some(momenta) = momenta else {
        let mut roles = fields.roles(Role::Free);
        roles[axis] = Role::Alone;
        let (directions, arrays) = fields.laid_out(&mut call, Order::Any, &roles)?;
        let sums = call.run(operation(name, &arrays, Some(directions.of_axis(axis))), flat)?;
        return logged.end(kind.all(call.py, &shape, &sums)?);
    };
    let (momenta, arrays) = (fields.momenta(momenta)?, fields.axis_by_axis(&mut call)?);
    let listed: Vec<_> = momenta.iter().map(Vec::as_slice).collect();
    let direction = fields.lattice().len() - 1 - axis;
    let sums = call.run(Operation::SliceMomentumSums(&arrays[0], direction, &listed), flat)?;
    shape.insert(0, momenta.len());
    let entries = product(site);
    logged.end(Kind { is_complex: true, ..kind }.picked(call.py, &shape, &sums, |result| {
        let (momentum, slice) = (result / entries / slices, result / entries % slices);
        2 * ((slice * momenta.len() + momentum) * entries + result % entries)
    })?)
}

/// The value, and the indices of its site.
#[pyfunction]
pub(crate) fn extremum<'py>(
    name: &str,
    array: Bound<'py, PyAny>,
    site_axes: isize,
) -> PyResult<Bound<'py, PyAny>> {
    let logged = Logged::begin(name, false).read(&["a"], [&array], site_axes)?;
    let mut call = Call::of([array], 0)?;
    let fields = Fields::all(&mut call, site_axes)?;
    let sought = match name {
        "max_site_norm2" => Sought::MaxSiteNorm2,
        _ if fields.is_complex => {
            let dtype = call.tensors[0].dtype();
            return Err(PyTypeError::new_err(format!("numbers of {dtype} have no {name}")));
        }
        "minimum" => Sought::Minimum,
        _ => Sought::Maximum,
    };
    let (directions, x) = fields.in_box(&mut call, None)?;
    // SAFETY: as in `Call::run`.
    let found = call.in_order(|device| unsafe { device.extremum(sought, &x) });
    let found = found.map_err(|failure| call.raised(failure))?.ok_or_else(|| {
        PyValueError::new_err(format!(
            "a lattice of shape {} has no {name}",
            tuple(fields.lattice())
        ))
    })?;
    let indices = unravel(directions.position(found.coordinates.into_iter()), fields.lattice());
    logged.end((found.value, indices).into_pyobject(call.py)?.into_any())
}
