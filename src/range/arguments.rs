//! What can be listed in `range_fn!`, and what each becomes in the body.

use std::fmt::Display;
use std::hash::Hash;
use std::marker::PhantomData;

use latsum_lattice::value::{self, In, Value};
use latsum_lattice::{Complex, Double, Int, Matrix, Vector};
use num_complex::Complex64;

use super::Inner;
use super::handles::{Reading, Writing};
use super::inner::Looping;
use crate::backend::{Backend, Deferred};
use crate::base::{Element, inlined};
use crate::buffer::Buffer;
use crate::call::RangeCall;
use crate::site_function::Key;
use crate::work::{Access, Cause, RangeContext, RangeError, Ticket};

/// What can be listed in a [`range_fn!`](crate::range_fn) of rank `D`. Only latsum implements this.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be listed in a `range_fn!` of rank {D}",
    note = "list `&buffer`, `&mut buffer`, `Rows(..)`, `Inner`, `&deferred`, `Key(..)`, an `f64`, an `i64`, or \
            an array of those two",
    note = "all buffers must be on the loop's back end, and one that is written must have its rank"
)]
pub trait Argument<'a, B: Backend, const D: usize> {
    #[doc(hidden)]
    type Binding: Binding;

    #[doc(hidden)]
    fn bind(self, call: &mut RangeCall<'a, B>, name: &'static str) -> Self::Binding;
}

/// What is kept of an argument once the call has it.
pub trait Binding: Copy + Sync {
    /// What the body sees.
    type Value<N: Double, C: RangeContext<N>>;

    /// Whether it lets the body have inner loops.
    const HAS_LOOPS: bool = false;

    /// Makes that, for one index.
    fn value<N: Double, C: RangeContext<N>>(
        self,
        context: C,
        indices: &[Int<N>],
    ) -> Self::Value<N, C>;
}

/// The number of a buffer of rank `K`, and the position of its extents.
#[derive(Clone, Copy)]
pub struct Read<T, const K: usize, const D: usize>(usize, usize, PhantomData<T>);

impl<'a, T: Element, const K: usize, B: Backend, const D: usize> Argument<'a, B, D>
    for &'a Buffer<T, K, B>
{
    type Binding = Read<T, K, D>;

    fn bind(self, call: &mut RangeCall<'a, B>, name: &'static str) -> Self::Binding {
        let extents = self.extents();
        let buffer = call.add::<T>(name, &self.backend, Access::Read(&self.memory), &extents);
        Read(buffer, call.work.arguments.pass(extents.map(|extent| extent as u64)), PhantomData)
    }
}

impl<T: Element, const K: usize, const D: usize> Binding for Read<T, K, D> {
    type Value<N: Double, C: RangeContext<N>> = Reading<T, K, C>;

    #[inline(always)]
    fn value<N: Double, C: RangeContext<N>>(self, context: C, _: &[Int<N>]) -> Reading<T, K, C> {
        Reading { context, buffer: self.0, extents: self.1, rank: D, element: PhantomData }
    }
}

/// The number of a buffer.
#[derive(Clone, Copy)]
pub struct Written<T>(pub(super) usize, PhantomData<T>);

impl<'a, T: Element, B: Backend, const D: usize> Argument<'a, B, D> for &'a mut Buffer<T, D, B> {
    type Binding = Written<T>;

    fn bind(self, call: &mut RangeCall<'a, B>, name: &'static str) -> Self::Binding {
        let extents = self.extents();
        let access = Access::Write(&mut *self.memory);
        Written(call.add::<T>(name, &self.backend, access, &extents), PhantomData)
    }
}

impl<T: Element> Binding for Written<T> {
    type Value<N: Double, C: RangeContext<N>> = Writing<T, C>;

    #[inline(always)]
    fn value<N: Double, C: RangeContext<N>>(self, context: C, _: &[Int<N>]) -> Writing<T, C> {
        Writing { context, buffer: self.0, element: PhantomData }
    }
}

/// The position of a value's first word.
#[derive(Clone, Copy)]
pub struct Uniform<V>(usize, PhantomData<V>);

impl<V: Value> Binding for Uniform<V> {
    type Value<N: Double, C: RangeContext<N>> = In<V, N>;

    #[inline(always)]
    fn value<N: Double, C: RangeContext<N>>(self, context: C, _: &[Int<N>]) -> In<V, N> {
        value::read::<V, N>(inlined!(|k| context.argument(self.0 + k)))
    }
}

macro_rules! impl_uniform {
    ($([$($generics:tt)*] $value:ty),*) => {$(
        impl<'a, B: Backend, const D: usize, $($generics)*> Argument<'a, B, D> for $value {
            type Binding = Uniform<Self>;

            fn bind(self, call: &mut RangeCall<'a, B>, _: &'static str) -> Self::Binding {
                let words = value::to_words::<Self>(self.splat::<f64>());
                Uniform(call.work.arguments.pass(words), PhantomData)
            }
        }
    )*};
}

impl_uniform!(
    [] f64,
    [] i64,
    [] bool,
    [] Complex<f64>,
    [] Complex64,
    [V: Value, const K: usize] [V; K],
    [V: Value, const K: usize] Vector<V, K>,
    [V: Value, const K: usize] Matrix<V, K>
);

pub(super) fn integer(value: impl TryInto<i64> + Display + Copy) -> Result<i64, RangeError> {
    value.try_into().map_err(|_| RangeError::Integer { value: value.to_string() })
}

macro_rules! impl_integer {
    ($($integer:ty),*) => {$(
        impl<'a, B: Backend, const D: usize> Argument<'a, B, D> for $integer {
            type Binding = Uniform<i64>;

            fn bind(self, call: &mut RangeCall<'a, B>, name: &'static str) -> Self::Binding {
                let value = call.checks.require(integer(self).map_err(Into::into));
                Argument::<B, D>::bind(value, call, name)
            }
        }
    )*};
}

impl_integer!(i32, usize);

/// A result, and then the code of the fault of the loop that it comes from.
#[derive(Clone, Copy)]
pub struct Passed<V>(Uniform<(V, i64)>);

impl<'a, V: Value, B: Backend, const D: usize> Argument<'a, B, D> for &'a Deferred<V, B> {
    type Binding = Passed<V>;

    fn bind(self, call: &mut RangeCall<'a, B>, _: &'static str) -> Self::Binding {
        let arguments = &mut call.work.arguments;
        let position = call.checks.pass_deferred(self, arguments);
        match self.pending.ticket.as_ref().and_then(Ticket::fault_address) {
            Some(address) => arguments.pass_resident(address, 1),
            None => arguments.words.push(0),
        }
        Passed(Uniform(position, PhantomData))
    }
}

impl<V: Value> Binding for Passed<V> {
    type Value<N: Double, C: RangeContext<N>> = In<V, N>;

    #[inline(always)]
    fn value<N: Double, C: RangeContext<N>>(self, context: C, _: &[Int<N>]) -> In<V, N> {
        let (value, fault): (_, Int<N>) = self.0.value(context, &[]);
        context.fail_where(!fault.equals(0), Cause::Argument, fault);
        value
    }
}

impl<'a, K: Hash + Copy + Sync, B: Backend, const D: usize> Argument<'a, B, D> for Key<K> {
    type Binding = Self;

    fn bind(self, call: &mut RangeCall<'a, B>, _: &'static str) -> Self {
        self.0.hash(&mut call.work.arguments.key);
        self
    }
}

impl<K: Copy + Sync> Binding for Key<K> {
    type Value<N: Double, C: RangeContext<N>> = K;

    #[inline(always)]
    fn value<N: Double, C: RangeContext<N>>(self, _: C, _: &[Int<N>]) -> K {
        self.0
    }
}

impl<'a, B: Backend, const D: usize> Argument<'a, B, D> for Inner {
    type Binding = Self;

    fn bind(self, call: &mut RangeCall<'a, B>, _: &'static str) -> Self {
        call.work.has_inner_loops = true;
        self
    }
}

impl Binding for Inner {
    type Value<N: Double, C: RangeContext<N>> = Looping<C>;
    const HAS_LOOPS: bool = true;

    #[inline(always)]
    fn value<N: Double, C: RangeContext<N>>(self, context: C, _: &[Int<N>]) -> Looping<C> {
        Looping(context)
    }
}

// A list is `(name, first, rest)`, and ends in `()`.
#[doc(hidden)]
impl<'a, B: Backend, const D: usize> Argument<'a, B, D> for () {
    type Binding = ();

    fn bind(self, _: &mut RangeCall<'a, B>, _: &'static str) {}
}

impl Binding for () {
    type Value<N: Double, C: RangeContext<N>> = ();

    #[inline(always)]
    fn value<N: Double, C: RangeContext<N>>(self, _: C, _: &[Int<N>]) {}
}

#[doc(hidden)]
impl<'a, B: Backend, const D: usize, First: Argument<'a, B, D>, Rest: Argument<'a, B, D>>
    Argument<'a, B, D> for (&'static str, First, Rest)
{
    type Binding = (First::Binding, Rest::Binding);

    fn bind(self, call: &mut RangeCall<'a, B>, _: &'static str) -> Self::Binding {
        (self.1.bind(call, self.0), self.2.bind(call, ""))
    }
}

impl<First: Binding, Rest: Binding> Binding for (First, Rest) {
    type Value<N: Double, C: RangeContext<N>> = (First::Value<N, C>, Rest::Value<N, C>);
    const HAS_LOOPS: bool = First::HAS_LOOPS || Rest::HAS_LOOPS;

    #[inline(always)]
    fn value<N: Double, C: RangeContext<N>>(
        self,
        context: C,
        indices: &[Int<N>],
    ) -> Self::Value<N, C> {
        (self.0.value(context, indices), self.1.value(context, indices))
    }
}
