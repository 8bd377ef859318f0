//! From an operation and its operands to a skeleton's work: the checks, the halos before it, and the
//! merging of the ranks' results after it.

mod bins;
mod checks;
mod fingerprint;
mod halos;
mod logged;
mod merge;
mod operation;
mod range;
mod range_probe;
mod regroup;
mod request;
mod site;
mod site_probe;
mod storage;

pub(crate) use self::bins::{Binned, Bins, Wanted};
pub(crate) use self::fingerprint::fingerprint;
pub(crate) use self::logged::Logged;
pub(crate) use self::operation::{LocalOperation, Operation};
pub(crate) use self::range::RangeCall;
pub(crate) use self::range_probe::RangeProbe;
pub(crate) use self::regroup::Needs;
pub(crate) use self::request::Request;
pub(crate) use self::site::SiteCall;
pub(crate) use self::site_probe::SiteProbe;
pub(crate) use self::storage::{Stored, StoredMut};
