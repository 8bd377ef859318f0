//! Which exception each error becomes.

use latsum::Error;
use latsum::io::FileError;
use latsum_erased::Failure;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::{PyErr, create_exception};

create_exception!(
    latsum,
    LatsumError,
    PyRuntimeError,
    "A file is damaged or not understood, or a GPU is missing or has failed."
);

pub(crate) fn raised(failure: impl Into<Failure>) -> PyErr {
    let failure = failure.into();
    let message = failure.to_string();
    match failure {
        Failure::Latsum(Error::HostMemory { .. } | Error::DeviceMemory { .. }) => {
            PyMemoryError::new_err(message)
        }
        Failure::Latsum(Error::File { cause: FileError::Io(cause), path, .. }) => {
            PyOSError::new_err((
                cause.raw_os_error(),
                cause.kind().to_string(),
                path.into_os_string(),
            ))
        }
        Failure::Argument(_)
        | Failure::Latsum(
            Error::Shape(_)
            | Error::Bin { .. }
            | Error::DependentBasis { .. }
            | Error::Axes { .. }
            | Error::TooFewSamples { .. }
            | Error::File { cause: FileError::Unwritable { .. }, .. }
            | Error::SerialisedSum { .. },
        ) => PyValueError::new_err(message),
        Failure::Latsum(Error::File { cause: FileError::UnnamedAxes { .. }, .. }) => {
            LatsumError::new_err(message + "; name them with axes=")
        }
        Failure::Latsum(_) => LatsumError::new_err(message),
    }
}
