//! What a back end gives a site function.
//!
//! A site function is written against a [`Context`]. The CPU runs it on SIMD lanes; the GPU runs it
//! once on a recorder and compiles the record. Whatever varies between calls must reach it as an
//! argument or be part of the call's key, or it would be baked into a cached kernel.

use std::ops::{Add, Div, Mul, Range, Rem};

use latsum_lattice::addressing::Shift;
use latsum_lattice::primitives::Double;
use latsum_lattice::{FixedSite, Geometry, Number, Real};

use crate::base::inlined;

/// A site function's view of the numbers on its site. Fields are numbered in the order of the call.
pub trait LocalContext<N: Number>: Copy {
    /// An integer that is the same on every site, such as the number of a component.
    type Index: Copy
        + From<usize>
        + Add<Output = Self::Index>
        + Mul<usize, Output = Self::Index>
        + Div<Output = Self::Index>
        + Rem<Output = Self::Index>;

    /// Where a field holds a site.
    type Place: Copy;

    /// One of the call's arguments, as a number.
    fn scalar(self, position: Self::Index) -> N;

    /// How many reals a field has on each site.
    fn reals(self, field: usize) -> Self::Index;

    /// This site in a field.
    fn place(self, field: usize) -> Self::Place;

    /// Reads the reals from `first` on.
    fn load<T: Real, S: FixedSite<Scalar = N>>(self, place: Self::Place, first: Self::Index) -> S;

    /// Rounds to `T`, and writes the reals from `first` on.
    fn store<T: Real, S: FixedSite<Scalar = N>>(
        self,
        place: Self::Place,
        first: Self::Index,
        value: &S,
    );

    /// The same, and gives the value as it was stored.
    #[inline(always)]
    fn store_and_load<T: Real, S: FixedSite<Scalar = N>>(
        self,
        place: Self::Place,
        first: Self::Index,
        value: &S,
    ) -> S {
        self.store::<T, S>(place, first, value);
        self.load::<T, S>(place, first)
    }

    /// For code that does the same to `re` and `im`, and so need not have them apart. What it loads may
    /// be two vectors of pairs, and only the next two methods may mix the parts.
    #[inline(always)]
    fn partwise(self) -> Self {
        self
    }

    /// Exchanges `re` and `im`.
    #[inline(always)]
    fn swap_parts(self, [re, im]: [N; 2]) -> [N; 2] {
        [im, re]
    }

    /// Gives `re` and `im` apart.
    #[inline(always)]
    fn sort_parts(self, parts: [N; 2]) -> [N; 2] {
        parts
    }

    /// Gives the site's term of a sum. Call it once for each sum.
    fn contribute(self, sum: usize, term: N);

    /// In place of that, adds any number of terms to sum `stream % sums`. Terms of very different sizes
    /// are added faster if each size has a stream of its own.
    fn accumulate<const K: usize>(self, stream: usize, terms: [N; K]);

    /// Gives the site's candidate for a maximum. Call it once for each maximum.
    fn compete(self, maximum: usize, candidate: N);

    /// A loop whose length may be known only at run time.
    fn fold<S: FixedSite<Scalar = N>>(
        self,
        range: Range<Self::Index>,
        start: S,
        step: impl FnMut(Self::Index, S) -> S,
    ) -> S;

    /// The same with no state.
    #[inline(always)]
    fn repeat(self, range: Range<Self::Index>, mut step: impl FnMut(Self::Index)) {
        self.fold::<[N; 0]>(
            range,
            [],
            inlined!(|index, nothing| {
                step(index);
                nothing
            }),
        );
    }
}

/// The rest of its view: where the site is, its neighbours, and the batch.
pub trait Context<N: Number>: LocalContext<N> {
    /// One of the call's arguments, as an integer.
    fn argument(self, position: Self::Index) -> Self::Index;

    /// Which of the call's batches this is. The function runs on each site once for each.
    fn batch(self) -> Self::Index;

    /// At least the lattice's dimensions. Any further coordinates are 0.
    fn dimensions(self) -> usize;

    /// Tells the probe of a direction that the function uses.
    #[inline(always)]
    fn note_direction(self, _direction: usize) {}

    /// The site's coordinate on the whole lattice.
    fn coordinate(self, direction: usize) -> N;

    /// 0 on even sites, and 1 on odd ones.
    fn parity(self) -> N;

    /// Reads them at another site.
    fn load_neighbour<T: Real, S: FixedSite<Scalar = N>>(
        self,
        field: usize,
        shift: &Shift,
        first: usize,
    ) -> S;
}

/// What a context has in double precision alone.
pub(crate) trait WordContext<N: Double>: Context<N> {
    type Room: Room<N, Self::Index>;

    /// The same integer on every site.
    fn word(self, index: Self::Index) -> N::Word;

    /// The site's index on the whole lattice.
    fn site_index(self) -> N::Word;

    /// This site in one field of a list.
    fn place_in(self, list: usize, member: Self::Index) -> Self::Place;

    /// The only number of a site, in memory that holds signed integers in the place of `T`.
    fn load_integer<T: Real>(self, place: Self::Place) -> N;

    /// What a field of `T` would give back.
    fn rounded_to<T: Real>(self, x: N) -> N;

    /// How many reals a site has, in a field whose type fixes that.
    fn fixed_reals(self, field: usize) -> usize;

    /// The room that the call has asked to keep. Its size is known only at run time.
    fn kept(self) -> Self::Room;

    /// A room whose size is part of the call's key. Those in use at one time have one size and differ in number.
    fn room(self, number: usize, len: usize) -> Self::Room;

    /// A shift, after more steps along a direction.
    fn moved(
        self,
        shift: Steps<Self::Index>,
        direction: Self::Index,
        steps: isize,
    ) -> Steps<Self::Index>;

    /// The reals from `first` on of a site nearby, in a field of either precision. They are put in the room,
    /// or else lent where they lie, and then cannot be set.
    fn load_room(
        self,
        field: usize,
        shift: &Steps<Self::Index>,
        first: Self::Index,
        room: Self::Room,
    ) -> Self::Room;

    /// Writes a room to this site, in a field of f64.
    fn store_room(self, field: usize, first: Self::Index, room: Self::Room);
}

/// A [`Shift`] that may be known only at run time, in two's complement.
pub(crate) type Steps<Index> = [Index; Geometry::MAX_DIMENSIONS];

/// [`WordContext::moved`] on the host. A store at a variable index would stall the wider loads that follow.
#[inline(always)]
pub(crate) fn moved(mut shift: Steps<usize>, direction: usize, steps: isize) -> Steps<usize> {
    for (k, total) in shift.iter_mut().enumerate() {
        *total = total.wrapping_add_signed(if k == direction { steps } else { 0 });
    }
    shift
}

/// Numbers that a site function has set aside, and picks among at run time. They start as anything.
pub(crate) trait Room<N, Index>: Copy {
    fn get(self, position: Index) -> N;

    fn set(self, position: Index, x: N);

    /// The same room, of which the compiler then knows the size.
    #[inline(always)]
    fn of_len(self, _len: usize) -> Self {
        self
    }
}
