//! Fingerprints and differences.

use latsum::Fingerprint;
use latsum_erased::Array;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::arrays::{Directions, Order, Role, Tensor, Use, product, tuple, unravel};
use crate::call::{Call, Fields, Whole};
use crate::errors::raised;

pub(crate) fn fingerprint_of(
    array: Bound<'_, PyAny>,
    whole: Option<Whole>,
    site_axes: isize,
) -> PyResult<Fingerprint> {
    let mut call = Call::of([array], 0)?;
    let (fields, is_box) = (Fields::all(&mut call, site_axes)?, whole.is_some());
    let (directions, x) = fields.in_box(&mut call, whole)?;
    // SAFETY: as in `Call::run`.
    let found = call.in_order(|device| unsafe { device.fingerprint(&x) });
    let found = found.map_err(|failure| call.raised(failure))?;
    if is_box {
        return Ok(found);
    }
    // Merging the axes has kept each real's place, but not the extents.
    let (merged, own): (_, Vec<_>) =
        (directions.geometry().map_err(raised)?, fields.lattice().iter().rev().copied().collect());
    Ok(found
        .reshaped([merged.extents(), &own], product(fields.site()) << u8::from(fields.is_complex)))
}

#[pyfunction]
pub(crate) fn fingerprint(
    array: Bound<'_, PyAny>,
    whole: Option<Whole>,
    site_axes: isize,
) -> PyResult<String> {
    fingerprint_of(array, whole, site_axes).map(|found| found.to_string())
}

pub(crate) fn parsed(text: &str) -> PyResult<Fingerprint> {
    text.parse().map_err(raised)
}

#[pyfunction]
pub(crate) fn add_fingerprints(texts: Vec<String>) -> PyResult<String> {
    Ok(texts.iter().map(|text| parsed(text)).sum::<PyResult<Fingerprint>>()?.to_string())
}

/// The members of `latsum::Difference`, with the site as indices.
type Found = (usize, Vec<usize>, usize, [f64; 2], f64, f64);

#[pyfunction]
pub(crate) fn difference<'py>(
    a: &Bound<'py, PyAny>,
    b: &Bound<'py, PyAny>,
    site_axes: isize,
) -> PyResult<Option<Found>> {
    let (a, b) = (Tensor::of(a, Use::Read)?, Tensor::of(b, Use::Read)?);
    if a.shape != b.shape {
        let (one, other) = (tuple(&a.shape), tuple(&b.shape));
        return Err(PyValueError::new_err(format!("the shapes {one} and {other} differ")));
    }
    if a.entry.is_complex() != b.entry.is_complex() {
        let (one, other) = (a.dtype(), b.dtype());
        return Err(PyTypeError::new_err(format!(
            "numbers of {one} cannot be compared with those of {other}"
        )));
    }
    let (mut first, mut second) = (Call::new(a)?, None);
    let (fields, directions, x, y) = if b.gpu == first.tensors[0].gpu {
        first.add(b)?;
        let fields = Fields::all(&mut first, site_axes)?;
        let (directions, mut arrays) =
            fields.laid_out(&mut first, Order::OfC, &fields.roles(Role::Free))?;
        (fields, directions, arrays.remove(0), arrays.remove(0))
    } else {
        let second = second.insert(Call::new(b)?);
        let ((fields, directions, x), (.., y)) =
            (as_line(&mut first, site_axes)?, as_line(second, site_axes)?);
        second.in_order(|device| device.synchronize()).map_err(|failure| second.raised(failure))?;
        (fields, directions, x, y)
    };
    let other = &second.as_ref().unwrap_or(&first).device;
    // SAFETY: as in `Call::run`.
    let found = first.in_order(|device| unsafe { device.difference(&x, other, &y) });
    Ok(found.map_err(|failure| first.raised(failure))?.map(|found| {
        let site = unravel(directions.position(found.site.into_iter()), fields.lattice());
        (found.reals, site, found.component, found.values, found.ulps, found.relative_norm)
    }))
}

/// A call's one array on a lattice of one direction, which arrays of any strides have in common.
fn as_line(call: &mut Call<'_>, site_axes: isize) -> PyResult<(Fields, Directions, Array)> {
    let fields = Fields::all(call, site_axes)?;
    if fields.in_box(call, None)?.0.all.len() > 1 {
        call.copy(0, call.tensors[0].entry, &[])?;
    }
    let (directions, array) = fields.in_box(call, None)?;
    Ok((fields, directions, array))
}
