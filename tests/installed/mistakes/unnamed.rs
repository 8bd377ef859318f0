//! The compiler should say: each argument has a name

use latsum::*;

pub fn wrong(x: &Field<f64, Cpu>) {
    _ = site_fn!([&x], x * x);
}
