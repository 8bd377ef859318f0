//! The macro that pastes the body of a loop once for each context, as `site_fn!` does.

use std::any::TypeId;
use std::fmt::Display;
use std::ops::Range;

use latsum_lattice::reduce::{Plan, Reduction};
use latsum_lattice::{Double, Geometry, Int, value};

use super::arguments::{Binding, integer};
use super::{Argument, RangeFn};
use crate::backend::Backend;
use crate::base::{Stack, inlined, inlined_value, with_default_float_mode};
use crate::call::{RangeCall, RangeProbe};
use crate::cpu::{Floats, IndexVector, Simd, Visit, architecture, with_tiers};
use crate::gpu::{RangeRecorder, Recorded};
use crate::work::{Bounds, RangeContext, RangeError, RangeSignature};

/// Writes a loop over a range of indices, which runs on SIMD lanes and as a GPU kernel with the
/// same bits. It is a `parallel_for`, a `parallel_reduce` or a `parallel_scan`.
///
/// `range_fn!(backend, [index in lower..upper, ...], [name = argument, ...], body)` gives a
/// [`RangeFn`](crate::range::RangeFn) to run. It has 1 to 6 axes, of which the first runs fastest.
/// `name` alone is short for `name = name`. [`range`](crate::range) has a guide.
///
/// ```
/// # use latsum::*;
/// # let cpu = Cpu::new();
/// let x = Buffer::from_fn(&cpu, [100, 3], |[i, j]| (i * j) as f32)?;
/// let mut y = Buffer::<f64, 2, _>::zeros(&cpu, [100, 3])?;
/// let a = 0.5;
///
/// let (sum, peak) = range_fn!(&cpu, [i in 1..100, j in 0..3], [x = &x, y = &mut y, a], {
///     y.set(a * (x.at([i, j]) + x.at([i - 1, j])));
///     (y.get(), reduce::max_at(y.get(), [i, j]))
/// })
/// .run()?;
/// assert_eq!((sum, peak), (14701.5, Some((197.0, [99, 2]))));
/// # Ok::<(), Error>(())
/// ```
///
/// | Listed | In the body |
/// |---|---|
/// | An index | An [`Int`](crate::Int) |
/// | `&buffer` | A [`Source`](crate::range::Source) |
/// | `&mut buffer`, of the loop's rank | A [`Target`](crate::range::Target) |
/// | [`Inner`](crate::range::Inner) | What [`inner_fold!`](crate::inner_fold) and [`inner_reduce!`](crate::inner_reduce) take |
/// | [`Rows(&mut buffer)`](crate::range::Rows), of one more rank | What [`inner_scan!`](crate::inner_scan) writes to |
/// | An `f64`, an integer, a `bool`, a [`Complex`](crate::Complex), or an array or tensor of them | [The same](crate::reduce::Value), in the body's types. A new value compiles nothing |
/// | [`&deferred`](crate::Deferred) | Its result, likewise, with no trip to the host |
/// | [`Key(value)`](crate::Key) | The value itself |
///
/// | The body returns | The caller gets |
/// |---|---|
/// | `()` | `()` |
/// | A number, a complex number or a tensor | Its exact sum, rounded once to `f64` |
/// | An integer | Its true sum, or an error if that does not fit in `i64` |
/// | A term from [`reduce`](crate::reduce) | That reducer's result |
/// | An array, or a tuple of up to six | The same, of their results |
///
/// # What does not compile
///
/// The body captures nothing, as a captured value would be baked into a cached kernel.
///
/// ```compile_fail,E0308
/// # use latsum::*;
/// # fn multiples(cpu: &Cpu, step: i64) -> Result<i64> {
/// range_fn!(cpu, [i in 0..9], [], i * step).run()
/// # }
/// ```
///
/// A buffer that is written cannot be read at other indices.
///
/// ```compile_fail,E0502
/// # use latsum::*;
/// # fn shift(cpu: &Cpu, mut x: Buffer<f64, 1, Cpu>) -> Result<()> {
/// range_fn!(cpu, [i in 1..9], [new = &mut x, old = &x], new.set(old.at([i - 1]))).run()
/// # }
/// ```
///
/// Nor can several indices share an element of it.
///
/// ```compile_fail,E0277
/// # use latsum::*;
/// # fn race(cpu: &Cpu, out: &mut Buffer<f64, 1, Cpu>) {
/// range_fn!(cpu, [_ in 0..9, _ in 0..9], [out], ());
/// # }
/// ```
#[macro_export]
macro_rules! range_fn {
    ([$($axes:tt)*] $($rest:tt)*) => { $crate::__range_fn!(@usage) };
    (
        $backend:expr,
        [$($index:pat in $axis:expr),+ $(,)?],
        [$($name:ident $(= $argument:expr)?),* $(,)?],
        $body:expr $(,)?
    ) => {
        $crate::__with_tiers!(
            [$crate::__range_fn]
            $crate::range::bind(
                $backend,
                [$($crate::range::axis($axis)),+],
                $crate::__range_fn!(@list $([$name $(= $argument)?])*),
            ),
            [$($index),+],
            [$($name)*],
            $body
        )
    };
    ($($wrong:tt)*) => { $crate::__range_fn!(@usage) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __range_fn {
    (@[$($tier:tt)*] $bound:expr, $indices:tt, $names:tt, $body:expr) => {
        $bound.paste(
            |$indices, listed| $crate::__range_fn!(@body probe listed $names $body),
            |$indices, listed| $crate::__range_fn!(@body recorded listed $names $body),
            $(#[inline(always)] |$indices, listed| $crate::__range_fn!(@body $tier listed $names $body),)*
        )
    };
    (@usage) => {
        compile_error!("write `range_fn!(&backend, [i in 0..n], [x = &x, y = &mut y, alpha], body)`")
    };
    (@list) => { () };
    (@list [$name:ident $($value:tt)*] $($rest:tt)*) => {(
        stringify!($name),
        $crate::__site_fn!(@argument $name $($value)*),
        $crate::__range_fn!(@list $($rest)*),
    )};
    (@names) => { () };
    (@names $name:ident $($rest:ident)*) => { (mut $name, $crate::__range_fn!(@names $($rest)*)) };
    (@body $context:tt $listed:ident [$($name:ident)*] $body:expr) => {{
        #[allow(unused_imports)]
        use $crate::{Algebra as _, Mask as _, Number as _, reduce::Reducer as _};
        #[allow(unused_imports)]
        use $crate::range::{Source as _, Target as _};
        #[allow(unused_mut)]
        let $crate::__range_fn!(@names $($name)*) = $listed;
        $body
    }};
}

#[doc(hidden)]
pub fn axis(range: Range<impl TryInto<i64> + Display + Copy>) -> Result<Range<i64>, RangeError> {
    Ok(integer(range.start)?..integer(range.end)?)
}

/// The first half of `range_fn!`, which settles the types of the arguments.
#[doc(hidden)]
pub fn bind<'a, const D: usize, B: Backend, A: Argument<'a, B, D>>(
    backend: &'a B,
    axes: [Result<Range<i64>, RangeError>; D],
    arguments: A,
) -> Bound<'a, D, B, A::Binding> {
    const { assert!(D <= Geometry::MAX_DIMENSIONS, "a range has rank 1 to 6") };
    let mut call = RangeCall::new(backend);
    let axes: Result<Vec<_>, _> = axes.into_iter().collect();
    call.work.bounds =
        call.checks.require(axes.and_then(|axes| Bounds::new(&axes)).map_err(Into::into));
    Bound { bindings: arguments.bind(&mut call, ""), call }
}

/// Arguments that wait for their body.
pub struct Bound<'a, const D: usize, B: Backend, A> {
    call: RangeCall<'a, B>,
    bindings: A,
}

type Indices<I, const D: usize> = [Int<Floats<I>>; D];
type OnLanes<'v, A, I> = <A as Binding>::Value<Floats<I>, IndexVector<'v, I>>;
type Recording<A, R, const D: usize> = for<'v> fn(
    [Int<Recorded<f64>>; D],
    <A as Binding>::Value<Recorded<f64>, RangeRecorder<'v>>,
) -> R;

macro_rules! paste {
    (@[$(($Tier:ident $body:ident $F:ident $R:ident))*]) => {
        /// The second half of `range_fn!`. The coercion to `fn` refuses a body that captures.
        pub fn paste<P, RP, RG, $($F, $R),*>(
            self,
            probe: P,
            recorded: Recording<A, RG, D>,
            $($body: $F,)*
        ) -> RangeFn<'a, RP::Plan, D, B>
        where
            P: for<'v> Fn([Int<f64>; D], A::Value<f64, &'v RangeProbe>) -> RP + 'static,
            $($F: for<'v> Fn(Indices<architecture::$Tier, D>, OnLanes<'v, A, architecture::$Tier>) -> $R + Sync + 'static,)*
            RP: Reduction<f64>,
            RG: Reduction<Recorded<f64>> + 'static,
            $($R: Reduction<Floats<architecture::$Tier>>,)*
        {
            let (Self { mut call, bindings }, findings) = (self, RangeProbe::default());
            let dry_run = || apply(&probe, bindings, &findings, [0.into(); D]);
            let stack = Stack::for_body(call.work.largest_object(RangeSignature::of::<RP::Plan>()));
            call.checks.require(stack.and_then(|stack| stack.run(|| with_default_float_mode(dry_run))));
            for buffer in findings.pointwise.take() {
                call.work.buffers[buffer].is_pointwise = true;
            }
            call.work.has_inner_reductions = findings.has_team.get();
            call.work.identity = TypeId::of::<P>();

            let on_cpu = move |visit: &Visit<'_>| match visit.tier() {
                $(Simd::$Tier => {
                    let body = &$body;
                    // With copies of the bindings, the compiler need not load them for each vector.
                    visit.run(inlined!(move |context, indices| apply(body, bindings, context, indices)));
                })*
                _ => unreachable!("a `Cpu` has only tiers of its architecture"),
            };
            let record = move |context: RangeRecorder<'_>| {
                apply(&recorded, bindings, context, context.indices());
            };
            RangeFn { call, body: B::range_body(on_cpu, record), start: None }
        }
    };
}

impl<'a, const D: usize, B: Backend, A: Binding + 'a> Bound<'a, D, B, A> {
    with_tiers!([paste]);
}

/// Runs a body, and hands what it returns to its context.
#[inline(always)]
fn apply<N: Double, C: RangeContext<N>, A: Binding, R: Reduction<N>, const D: usize>(
    body: &impl Fn([Int<N>; D], A::Value<N, C>) -> R,
    bindings: A,
    context: C,
    mut indices: [Int<N>; D],
) {
    // Own elements are checked beforehand, but a read in an inner loop may never happen.
    if !A::HAS_LOOPS {
        for (axis, index) in indices.iter_mut().enumerate() {
            *index = index.as_index_of(axis);
        }
    }
    let parts = R::Plan::split::<N>(body(indices, bindings.value(context, &indices)).input());
    let give = inlined_value!(|k, word| context.give(k, word));
    value::write::<(<R::Plan as Plan>::Sums, <R::Plan as Plan>::State), N>(parts, give);
}
