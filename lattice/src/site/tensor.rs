use std::ops::{Deref, DerefMut};

use super::Combine;
use crate::primitives::Sealed;
use crate::{Complex, FixedSite, Scalar};

/// A vector of `N` elements. It derefs to its array.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct Vector<E, const N: usize>(pub [E; N]);

/// An `N` × `N` matrix, indexed as `matrix[row][column]`. It derefs to its array of rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct Matrix<E, const N: usize>(pub [[E; N]; N]);

/// A vector in colour space.
pub type ColourVector<T, const COLOURS: usize = 3> = Vector<Complex<T>, COLOURS>;

/// A matrix in colour space.
pub type ColourMatrix<T, const COLOURS: usize = 3> = Matrix<Complex<T>, COLOURS>;

/// A Dirac spinor, indexed as `psi[spin][colour]`.
pub type Spinor<T, const COLOURS: usize = 3> = Vector<ColourVector<T, COLOURS>, 4>;

/// What is left of a spinor under a [`Projector`](crate::Projector).
pub type HalfSpinor<T, const COLOURS: usize = 3> = Vector<ColourVector<T, COLOURS>, 2>;

/// The forward gauge links of a site, indexed as `u[direction][row][column]`.
pub type Links<T, const COLOURS: usize = 3, const DIRECTIONS: usize = 4> =
    Vector<ColourMatrix<T, COLOURS>, DIRECTIONS>;

/// A quark propagator, indexed as `s[spin][spin][colour][colour]`, as in Grid.
pub type Propagator<T, const COLOURS: usize = 3> = Matrix<ColourMatrix<T, COLOURS>, 4>;

/// Whether an array is handled without loops. The compiler would unroll them too, but only after
/// the passes that keep an object in registers, so each object would be cleared and copied.
const fn is_unrolled(len: usize, reals: usize) -> bool {
    len <= 4 && reals <= 24
}

/// Runs the body for each index of the array `Self`, of length `N`.
macro_rules! each_index {
    ($k:ident => $body:expr) => {
        if const { is_unrolled(N, Self::REALS) } {
            each_index!($k in 0 1 2 3 => $body);
        } else {
            for $k in 0..N {
                $body;
            }
        }
    };
    ($k:ident in $($index:literal)* => $body:expr) => {$(
        if const { $index < N } {
            let $k: usize = $index;
            $body;
        }
    )*};
}

impl<E: FixedSite, const N: usize> FixedSite for [E; N] {
    type Scalar = E::Scalar;
    type Map<U: Scalar> = [E::Map<U>; N];
    const REALS: usize = N * E::REALS;
    type Form = [E::Form; N];
    type Value<U: Scalar> = [E::Value<U>; N];
    type Unit = E::Unit;
    const ENTRIES: usize = N * E::ENTRIES;

    fn axes() -> Vec<usize> {
        [vec![N], E::axes()].concat()
    }
    #[inline(always)]
    fn filled(value: E::Scalar) -> Self {
        let element = E::filled(value);
        if const { is_unrolled(N, Self::REALS) } {
            // `[element; N]` is a loop too.
            *[element, element, element, element].first_chunk().expect("N is at most 4")
        } else {
            [element; N]
        }
    }
    #[inline(always)]
    fn for_each(&self, visit: &mut impl FnMut(E::Scalar)) {
        each_index!(k => self[k].for_each(visit));
    }
    #[inline(always)]
    fn for_each_mut(&mut self, visit: &mut impl FnMut(&mut E::Scalar)) {
        each_index!(k => self[k].for_each_mut(visit));
    }
    #[inline(always)]
    fn combine(&mut self, other: &Self, visit: &mut impl Combine<E::Scalar>) {
        each_index!(k => self[k].combine(&other[k], visit));
    }
}

/// An array or a [`Vector`], whose elements a site function can read and write one by one.
pub trait Sequence: FixedSite + Sealed {
    /// What it is a sequence of.
    type Item: FixedSite<Scalar = Self::Scalar>;

    /// The number of elements.
    const LEN: usize;
}

impl<E, const N: usize> Sealed for [E; N] {}
impl<E, const N: usize> Sealed for Vector<E, N> {}

impl<E: FixedSite, const N: usize> Sequence for [E; N] {
    type Item = E;
    const LEN: usize = N;
}

impl<E: FixedSite, const N: usize> Sequence for Vector<E, N> {
    type Item = E;
    const LEN: usize = N;
}

macro_rules! impl_tensor {
    ($tensor:ident, $array:ty) => {
        impl<E: FixedSite, const N: usize> FixedSite for $tensor<E, N> {
            type Scalar = E::Scalar;
            type Map<U: Scalar> = $tensor<E::Map<U>, N>;
            const REALS: usize = <$array>::REALS;
            type Form = $tensor<E::Form, N>;
            type Value<U: Scalar> = $tensor<E::Value<U>, N>;
            type Unit = E::Unit;
            const ENTRIES: usize = <$array>::ENTRIES;

            fn axes() -> Vec<usize> {
                <$array>::axes()
            }
            #[inline(always)]
            fn filled(value: E::Scalar) -> Self {
                Self(FixedSite::filled(value))
            }
            #[inline(always)]
            fn for_each(&self, visit: &mut impl FnMut(E::Scalar)) {
                self.0.for_each(visit);
            }
            #[inline(always)]
            fn for_each_mut(&mut self, visit: &mut impl FnMut(&mut E::Scalar)) {
                self.0.for_each_mut(visit);
            }
            #[inline(always)]
            fn combine(&mut self, other: &Self, visit: &mut impl Combine<E::Scalar>) {
                self.0.combine(&other.0, visit);
            }
        }

        /// All zeros.
        impl<E: FixedSite<Scalar: Default>, const N: usize> Default for $tensor<E, N> {
            fn default() -> Self {
                Self::filled(Default::default())
            }
        }

        impl<E, const N: usize> Deref for $tensor<E, N> {
            type Target = $array;
            #[inline(always)]
            fn deref(&self) -> &$array {
                &self.0
            }
        }

        impl<E, const N: usize> DerefMut for $tensor<E, N> {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut $array {
                &mut self.0
            }
        }
    };
}

impl_tensor!(Vector, [E; N]);
impl_tensor!(Matrix, [[E; N]; N]);
