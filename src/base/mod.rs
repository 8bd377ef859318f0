//! What all else stands on: exact sums, and the host's memory, threads and floating-point mode.

pub(crate) mod element;
pub(crate) mod exact;
#[allow(unsafe_code)]
pub(crate) mod exit;
pub(crate) mod fingerprint;
#[allow(unsafe_code)]
mod float_mode;
pub(crate) mod host_memory;
mod message;
pub(crate) mod parallel;
pub(crate) mod replacement;
mod reused;
mod stack;
#[allow(unsafe_code)]
pub(crate) mod threads;

use std::sync::{LockResult, PoisonError};

pub use self::element::Element;
pub(crate) use self::element::Kind;
pub use self::exact::ExactSum;
pub use self::fingerprint::Fingerprint;
pub use self::float_mode::with_default_float_mode;
pub(crate) use self::message::Message;
pub(crate) use self::reused::{Reused, Spare};
pub(crate) use self::stack::Stack;
pub use self::threads::Threads;

/// A closure that is always inlined. SIMD code needs that: in a function that lacks its instruction
/// set, each instruction becomes a call.
macro_rules! inlined {
    ($closure:expr) => {
        #[inline(always)]
        $closure
    };
}

/// The same outside a list of arguments, where Rust allows no attribute. Do not pass it as `FnOnce`.
macro_rules! inlined_value {
    ($closure:expr) => {
        std::convert::identity($crate::base::inlined!($closure))
    };
}
pub(crate) use {inlined, inlined_value};

/// No lock here guards anything that a panic could leave half changed.
pub(crate) fn unpoisoned<T>(locked: LockResult<T>) -> T {
    locked.unwrap_or_else(PoisonError::into_inner)
}
