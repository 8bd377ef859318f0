//! What can be listed in `site_fn!`, and what each becomes in the body.

use std::hash::Hash;
use std::marker::PhantomData;

use latsum_lattice::terms::Sums;
use latsum_lattice::{Complex, FixedSite, Matrix, Number, Real, Site, Vector};
use num_complex::Complex64;

use super::handles::{Handle, Here, Shifted};
use crate::backend::{Backend, Deferred};
use crate::base::inlined_value;
use crate::call::SiteCall;
use crate::field::{Lattice, LatticeMut};
use crate::work::Context;

/// Lets a site function read a field at fixed offsets, through a [`Stencil`](super::Stencil).
///
/// The field may be on the visited sites, on the other half of their checkerboard, on their whole
/// lattice, or on any of those without the fifth dimension.
#[derive(Debug)]
pub struct Neighbours<'a, L>(pub &'a L);

impl<L> Clone for Neighbours<'_, L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L> Copy for Neighbours<'_, L> {}

/// A method call borrows a `&mut` anew, where a list would move it.
#[doc(hidden)]
pub trait Reborrow: Sized {
    fn reborrow_for_latsum(self) -> Self {
        self
    }
}

impl<T> Reborrow for T {}

/// Tells a site function where it is, through a [`Position`](super::Position).
#[derive(Clone, Copy, Debug)]
pub struct Coordinates;

/// Hands a site function or a loop a plain value that may steer its code, such as a direction or a flag.
///
/// A GPU compiles a kernel for each value, and keeps it. `Hash` must tell the values apart.
#[derive(Clone, Copy, Debug)]
pub struct Key<K>(pub K);

/// What can be listed in [`site_fn!`](crate::site_fn). Only latsum implements this.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be listed in `site_fn!`",
    note = "list `&field`, `&mut field`, `Neighbours(&field)`, `Coordinates`, `&deferred`, or \
            an `f64` or a site object of them; wrap integers and flags in `Key(..)`",
    note = "all fields must be on one back end, and have sites of a fixed size"
)]
pub trait Argument<'a, B: Backend> {
    #[doc(hidden)]
    type Binding: Binding;

    #[doc(hidden)]
    fn bind(self, call: &mut SiteCall<'a, B>) -> Self::Binding;
}

/// What is kept of an argument once the call has it.
pub trait Binding: Copy + Sync {
    /// What the body sees.
    type Value<N: Number, C: Context<N>>;

    /// Makes that, on one site.
    fn value<N: Number, C: Context<N>>(self, site: C) -> Self::Value<N, C>;
}

macro_rules! bindings {
    ($($name:ident),*) => {$(
        /// The number of a field or the position of an argument, and its type.
        pub struct $name<S>(usize, PhantomData<fn() -> S>);

        impl<S> Clone for $name<S> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<S> Copy for $name<S> {}
    )*};
}

bindings!(Read, Written, Reached, Uniform);

impl<'a, L: Lattice<Site: FixedSite<Scalar: Real>>> Argument<'a, L::Backend> for &'a L {
    type Binding = Read<L::Site>;

    fn bind(self, call: &mut SiteCall<'a, L::Backend>) -> Self::Binding {
        Read(call.read(self), PhantomData)
    }
}

impl<S: FixedSite<Scalar: Real>> Binding for Read<S> {
    type Value<N: Number, C: Context<N>> = S::Value<N>;

    #[inline(always)]
    fn value<N: Number, C: Context<N>>(self, site: C) -> S::Value<N> {
        site.load::<S::Scalar, _>(site.place(self.0), 0.into())
    }
}

impl<'a, L: LatticeMut<Site: FixedSite<Scalar: Real>>> Argument<'a, L::Backend> for &'a mut L {
    type Binding = Written<L::Site>;

    fn bind(self, call: &mut SiteCall<'a, L::Backend>) -> Self::Binding {
        Written(call.write(self), PhantomData)
    }
}

impl<S: FixedSite<Scalar: Real>> Binding for Written<S> {
    type Value<N: Number, C: Context<N>> = Handle<S::Scalar, S::Value<N>, C, C::Place>;

    #[inline(always)]
    fn value<N: Number, C: Context<N>>(self, site: C) -> Self::Value<N, C> {
        Handle::new(site, site.place(self.0))
    }
}

impl<'a, L: Lattice<Site: FixedSite<Scalar: Real>>> Argument<'a, L::Backend> for Neighbours<'a, L> {
    type Binding = Reached<L::Site>;

    fn bind(self, call: &mut SiteCall<'a, L::Backend>) -> Self::Binding {
        Reached(call.read_near(self.0), PhantomData)
    }
}

impl<S: FixedSite<Scalar: Real>> Binding for Reached<S> {
    type Value<N: Number, C: Context<N>> = Handle<S::Scalar, S::Value<N>, C, Shifted>;

    #[inline(always)]
    fn value<N: Number, C: Context<N>>(self, site: C) -> Self::Value<N, C> {
        Handle::new(site, Shifted(self.0, [0; _]))
    }
}

macro_rules! impl_uniform {
    ($([$($generics:tt)*] $object:ty),*) => {$(
        impl<'a, B: Backend, $($generics)*> Argument<'a, B> for $object {
            type Binding = Uniform<Self>;

            fn bind(self, call: &mut SiteCall<'a, B>) -> Self::Binding {
                Uniform(call.pass(self.to_reals().into_iter().map(f64::to_bits)), PhantomData)
            }
        }
    )*};
}

impl_uniform!(
    [] f64,
    [] Complex<f64>,
    [] Complex64,
    [E: FixedSite<Scalar = f64>, const LEN: usize] [E; LEN],
    [E: FixedSite<Scalar = f64>, const LEN: usize] Vector<E, LEN>,
    [E: FixedSite<Scalar = f64>, const LEN: usize] Matrix<E, LEN>
);

impl<'a, T: Sums, B: Backend> Argument<'a, B> for &'a Deferred<T, B> {
    type Binding = Uniform<T>;

    fn bind(self, call: &mut SiteCall<'a, B>) -> Self::Binding {
        Uniform(call.pass_deferred(self), PhantomData)
    }
}

impl<T: Sums> Binding for Uniform<T> {
    type Value<N: Number, C: Context<N>> = T::Value<N>;

    #[inline(always)]
    fn value<N: Number, C: Context<N>>(self, site: C) -> T::Value<N> {
        let mut position = self.0;
        T::value(&mut inlined_value!(|| {
            position += 1;
            site.scalar((position - 1).into())
        }))
    }
}

impl<'a, B: Backend> Argument<'a, B> for Coordinates {
    type Binding = Self;

    fn bind(self, call: &mut SiteCall<'a, B>) -> Self {
        call.needs_probe = true;
        self
    }
}

impl Binding for Coordinates {
    type Value<N: Number, C: Context<N>> = Here<N, C>;

    #[inline(always)]
    fn value<N: Number, C: Context<N>>(self, site: C) -> Here<N, C> {
        Here(site, PhantomData)
    }
}

impl<'a, B: Backend, K: Hash + Copy + Sync> Argument<'a, B> for Key<K> {
    type Binding = Self;

    fn bind(self, call: &mut SiteCall<'a, B>) -> Self {
        call.extend_key(self.0);
        self
    }
}

impl<K: Copy + Sync> Binding for Key<K> {
    type Value<N: Number, C: Context<N>> = K;

    #[inline(always)]
    fn value<N: Number, C: Context<N>>(self, _: C) -> K {
        self.0
    }
}

// A list is `(name, first, rest)`, and ends in `()`.
#[doc(hidden)]
impl<'a, B: Backend> Argument<'a, B> for () {
    type Binding = ();

    fn bind(self, _: &mut SiteCall<'a, B>) {}
}

impl Binding for () {
    type Value<N: Number, C: Context<N>> = ();

    #[inline(always)]
    fn value<N: Number, C: Context<N>>(self, _: C) {}
}

#[doc(hidden)]
impl<'a, B: Backend, First: Argument<'a, B>, Rest: Argument<'a, B>> Argument<'a, B>
    for (&'static str, First, Rest)
{
    type Binding = (First::Binding, Rest::Binding);

    fn bind(self, call: &mut SiteCall<'a, B>) -> Self::Binding {
        let first = self.1.bind(call);
        call.label(self.0);
        (first, self.2.bind(call))
    }
}

impl<First: Binding, Rest: Binding> Binding for (First, Rest) {
    type Value<N: Number, C: Context<N>> = (First::Value<N, C>, Rest::Value<N, C>);

    #[inline(always)]
    fn value<N: Number, C: Context<N>>(self, site: C) -> Self::Value<N, C> {
        (self.0.value(site), self.1.value(site))
    }
}
