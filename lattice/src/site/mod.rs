//! Site objects: what a field holds on each site.

mod complex;
mod structs;
mod tensor;

pub use complex::Complex;
pub use tensor::{
    ColourMatrix, ColourVector, HalfSpinor, Links, Matrix, Propagator, Sequence, Spinor, Vector,
};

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
    type With<R: Real>: Site<Real = R, Form = Self::Form>;

    /// What the object has in common with itself in other precisions.
    #[doc(hidden)]
    type Form;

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
    type Map<U: Scalar>: FixedSite<Scalar = U, Form = Self::Form>;

    /// What the object has in common with itself made of other scalars.
    #[doc(hidden)]
    type Form;

    /// How many reals the object holds.
    const REALS: usize;

    /// The object as site arithmetic sees it: `Map`, with latsum's own complex numbers.
    #[doc(hidden)]
    type Value<U: Scalar>: FixedSite<Scalar = U>;

    /// The object is a run of these: reals, complex numbers, or structs.
    #[doc(hidden)]
    type Unit: FixedSite<Scalar = f64>;

    /// How many real or complex numbers the object holds.
    #[doc(hidden)]
    const ENTRIES: usize;

    /// The object's axes as an array of real or complex numbers. A struct is one axis of reals.
    #[doc(hidden)]
    fn axes() -> Vec<usize> {
        vec![Self::REALS]
    }

    #[doc(hidden)]
    fn filled(value: Self::Scalar) -> Self;

    #[doc(hidden)]
    fn for_each(&self, visit: &mut impl FnMut(Self::Scalar));

    #[doc(hidden)]
    fn for_each_mut(&mut self, visit: &mut impl FnMut(&mut Self::Scalar));

    /// Visits each entry, with its counterpart in `other`.
    #[doc(hidden)]
    fn combine(&mut self, other: &Self, visit: &mut impl Combine<Self::Scalar>);
}

/// A real or a complex number within a site object.
#[derive(Clone, Copy)]
pub struct Entry<T> {
    /// The real part, or the real number.
    pub re: T,
    /// The imaginary part, if the entry is complex.
    pub im: Option<T>,
}

/// Makes a new entry of two old ones.
pub trait Combine<T>: FnMut(Entry<T>, Entry<T>) -> Entry<T> {}
impl<T, F: FnMut(Entry<T>, Entry<T>) -> Entry<T>> Combine<T> for F {}

/// Stable Rust lets a closure have `#[inline(always)]` only where it is an argument.
#[inline(always)]
pub(crate) fn inlined<F>(closure: F) -> F {
    closure
}

/// Sets each real of `site` to a function of it and its counterpart in `other`.
#[inline(always)]
pub fn combine_reals<S: FixedSite>(
    site: &mut S,
    other: &S,
    function: impl Fn(S::Scalar, S::Scalar) -> S::Scalar,
) {
    site.combine(
        other,
        &mut inlined(
            #[inline(always)]
            |a: Entry<S::Scalar>, b: Entry<S::Scalar>| {
                let im =
                    if let (Some(a), Some(b)) = (a.im, b.im) { Some(function(a, b)) } else { None };
                Entry { re: function(a.re, b.re), im }
            },
        ),
    );
}

/// The object whose reals, in storage order, are what `next` gives.
#[inline(always)]
pub fn build<S: FixedSite>(blank: S::Scalar, mut next: impl FnMut() -> S::Scalar) -> S {
    let (mut site, mut visited) = (S::filled(blank), 0);
    site.for_each_mut(&mut inlined(
        #[inline(always)]
        |real: &mut S::Scalar| {
            count::<S>(&mut visited);
            *real = next();
        },
    ));
    site
}

/// Visits the reals in storage order.
#[inline(always)]
pub fn each_real<S: FixedSite>(site: &S, mut visit: impl FnMut(S::Scalar)) {
    let mut visited = 0;
    site.for_each(&mut inlined(
        #[inline(always)]
        |real| {
            count::<S>(&mut visited);
            visit(real);
        },
    ));
}

/// The back ends step raw pointers in [`build`] and [`each_real`], so those must not trust a
/// `FixedSite` that was written by hand. For any other, the compiler drops the check.
#[inline(always)]
fn count<S: FixedSite>(visited: &mut usize) {
    assert!(*visited < S::REALS, "a site object has more reals than it states");
    *visited += 1;
}

mod sealed {
    pub trait Site {}
    impl<S: super::FixedSite> Site for S {}
    impl<E: super::FixedSite> Site for Vec<E> {}
}

impl<S: FixedSite<Scalar: Real>> Site for S {
    type Real = S::Scalar;
    type With<R: Real> = S::Map<R>;
    type Form = S::Form;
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
    type Form = Vec<E::Form>;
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
    build(Default::default(), || reals.next().expect("callers give whole elements"))
}

impl<T: Scalar> FixedSite for T {
    type Scalar = T;
    type Map<U: Scalar> = U;
    type Form = f64;
    const REALS: usize = 1;
    type Value<U: Scalar> = U;
    type Unit = f64;
    const ENTRIES: usize = 1;

    fn axes() -> Vec<usize> {
        Vec::new()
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
    #[inline(always)]
    fn combine(&mut self, other: &T, visit: &mut impl Combine<T>) {
        *self = visit(Entry { re: *self, im: None }, Entry { re: *other, im: None }).re;
    }
}
