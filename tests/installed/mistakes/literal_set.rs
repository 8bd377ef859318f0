//! The compiler should say: expected `Recorded<f64>`, found floating-point number

use latsum::*;

pub fn wrong(x: &mut Field<f64, Cpu>) {
    _ = site_fn!([x], x.set(1.0));
}
