//! Means with their errors, for `_statistics.py` and `_gauge.py`.

use latsum::qcd::{self, Average};
use pyo3::prelude::*;

use crate::errors::raised;

/// The observables of each sample of each chain.
type Chains = Vec<Vec<Vec<f64>>>;

fn members(found: Average) -> [f64; 4] {
    [found.mean, found.error, found.autocorrelation_time, found.autocorrelation_time_error]
}

#[pyfunction]
pub(crate) fn average(py: Python<'_>, chains: Vec<Vec<f64>>) -> PyResult<[f64; 4]> {
    py.detach(|| qcd::average_of_replicas(&chains)).map(members).map_err(raised)
}

#[pyfunction]
pub(crate) fn average_of_function(
    function: Bound<'_, PyAny>,
    chains: Chains,
) -> PyResult<[f64; 4]> {
    let mut failure = None;
    let found = qcd::average_of_function(&chains, |means| match failure {
        Some(_) => f64::NAN,
        None => {
            function.call1((means,)).and_then(|value| value.extract()).unwrap_or_else(|error| {
                failure = Some(error);
                f64::NAN
            })
        }
    });
    failure.map_or_else(|| found.map(members).map_err(raised), Err)
}

/// t0 and w0.
#[pyfunction]
pub(crate) fn flow_scales(
    py: Python<'_>,
    times: Vec<f64>,
    chains: Chains,
    reference: f64,
) -> PyResult<[Option<[f64; 4]>; 2]> {
    let scales = py.detach(|| qcd::flow_scales(&times, &chains, reference)).map_err(raised)?;
    Ok([scales.t0, scales.w0].map(|scale| scale.map(members)))
}
