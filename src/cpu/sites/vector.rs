//! The context of a site function on SIMD lanes.

use std::marker::PhantomData;
use std::ops::Range;

use latsum_lattice::addressing::Shift;
use latsum_lattice::primitives::{Double, Word};
use latsum_lattice::{FixedSite, Geometry, Number, Precision, Real};

use super::fields::RawField;
use super::room::Vectors;
use super::step::{Sites, Step};
use super::traversal::SITES_PER_STEP;
use crate::base::{inlined, inlined_value};
use crate::cpu::columns::COLUMNS;
use crate::cpu::simd::{
    CACHE_LINE, Floats, Isa, Lanewise, MAX_WIDTH, Words, instructions, prefetch, prefetch_far,
};
use crate::work::{Context, LocalContext, Room, Steps, WordContext, moved};

/// As many sites as fill a vector of `L`.
#[derive(Clone, Copy)]
pub struct SiteVector<'a, L> {
    step: &'a Step<'a>,
    sites: Sites,
    /// Counted from the step's first.
    batch: usize,
    lanewise: PhantomData<L>,
}

/// It has copies of what it needs, which the compiler need not load again after each store.
#[derive(Clone, Copy)]
pub struct Place {
    field: usize,
    /// The first component. It is null if the sites do not lie side by side.
    first: *mut u8,
    lanes: usize,
    reals: usize,
    precision: Precision,
    is_written: bool,
    /// In a large list, the slots up to the next outer site that is visited, which each load prefetches from.
    ahead: Option<usize>,
}

impl Place {
    #[inline(always)]
    fn new(number: usize, field: &RawField, offset: Option<usize>) -> Self {
        let &RawField { data, precision, reals, is_written, .. } = field;
        let first = match offset {
            Some(offset) => data.wrapping_add(offset * precision.bytes()),
            None => std::ptr::null_mut(),
        };
        Self {
            field: number,
            first,
            lanes: field.addressing.lanes,
            reals,
            precision,
            is_written,
            ahead: None,
        }
    }

    /// Prefetches a load's share of the next outer site, in the order of memory. Bursts would stall.
    #[inline(always)]
    fn share_of_next<T, L: Lanewise>(
        self,
        [slot, ahead]: [usize; 2],
        [first, len]: [usize; 2],
        fetch: impl Fn(*const u8),
    ) {
        let lane = slot & (self.lanes - 1);
        let next = ahead.wrapping_mul(self.reals).wrapping_add(first * self.lanes + lane * len);
        let share = self.first.cast::<T>().wrapping_sub(lane).wrapping_add(next);
        for line in 0..(len * L::WIDTH * size_of::<T>()).div_ceil(CACHE_LINE) {
            fetch(share.cast::<u8>().wrapping_add(line * CACHE_LINE));
        }
    }

    /// Some components, which the field is sure to have.
    #[inline(always)]
    fn components<T: Real>(self, [first, len]: [usize; 2]) -> Range<usize> {
        assert!(self.precision == T::PRECISION && len <= self.reals);
        assert!(first <= self.reals - len);
        first..first + len
    }
}

impl<'a, L: Lanewise> SiteVector<'a, L> {
    #[inline(always)]
    pub(super) fn new(step: &'a Step<'a>, sites: Sites, batch: usize) -> Self {
        Self { step, sites, batch, lanewise: PhantomData }
    }

    #[inline(always)]
    fn set_term(self, result: usize, term: Floats<L>) {
        let terms = self.step.terms()[result].as_ptr().cast::<[f64; SITES_PER_STEP]>();
        // SAFETY: that is the type within, and nothing else refers into the cell.
        term.store(&mut unsafe { &mut *terms }[self.sites.first..]);
    }

    /// A site nearby, of which the `run` of components is about to be read. That is its first, and its length.
    #[inline(always)]
    fn neighbour<T>(self, number: usize, shift: &Shift, run: [usize; 2]) -> Place {
        let fields = &self.step.job.fields;
        let offset = self.step.locate_neighbour(number, self.sites, shift);
        let place = Place::new(number, &fields.all[number], offset);
        if let Some(offset) = offset.filter(|_| fields.are_large) {
            // The next outer site will most likely ask for the next one here.
            place.share_of_next::<T, L>([offset, place.lanes], run, prefetch);
        }
        place
    }

    /// Where the vector of a run's first component can be read, and how far apart the others are.
    #[inline(always)]
    fn source<T: Real>(self, place: Place, run: [usize; 2]) -> (*mut T, usize) {
        let components = place.components::<T>(run);
        if let Some(ahead) = place.ahead {
            let fetch = inlined_value!(|line: *const u8| prefetch_far(line.addr()));
            place.share_of_next::<T, L>([self.sites.slot, ahead], run, fetch);
        }
        if place.first.is_null() {
            std::hint::cold_path();
            let (field, live) = (place.field, self.sites.live);
            // SAFETY: the type and the components were just checked.
            return (unsafe { self.step.transfer::<T, false>(field, live, components) }, MAX_WIDTH);
        }
        (place.first.cast::<T>().wrapping_add(run[0] * place.lanes), place.lanes)
    }

    /// The same for `write`, which may write each vector of the run there.
    #[inline(always)]
    fn store_with<T: Real>(self, place: Place, run: [usize; 2], write: impl FnOnce(*mut T, usize)) {
        assert!(place.is_written);
        let components = place.components::<T>(run);
        let (to, stride) = if place.first.is_null() {
            std::hint::cold_path();
            (self.step.room(run[1]).cast::<T>(), MAX_WIDTH)
        } else {
            (place.first.cast::<T>().wrapping_add(run[0] * place.lanes), place.lanes)
        };
        write(to, stride);
        if place.first.is_null() {
            std::hint::cold_path();
            // SAFETY: the type, the components and the right to write were just checked.
            unsafe { self.step.transfer::<T, true>(place.field, self.sites.live, components) };
        }
    }
}

impl<L: Lanewise> LocalContext<Floats<L>> for SiteVector<'_, L> {
    type Index = usize;
    type Place = Place;

    #[inline(always)]
    fn scalar(self, position: usize) -> Floats<L> {
        Floats::constant(f64::from_bits(self.step.job.arguments[position]))
    }

    #[inline(always)]
    fn reals(self, field: usize) -> usize {
        self.step.job.fields.all[field].reals
    }

    #[inline(always)]
    fn place(self, number: usize) -> Place {
        let field = &self.step.job.fields.all[number];
        let offset = if self.sites.are_whole && field.is_direct {
            Some(field.offset(self.sites.slot))
        } else if field.is_array && self.sites.live == L::WIDTH {
            Some(self.sites.slot)
        } else if let Some(copy) = field.copy {
            let lane = self.sites.first % COLUMNS * field.precision.bytes();
            let first = self.step.copies().wrapping_add(copy + lane);
            return Place { first, lanes: COLUMNS, ..Place::new(number, field, None) };
        } else {
            std::hint::cold_path();
            self.step.locate(number, self.sites, &[0; _])
        };
        Place::new(number, field, offset)
    }

    #[inline(always)]
    fn load<T: Real, S: FixedSite<Scalar = Floats<L>>>(self, place: Place, first: usize) -> S {
        let (mut from, stride) = self.source::<T>(place, [first, S::REALS]);
        latsum_lattice::site::build(
            Floats::constant(0.0),
            inlined!(|| {
                // SAFETY: each component has a whole vector there, in the field or in a copy.
                let value = unsafe { Floats::read(from) };
                from = from.wrapping_add(stride);
                value
            }),
        )
    }

    #[inline(always)]
    fn store<T: Real, S: FixedSite<Scalar = Floats<L>>>(
        self,
        place: Place,
        first: usize,
        value: &S,
    ) {
        self.store_with(
            place,
            [first, S::REALS],
            inlined!(|mut to: *mut T, stride| {
                latsum_lattice::site::each_real(
                    value,
                    inlined!(|component: Floats<L>| {
                        // SAFETY: as in `load`, and no other thread visits these sites.
                        unsafe { component.write(to) };
                        to = to.wrapping_add(stride);
                    }),
                );
            }),
        );
    }

    #[inline(always)]
    fn contribute(self, sum: usize, term: Floats<L>) {
        self.set_term(self.batch * self.step.job.signature.sums + sum, term);
    }

    #[inline(always)]
    fn accumulate<const K: usize>(self, stream: usize, terms: [Floats<L>; K]) {
        self.step.accumulate(stream, &terms, self.sites.live);
    }

    #[inline(always)]
    fn compete(self, maximum: usize, candidate: Floats<L>) {
        let maxima = self.step.job.signature.maxima;
        self.set_term(self.step.sums() + self.batch * maxima + maximum, candidate);
    }

    #[inline(always)]
    fn fold<S>(self, range: Range<usize>, mut state: S, mut step: impl FnMut(usize, S) -> S) -> S {
        for index in range {
            state = step(index, state);
        }
        state
    }
}

impl<L: Lanewise> Context<Floats<L>> for SiteVector<'_, L> {
    instructions! {
        argument(self, position: usize) -> usize = self.step.job.arguments[position] as usize;
        batch(self) -> usize = self.step.batches.start + self.batch;
        dimensions(self) -> usize = self.step.job.traversal.sites.axes().len();
        parity(self) -> Floats<L> = Floats::load(&parities(self.step, self.sites));
    }

    #[inline(always)]
    fn coordinate(self, direction: usize) -> Floats<L> {
        Floats::load(&coordinates(self.step, self.sites, direction))
    }

    #[inline(always)]
    fn load_neighbour<T: Real, S: FixedSite<Scalar = Floats<L>>>(
        self,
        number: usize,
        shift: &Shift,
        first: usize,
    ) -> S {
        self.load::<T, S>(self.neighbour::<T>(number, shift, [first, S::REALS]), first)
    }
}

impl<'a, I: Isa> SiteVector<'a, I> {
    #[inline(always)]
    fn fill<T: Real>(
        self,
        number: usize,
        shift: &Shift,
        first: usize,
        room: Vectors<'a, I>,
    ) -> Vectors<'a, I> {
        let run = [first, room.len()];
        // A staged field has no neighbours.
        let is_staged = self.step.job.fields.all[number].copy.is_some();
        let place =
            if is_staged { self.place(number) } else { self.neighbour::<T>(number, shift, run) };
        let (from, stride) = self.source::<T>(place, run);
        if T::PRECISION == Precision::F64 && !place.first.is_null() && !place.is_written {
            // SAFETY: as in `load`. Nothing writes the field, nor its copy while these sites are visited.
            return unsafe { room.lent(from.cast(), stride) };
        }
        for k in 0..room.len() {
            // SAFETY: as in `load`.
            room.set(k, unsafe { Floats::read(from.add(k * stride)) });
        }
        room
    }
}

impl<'a, I: Isa> WordContext<Floats<I>> for SiteVector<'a, I> {
    type Room = Vectors<'a, I>;

    instructions! {
        word(self, index: usize) -> Words<I> = Words::splat(index as u64);
        site_index(self) -> Words<I> = Words::load(&self.step.global_indices(self.sites));
        fixed_reals(self, field: usize) -> usize = self.reals(field);
        kept(self) -> Self::Room = Vectors::of(self.step.kept());
        room(self, number: usize, len: usize) -> Self::Room = Vectors::of(&self.step.kept()[number * len..][..len]);
        moved(self, shift: Steps<usize>, direction: usize, steps: isize) -> Steps<usize> = moved(shift, direction, steps);
    }

    #[inline(always)]
    fn load_room(
        self,
        field: usize,
        shift: &Steps<usize>,
        first: usize,
        room: Self::Room,
    ) -> Self::Room {
        match self.step.job.fields.all[field].precision {
            Precision::F32 => self.fill::<f32>(field, bytemuck::cast_ref(shift), first, room),
            _ => self.fill::<f64>(field, bytemuck::cast_ref(shift), first, room),
        }
    }

    #[inline(always)]
    fn store_room(self, field: usize, first: usize, room: Self::Room) {
        self.store_with(
            self.place(field),
            [first, room.len()],
            inlined!(|mut to: *mut f64, stride| {
                for k in 0..room.len() {
                    // SAFETY: as in `store`.
                    unsafe { room.get(k).write(to) };
                    to = to.wrapping_add(stride);
                }
            }),
        );
    }

    #[inline(always)]
    fn place_in(self, list: usize, member: usize) -> Place {
        let fields = &self.step.job.fields;
        let place = self.place(fields.member(list, member));
        let next = self.step.slots().get(self.sites.first + place.lanes);
        let ahead = next.map_or(place.lanes, |next| next.wrapping_sub(self.sites.slot));
        let is_streamed = fields.are_large && self.sites.are_whole && fields.all[list].is_direct;
        Place { ahead: is_streamed.then_some(ahead), ..place }
    }

    #[inline(always)]
    fn rounded_to<T: Real>(self, x: Floats<I>) -> Floats<I> {
        x.rounded_to::<T>()
    }

    #[inline(always)]
    fn load_integer<T: Real>(self, place: Place) -> Floats<I> {
        let components = place.components::<T>([0, 1]);
        let mut from = place.first.cast::<T>();
        if from.is_null() {
            // SAFETY: the type and the component were just checked.
            from =
                unsafe { self.step.transfer::<T, false>(place.field, self.sites.live, components) };
        }
        Floats::from_word(Words::from_fn(inlined!(|lane| {
            // SAFETY: a whole vector lies there.
            let index = unsafe {
                match T::PRECISION {
                    Precision::F32 => f64::from(from.cast::<i32>().add(lane).read()),
                    _ => from.cast::<i64>().add(lane).read() as f64,
                }
            };
            index.to_bits()
        })))
    }
}

fn coordinates(step: &Step<'_>, sites: Sites, direction: usize) -> [f64; MAX_WIDTH] {
    assert!(direction < Geometry::MAX_DIMENSIONS);
    let origin = step.job.traversal.part.origin()[direction];
    step.of_points(sites, |point| (origin + point[direction]) as f64)
}

fn parities(step: &Step<'_>, sites: Sites) -> [f64; MAX_WIDTH] {
    let (x, part) = (step.job.traversal.sites.x_direction, &step.job.traversal.part);
    step.of_points(sites, |point| (part.global(point)[x..].iter().sum::<usize>() % 2) as f64)
}
