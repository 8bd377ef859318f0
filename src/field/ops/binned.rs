//! Sums, norms and inner products in many bins.

use std::marker::PhantomData;

use latsum_lattice::primitives::Double;
use latsum_lattice::{Real, ShapeError};

use super::inner_product::{BOTH_PARTS, InnerProduct};
use super::norm::Norm2;
use super::sum::Component;
use crate::call::{Operation, SiteCall, Wanted};
use crate::error::Result;
use crate::field::partition::{BinnedSums, By};
use crate::field::{Lattice, Like, RealOf, UnitOf};
use crate::work::WordContext;

type Outcome<L> = Result<BinnedSums<<L as Lattice>::Backend>>;

pub(crate) fn sum<L: Lattice>(x: &L, by: By<'_>, wanted: Wanted) -> Outcome<L> {
    let call = SiteCall::reading(x).named("sum_by", &["x"]).in_batches(x.reals_per_site());
    BinnedSums::of(call, (by, x.reals_per_site(), wanted), SiteCall::start::<Component<RealOf<L>>>)
}

pub(crate) fn norm2<L: Lattice>(x: &L, by: By<'_>, wanted: Wanted) -> Outcome<L> {
    let call = SiteCall::reading(x).named("norm2_by", &["x"]);
    BinnedSums::of(call, (by, 1, wanted), SiteCall::start::<Norm2<UnitOf<L>, RealOf<L>>>)
}

pub(crate) fn inner_product<X: Lattice, Y: Like<X>>(
    x: &X,
    y: &Y,
    by: By<'_>,
    wanted: Wanted,
) -> Outcome<X> {
    let mut call = SiteCall::reading(x).named("inner_product_by", &["x", "y"]);
    call.read(y);
    BinnedSums::of(
        call,
        (by, BOTH_PARTS, wanted),
        SiteCall::start::<InnerProduct<UnitOf<X>, RealOf<X>, RealOf<Y>, BOTH_PARTS>>,
    )
}

/// With `IS_INTEGER`, the memory of the index holds signed integers of its reals' size.
pub(crate) fn indexed_sum<const IS_INTEGER: bool, L: Lattice, I: Lattice<Backend = L::Backend>>(
    x: &L,
    index: &I,
    bins: usize,
    wanted: Wanted,
) -> Outcome<L> {
    // Integers that are taken for reals would have no sound fingerprint.
    let labels = if IS_INTEGER { &["x"][..] } else { &["x", "index"] };
    let mut call = SiteCall::reading(x).named("indexed_sum", labels).in_batches(x.reals_per_site());
    call.end_like_fields();
    call.read(index);
    call.checks.require(
        ShapeError::check_length("index a site", 1, index.reals_per_site()).map_err(Into::into),
    );
    BinnedSums::of(
        call,
        (By::Index(bins), x.reals_per_site(), wanted),
        SiteCall::start::<Indexed<RealOf<L>, RealOf<I>, IS_INTEGER>>,
    )
}

/// A batch for each component.
struct Indexed<T, I, const IS_INTEGER: bool>(PhantomData<(T, I)>);

impl<T: Real, I: Real, const IS_INTEGER: bool> Operation for Indexed<T, I, IS_INTEGER> {
    const SUMS: usize = 2;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let index = site.place(1);
        site.contribute(
            0,
            if IS_INTEGER {
                site.load_integer::<I>(index)
            } else {
                site.load::<I, N>(index, 0.into())
            },
        );
        site.contribute(1, site.load::<T, N>(site.place(0), site.batch()));
    }
}
