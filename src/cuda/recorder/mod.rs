//! Turns a site function into CUDA, by running it once on numbers that record.

mod tape;
mod values;

use std::ops::Range;

use latsum_lattice::primitives::Word;

use self::values::{Assignable, Float, Integer};
use super::source::real_type;
use crate::Real;
use crate::cpu::with_default_float_mode;
use crate::site_function::{Context, SiteFunction};

/// A loop of at most this many lines is unrolled, so that several of its loads are in flight.
const SHORT_LOOP_LINES: usize = 32;

/// This divides the complex numbers in a spinor, in the links and in a propagator.
const SHORT_LOOP_COPIES: usize = 6;

/// The body of `site_function` in `kernels/sites.cu`, whose fields are the inputs, then the outputs.
pub(super) fn record<F: SiteFunction>(inputs: usize) -> String {
    // The function may work out its constants as it is recorded.
    with_default_float_mode(|| tape::fresh(|| F::apply(&mut Recorder { inputs })))
}

struct Recorder {
    inputs: usize,
}

impl Context<Float> for Recorder {
    type Index = Integer;

    fn index(&self, value: usize) -> Integer {
        Integer::splat(value as u64)
    }

    fn argument(&self, position: usize) -> Integer {
        Integer::of(format_args!("site.argument({position})"))
    }

    fn word(&self, index: Integer) -> Integer {
        index
    }

    fn site_index(&self) -> Integer {
        Integer::of(format_args!("site.index()"))
    }

    fn load<T: Real>(&self, input: usize, component: Integer) -> Float {
        Float::of(format_args!("site.load<{}>({input}, {component})", real_type(T::PRECISION)))
    }

    fn store<T: Real>(&mut self, output: usize, component: Integer, value: Float) {
        let (real, field) = (real_type(T::PRECISION), self.inputs + output);
        tape::write(format_args!("site.store<{real}>({field}, {component}, {value});"));
    }

    fn contribute(&mut self, sum: usize, term: Float) {
        tape::write(format_args!("site.terms[{sum}] = {term};"));
    }

    fn fold<const K: usize>(
        &mut self,
        range: Range<Integer>,
        start: [Float; K],
        mut step: impl FnMut(&mut Self, Integer, [Float; K]) -> [Float; K],
    ) -> [Float; K] {
        let (state, index) = (Assignable::new(start), range.start + 0);
        let body = tape::nested(|| state.assign(step(self, index, state.0)));
        let copies = if body.lines().count() <= SHORT_LOOP_LINES { SHORT_LOOP_COPIES } else { 1 };
        tape::write(format_args!("#pragma unroll {copies}"));
        tape::write(format_args!("for (; {index} < {}; ++{index}) {{\n{body}}}", range.end));
        state.0
    }
}
