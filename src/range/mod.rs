#![doc = include_str!("../../docs/loops.md")]

mod arguments;
mod function;
mod handles;
mod inner;
mod rows;
mod user;

pub use self::arguments::Argument;
pub use self::function::RangeFn;
pub use self::handles::{Source, Target};
pub use self::inner::{Inner, Loops};
pub use self::rows::{Row, Rows};
#[doc(hidden)]
pub use self::user::{axis, bind};
pub use crate::work::RangeError;
