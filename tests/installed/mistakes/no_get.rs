//! The compiler should say: needs `.get()`

use latsum::*;

pub fn wrong(x: &Field<f64, Cpu>) {
    _ = site_fn!([x = Neighbours(x)], x.shift(0, 1));
}
