//! The C interface. `include/latsum.h` is generated from these files, comments included.

#![expect(clippy::missing_safety_doc, reason = "C has one rule for all: pointers must be valid")]

mod backend;
mod field;
mod pointers;
mod rounded;
mod status;
mod unrounded;

pub use self::backend::*;
pub use self::field::*;
pub use self::rounded::*;
pub use self::status::*;
pub use self::unrounded::*;
