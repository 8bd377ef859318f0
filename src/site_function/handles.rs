//! What the body of a site function sees of a field that it writes, of neighbours, and of its place.

use std::marker::PhantomData;

use latsum_lattice::addressing::Shift;
use latsum_lattice::primitives::Sealed;
use latsum_lattice::{FixedSite, Number, Real, Sequence};

use crate::base::inlined;
use crate::work::Context;

/// A field that a site function may read at fixed offsets: what [`Neighbours`](super::Neighbours)
/// becomes in the body. `S` is the site object in the body's numbers.
///
/// Nothing is read until [`get`](Self::get), and then only what was narrowed down to.
pub trait Stencil<S: FixedSite>: Copy + Sealed {
    /// Reads the object.
    fn get(self) -> S;

    /// Moves along a direction of the visited lattice, with periodic wrap.
    #[must_use]
    fn shift(self, direction: usize, steps: isize) -> Self;

    /// Narrows down to one element, such as the link of one direction.
    ///
    /// # Panics
    /// If there is no such element, as indexing does.
    fn element(self, index: usize) -> impl Stencil<S::Item>
    where
        S: Sequence;
}

/// This site of a field that a site function writes: what `&mut field` becomes in the body. `S` is
/// the site object in the body's numbers.
pub trait Output<S: FixedSite>: Copy + Sealed {
    /// Reads the object as it is stored now: after [`set`](Self::set), the rounded value.
    fn get(self) -> S;

    /// Rounds to the field's precision, and writes.
    fn set(self, value: S);

    /// Narrows down to one element, and leaves the others alone.
    ///
    /// # Panics
    /// If there is no such element, as indexing does.
    fn element(self, index: usize) -> impl Output<S::Item>
    where
        S: Sequence;
}

/// Where the site is: what [`Coordinates`](super::Coordinates) becomes in the body.
pub trait Position<N: Number>: Copy + Sealed {
    /// The coordinate along a direction. It is exact, but for one past 2²⁴ in `f32` arithmetic.
    fn along(self, direction: usize) -> N;

    /// Whether the site's [`Parity`](crate::Parity) is odd.
    fn is_odd(self) -> N::Mask;
}

impl<T, S, C, Where> Sealed for Handle<T, S, C, Where> {}
impl<N, C> Sealed for Here<N, C> {}

/// The reals from `first` on, of a field of `T`, seen as an `S`.
#[derive(Clone, Copy)]
pub struct Handle<T, S, C, Where> {
    site: C,
    place: Where,
    first: usize,
    types: PhantomData<(T, S)>,
}

/// A field's number, and how far from the site it is read.
#[derive(Clone, Copy)]
pub struct Shifted(pub(super) usize, pub(super) Shift);

impl<T, S, C, Where> Handle<T, S, C, Where> {
    #[inline(always)]
    pub(super) fn new(site: C, place: Where) -> Self {
        Self { site, place, first: 0, types: PhantomData }
    }

    #[inline(always)]
    fn narrowed(self, index: usize) -> Handle<T, S::Item, C, Where>
    where
        S: Sequence,
    {
        assert!(index < S::LEN, "there is no element {index} of {}", S::LEN);
        Handle { first: self.first + index * S::Item::REALS, ..Handle::new(self.site, self.place) }
    }
}

impl<T: Real, N: Number, S: FixedSite<Scalar = N>, C: Context<N>> Stencil<S>
    for Handle<T, S, C, Shifted>
{
    #[inline(always)]
    fn get(self) -> S {
        let Shifted(field, shift) = &self.place;
        N::enter(inlined!(|| self.site.load_neighbour::<T, S>(*field, shift, self.first)))
    }

    #[inline(always)]
    fn shift(mut self, direction: usize, steps: isize) -> Self {
        self.site.note_direction(direction);
        // A store at a variable index would stall the wider loads that copy this handle.
        for (k, total) in self.place.1.iter_mut().enumerate() {
            *total += if k == direction { steps } else { 0 };
        }
        self
    }

    #[inline(always)]
    fn element(self, index: usize) -> impl Stencil<S::Item>
    where
        S: Sequence,
    {
        self.narrowed(index)
    }
}

impl<T: Real, N: Number, S: FixedSite<Scalar = N>, C: Context<N>> Output<S>
    for Handle<T, S, C, C::Place>
{
    #[inline(always)]
    fn get(self) -> S {
        self.site.load::<T, S>(self.place, self.first.into())
    }

    #[inline(always)]
    fn set(self, value: S) {
        self.site.store::<T, S>(self.place, self.first.into(), &value);
    }

    #[inline(always)]
    fn element(self, index: usize) -> impl Output<S::Item>
    where
        S: Sequence,
    {
        self.narrowed(index)
    }
}

/// The context, with nothing but [`Position`] to show.
#[derive(Clone, Copy)]
pub struct Here<N, C>(pub(super) C, pub(super) PhantomData<N>);

impl<N: Number, C: Context<N>> Position<N> for Here<N, C> {
    #[inline(always)]
    fn along(self, direction: usize) -> N {
        self.0.note_direction(direction);
        self.0.coordinate(direction)
    }

    #[inline(always)]
    fn is_odd(self) -> N::Mask {
        self.0.parity().equals(1.0)
    }
}
