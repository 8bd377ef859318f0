//! The compiler should say: sums, minima and maxima take their site values in f64

use latsum::*;

pub fn wrong(x: &Field<f64, Cpu>) {
    _ = site_fn!(f32, [x], x * x);
}
