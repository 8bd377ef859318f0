//! A vendor's shared library, which is opened at run time.

use std::ffi::OsStr;
use std::process;
use std::sync::atomic::{AtomicU32, Ordering};

use libloading::Library;

use super::Outcome;
use crate::error::{Error, Result};

pub(super) fn open(path: impl AsRef<OsStr>) -> Outcome<Library> {
    // SAFETY: loading a vendor's library runs only its own initialisers.
    unsafe { Library::new(path.as_ref()) }.map_err(describe)
}

/// # Safety
/// `F` must be the type of the function, which must not outlive the library.
pub(super) unsafe fn function<F: Copy>(library: &Library, name: &str) -> Outcome<F> {
    // SAFETY: the caller's promise.
    unsafe { library.get::<F>(name) }.map(|function| *function).map_err(describe)
}

/// The loader's own words are in the source of the error.
fn describe(error: libloading::Error) -> String {
    std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
}

/// Defines a library with a method for each of its functions, whose names lack their prefix.
macro_rules! functions {
    ($Table:ident { $(fn $name:ident($($argument:ident: $Type:ty),* $(,)?) -> $Result:ty;)* }) => {
        #[allow(non_snake_case)]
        pub(super) struct $Table {
            $($name: unsafe extern "C" fn($($Type),*) -> $Result,)*
            #[allow(dead_code, reason = "it keeps the functions loaded")]
            library: libloading::Library,
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl $Table {
            pub(super) fn of(library: libloading::Library, prefix: &str) -> Result<Self, String> {
                use $crate::gpu::driver::library::function;
                // SAFETY: the tests hold the types against the vendor's headers.
                $(let $name = unsafe { function(&library, &format!("{prefix}{}", stringify!($name))) }?;)*
                Ok(Self { $($name,)* library })
            }

            $(pub(super) unsafe fn $name(&self, $($argument: $Type),*) -> $Result {
                // SAFETY: the caller keeps to the vendor's manual.
                unsafe { (self.$name)($($argument),*) }
            })*
        }
    };
}
pub(super) use functions;

/// The process that has started a driver. That does not work in its forks, where latsum's locks may be held for ever too.
pub(super) struct Starter(AtomicU32, &'static str);

impl Starter {
    pub(super) const fn of(runtime: &'static str) -> Self {
        Self(AtomicU32::new(0), runtime)
    }

    pub(super) fn is_known(&self) -> bool {
        self.0.load(Ordering::Acquire) != 0
    }

    /// The first process to ask becomes the starter.
    pub(super) fn check(&self) -> Result<()> {
        let (Self(starter, runtime), process) = (self, process::id());
        if !self.is_known() {
            _ = starter.compare_exchange(0, process, Ordering::AcqRel, Ordering::Acquire);
        }
        if starter.load(Ordering::Acquire) == process {
            return Ok(());
        }
        let reason =
            format!("this process is a fork of one that has used {runtime}: start it anew instead");
        Err(Error::NoGpu { reason })
    }
}
