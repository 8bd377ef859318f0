//! Turns a site function into CUDA, by running it once on numbers that record.

mod index;
mod place;
pub(in crate::gpu) mod range;
mod room;
mod tape;
mod values;

use std::ops::Range;

use latsum_lattice::addressing::Shift;
use latsum_lattice::site::{build, each_real};
use latsum_lattice::{FixedSite, Number, Precision, Real};

use self::index::Index;
use self::place::{Place, STAGED};
pub(crate) use self::range::RangeRecorder;
use self::room::RecordedRoom;
pub(super) use self::tape::Code;
pub(crate) use self::values::Recorded;
use self::values::{Assignable, Integer, in_cuda};
use super::sites::SiteVariant;
use crate::base::with_default_float_mode;
use crate::work::{Context, LocalContext, Room, Steps, WordContext};

/// A loop is unrolled until it has about this many loads in flight.
const LOADS_PER_LOOP: usize = 48;

/// These divide the complex numbers in a spinor, in the links and in a propagator.
const MOST_COPIES: usize = 12;
const MOST_COPIES_OF_UNKNOWN_LOOP: usize = 6;

/// The body of `site_function` in `kernels/sites/sites.cu`.
pub(super) fn record(variant: &SiteVariant, function: &dyn Fn(Recorder<'_>)) -> Code {
    let staged =
        || (0..variant.fields.len()).filter(|&field| variant.fields[field].packet.is_some());
    tape::fresh(|| {
        staged().for_each(|field| Place::own(variant, field).stage());
        // The function may work out its constants as it is recorded.
        with_default_float_mode(|| function(Recorder(variant)));
        for field in staged().filter(|&field| variant.fields[field].is_written) {
            tape::write(format_args!("{STAGED}{field}.store();"));
        }
    })
}

/// The context that records.
#[derive(Clone, Copy)]
pub struct Recorder<'a>(&'a SiteVariant);

impl<A: Real> LocalContext<Recorded<A>> for Recorder<'_> {
    type Index = Index;
    type Place = Place;

    fn scalar(self, position: Index) -> Recorded<A> {
        if position.constant().is_some_and(|position| self.0.resident.contains(&position)) {
            Recorded::of(format_args!("site.resident({position})"))
        } else {
            Recorded::of(format_args!("from_bits(site.argument({position}))"))
        }
    }

    fn reals(self, field: usize) -> Index {
        LocalContext::<Recorded<A>>::place(self, field).reals()
    }

    fn place(self, field: usize) -> Place {
        Place::own(self.0, field)
    }

    fn load<T: Real, S: FixedSite<Scalar = Recorded<A>>>(self, place: Place, first: Index) -> S {
        let (load, mut next) =
            (place.load_function(), place.components(T::PRECISION, first, S::REALS));
        tape::count(|counts| counts.loads += S::REALS);
        if place.field.loads_pairs && S::REALS == 2 {
            let (both, mut parts) =
                (tape::declare("auto", format_args!("load_both({})", next())), 0..);
            let mut next = || parts.next().expect("the range has no end");
            return build(Recorded::constant(0.0), || {
                Recorded::of(format_args!("{both}.parts[{}]", next()))
            });
        }
        build(Recorded::constant(0.0), || Recorded::of(format_args!("{load}({})", next())))
    }

    fn store<T: Real, S: FixedSite<Scalar = Recorded<A>>>(
        self,
        place: Place,
        first: Index,
        value: &S,
    ) {
        let mut store = place.storing(T::PRECISION, first, S::REALS);
        each_real(value, |real| store(&real));
    }

    fn contribute(self, sum: usize, term: Recorded<A>) {
        assert!(sum < self.0.signature.sums);
        tape::write(format_args!("site.terms[{sum}] = {term};"));
    }

    fn accumulate<const K: usize>(self, stream: usize, terms: [Recorded<A>; K]) {
        assert!(stream < self.0.signature.streams);
        let terms = terms.map(|term| term.to_string()).join(", ");
        tape::write(format_args!("site.accumulate<{K}>({stream}, {{{terms}}});"));
    }

    fn compete(self, maximum: usize, candidate: Recorded<A>) {
        assert!(maximum < self.0.signature.maxima);
        tape::write(format_args!("site.candidates[{maximum}] = {candidate};"));
    }

    fn fold<S: FixedSite<Scalar = Recorded<A>>>(
        self,
        Range { start, end }: Range<Index>,
        state: S,
        mut step: impl FnMut(Index, S) -> S,
    ) -> S {
        let len = start.constant().zip(end.constant()).map(|(start, end)| end - start);
        if len == Some(0) {
            return state;
        }
        let (state, index) = (Assignable::new(state), Index::of(format_args!("{start}")));
        let body = tape::nested(|| state.assign(step(index, state.0)));
        write_loop(index, end, len, &body);
        state.0
    }
}

impl<A: Real> Context<Recorded<A>> for Recorder<'_> {
    in_cuda! {
        argument(self, position: Index) -> Index = "site.argument({position})";
        batch(self) -> Index = "site.batch";
        parity(self) -> Recorded<A> = "site.parity()";
    }

    fn dimensions(self) -> usize {
        self.0.dimensions
    }

    fn coordinate(self, direction: usize) -> Recorded<A> {
        assert!(direction < self.0.dimensions);
        Recorded::of(format_args!("site.global().coordinates[{direction}]"))
    }

    fn load_neighbour<T: Real, S: FixedSite<Scalar = Recorded<A>>>(
        self,
        field: usize,
        shift: &Shift,
        first: usize,
    ) -> S {
        let shift = shift.map(|steps| steps.cast_unsigned().into());
        self.load::<T, S>(Place::new(self.0, field, &shift), first.into())
    }
}

fn write_loop(index: Index, end: Index, len: Option<usize>, body: &Code) {
    let copies = match len {
        // Each turn is much work, and copies of it would be slow to compile.
        _ if body.counts.rooms > 0 => 1,
        // Registers cannot be indexed.
        Some(all) if body.counts.staged > 0 => all,
        _ => copies(len, body.counts.loads),
    };
    tape::write(format_args!("#pragma unroll {copies}"));
    tape::write(format_args!("for (; {index} < {end}; ++{index}) {{\n{body}}}"));
}

fn copies(len: Option<usize>, loads: usize) -> usize {
    let most = LOADS_PER_LOOP.checked_div(loads).unwrap_or(1).clamp(1, MOST_COPIES);
    let len = len.unwrap_or(MOST_COPIES_OF_UNKNOWN_LOOP);
    let divisor = (1..=most).rfind(|&copies| len.is_multiple_of(copies));
    divisor.filter(|&copies| 2 * copies > most.min(len)).unwrap_or(most)
}

impl WordContext<Recorded<f64>> for Recorder<'_> {
    type Room = RecordedRoom;

    in_cuda! {
        word(self, index: Index) -> Integer = "{index}";
        site_index(self) -> Integer = "site.index()";
    }

    fn fixed_reals(self, field: usize) -> usize {
        self.0.fields[field].reals.expect("the field's type fixes its size")
    }

    fn kept(self) -> RecordedRoom {
        RecordedRoom::KEPT
    }

    fn room(self, _: usize, len: usize) -> RecordedRoom {
        RecordedRoom::declare(len)
    }

    fn moved(self, shift: Steps<Index>, direction: Index, steps: isize) -> Steps<Index> {
        std::array::from_fn(|k| match (shift[k], direction.constant()) {
            (total, _)
                if k >= self.0.dimensions || direction.constant().is_some_and(|own| own != k) =>
            {
                total
            }
            (Index::Constant(total), Some(_)) => total.wrapping_add_signed(steps).into(),
            (total, _) => Index::of(format_args!("{total} + ({direction} == {k} ? {steps} : 0)")),
        })
    }

    fn load_room(
        self,
        field: usize,
        shift: &Steps<Index>,
        first: Index,
        room: RecordedRoom,
    ) -> RecordedRoom {
        let place = Place::new(self.0, field, shift);
        let (load, mut next) =
            (place.load_function(), place.components(place.field.precision, first, room.len()));
        (0..room.len())
            .for_each(|k| room.set(k.into(), Recorded::of(format_args!("{load}({})", next()))));
        room
    }

    fn store_room(self, field: usize, first: Index, room: RecordedRoom) {
        let mut store = Place::own(self.0, field).storing(Precision::F64, first, room.len());
        (0..room.len()).for_each(|k| store(&room.get(k.into())));
    }

    fn place_in(self, list: usize, member: Index) -> Place {
        Place::own(self.0, list).of_member(member)
    }

    fn load_integer<T: Real>(self, place: Place) -> Recorded<f64> {
        let integer = if T::PRECISION == Precision::F32 { "int" } else { "i64" };
        Recorded::of(format_args!(
            "*(const {integer}*)({})",
            place.components(T::PRECISION, 0.into(), 1)()
        ))
    }

    fn rounded_to<T: Real>(self, x: Recorded<f64>) -> Recorded<f64> {
        x.converted::<T>().converted()
    }
}
