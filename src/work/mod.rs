//! What a back end is handed, and what it gives back. It names neither back end.

mod arguments;
mod halos;
mod memory;
mod operand;
mod range;
mod range_context;
mod range_error;
mod site;
mod site_context;
mod table;
mod totals;

pub(crate) use self::arguments::{Arguments, KeyBytes};
pub(crate) use self::halos::{Depot, Ghosts, Route, Selection, SharedDepot, Zone};
pub(crate) use self::memory::{Memory, PinnedBytes, Ticket};
pub(crate) use self::operand::{Access, Operand, Packing};
pub(crate) use self::range::{
    Bounds, BufferOperand, Prefixes, RangeSignature, RangeWork, Scan, finish_range,
};
pub(crate) use self::range_context::RangeContext;
pub use self::range_error::RangeError;
pub(crate) use self::range_error::{Cause, Fault, Label};
pub(crate) use self::site::{PerField, ProductShape, Returns, SiteSignature, SiteWork};
pub(crate) use self::site_context::{Context, LocalContext, Room, Steps, WordContext, moved};
pub(crate) use self::table::{Entries, Pair, Stray, Table};
pub(crate) use self::totals::{Candidate, Pending, Totals};
