//! Site objects: what a field holds on each site.

mod complex;
mod structs;
mod tensor;

pub use complex::Complex;
pub use tensor::{ColourMatrix, ColourVector, Links, Matrix, Propagator, Spinor, Vector};

use crate::{Real, Scalar};

/// What a field can hold on each site: any [`FixedSite`] of `f32` or `f64`, or a `Vec` of those
/// when the length is known only at run time.
///
/// A site is a list of reals in *storage order*: members and elements as they are written, rows
/// before columns, and `re` before `im`.
pub trait Site: Clone + Send + Sync + 'static + sealed::Site {
    /// The storage precision.
    type Real: Real;

    /// The same object in another precision.
    type With<R: Real>: Site<Real = R>;

    /// The part whose size is fixed: the site itself, or an element of the `Vec`.
    #[doc(hidden)]
    type Element: FixedSite<Scalar = Self::Real>;

    /// Whether this is one `Element`, as opposed to a `Vec` of them.
    #[doc(hidden)]
    const FIXED: bool;

    /// Takes a whole number of elements, and one if the size is fixed.
    #[doc(hidden)]
    fn from_reals(reals: impl ExactSizeIterator<Item = Self::Real>) -> Self;

    #[doc(hidden)]
    fn elements(&self) -> &[Self::Element];

    /// The reals in storage order.
    fn to_reals(&self) -> Vec<Self::Real> {
        let mut reals = Vec::with_capacity(self.elements().len() * Self::Element::REALS);
        for element in self.elements() {
            element.for_each(&mut |real| reals.push(real));
        }
        reals
    }
}

/// A site object whose size is known at compile time: a real, a complex number, or any nesting of
/// arrays, [`Vector`]s, [`Matrix`]es and [`site_struct!`](crate::site_struct) structs over those.
///
/// Implement it through that macro only.
pub trait FixedSite: Copy + Send + Sync + 'static {
    /// What the object is made of.
    type Scalar: Scalar;

    /// The same object made of another scalar.
    type Map<U: Scalar>: FixedSite<Scalar = U>;

    /// How many reals the object holds.
    const REALS: usize;

    /// The pattern of real and imaginary parts repeats after this many reals.
    #[doc(hidden)]
    const PERIOD: usize;

    /// Whether a component below `PERIOD` is an imaginary part.
    #[doc(hidden)]
    fn is_imaginary(component: usize) -> bool;

    #[doc(hidden)]
    fn filled(value: Self::Scalar) -> Self;

    #[doc(hidden)]
    fn for_each(&self, visit: &mut impl FnMut(Self::Scalar));

    #[doc(hidden)]
    fn for_each_mut(&mut self, visit: &mut impl FnMut(&mut Self::Scalar));
}

mod sealed {
    pub trait Site {}
    impl<S: super::FixedSite> Site for S {}
    impl<E: super::FixedSite> Site for Vec<E> {}
}

impl<S: FixedSite<Scalar: Real>> Site for S {
    type Real = S::Scalar;
    type With<R: Real> = S::Map<R>;
    type Element = S;
    const FIXED: bool = true;

    fn from_reals(mut reals: impl ExactSizeIterator<Item = S::Scalar>) -> Self {
        take_element(&mut reals)
    }

    fn elements(&self) -> &[S] {
        std::slice::from_ref(self)
    }
}

impl<E: FixedSite<Scalar: Real>> Site for Vec<E> {
    type Real = E::Scalar;
    type With<R: Real> = Vec<E::Map<R>>;
    type Element = E;
    const FIXED: bool = false;

    fn from_reals(mut reals: impl ExactSizeIterator<Item = E::Scalar>) -> Self {
        let len = reals.len().checked_div(E::REALS).unwrap_or(0);
        (0..len).map(|_| take_element(&mut reals)).collect()
    }

    fn elements(&self) -> &[E] {
        self
    }
}

fn take_element<E: FixedSite<Scalar: Real>>(reals: &mut impl Iterator<Item = E::Scalar>) -> E {
    let mut element = E::filled(Default::default());
    element.for_each_mut(&mut |real| *real = reals.next().expect("callers give whole elements"));
    element
}

impl<T: Scalar> FixedSite for T {
    type Scalar = T;
    type Map<U: Scalar> = U;
    const REALS: usize = 1;
    const PERIOD: usize = 1;

    #[inline(always)]
    fn is_imaginary(_: usize) -> bool {
        false
    }
    #[inline(always)]
    fn filled(value: T) -> Self {
        value
    }
    #[inline(always)]
    fn for_each(&self, visit: &mut impl FnMut(T)) {
        visit(*self);
    }
    #[inline(always)]
    fn for_each_mut(&mut self, visit: &mut impl FnMut(&mut T)) {
        visit(self);
    }
}
