#![doc = include_str!("../../docs/loops.md")]

mod arguments;
mod estimate;
mod function;
mod handles;
mod inner;
mod user;

pub use self::arguments::Argument;
pub use self::function::RangeFn;
pub use self::handles::{Source, Target};
pub use self::inner::{Inner, Loops};
#[doc(hidden)]
pub use self::user::{axis, bind};
pub use crate::work::RangeError;
