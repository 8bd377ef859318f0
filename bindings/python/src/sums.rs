//! Arithmetic on rows of serialised exact sums, for `_exact.py`.

use latsum::{ExactSum, Result};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::raised;

fn parsed(row: &[u8]) -> impl ExactSizeIterator<Item = Result<ExactSum>> {
    row.chunks(ExactSum::new().to_bytes().len()).map(ExactSum::from_bytes)
}

/// Items of one size go straight into Python's memory, whose lack is an exception and not an abort.
fn joined<'py>(
    py: Python<'py>,
    items: impl ExactSizeIterator<Item = Result<impl AsRef<[u8]>>>,
) -> PyResult<Bound<'py, PyBytes>> {
    let mut items = items.peekable();
    let size =
        items.peek().and_then(|first| first.as_ref().ok()).map_or(1, |first| first.as_ref().len());
    latsum::internal::check_room(items.len() * size).map_err(raised)?;
    PyBytes::new_with(py, items.len() * size, |bytes| {
        for (place, item) in bytes.chunks_exact_mut(size).zip(items) {
            place.copy_from_slice(item.map_err(raised)?.as_ref());
        }
        Ok(())
    })
}

#[pyfunction]
pub(crate) fn add<'py>(
    py: Python<'py>,
    left: &[u8],
    right: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    joined(py, parsed(left).zip(parsed(right)).map(|(left, right)| Ok((left? + right?).to_bytes())))
}

#[pyfunction]
pub(crate) fn negate<'py>(py: Python<'py>, row: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    joined(py, parsed(row).map(|sum| Ok((-sum?).to_bytes())))
}

#[pyfunction]
pub(crate) fn from_doubles<'py>(py: Python<'py>, doubles: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    let doubles = doubles.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes));
    joined(py, doubles.map(|double| Ok(ExactSum::from(double).to_bytes())))
}

#[pyfunction]
pub(crate) fn to_doubles<'py>(py: Python<'py>, row: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    joined(py, parsed(row).map(|sum| Ok(sum?.to_f64().to_ne_bytes())))
}
