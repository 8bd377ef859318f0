//! The compiler should say: a literal needs `Number::constant(1.0)`

use latsum::*;

pub fn wrong(x: &Field<f64, Cpu>) {
    _ = site_fn!([x], (x, 1.0));
}
