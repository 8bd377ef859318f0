//! The compiler should say: no method named `set`

use latsum::*;

pub fn wrong(x: &Field<f64, Cpu>) {
    _ = site_fn!([x], x.set(x + x));
}
