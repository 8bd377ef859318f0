//! What the examples share.

pub(crate) mod job;
pub(crate) mod unitary;
