//! Turns the body of a loop, and the join and the finish of its plan, into CUDA.

use std::cell::Cell;
use std::fmt::Display;

use latsum_lattice::reduce::Plan;
use latsum_lattice::value::{self, In, Value};
use latsum_lattice::{Double, Int, Number};

use super::tape::{self, Code};
use super::values::{Condition, Integer, Recorded};
use crate::base::{Element, Kind, with_default_float_mode};
use crate::gpu::codegen::element_type;
use crate::gpu::codegen::ranges::RangeVariant;
use crate::work::{Cause, RangeContext};

type N = Recorded<f64>;

/// An inner loop of fewer lines than this is unrolled, to have several loads in flight.
const SHORT_LOOP: usize = 149;

/// The body of `body` in `kernels/loops/range.cuh`.
pub(in crate::gpu) fn body(variant: &RangeVariant, function: &dyn Fn(RangeRecorder<'_>)) -> Code {
    let (team, depth) = (&Cell::new(variant.team), &Cell::new(0));
    with_default_float_mode(|| tape::fresh(|| function(RangeRecorder { variant, team, depth })))
}

/// The functions `join` and `finish` there.
pub(in crate::gpu) fn plan<P: Plan>() -> String {
    let finish = || {
        let (sums, mut overflows) = (words::<P::Sums>("sums"), false.splat::<N>());
        let result = P::finish::<N>(sums, words::<P::State>("state.at"), &mut overflows);
        value::write::<P::Output, N>(result, |k, word| {
            tape::write(format_args!("result[{k}] = {word};"))
        });
        tape::write(format_args!("return {overflows};"));
    };
    let [join, finish] = with_default_float_mode(|| [tape::fresh(join::<P>), tape::fresh(finish)]);
    format!(
        "DEVICE State join(const State& left, const State& right) {{\n{join}}}\n\
         DEVICE bool finish(const u64* sums, const State& state, u64* result) {{\n{finish}}}\n"
    )
}

fn join<P: Plan>() {
    let (left, right) = (words::<P::State>("left.at"), words::<P::State>("right.at"));
    give_back::<P::State>(P::join::<N>(left, right));
}

fn join_function<P: Plan>() -> String {
    let (len, join) = (P::State::WORDS, tape::nested(join::<P>));
    format!("[](const Words<{len}>& left, const Words<{len}>& right) {{\n{join}}}")
}

/// The value in an array of words.
fn words<V: Value>(array: impl Display) -> In<V, N> {
    value::read::<V, N>(|k| Integer::of(format_args!("{array}[{k}]")))
}

/// An expression of the type `Words`.
fn listed<V: Value>(value: In<V, N>) -> String {
    let mut words = Vec::new();
    value::write::<V, N>(value, |_, word| words.push(word.to_string()));
    format!("Words<{}>{{{{{}}}}}", V::WORDS, words.join(", "))
}

fn give_back<V: Value>(value: In<V, N>) {
    tape::write(format_args!("return {};", listed::<V>(value)));
}

/// The context that records.
#[derive(Clone, Copy)]
pub struct RangeRecorder<'a> {
    variant: &'a RangeVariant,
    /// The threads that would share a reduction here.
    team: &'a Cell<usize>,
    /// Of inner loops.
    depth: &'a Cell<usize>,
}

impl RangeRecorder<'_> {
    pub(crate) fn indices<const D: usize>(self) -> [Int<N>; D] {
        std::array::from_fn(|axis| Int::from_word(Integer::of(format_args!("point.index({axis})"))))
    }

    fn own(self, buffer: usize, kind: Kind) -> String {
        let array = self.variant.arrays[buffer];
        assert!(array.is_pointwise && array.kind == kind);
        format!("point.own<{}, {}>({buffer})", element_type(kind), array.is_in_a_row)
    }

    /// The body of an inner loop, whose counter is `k`.
    fn inner_loop(self, body: impl FnOnce(Int<N>)) -> Code {
        self.depth.update(|depth| depth + 1);
        let body = tape::nested(|| body(Int::from_word(Integer::of(format_args!("k")))));
        self.depth.update(|depth| depth - 1);
        tape::count(|counts| counts.loops += 1);
        body
    }
}

impl RangeContext<N> for RangeRecorder<'_> {
    fn argument(self, position: usize) -> Integer {
        let kind = if self.variant.resident.contains(&position) { "resident" } else { "argument" };
        Integer::of(format_args!("point.{kind}({position})"))
    }

    fn load_own<T: Element>(self, buffer: usize) -> Integer {
        // What a launch does not write may be loaded ahead of its stores.
        let load = if self.variant.arrays[buffer].is_written { "*" } else { "__ldg" };
        Integer::of(format_args!("widened({load}({}))", self.own(buffer, T::KIND)))
    }

    fn store_own<T: Element>(self, buffer: usize, word: Integer) {
        assert!(self.depth.get() == 0, "an inner loop cannot write");
        tape::write(format_args!("point.store({}, {word});", self.own(buffer, T::KIND)));
    }

    fn gather<T: Element>(self, buffer: usize, offset: Int<N>) -> Integer {
        let (element, offset) = (element_type(T::KIND), offset.to_word());
        Integer::of(format_args!("point.gather<{element}>({buffer}, {offset})"))
    }

    fn scatter<T: Element>(
        self,
        buffer: usize,
        mask: Condition<f64>,
        offset: Int<N>,
        word: Integer,
    ) {
        let (element, offset) = (element_type(T::KIND), offset.to_word());
        tape::write(format_args!(
            "if ({mask}) point.scatter<{element}>({buffer}, {offset}, {word});"
        ));
    }

    fn fail_where(self, mask: Condition<f64>, cause: Cause, value: Int<N>) {
        let (code, value) = (cause.code(), value.to_word());
        tape::write(format_args!("point.fault.note({mask}, {code}, {value});"));
    }

    fn give(self, k: usize, word: Integer) {
        assert!(k < self.variant.signature.sums + self.variant.signature.state);
        tape::write(format_args!("point.term.words[{k}] = {word};"));
    }

    fn fold<V: Value>(
        self,
        count: Int<N>,
        start: In<V, N>,
        step: impl Fn(Int<N>, In<V, N>) -> In<V, N>,
    ) -> In<V, N> {
        let state = tape::declare("auto", format_args!("{}", listed::<V>(start)));
        let step = self.inner_loop(|k| {
            let next = listed::<V>(step(k, words::<V>(format_args!("{state}.at"))));
            tape::write(format_args!("{state} = {next};"));
        });
        let is_short = step.lines() < SHORT_LOOP && step.counts.loops == 0;
        let (copies, count) = (if is_short { 4 } else { 1 }, count.to_word());
        tape::write(format_args!(
            "repeat<{copies}>(point.fault, {count}, [&](u64 k) {{\n{step}}});"
        ));
        words::<V>(format_args!("{state}.at"))
    }

    fn pairwise<P: Plan>(
        self,
        count: Int<N>,
        state: impl Fn(Int<N>) -> In<P::State, N>,
    ) -> In<P::State, N> {
        let (len, count) = (P::State::WORDS, count.to_word());
        let (leaf, join) =
            (self.inner_loop(|k| give_back::<P::State>(state(k))), join_function::<P>());
        let root =
            format_args!("pairwise<{len}>(point.fault, {count}, [&](u64 k) {{\n{leaf}}}, {join})");
        words::<P::State>(format_args!("{}.at", tape::declare("auto", root)))
    }

    fn prefixes<P: Plan>(
        self,
        count: Int<N>,
        step: impl Fn(Int<N>, In<P::State, N>) -> (In<P::State, N>, In<P::State, N>),
    ) -> In<P::State, N> {
        let (len, count, join) = (P::State::WORDS, count.to_word(), join_function::<P>());
        let last =
            tape::declare("auto", format_args!("{}", listed::<P::State>(P::identity().splat())));
        let step = self.inner_loop(|k| {
            let (state, other) = step(k, words::<P::State>("prefix.at"));
            tape::write(format_args!("{last} = {};", listed::<P::State>(other)));
            give_back::<P::State>(state);
        });
        tape::write(format_args!(
            "prefixes<{len}>({count}, {last}, [&](u64 k, const Words<{len}>& prefix) {{\n{step}}}, {join});"
        ));
        words::<P::State>(format_args!("{last}.at"))
    }

    fn in_team<R>(self, work: impl FnOnce(usize, Int<N>) -> R) -> R {
        let size = self.team.replace(1);
        let result = work(size, Int::from_word(Integer::of(format_args!("threadIdx.x % {size}"))));
        self.team.set(size);
        if size > 1 {
            tape::write(format_args!("share_fault(point.fault);"));
        }
        result
    }

    fn exchange(self, word: Integer, bit: usize) -> Integer {
        Integer::of(format_args!("exchange({word}, {bit})"))
    }

    fn redo_nans<V: Value>(
        self,
        sums: In<V, N>,
        team: usize,
        count: Int<N>,
        term: impl Fn(Int<N>) -> In<V, N>,
    ) -> In<V, N> {
        let mut has_nan = false.splat::<N>();
        value::write::<V, N>(sums, |_, sum| {
            has_nan = has_nan | !N::from_word(sum).equals(N::from_word(sum))
        });
        let (sums, count) =
            (tape::declare("auto", format_args!("{}", listed::<V>(sums))), count.to_word());
        let leaf = self.inner_loop(|k| give_back::<V>(term(k)));
        tape::write(format_args!(
            "if ({has_nan}) {sums} = redo_nans<{team}>(point.fault, {sums}, {count}, [&](u64 k) {{\n{leaf}}});"
        ));
        words::<V>(format_args!("{sums}.at"))
    }
}
