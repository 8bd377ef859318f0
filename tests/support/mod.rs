//! What several test programs share.

#[allow(dead_code, reason = "not every test program has such tests")]
pub(crate) mod alone;
pub(crate) mod numbers;
pub(crate) mod oracle;
