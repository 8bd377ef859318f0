//! The compiler should say: cannot compare or branch

use latsum::*;

pub fn wrong(cpu: &Cpu) {
    _ = range_fn!(cpu, [i in 0..9], [], if i == 0 { i } else { -i });
}
