//! Minima and maxima, with their sites.

use std::marker::PhantomData;

use latsum_lattice::primitives::Double;
use latsum_lattice::{Extremum, FixedSite, Number, Real};

use super::norm::site_norm2;
use crate::call::{LocalOperation, Operation, SiteCall};
use crate::error::Result;
use crate::field::{Lattice, RealOf, UnitOf};
use crate::work::{LocalContext, WordContext};

pub(crate) fn minimum<L: Lattice>(x: &L) -> Result<Option<Extremum>> {
    Ok(greatest::<Value<RealOf<L>, true>>(x, "minimum")?.map(Extremum::negated))
}

pub(crate) fn maximum<L: Lattice>(x: &L) -> Result<Option<Extremum>> {
    greatest::<Value<RealOf<L>, false>>(x, "maximum")
}

pub(crate) fn max_site_norm2<L: Lattice>(x: &L) -> Result<Option<Extremum>> {
    if x.reals_per_site() == 0 {
        return Ok(x.geometry().coordinates(0).ok().map(|first| Extremum::new(0.0, first)));
    }
    greatest::<SiteNorm2<UnitOf<L>, RealOf<L>>>(x, "max_site_norm2")
}

fn greatest<O: Operation>(x: &impl Lattice, name: &'static str) -> Result<Option<Extremum>> {
    Ok(SiteCall::reading(x).named(name, &["x"]).start::<O>()?.wait()?.maxima[0]
        .extremum(x.geometry()))
}

struct Value<T, const NEGATED: bool>(PhantomData<T>);

impl<T: Real, const NEGATED: bool> Operation for Value<T, NEGATED> {
    const SUMS: usize = 0;
    const MAXIMA: usize = 1;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let value = site.load::<T, N>(site.place(0), 0.into());
        site.compete(0, if NEGATED { -value } else { value });
    }
}

struct SiteNorm2<U, T>(PhantomData<(U, T)>);

impl<U: FixedSite, T: Real> LocalOperation for SiteNorm2<U, T> {
    type Unit = U;
    const SUMS: usize = 0;
    const MAXIMA: usize = 1;

    #[inline(always)]
    fn apply<N: Number, C: LocalContext<N>>(site: C) {
        site.compete(0, site_norm2::<U, T, N, C>(site));
    }
}
