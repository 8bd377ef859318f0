//! Arithmetic on rows of serialised exact sums, for `_exact.py`.

use latsum::ExactSum;
use pyo3::prelude::*;

use crate::errors::raised;

fn parse(row: &[u8]) -> PyResult<Vec<ExactSum>> {
    let sums = row.chunks(ExactSum::new().to_bytes().len()).map(ExactSum::from_bytes);
    sums.collect::<Result<_, _>>().map_err(raised)
}

fn serialised(sums: impl Iterator<Item = ExactSum>) -> Vec<u8> {
    sums.flat_map(|sum| sum.to_bytes()).collect()
}

#[pyfunction]
pub(crate) fn add(left: &[u8], right: &[u8]) -> PyResult<Vec<u8>> {
    Ok(serialised(parse(left)?.into_iter().zip(parse(right)?).map(|(left, right)| left + right)))
}

#[pyfunction]
pub(crate) fn negate(row: &[u8]) -> PyResult<Vec<u8>> {
    Ok(serialised(parse(row)?.into_iter().map(|sum| -sum)))
}

#[pyfunction]
pub(crate) fn from_doubles(doubles: &[u8]) -> Vec<u8> {
    serialised(doubles.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes).into()))
}

#[pyfunction]
pub(crate) fn to_doubles(row: &[u8]) -> PyResult<Vec<u8>> {
    Ok(parse(row)?.iter().flat_map(|sum| sum.to_f64().to_ne_bytes()).collect())
}
