//! How a call ends.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use latsum::Error;
use latsum::internal::with_default_float_mode;
use latsum::logbook::LogError;
use latsum_erased::Failure;

/// How a call ended. Later releases may add values, so compare with `LATSUM_OK`.
#[repr(C)]
pub enum Status {
    /// The results are written.
    LatsumOk = 0,
    /// A null pointer, a wrong size, or fields that do not fit together.
    LatsumInvalidArgument = 1,
    /// The host or the GPU has too little memory. The back end stays usable.
    LatsumOutOfMemory = 2,
    /// The driver, NVRTC or the device is missing.
    LatsumNoGpu = 3,
    /// The GPU failed in the middle of the work.
    LatsumGpuFailure = 4,
    /// A fault of latsum's own.
    LatsumInternalError = 5,
    /// The run differs from the log that it replays.
    LatsumLogDiffers = 6,
    /// A log cannot be written or read.
    LatsumLogFailure = 7,
    /// No call gives this. It makes the type wide enough for later values.
    LatsumStatusLimit = 0x7fff_ffff,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's last failed call failed. The text lasts until the next one does.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of a call, and lets no panic out.
pub(crate) fn guard(body: impl FnOnce() -> Result<(), Failure>) -> Status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(|| with_default_float_mode(body))) {
        Ok(Ok(())) => return Status::LatsumOk,
        Ok(Err(failure)) => (status_of(&failure), failure.to_string()),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            (Status::LatsumInternalError, format!("latsum has a bug: {text}"))
        }
    };
    // A thread that is ending may have lost its message already.
    _ = LAST_ERROR.try_with(|last| last.replace(CString::new(message).unwrap_or_default()));
    status
}

fn status_of(failure: &Failure) -> Status {
    match failure {
        Failure::Latsum(Error::HostMemory { .. } | Error::DeviceMemory { .. }) => {
            Status::LatsumOutOfMemory
        }
        Failure::Latsum(Error::NoGpu { .. }) => Status::LatsumNoGpu,
        Failure::Latsum(Error::Gpu { .. }) => Status::LatsumGpuFailure,
        Failure::Latsum(Error::Log { cause: LogError::Differs(_), .. }) => Status::LatsumLogDiffers,
        Failure::Latsum(Error::Log { .. }) => Status::LatsumLogFailure,
        _ => Status::LatsumInvalidArgument,
    }
}
