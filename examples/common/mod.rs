//! What the examples share.

#[path = "../../src/bin/latsum/flags.rs"]
mod flags;
pub(crate) mod job;
pub(crate) mod links;
pub(crate) mod unitary;
