//! `site_fn!`: a function of one site that a user writes, once for all back ends.

mod arguments;
mod handles;
mod user;

pub use self::arguments::{Argument, Coordinates, Key, Neighbours, Reborrow};
pub use self::handles::{Output, Position, Stencil};
pub use self::user::{SiteFn, bind};
