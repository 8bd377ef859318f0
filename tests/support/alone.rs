//! For tests that spoil their process.

use std::process::Command;
use std::{env, thread};

const IS_ALONE: &str = "LATSUM_TEST_IS_ALONE";

/// Runs the body of the calling test in a process of its own.
pub(crate) fn alone(body: impl FnOnce()) {
    if env::var_os(IS_ALONE).is_some() {
        return body();
    }
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--include-ignored", "--nocapture"])
        .env(IS_ALONE, "1")
        .output()
        .unwrap();
    let has_passed = String::from_utf8_lossy(&output.stdout).contains(" 1 passed;");
    assert!(has_passed, "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
}

/// Runs `body` in a fork, which must end well within a minute.
pub(crate) fn forked(body: impl FnOnce() + std::panic::UnwindSafe) {
    let mut status = -1;
    // SAFETY: the caller is alone, so no other test's thread holds a lock. The child never returns.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            libc::_exit(std::panic::catch_unwind(body).is_err().into());
        }
        libc::waitpid(child, &raw mut status, 0);
    }
    assert_eq!(status, 0);
}
