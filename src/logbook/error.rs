//! The errors of logs.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::Divergence;
use crate::error::Error;

/// Why a log cannot be used, or how a run differs from it.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant's fields")]
pub enum LogError {
    /// The system could not open, read or write it.
    #[error(transparent)]
    Io(Arc<io::Error>),

    /// A recording never replaces a file.
    #[error(
        "it exists already, and a log is never written over a file: remove it, or name another"
    )]
    #[non_exhaustive]
    Exists,

    /// A log is being recorded or replayed already, or the environment asks for what cannot be.
    #[error("{problem}")]
    #[non_exhaustive]
    Usage { problem: String },

    /// It is no log, or has been changed.
    #[error("line {line} {problem}")]
    #[non_exhaustive]
    Damaged { line: u64, problem: String },

    /// The run is not the one in the log.
    #[error("{0}")]
    Differs(Box<Divergence>),
}

impl From<io::Error> for LogError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::AlreadyExists {
            Self::Exists
        } else {
            Self::Io(error.into())
        }
    }
}

impl LogError {
    pub(super) fn at(self, path: &Path) -> Error {
        Error::Log { path: path.into(), cause: self }
    }
}
