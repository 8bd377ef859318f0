//! Long work that owns all its data, on a thread of its own.
//!
//! That leaves the caller's current GPU as it is, and lets Python hear Ctrl-C. The thread then
//! finishes unseen.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use crate::errors::{LatsumError, raised};

const STACK_BYTES: usize = 8 << 20;
const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(100);

pub(crate) fn run<R: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> latsum::Result<R> + Send + 'static,
) -> PyResult<R> {
    let (sender, mut receiver) = mpsc::channel();
    latsum::internal::check_address_space(STACK_BYTES).map_err(raised)?;
    (thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(sender.send(work()))))
        .map_err(|error| PyMemoryError::new_err(format!("cannot start a thread: {error}")))?;
    loop {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(BETWEEN_SIGNAL_CHECKS)) {
            Ok(outcome) => return outcome.map_err(raised),
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(LatsumError::new_err("latsum has a bug: its thread has panicked"));
            }
        }
    }
}
