//! Which exception each error becomes.

use std::io;
use std::path::PathBuf;

use latsum::Error;
use latsum::io::FileError;
use latsum::logbook::LogError;
use latsum_erased::Failure;
use pyo3::exceptions::{PyFileExistsError, PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::{PyErr, Python, create_exception};

create_exception!(
    latsum,
    LatsumError,
    PyRuntimeError,
    "A file is damaged or not understood, a GPU is missing or has failed, or a run differs from its log."
);

pub(crate) fn raised(failure: impl Into<Failure>) -> PyErr {
    let failure = failure.into();
    let message = failure.to_string();
    match failure {
        Failure::Latsum(Error::HostMemory { .. } | Error::DeviceMemory { .. }) => {
            PyMemoryError::new_err(message)
        }
        Failure::Latsum(Error::File { cause: FileError::Io(cause), path, .. }) => {
            of_system(&cause, path)
        }
        Failure::Latsum(Error::Log { cause: LogError::Io(cause), path, .. }) => {
            of_system(&cause, path)
        }
        Failure::Latsum(Error::Log { cause: LogError::Exists { .. }, .. }) => {
            PyFileExistsError::new_err(message)
        }
        Failure::Argument(_)
        | Failure::Latsum(
            Error::Shape(_)
            | Error::Bin { .. }
            | Error::DependentBasis { .. }
            | Error::Axes { .. }
            | Error::Fingerprint { .. }
            | Error::TooFewSamples { .. }
            | Error::Flow { .. }
            | Error::Scales { .. }
            | Error::LoopSize { .. }
            | Error::File { cause: FileError::Unwritable { .. }, .. }
            | Error::SerialisedSum { .. },
        ) => PyValueError::new_err(message),
        Failure::Latsum(Error::File { cause: FileError::UnnamedAxes { .. }, .. }) => {
            LatsumError::new_err(message + "; name them with axes=")
        }
        Failure::Latsum(_) => LatsumError::new_err(message),
    }
}

fn of_system(cause: &io::Error, path: PathBuf) -> PyErr {
    let arguments = (cause.raw_os_error(), cause.kind().to_string(), path.into_os_string());
    if arguments.0.is_some() {
        return PyOSError::new_err(arguments);
    }
    // An error that has been given more words has lost its number, but not its kind.
    let of_kind = PyErr::from(io::Error::from(cause.kind()));
    Python::attach(|py| PyErr::from_type(of_kind.get_type(py), arguments))
}
