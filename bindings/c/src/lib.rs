//! The C interface. `include/latsum.h` is generated from these files, comments included.

#![expect(clippy::missing_safety_doc, reason = "C has one rule for all: pointers must be valid")]

mod accumulator;
mod backend;
mod basis;
mod binned;
mod comparisons;
mod deferred;
mod extrema;
mod field;
mod logbook;
mod output;
mod pointers;
mod reductions;
mod rounded;
mod scalar;
mod status;
mod threads;
mod unrounded;
mod updates;

pub use self::accumulator::*;
pub use self::backend::*;
pub use self::basis::*;
pub use self::binned::*;
pub use self::comparisons::*;
pub use self::deferred::*;
pub use self::extrema::*;
pub use self::field::*;
pub use self::logbook::*;
pub use self::output::*;
pub use self::reductions::*;
pub use self::rounded::*;
pub use self::scalar::*;
pub use self::status::*;
pub use self::threads::*;
pub use self::unrounded::*;
pub use self::updates::*;

/// The library's release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn latsum_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
