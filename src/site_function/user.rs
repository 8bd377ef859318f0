//! Site functions of a user's own.
//!
//! Rust has no generic closures, so the macro pastes the body once for each context.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;

use latsum_lattice::terms::{Results, TermSink, Terms};
use latsum_lattice::{Extremum, FixedSite, Geometry, Number};

use super::Argument;
use super::arguments::Binding;
use crate::backend::{Backend, Deferred, SiteFunction};
use crate::base::{ExactSum, Stack, host_memory, inlined};
use crate::call::{SiteCall, SiteProbe, Wanted};
use crate::cpu::{Arithmetic, Floats, Simd, SiteVector, Step, architecture, with_tiers};
use crate::error::Result;
use crate::field::{BinnedSums, By, Field, Partition};
use crate::gpu::{Recorded, Recorder};
use crate::work::{Context, Pending, Returns, SiteSignature, Totals};

/// Writes a function of one site, which runs on SIMD lanes and as a GPU kernel with the same bits.
///
/// `site_fn!([name = argument, ...], body)` gives a [`SiteFn`](crate::SiteFn) to run. `name` alone
/// is short for `name = name`. [The guide](crate::guide) builds up to a solver.
///
/// ```
/// # use latsum::*;
/// # let (cpu, geometry) = (Cpu::new(), Geometry::new([4, 4, 4, 8])?);
/// let p = Field::<Spinor<f32>, _>::gaussian(&cpu, &geometry, 1)?;
/// let mut r = Field::<Spinor<f64>, _>::gaussian(&cpu, &geometry, 2)?;
/// let alpha = 0.25;
///
/// let (norm2, largest) = site_fn!([p = &p, r = &mut r, alpha], {
///     r.set(r.get() - alpha * p);
///     (r.get().norm2(), Max(r.get().norm2()))
/// })
/// .run()?;
/// assert_eq!((norm2, largest), (r.norm2()?, r.max_site_norm2()?));
/// # Ok::<(), Error>(())
/// ```
///
/// | Listed | In the body |
/// |---|---|
/// | `&field` | The site object, made of the body's [`Number`](crate::Number) |
/// | `&mut field` | An [`Output`](crate::Output) |
/// | [`Neighbours(&field)`](crate::Neighbours) | A [`Stencil`](crate::Stencil) |
/// | [`Coordinates`](crate::Coordinates) | A [`Position`](crate::Position) |
/// | An `f64`, a complex number, or an array or tensor of them | The same, made of the body's number. A new value compiles nothing |
/// | [`&deferred`](crate::Deferred) | Its result, likewise, with no trip to the host |
/// | [`Key(value)`](crate::Key) | The value itself |
///
/// | The body returns | The caller gets |
/// |---|---|
/// | `()` | `()` |
/// | A number or a site object | Its exact sum over the sites, rounded once to `f64` |
/// | [`Max(x)`](crate::Max), [`Min(x)`](crate::Min) | An `Option` of an [`Extremum`](crate::Extremum) |
/// | A tuple of up to four of these | A tuple of those |
///
/// The function visits the sites of its `&` and `&mut` fields, which must be the same; or else
/// those of its first stencil; or else, with only deferred results listed, one site. Fields may
/// differ in precision and in lanes, though different lanes are slow.
///
/// Arithmetic is in `f64`. `site_fn!(f32, [...], body)` rounds what it reads to `f32` and computes
/// in that; such a function cannot return anything.
///
/// A site object, an argument or a result may have up to 2²⁰ reals. For a GPU every operation on
/// a real is a line of the kernel, which may have 2¹⁷.
///
/// # What does not compile
///
/// The body captures nothing, as a captured value would be baked into a cached kernel.
///
/// ```compile_fail,E0308
/// # use latsum::*;
/// # fn scaled_norm(x: &Field<f64, Cpu>, alpha: f64) -> Result<f64> {
/// site_fn!([x], x * x * alpha).run()
/// # }
/// ```
///
/// A field that is written cannot be read at other sites.
///
/// ```compile_fail,E0502
/// # use latsum::*;
/// # fn shift(mut x: Field<f64, Cpu>) -> Result<()> {
/// site_fn!([new = &mut x, old = Neighbours(&x)], new.set(old.shift(0, 1).get())).run()
/// # }
/// ```
///
/// A sum needs `f64` arithmetic.
///
/// ```compile_fail,E0277
/// # use latsum::*;
/// # fn norm(x: &Field<f32, Cpu>) {
/// site_fn!(f32, [x], x * x).run();
/// # }
/// ```
#[macro_export]
macro_rules! site_fn {
    ([$($list:tt)*], $body:expr $(,)?) => {
        $crate::site_fn!(f64, [$($list)*], $body)
    };
    ([$($list:tt)*] $($rest:tt)*) => { $crate::__site_fn!(@usage) };
    ($real:ty, [$($name:ident $(= $argument:expr)?),+ $(,)?], $body:expr $(,)?) => {
        $crate::__with_tiers!(
            [$crate::__site_fn]
            $crate::bind::<$real, _, _>($crate::__site_fn!(@list $([$name $(= $argument)?])+)),
            [$($name)+],
            $body
        )
    };
    ($($wrong:tt)*) => { $crate::__site_fn!(@usage) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __site_fn {
    (@[$($tier:tt)*] $bound:expr, $names:tt, $body:expr) => {
        $bound.paste(
            |$crate::__site_fn!(@pattern probe $names)| $crate::__site_fn!(@body $body),
            |$crate::__site_fn!(@pattern recorded $names)| $crate::__site_fn!(@body $body),
            $(#[inline(always)] |$crate::__site_fn!(@pattern $tier $names)| $crate::__site_fn!(@body $body),)*
        )
    };
    (@pattern $context:tt [$($name:ident)*]) => { $crate::__site_fn!(@names $($name)*) };
    (@usage) => {
        compile_error!("write `site_fn!([x = &x, y = &mut y, alpha], body)`: each argument has a name")
    };
    (@argument $name:ident) => {{
        use $crate::Reborrow as _;
        $name.reborrow_for_latsum()
    }};
    (@argument $name:ident = $argument:expr) => { $argument };
    (@list) => { () };
    (@list [$name:ident $($value:tt)*] $($rest:tt)*) => {(
        stringify!($name),
        $crate::__site_fn!(@argument $name $($value)*),
        $crate::__site_fn!(@list $($rest)*),
    )};
    (@names) => { () };
    (@names $name:ident $($rest:ident)*) => { ($name, $crate::__site_fn!(@names $($rest)*)) };
    (@body $body:expr) => {{
        #[allow(unused_imports)]
        use $crate::{Algebra as _, Mask as _, Number as _, Output as _, Position as _, Stencil as _};
        $body
    }};
}

/// A site function with its arguments, as [`site_fn!`](crate::site_fn) makes it. `R` is its result.
#[must_use = "a site function does nothing until it is run"]
pub struct SiteFn<'a, R, B: Backend> {
    call: SiteCall<'a, B>,
    start: Box<Start<'a, B>>,
    output: fn(&mut ResultCursor<'_>) -> R,
}

/// What the coordinates of an extremum take on the heap, at the most.
const EXTREMUM_BYTES: usize = 64;

type Start<'a, B> = dyn FnOnce(SiteCall<'a, B>) -> Result<Pending<B>> + 'a;

impl<R, B: Backend> fmt::Debug for SiteFn<'_, R, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SiteFn").finish_non_exhaustive()
    }
}

impl<R: 'static, B: Backend> SiteFn<'_, R, B> {
    /// Gives it a name of its own in a [log](crate::logbook), in place of `site_fn`.
    pub fn named(self, operation: &'static str) -> Self {
        Self { call: self.call.named(operation, &[]), ..self }
    }

    /// Runs it. On a GPU, a function that returns nothing is only queued.
    pub fn run(self) -> Result<R> {
        self.defer()?.into_value()
    }

    /// Starts it, and leaves its result to be [awaited or passed on](Deferred).
    pub fn defer(mut self) -> Result<Deferred<R, B>> {
        let (backend, sites) = self.call.check()?;
        let (sites, output) = (sites.clone(), self.output);
        let finish = move |totals: &Totals| output(&mut ResultCursor::new(totals, &sites));
        Ok(Deferred::new(backend, (self.start)(self.call)?, finish))
    }

    /// Runs it, with a result of its own for each coordinate along `axis`.
    pub fn run_by_slice(self, axis: usize) -> Result<Vec<R>> {
        let mut call = self.call.by_slice(axis);
        let (_, sites) = call.check()?;
        let (ranks, slices) = (call.merging_ranks(), sites.extents()[axis]);
        let totals = (self.start)(call)?.wait()?;
        let coordinates = totals.maxima.len() / slices.max(1) * EXTREMUM_BYTES;
        let mut reader = ResultCursor::new(&totals, sites);
        let results = (0..slices).map(|_| (self.output)(&mut reader));
        let collected =
            Stack::for_object::<R>().run(|| host_memory::collect_rows(coordinates, results));
        ranks.record_failure(collected.flatten())
    }

    /// Runs it, and gives only its sums: unrounded, one for each real, in order.
    pub fn run_exact(self) -> Result<Vec<ExactSum>> {
        Ok((self.start)(self.call.rounded_to(None))?.wait()?.exact.into_inner())
    }
}

impl<S: FixedSite<Scalar = f64>, B: Backend> SiteFn<'_, S, B> {
    /// Runs a body that returns a number or a site object, with a sum for each bin of a partition. It cannot write.
    pub fn run_by(self, partition: &Partition) -> Result<Field<S, B>> {
        BinnedSums::of(
            self.call,
            (By::Partition(partition), S::REALS, Wanted::Rounded),
            self.start,
        )?
        .into_field(1)
    }
}

impl<S: FixedSite<Scalar = f64>, B: Backend> SiteFn<'_, (f64, S), B> {
    /// Runs a body that returns `(index, value)`, and sums the values as [`Lattice::indexed_sum`] does. It cannot write.
    ///
    /// [`Lattice::indexed_sum`]: crate::Lattice::indexed_sum
    ///
    /// ```
    /// # use latsum::*;
    /// let ones = Field::from_fn(&Cpu::new(), Geometry::new([3, 2])?, |_| 1.0)?;
    /// let diagonals = site_fn!([one = &ones, x = Coordinates], (x.along(0) + x.along(1), one));
    /// assert_eq!(diagonals.indexed_sum(4)?.to_sites()?, [1.0, 2.0, 2.0, 1.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn indexed_sum(self, bins: usize) -> Result<Field<S, B>> {
        BinnedSums::of(self.call, (By::Index(bins), S::REALS, Wanted::Rounded), self.start)?
            .into_field(1)
    }
}

/// Goes through rounded totals in order.
struct ResultCursor<'a> {
    totals: &'a Totals,
    sites: &'a Geometry,
    sums_read: usize,
    maxima_read: usize,
}

impl<'a> ResultCursor<'a> {
    fn new(totals: &'a Totals, sites: &'a Geometry) -> Self {
        Self { totals, sites, sums_read: 0, maxima_read: 0 }
    }
}

impl Results for ResultCursor<'_> {
    fn sum(&mut self) -> f64 {
        self.sums_read += 1;
        self.totals.double(self.sums_read - 1)
    }

    fn maximum(&mut self) -> Option<Extremum> {
        self.maxima_read += 1;
        self.totals.maxima[self.maxima_read - 1].extremum(self.sites)
    }
}

/// The first half of `site_fn!`. The types of the arguments have to be known before the body is
/// looked at, so it is a call of its own.
#[doc(hidden)]
pub fn bind<'a, T: Arithmetic, B: Backend, A: Argument<'a, B>>(
    arguments: A,
) -> Bound<'a, T, B, A::Binding> {
    let mut call = SiteCall::new();
    Bound { bindings: arguments.bind(&mut call), call, arithmetic: PhantomData }
}

/// Arguments that wait for their body.
pub struct Bound<'a, T, B: Backend, A> {
    call: SiteCall<'a, B>,
    bindings: A,
    arithmetic: PhantomData<T>,
}

type OnLanes<'v, A, L> = <A as Binding>::Value<Floats<L>, SiteVector<'v, L>>;

macro_rules! paste {
    (@[$(($Tier:ident $body:ident $F:ident $R:ident))*]) => {
        /// The second half of `site_fn!`. The coercion to `fn` refuses a body that captures.
        pub fn paste<P, RP, RG, $($F, $R),*>(
            self,
            probe: P,
            recorded: for<'v> fn(A::Value<Recorded<T>, Recorder<'v>>) -> RG,
            $($body: $F,)*
        ) -> SiteFn<'a, RP::Output, B>
        where
            T: Returns<RP>,
            P: for<'v> Fn(A::Value<f64, SiteProbe<'v>>) -> RP + 'static,
            $($F: for<'v> Fn(OnLanes<'v, A, T::In<architecture::$Tier>>) -> $R + Sync + 'static,)*
            RP: Terms<f64> + 'static,
            RG: Terms<Recorded<T>> + 'static,
            $($R: Terms<Floats<T::In<architecture::$Tier>>>,)*
        {
            let Self { mut call, bindings, .. } = self;
            call.hold_whole_objects(RP::SUMS);
            let start = move |mut call: SiteCall<'a, B>| {
                call.probe(&|site| drop(probe(bindings.value(site))))?;
                let on_cpu = |step: &Step<'_>| match step.tier::<T>() {
                    $(Simd::$Tier => step.visit::<T::In<architecture::$Tier>>(inlined!(|site| {
                        feed(site, &$body(bindings.value(site)))
                    })),)*
                    _ => unreachable!("a `Cpu` has only tiers of its architecture"),
                };
                let record = |site: Recorder<'_>| feed(site, &recorded(bindings.value(site)));
                let (identity, sums, maxima) = (TypeId::of::<P>(), RP::SUMS, RP::EXTREMA);
                let signature = SiteSignature { identity, sums, streams: 0, maxima };
                call.start_function(SiteFunction { signature, on_cpu, record })
            };
            SiteFn { call, start: Box::new(start), output: |reader| RP::output(reader) }
        }
    };
}

impl<'a, T: Arithmetic, B: Backend, A: Binding + 'a> Bound<'a, T, B, A> {
    with_tiers!([paste]);
}

/// Hands what a body returned to its context.
#[inline(always)]
fn feed<N: Number>(site: impl Context<N>, terms: &impl Terms<N>) {
    terms.feed(&mut Feed { site, sums: 0, maxima: 0 });
}

struct Feed<C> {
    site: C,
    sums: usize,
    maxima: usize,
}

impl<N: Number, C: Context<N>> TermSink<N> for Feed<C> {
    #[inline(always)]
    fn add(&mut self, term: N) {
        self.site.contribute(self.sums, term);
        self.sums += 1;
    }

    #[inline(always)]
    fn compete(&mut self, candidate: N) {
        self.site.compete(self.maxima, candidate);
        self.maxima += 1;
    }
}
