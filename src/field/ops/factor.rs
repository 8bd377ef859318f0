//! The numbers that updates multiply fields by.

use latsum_lattice::algebra::Multiplier;
use latsum_lattice::site::Entry;
use latsum_lattice::{Complex, FixedSite, Number, ShapeError};
use num_complex::Complex64;

use crate::backend::{Backend, Deferred};
use crate::call::SiteCall;
use crate::error::Result;
use crate::field::{Lattice, UnitOf};
use crate::work::LocalContext;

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
                self.for_each(&mut |real| _ = call.pass([real.to_bits()]));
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

/// A factor that is left out.
pub(crate) struct One;

impl<B: Backend> Passed<B> for One {
    type Kind = [f64; 0];

    fn pass<'a>(&'a self, _: &mut SiteCall<'a, B>) {}
}

/// Appends a factor for the sites of `L` to the call's arguments.
pub(crate) fn pass<'a, L: Lattice, F: Factor<L::Backend>>(
    call: &mut SiteCall<'a, L::Backend>,
    factor: &'a F,
) {
    call.checks.require(check::<L>(F::Kind::REALS));
    factor.pass(call);
}

/// Checks that a factor of so many reals can multiply the sites of `L`.
pub(crate) fn check<L: Lattice>(reals: usize) -> Result<()> {
    if reals == 2 && UnitOf::<L>::REALS != 2 * UnitOf::<L>::ENTRIES {
        return Err(ShapeError::complex_factor::<L::Site>().into());
    }
    Ok(())
}

/// The factor whose reals are the arguments from `position` on.
#[inline(always)]
pub(super) fn load<Kind: FixedSite, N: Number>(
    site: impl LocalContext<N>,
    position: usize,
) -> Multiplier<N> {
    let im = if Kind::REALS == 2 { Some(site.scalar((position + 1).into())) } else { None };
    Multiplier(Entry { re: site.scalar(position.into()), im })
}
