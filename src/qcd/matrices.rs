//! Colour matrices whose size is known only at run time, so that one compiled operation serves every group.
//!
//! A matrix is the handle of a [`Room`], and each operator fills a new one. On the CPU the operators are calls,
//! which all operations share. On a GPU they are loops, which unroll for SU(2) and SU(3). Their bits are those of `ColourMatrix`.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Add, Mul, Range, Sub};

use latsum_lattice::algebra::Chains;
use latsum_lattice::{Algebra, Complex, Double, FixedSite, Mask};

use super::algebra::{Around, Square};
use crate::base::inlined;
use crate::work::{Room, Steps, WordContext};

/// How many matrices an operation may have in use at one time.
const MOST_MATRICES: usize = 40;

/// What a call must make room for.
pub(super) fn room_for(colours: usize) -> usize {
    MOST_MATRICES * 2 * colours * colours
}

/// The matrices of one site.
pub(super) struct Matrices<N, C> {
    site: C,
    colours: usize,
    in_use: Cell<usize>,
    number: PhantomData<N>,
}

#[derive(Clone, Copy)]
pub(super) struct Matrix<'a, N: Double, C: WordContext<N>> {
    all: &'a Matrices<N, C>,
    room: C::Room,
}

/// A field whose site is a row of matrices, as seen from a site nearby.
#[derive(Clone, Copy)]
pub(super) struct Near<'a, N: Double, C: WordContext<N>> {
    all: &'a Matrices<N, C>,
    field: usize,
    shift: Steps<C::Index>,
}

impl<N: Double, C: WordContext<N>> Matrices<N, C> {
    /// The call's first field must be the links.
    #[inline(always)]
    pub(super) fn new(site: C) -> Self {
        let colours = (site.fixed_reals(0) / (2 * super::DIRECTIONS)).isqrt();
        Self { site, colours, in_use: Cell::new(0), number: PhantomData }
    }

    #[inline(always)]
    pub(super) fn colours(&self) -> usize {
        self.colours
    }

    #[inline(always)]
    pub(super) fn field(&self, field: usize) -> Near<'_, N, C> {
        Near { all: self, field, shift: [0.into(); _] }
    }

    #[inline(always)]
    pub(super) fn zero(&self) -> Matrix<'_, N, C> {
        self.unset().filled(inlined!(|_| Complex::zero()))
    }

    /// Takes back the rooms of the matrices that `work` makes. None of those may outlive it.
    #[inline(always)]
    pub(super) fn scope<S: FixedSite>(&self, work: impl FnOnce() -> S) -> S {
        let in_use = self.in_use.get();
        let numbers = work();
        self.in_use.set(in_use);
        numbers
    }

    /// A loop, each of whose turns is a scope.
    #[inline(always)]
    pub(super) fn fold<S: FixedSite<Scalar = N>>(
        &self,
        range: Range<C::Index>,
        start: S,
        step: impl Fn(C::Index, S) -> S,
    ) -> S {
        self.site.fold(
            range,
            start,
            inlined!(|turn, state| self.scope(inlined!(|| step(turn, state)))),
        )
    }

    /// The same with no state.
    #[inline(always)]
    pub(super) fn repeat(&self, range: Range<C::Index>, step: impl Fn(C::Index)) {
        self.fold::<[N; 0]>(
            range,
            [],
            inlined!(|turn, nothing| {
                step(turn);
                nothing
            }),
        );
    }

    #[inline(always)]
    fn reals(&self) -> usize {
        2 * self.colours * self.colours
    }

    #[inline(always)]
    fn unset(&self) -> Matrix<'_, N, C> {
        let number = self.in_use.replace(self.in_use.get() + 1);
        Matrix { all: self, room: self.site.room(number, self.reals()) }
    }
}

/// Evaluates `$body` with the instruction set of `N`. The usual groups get copies, whose loops have known lengths.
macro_rules! by_size {
    ($colours:ident, [$($matrix:ident),*] = $all:expr, $body:expr) => {
        N::enter(inlined!(|| {
            let sized = $crate::base::inlined_value!(|$colours: usize| {
                $(let $matrix = Matrix { room: $matrix.room.of_len(2 * $colours * $colours), ..$matrix };)*
                $body
            });
            match $all.colours {
                2 => sized(2),
                3 => sized(3),
                other => sized(other),
            }
        }))
    };
}

impl<N: Double, C: WordContext<N>> Matrix<'_, N, C> {
    /// Entries are counted row by row.
    #[inline(always)]
    fn entry(self, number: C::Index) -> Complex<N> {
        Complex::new(self.room.get(number * 2), self.room.get(number * 2 + 1.into()))
    }

    #[inline(always)]
    fn set_entry(self, number: C::Index, value: Complex<N>) {
        self.room.set(number * 2, value.re);
        self.room.set(number * 2 + 1.into(), value.im);
    }

    #[inline(always)]
    fn filled(self, entry: impl Fn(C::Index) -> Complex<N>) -> Self {
        self.fill(self.all.colours, entry)
    }

    #[inline(always)]
    fn fill(self, colours: usize, entry: impl Fn(C::Index) -> Complex<N>) -> Self {
        self.all.site.repeat(
            0.into()..(colours * colours).into(),
            inlined!(|k| self.set_entry(k, entry(k))),
        );
        self
    }

    /// The same from each row and column.
    #[inline(always)]
    fn fill_grid(self, colours: usize, entry: impl Fn(C::Index, C::Index) -> Complex<N>) -> Self {
        let site = self.all.site;
        site.repeat(
            0.into()..colours.into(),
            inlined!(|row| {
                site.repeat(
                    0.into()..colours.into(),
                    inlined!(|column| self.set_entry(row * colours + column, entry(row, column))),
                );
            }),
        );
        self
    }

    /// Takes in each entry, in order.
    #[inline(always)]
    pub(super) fn fold_entries<S: FixedSite<Scalar = N>>(
        self,
        start: S,
        step: impl Fn(S, Complex<N>) -> S,
    ) -> S {
        let entries = 0.into()..(self.all.reals() / 2).into();
        self.all.site.fold(entries, start, inlined!(|k, state| step(state, self.entry(k))))
    }

    /// The real part of [`dot`](Square::dot), for half the work.
    #[inline(never)]
    pub(super) fn dot_re(self, other: Self) -> N {
        let own = self;
        by_size!(colours, [own, other] = self.all, own.chains(colours, other).value().re)
    }

    #[inline(always)]
    fn chains(self, colours: usize, other: Self) -> Chains<N> {
        let entries = 0.into()..(colours * colours).into();
        self.all.site.fold(
            entries,
            Chains::zero(),
            inlined!(|k, chains| chains.extended(self.entry(k), &other.entry(k))),
        )
    }

    /// One that can be changed, as one of a field cannot.
    #[inline(always)]
    pub(super) fn copy(self) -> Self {
        let new = self.all.unset();
        new.assign(self);
        new
    }

    /// `self + a + b`, in place.
    #[inline(never)]
    pub(super) fn add_both(self, a: Self, b: Self) {
        let own = self;
        by_size!(
            colours,
            [own, a, b] = self.all,
            _ = own.fill(colours, inlined!(|k| own.entry(k) + a.entry(k) + b.entry(k)))
        );
    }

    /// Fills in the product of two matrices, whose entries are given by row and column.
    #[inline(always)]
    fn fill_product(
        self,
        colours: usize,
        left: impl Fn(C::Index, C::Index) -> Complex<N>,
        right: impl Fn(C::Index, C::Index) -> Complex<N>,
    ) -> Self {
        self.fill_grid(
            colours,
            inlined!(|row, column| {
                let mut chain = Complex::zero();
                for k in 0..colours {
                    chain = left(row, k.into()).mul_add(right(k.into(), column), chain);
                }
                chain
            }),
        )
    }

    /// Changes the matrix, and so all copies of its handle.
    #[inline(never)]
    pub(super) fn assign(self, other: Self) {
        let own = self;
        by_size!(
            colours,
            [own, other] = self.all,
            _ = own.fill(colours, inlined!(|k| other.entry(k)))
        );
    }

    /// Writes one matrix of this site's row.
    #[inline(never)]
    pub(super) fn store(self, field: usize, place: C::Index) {
        N::enter(inlined!(|| self.all.site.store_room(field, place * self.all.reals(), self.room)));
    }
}

impl<'a, N: Double, C: WordContext<N>> Around<N> for Near<'a, N, C> {
    type Direction = C::Index;
    type Link = Matrix<'a, N, C>;

    #[inline(always)]
    fn link(self, place: C::Index) -> Self::Link {
        self.load(place)
    }

    #[inline(always)]
    fn moved(self, direction: C::Index, steps: isize) -> Self {
        Self { shift: self.all.site.moved(self.shift, direction, steps), ..self }
    }
}

impl<'a, N: Double, C: WordContext<N>> Near<'a, N, C> {
    #[inline(never)]
    fn load(&self, place: C::Index) -> Matrix<'a, N, C> {
        let (all, Matrix { room, .. }) = (self.all, self.all.unset());
        Matrix {
            all,
            room: N::enter(inlined!(|| all.site.load_room(
                self.field,
                &self.shift,
                place * all.reals(),
                room
            ))),
        }
    }
}

/// Defines operators that fill a new matrix, which is called `$new` in their bodies.
macro_rules! filling {
    ($($name:ident($self:ident as $own:ident $(, [$other:ident])? $(, $number:ident: $Number:ty)?) =
        |$new:ident, $colours:ident| $body:expr;)*) => {$(
        #[inline(never)]
        fn $name($self $(, $other: Self)? $(, $number: $Number)?) -> Self {
            let ($own, $new) = ($self, $self.all.unset());
            by_size!($colours, [$own, $new $(, $other)?] = $self.all, _ = $body);
            $new
        }
    )*};
}

impl<N: Double, C: WordContext<N>> Add for Matrix<'_, N, C> {
    type Output = Self;
    filling! { add(self as a, [b]) = |sum, colours| sum.fill(colours, inlined!(|k| a.entry(k) + b.entry(k))); }
}

impl<N: Double, C: WordContext<N>> Sub for Matrix<'_, N, C> {
    type Output = Self;
    filling! { sub(self as a, [b]) = |rest, colours| rest.fill(colours, inlined!(|k| a.entry(k) - b.entry(k))); }
}

impl<N: Double, C: WordContext<N>> Mul for Matrix<'_, N, C> {
    type Output = Self;
    filling! {
        mul(self as a, [b]) = |new, n| new.fill_product(n, inlined!(|i, k| a.entry(i * n + k)), inlined!(|k, j| b.entry(k * n + j)));
    }
}

impl<N: Double, C: WordContext<N>> Square<N> for Matrix<'_, N, C> {
    filling! {
        times_dagger(self as a, [b]) = |new, n| new.fill_product(n, inlined!(|i, k| a.entry(i * n + k)), inlined!(|k, j| b.entry(j * n + k).conj()));
        dagger_times(self as a, [b]) = |new, n| new.fill_product(n, inlined!(|i, k| a.entry(k * n + i).conj()), inlined!(|k, j| b.entry(k * n + j)));
        dagger(self as a) = |new, colours| new.fill_grid(colours, inlined!(|row, column| a.entry(column * colours + row).conj()));
        scaled(self as a, factor: N) = |new, colours| new.fill(colours, inlined!(|k| a.entry(k) * factor));
        times(self as a, factor: Complex<N>) = |new, colours| new.fill(colours, inlined!(|k| a.entry(k) * factor));
        plus_diagonal(self as a, term: Complex<N>) = |new, colours| {
            new.fill(colours, inlined!(|k| a.entry(k)));
            for k in 0..colours {
                let diagonal = (k * (colours + 1)).into();
                new.set_entry(diagonal, a.entry(diagonal) + term);
            }
        };
    }

    #[inline(always)]
    fn colours(self) -> usize {
        self.all.colours
    }

    #[inline(always)]
    fn tr(self) -> Complex<N> {
        let mut trace = Complex::zero();
        for k in 0..self.all.colours {
            trace += self.entry((k * (self.all.colours + 1)).into());
        }
        trace
    }

    #[inline(never)]
    fn dot(self, other: Self) -> Complex<N> {
        N::enter(inlined!(|| self.chains(self.all.colours, other).value()))
    }

    /// It changes the matrix in its room.
    #[inline(always)]
    fn repeated(self, times: N, step: impl Fn(N, Self) -> Self) -> Self {
        N::repeated::<[N; 0]>(
            times,
            [],
            inlined!(|left, nothing| self.all.scope(inlined!(|| {
                let (next, goes_on) = (step(left, self), left.greater_than(0.0));
                self.filled(inlined!(|k| goes_on.select_site(next.entry(k), self.entry(k))));
                nothing
            }))),
        );
        self
    }
}
