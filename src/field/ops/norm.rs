//! Squared norms.

use std::marker::PhantomData;

use latsum_lattice::algebra::Chains;
use latsum_lattice::{Algebra, FixedSite, Number, Real};

use super::{product_of, units};
use crate::base::{ExactSum, host_memory, inlined};
use crate::call::{LocalOperation, SiteCall};
use crate::error::Result;
use crate::field::{Lattice, RealOf, UnitOf};
use crate::work::{LocalContext, Pending};

/// `adjust` says how the sum is to be taken.
pub(crate) fn start<'a, L: Lattice>(
    x: &'a L,
    adjust: impl FnOnce(SiteCall<'a, L::Backend>) -> SiteCall<'a, L::Backend>,
) -> Result<Pending<L::Backend>> {
    adjust(SiteCall::reading(x).named("norm2", &["x"])).start::<Norm2<UnitOf<L>, RealOf<L>>>()
}

pub(crate) fn exact(x: &impl Lattice) -> Result<ExactSum> {
    Ok(start(x, |call| call.rounded_to(None))?.wait()?.exact.remove(0))
}

pub(crate) fn by_slice(x: &impl Lattice, axis: usize) -> Result<Vec<f64>> {
    let totals = start(x, |call| call.by_slice(axis))?.wait()?;
    x.record_failure(host_memory::collect(totals.rounded()))
}

pub(super) struct Norm2<U, T>(PhantomData<(U, T)>);

impl<U: FixedSite, T: Real> LocalOperation for Norm2<U, T> {
    type Unit = U;
    const SUMS: usize = 1;

    #[inline(always)]
    fn apply<N: Number, C: LocalContext<N>>(site: C) {
        site.contribute(0, site_norm2::<U, T, N, C>(site));
    }
}

/// That of the first field.
#[inline(always)]
pub(super) fn site_norm2<U: FixedSite, T: Real, N: Number, C: LocalContext<N>>(site: C) -> N {
    let (place, site) = (site.place(0), site.partwise());
    let chains = site.fold(
        units::<U, N, C>(site),
        Chains::zero(),
        inlined!(|unit, chains| {
            let x: U::Map<N> = site.load::<T, _>(place, unit * U::REALS);
            chains.extended(x, &x)
        }),
    );
    product_of(site, chains).re
}
