//! The operations. Each is defined once, and handed to a back end's skeleton.

mod convert;
mod norm;
mod random;
mod sum;

pub(crate) use norm::norm2;
pub(crate) use sum::sum;
