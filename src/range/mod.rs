#![doc = include_str!("../../docs/loops.md")]

mod arguments;
mod call;
mod context;
mod error;
mod estimate;
mod function;
mod handles;
mod inner;
mod probe;
mod user;
mod work;

pub use self::arguments::Argument;
pub(crate) use self::context::RangeContext;
pub use self::error::RangeError;
pub(crate) use self::error::{Cause, Fault};
pub use self::function::RangeFn;
pub use self::handles::{Source, Target};
pub use self::inner::{Inner, Loops};
#[doc(hidden)]
pub use self::user::{axis, bind};
pub(crate) use self::work::{Bounds, BufferOperand, Prefixes, RangeWork, Scan, Signature, finish};
