//! The compiler should say: write `range_fn!(&backend,

use latsum::*;

pub fn wrong() {
    _ = range_fn!([i in 0..9], [], i);
}
