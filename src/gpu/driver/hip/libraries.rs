//! Finds AMD's runtime, and the hiprtc that goes with it.

use std::env;
use std::ffi::{CStr, c_char, c_int};
use std::path::PathBuf;

use libloading::os::unix::{Library, RTLD_LAZY};
use once_cell::race::OnceBox;

use super::api::{Api, hipError_t, hipSuccess};
use crate::gpu::driver::rtc::Rtc;
use crate::gpu::driver::{Outcome, library};

const NAMES: [&str; 3] = ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6"];

/// One that the program has loaded comes first, as two runtimes would not know each other's memory.
pub(super) fn runtime() -> Outcome<&'static Api> {
    static API: OnceBox<Api> = OnceBox::new();
    API.get_or_try_init(|| {
        // SAFETY: this loads nothing.
        let loaded =
            |name| unsafe { Library::open(Some(name), RTLD_LAZY | libc::RTLD_NOLOAD) }.ok();
        let library = NAMES
            .into_iter()
            .find_map(loaded)
            .map_or_else(|| first_of(NAMES, library::open), |found| Ok(found.into()));
        let library = library.map_err(|broken| match broken {
            Some(reason) => format!("AMD's runtime does not load: {reason}"),
            None => "AMD's runtime (libamdhip64) was not found".into(),
        })?;
        let api = Api::of(library, "hip")
            .map_err(|reason| format!("AMD's runtime is not that of ROCm 6 or later: {reason}"));
        api.map(Box::new)
    })
}

/// That which `LATSUM_HIPRTC` names, or else the one of this version of the runtime. Also gives its path.
pub(super) fn compiler(version: c_int) -> Outcome<(Rtc, PathBuf)> {
    let open = |path: PathBuf| Rtc::open(&path, "hiprtc").map(|rtc| (rtc, path));
    if let Some(path) = env::var_os("LATSUM_HIPRTC").filter(|path| !path.is_empty()) {
        return open(PathBuf::from(&path)).map_err(|reason| {
            format!("LATSUM_HIPRTC is {path:?}, which does not open as hiprtc: {reason}")
        });
    }
    let own = format!("libhiprtc.so.{}", version / 10_000_000);
    first_of([&own, "libhiprtc.so"], |name| open(name.into())).map_err(|broken| match broken {
        Some(reason) => format!("hiprtc does not load: {reason}"),
        None => format!("hiprtc ({own}) was not found. Put its folder on LD_LIBRARY_PATH, or its path in LATSUM_HIPRTC"),
    })
}

/// The error has the loader's words if one is there and does not load, as when it lacks another library.
fn first_of<'a, T>(
    names: impl IntoIterator<Item = &'a str>,
    open: impl Fn(&'a str) -> Outcome<T>,
) -> Result<T, Option<String>> {
    let mut broken = None;
    for name in names {
        match open(name) {
            Ok(library) => return Ok(library),
            Err(reason)
                if reason.starts_with(&format!("{name}:")) || !cfg!(target_os = "linux") => {}
            Err(reason) => broken = broken.or(Some(reason)),
        }
    }
    Err(broken)
}

impl Api {
    /// Whether a call has succeeded, where it may also give one `other` status.
    pub(super) fn is_success(&self, status: hipError_t, other: hipError_t) -> Outcome<bool> {
        if status == hipSuccess {
            return Ok(true);
        }
        // SAFETY: these take any status, and give a C string or null.
        unsafe {
            // Or else the host program would take it for an error of its own.
            self.GetLastError();
            let text = |text: *const c_char| {
                if text.is_null() { "".into() } else { CStr::from_ptr(text).to_string_lossy() }
            };
            if status == other {
                return Ok(false);
            }
            Err(format!(
                "{} ({})",
                text(self.GetErrorString(status)),
                text(self.GetErrorName(status))
            ))
        }
    }

    pub(super) fn check(&self, status: hipError_t) -> Outcome<()> {
        self.is_success(status, hipSuccess).map(drop)
    }
}
