//! What several test programs share.

pub(crate) mod numbers;
pub(crate) mod oracle;
