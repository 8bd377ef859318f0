//! The compiler should say: wrap integers and flags in `Key(..)`

use latsum::*;

pub fn wrong(x: &Field<f64, Cpu>, mu: usize) {
    _ = site_fn!([x, mu], x * x);
}
