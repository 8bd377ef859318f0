//! What the examples share.

pub(crate) mod backend;
pub(crate) mod unitary;
