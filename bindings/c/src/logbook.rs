//! Recording and replay.

use std::cell::RefCell;
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

use latsum::Fingerprint;
use latsum::logbook::{self, Pause};
use latsum_erased::Failure;

use crate::pointers::input;
use crate::{FingerprintWords, Status, guard};

/// How much a log holds.
#[repr(C)]
pub enum Detail {
    /// There is no log, or this thread has paused it.
    LatsumNoLog = 0,
    /// The results of each reduction.
    LatsumResults = 1,
    /// Also the fingerprints of the fields that each call reads.
    LatsumOperands = 2,
}

thread_local!(static PAUSES: RefCell<Vec<Pause>> = const { RefCell::new(Vec::new()) });

/// # Safety
/// Unless it is null, the pointer must lead to a string.
unsafe fn text<'a>(name: &str, text: *const c_char) -> Result<&'a OsStr, Failure> {
    // SAFETY: the caller's promise.
    unsafe { input(name, text, 1).map(|_| OsStr::from_bytes(CStr::from_ptr(text).to_bytes())) }
}

/// Starts to write a log, as `LATSUM_RECORD` does. `detail` is a `latsum_detail`. It is an error if the file
/// exists. Under MPI all ranks call it, and rank 0 writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_logbook_record(path: *const c_char, detail: u32) -> Status {
    guard(|| {
        let detail = crate::meaning(
            "detail",
            detail,
            1,
            &[logbook::Detail::Results, logbook::Detail::Operands],
        )?;
        // SAFETY: the caller's promise.
        Ok(logbook::record(unsafe { text("path", path) }?, detail)?)
    })
}

/// Starts to hold each call against a log, as `LATSUM_REPLAY` does. The first that differs, and each after it,
/// does its work and gives `LATSUM_LOG_DIFFERS`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_logbook_replay(path: *const c_char) -> Status {
    // SAFETY: the caller's promise.
    guard(|| Ok(logbook::replay(unsafe { text("path", path) }?)?))
}

/// Ends the recording or the replay. It is an error if a replay has differed, or has not reached the end of its log.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_logbook_finish() -> Status {
    guard(|| Ok(logbook::finish()?))
}

/// The `latsum_detail` that is wanted of this thread's calls now.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_logbook_detail() -> u32 {
    (match logbook::detail() {
        None => Detail::LatsumNoLog,
        Some(logbook::Detail::Results) => Detail::LatsumResults,
        Some(_) => Detail::LatsumOperands,
    }) as u32
}

/// Names the part of the run that starts here, such as "trajectory 12".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_logbook_step(name: *const c_char) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { text("name", name) }.map(|name| logbook::step(name.display())))
}

/// Logs a call of your own, with `count` results. `operands` has the names of the fields that it has read, with
/// spaces between them, and `fingerprints` has the words of each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_logbook_note(
    operation: *const c_char,
    results: *const f64,
    count: usize,
    operands: *const c_char,
    fingerprints: *const u32,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (operation, names) =
            (text("operation", operation)?, text("operands", operands)?.to_string_lossy());
        let names = names.split_whitespace();
        let words =
            input::<FingerprintWords>("fingerprints", fingerprints.cast(), names.clone().count())?;
        let operands: Vec<_> =
            names.zip(words.iter().copied().map(Fingerprint::from_words)).collect();
        Ok(logbook::note(
            &operation.to_string_lossy(),
            input("results", results, count)?,
            &operands,
        )?)
    })
}

/// Keeps this thread's calls out of the log, until as many calls of `latsum_logbook_resume`.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_logbook_pause() {
    _ = PAUSES.try_with(|pauses| pauses.borrow_mut().push(logbook::pause()));
}

/// Ends this thread's last pause, if it has one.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_logbook_resume() {
    _ = PAUSES.try_with(|pauses| pauses.borrow_mut().pop());
}

/// For sums that are rounded apart from their reduction.
pub(crate) fn note_sums(operation: &str, sums: impl Iterator<Item = f64>) -> Result<(), Failure> {
    if logbook::detail().is_some() {
        logbook::note(operation, &sums.collect::<Vec<_>>(), &[])?;
    }
    Ok(())
}
