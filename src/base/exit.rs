//! The end of the process.

/// Has a function called when the process exits, whatever language its `main` is in.
pub(crate) fn at_exit(function: extern "C" fn()) {
    // SAFETY: the C library also calls it, and then forgets it, if latsum is unloaded before.
    unsafe { libc::atexit(function) };
}
