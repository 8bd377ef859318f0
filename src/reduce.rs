//! The reducers of [`range_fn!`](crate::range_fn) and [`inner_reduce!`](crate::inner_reduce).
//!
//! A body returns the term of each. A sum needs none: return the number or the integer itself.
//!
//! ```
//! # use latsum::*;
//! # let cpu = Cpu::new();
//! let x = Buffer::from_slice(&cpu, [4], &[2.0_f64, -1.0, 4.0, -1.0])?;
//! let (product, least, last_positive) = range_fn!(&cpu, [i in 0..4], [x = &x], {
//!     let x = x.at([i]);
//!     (reduce::product(x), reduce::min_at(x, [i]), reduce::last(x.greater_than(0.0), [i]))
//! })
//! .run()?;
//! assert_eq!((product, least, last_positive), (8.0, Some((-1.0, [1])), Some([2])));
//! # Ok::<(), Error>(())
//! ```

pub use latsum_lattice::reduce::{
    Reducer, all, any, bit_and, bit_or, first, keep, last, max, max_at, min, min_at, min_max,
    min_max_at, product,
};
pub use latsum_lattice::value::{In, Value};
