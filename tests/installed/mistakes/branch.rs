//! The compiler should say: cannot compare or branch

use latsum::*;

pub fn wrong(x: &Field<f64, Cpu>) {
    _ = site_fn!([x], if x > 0.0 { x } else { -x });
}
