//! The context of a site function on SIMD lanes.

use std::marker::PhantomData;
use std::ops::Range;

use latsum_lattice::addressing::Shift;
use latsum_lattice::primitives::{Double, Word};
use latsum_lattice::{FixedSite, Geometry, Number, Precision, Real};

use super::fields::RawField;
use super::step::{Sites, Step};
use super::traversal::SITES_PER_STEP;
use crate::base::{inlined, inlined_value};
use crate::cpu::columns::COLUMNS;
use crate::cpu::simd::{
    CACHE_LINE, Floats, Isa, Lanewise, MAX_WIDTH, Words, instructions, prefetch, prefetch_far,
};
use crate::work::{Context, LocalContext, WordContext};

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
    fn share_of_next<T, S: FixedSite, L: Lanewise>(
        self,
        [slot, ahead]: [usize; 2],
        first: usize,
        fetch: impl Fn(*const u8),
    ) {
        let lane = slot & (self.lanes - 1);
        let next =
            ahead.wrapping_mul(self.reals).wrapping_add(first * self.lanes + lane * S::REALS);
        let share = self.first.cast::<T>().wrapping_sub(lane).wrapping_add(next);
        for line in 0..(S::REALS * L::WIDTH * size_of::<T>()).div_ceil(CACHE_LINE) {
            fetch(share.cast::<u8>().wrapping_add(line * CACHE_LINE));
        }
    }

    /// The components of an `S` from `first` on, which the field is sure to have.
    #[inline(always)]
    fn components<T: Real, S: FixedSite>(self, first: usize) -> Range<usize> {
        assert!(self.precision == T::PRECISION && S::REALS <= self.reals);
        assert!(first <= self.reals - S::REALS);
        first..first + S::REALS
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
        let components = place.components::<T, S>(first);
        if let Some(ahead) = place.ahead {
            let fetch = inlined_value!(|line: *const u8| prefetch_far(line.addr()));
            place.share_of_next::<T, S, L>([self.sites.slot, ahead], first, fetch);
        }
        let (mut from, stride) = if place.first.is_null() {
            std::hint::cold_path();
            let (field, live) = (place.field, self.sites.live);
            // SAFETY: the type and the components were just checked.
            (unsafe { self.step.transfer::<T, false>(field, live, components) }, MAX_WIDTH)
        } else {
            (place.first.cast::<T>().wrapping_add(first * place.lanes), place.lanes)
        };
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
        assert!(place.is_written);
        let components = place.components::<T, S>(first);
        let (mut to, stride) = if place.first.is_null() {
            std::hint::cold_path();
            (self.step.room(S::REALS).cast::<T>(), MAX_WIDTH)
        } else {
            (place.first.cast::<T>().wrapping_add(first * place.lanes), place.lanes)
        };
        latsum_lattice::site::each_real(
            value,
            inlined!(|component: Floats<L>| {
                // SAFETY: as in `load`, and no other thread visits these sites.
                unsafe { component.write(to) };
                to = to.wrapping_add(stride);
            }),
        );
        if place.first.is_null() {
            std::hint::cold_path();
            // SAFETY: the type, the components and the right to write were just checked.
            unsafe { self.step.transfer::<T, true>(place.field, self.sites.live, components) };
        }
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
        let fields = &self.step.job.fields;
        let offset = self.step.locate_neighbour(number, self.sites, shift);
        let place = Place::new(number, &fields.all[number], offset);
        if let Some(offset) = offset.filter(|_| fields.are_large) {
            // The next outer site will most likely ask for the next one here.
            place.share_of_next::<T, S, L>([offset, place.lanes], first, prefetch);
        }
        self.load::<T, S>(place, first)
    }
}

impl<I: Isa> WordContext<Floats<I>> for SiteVector<'_, I> {
    instructions! {
        word(self, index: usize) -> Words<I> = Words::splat(index as u64);
        site_index(self) -> Words<I> = Words::load(&global_indices(self.step, self.sites));
        keep(self, position: usize, x: Floats<I>) = self.step.kept()[position].set(x.to_word().to_array());
        kept(self, position: usize) -> Floats<I> = Floats::from_word(Words::load(&self.step.kept()[position].get()));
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
        let components = place.components::<T, f64>(0);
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

fn global_indices(step: &Step<'_>, sites: Sites) -> [usize; MAX_WIDTH] {
    step.of_points(sites, |point| step.job.traversal.part.global_index(point))
}
