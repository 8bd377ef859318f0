//! What the native module needs of the package around it.

use std::sync::OnceLock;

use latsum::internal::with_default_float_mode;
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};

/// It is set during the import. To look names up later would take a lock, which a fork at that
/// moment leaves locked for ever.
static PACKAGE: OnceLock<Package> = OnceLock::new();

pub(crate) struct Package {
    libraries: Py<PyModule>,
    pub(crate) ndarray: Py<PyType>,
    pub(crate) array_struct: Py<PyString>,
}

#[pyfunction]
pub(crate) fn connect(py: Python<'_>, libraries: Py<PyModule>, ndarray: Py<PyType>) {
    let array_struct = PyString::intern(py, "__array_struct__").unbind();
    _ = PACKAGE.set(Package { libraries, ndarray, array_struct });
}

pub(crate) fn get() -> &'static Package {
    PACKAGE.get().expect("the package has connected")
}

/// Calls a function of `_libraries.py`.
pub(crate) fn ask<'py>(
    py: Python<'py>,
    function: &str,
    arguments: impl PyCallArgs<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    get().libraries.bind(py).call_method1(function, arguments)
}

/// Calls a function with round-to-nearest, subnormals and no traps.
#[pyfunction]
pub(crate) fn in_default_mode<'py>(function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    with_default_float_mode(|| function.call0())
}
