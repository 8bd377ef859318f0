//! The compiler should say: if they do not capture any variables

use latsum::*;

pub fn wrong(x: &Field<f64, Cpu>, alpha: f64) {
    _ = site_fn!([x], x * alpha);
}
