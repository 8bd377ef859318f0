//! A dry run of a body. Its code cannot depend on values, so one run on zeros shows which buffers
//! it takes its own elements of, and whether it has inner reductions.

use std::cell::{Cell, RefCell};

use latsum_lattice::Int;
use latsum_lattice::reduce::Plan;
use latsum_lattice::value::{In, Value};

use crate::base::Element;
use crate::work::{Cause, RangeContext};

#[derive(Default)]
pub struct RangeProbe {
    pub(crate) pointwise: RefCell<Vec<usize>>,
    pub(crate) has_team: Cell<bool>,
}

impl RangeContext<f64> for &RangeProbe {
    fn load_own<T: Element>(self, buffer: usize) -> u64 {
        self.pointwise.borrow_mut().push(buffer);
        0
    }

    fn store_own<T: Element>(self, buffer: usize, _: u64) {
        self.load_own::<T>(buffer);
    }

    fn in_team<R>(self, work: impl FnOnce(usize, Int<f64>) -> R) -> R {
        self.has_team.set(true);
        work(1, 0.into())
    }

    fn argument(self, _: usize) -> u64 {
        0
    }
    fn gather<T: Element>(self, _: usize, _: Int<f64>) -> u64 {
        0
    }
    fn fail_where(self, _: bool, _: Cause, _: Int<f64>) {}
    fn give(self, _: usize, _: u64) {}
    fn fold<V: Value>(
        self,
        count: Int<f64>,
        start: In<V, f64>,
        step: impl Fn(Int<f64>, In<V, f64>) -> In<V, f64>,
    ) -> In<V, f64> {
        step(count, start)
    }
    fn pairwise<P: Plan>(
        self,
        count: Int<f64>,
        state: impl Fn(Int<f64>) -> In<P::State, f64>,
    ) -> In<P::State, f64> {
        state(count)
    }
    fn prefixes<P: Plan>(
        self,
        count: Int<f64>,
        step: impl Fn(Int<f64>, In<P::State, f64>) -> (In<P::State, f64>, In<P::State, f64>),
    ) -> In<P::State, f64> {
        step(count, P::identity().splat()).1
    }
    fn scatter<T: Element>(self, _: usize, _: bool, _: Int<f64>, _: u64) {}
    fn exchange(self, word: u64, _: usize) -> u64 {
        word
    }
    fn redo_nans<V: Value>(
        self,
        sums: In<V, f64>,
        _: usize,
        _: Int<f64>,
        _: impl Fn(Int<f64>) -> In<V, f64>,
    ) -> In<V, f64> {
        sums
    }
}
