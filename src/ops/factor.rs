//! The numbers that updates multiply fields by.

use latsum_lattice::site::Entry;

use crate::lattice::UnitOf;
use crate::site_function::{Context, SiteCall};
use crate::{Backend, Complex, Complex64, Deferred, FixedSite, Lattice, Number, ShapeError, Site};

/// What an update multiplies by: an `f64`, a complex number, or a reference to a [`Deferred`] one.
/// Only latsum implements this.
///
/// A complex factor is an error for sites that hold any real number.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the factor of an update",
    note = "give an `f64`, a `Complex64`, or a `&Deferred` of one on the field's back end"
)]
#[expect(private_bounds, reason = "this seals the trait")]
pub trait Factor<B: Backend>: Passed<B> {}

impl<B: Backend, F: Passed<B>> Factor<B> for F {}

pub(crate) trait Passed<B: Backend> {
    /// `f64` or `Complex<f64>`.
    type Kind: FixedSite;

    fn pass<'a>(&'a self, call: &mut SiteCall<'a, B>);
}

macro_rules! impl_passed {
    ($($number:ty),*) => {$(
        impl<B: Backend> Passed<B> for $number {
            type Kind = <$number as FixedSite>::Unit;

            fn pass<'a>(&'a self, call: &mut SiteCall<'a, B>) {
                call.pass(self.to_reals().into_iter().map(f64::to_bits));
            }
        }

        impl<B: Backend> Passed<B> for &Deferred<$number, B> {
            type Kind = <$number as FixedSite>::Unit;

            fn pass<'a>(&'a self, call: &mut SiteCall<'a, B>) {
                call.pass_deferred(self);
            }
        }
    )*};
}

impl_passed!(f64, Complex<f64>, Complex64);

/// Appends a factor for the sites of `L` to the call's arguments.
pub(super) fn pass<'a, L: Lattice, F: Factor<L::Backend>>(
    call: &mut SiteCall<'a, L::Backend>,
    factor: &'a F,
) {
    if F::Kind::REALS == 2 && UnitOf::<L>::REALS != 2 * UnitOf::<L>::ENTRIES {
        call.require(Err(ShapeError::complex_factor::<L::Site>().into()));
    }
    factor.pass(call);
}

/// A factor as a site function has it.
#[derive(Clone, Copy)]
pub(super) struct Multiplier<N>(Entry<N>);

impl<N: Number> Multiplier<N> {
    /// From the arguments at `position`.
    #[inline(always)]
    pub(super) fn load<Kind: FixedSite>(site: impl Context<N>, position: usize) -> Self {
        let im = if Kind::REALS == 2 { Some(site.scalar((position + 1).into())) } else { None };
        Self(Entry { re: site.scalar(position.into()), im })
    }

    #[inline(always)]
    pub(super) fn negated(self) -> Self {
        let negated = -self.0.to_complex();
        Self(Entry { re: negated.re, im: self.0.im.and(Some(negated.im)) })
    }

    #[inline(always)]
    pub(super) fn times<S: FixedSite<Scalar = N>>(self, x: S) -> S {
        self.combine(
            x,
            x,
            #[inline(always)]
            |a, x, _| a * x,
            #[inline(always)]
            |a, x, _| a * x,
        )
    }

    #[inline(always)]
    pub(super) fn mul_add<S: FixedSite<Scalar = N>>(self, x: S, y: S) -> S {
        self.combine(
            x,
            y,
            #[inline(always)]
            |a, x, y| a.mul_add(x, y),
            #[inline(always)]
            |a, x, y| a.mul_add(x, y),
        )
    }

    #[inline(always)]
    fn combine<S: FixedSite<Scalar = N>>(
        self,
        mut x: S,
        y: S,
        real: impl Fn(N, N, N) -> N,
        complex: impl Fn(Complex<N>, Complex<N>, Complex<N>) -> Complex<N>,
    ) -> S {
        let a = self.0;
        if a.im.is_some() {
            x.combine(
                &y,
                &mut std::convert::identity(
                    #[inline(always)]
                    |x: Entry<N>, y: Entry<N>| {
                        complex(a.to_complex(), x.to_complex(), y.to_complex()).into()
                    },
                ),
            );
        } else {
            latsum_lattice::site::combine_reals(
                &mut x,
                &y,
                #[inline(always)]
                |x, y| real(a.re, x, y),
            );
        }
        x
    }
}
