//! The sum of each component, over the lattice or over its slices.

use std::marker::PhantomData;

use latsum_lattice::primitives::Double;

use crate::backend::Engine;
use crate::lattice::RealOf;
use crate::ranks::Demand;
use crate::site_function::{Operation, SiteCall, WordContext};
use crate::totals::Pending;
use crate::{Lattice, Layout, Precision, Real, Result, Site, host_memory};

/// With an axis, the back end must be able to slice it.
pub(crate) fn start<L: Lattice>(
    x: &L,
    axis: Option<usize>,
    rounding: Option<Precision>,
) -> Result<Pending<L::Backend>> {
    let demand = Demand { axis, rounding, ..Demand::of(x, x.reals_per_site()) };
    if x.geometry().volume() == 0 || x.reals_per_site() == 0 {
        return demand.zeros().map(Pending::from);
    }
    demand.satisfy(|totals| x.backend().sum(&x.operand(), axis, totals))
}

pub(crate) fn by_slice<L: Lattice, S: Site<Real = f64>>(x: &L, axis: usize) -> Result<Vec<S>> {
    let (slices, reals) = (x.geometry().extent(axis)?, x.reals_per_site());
    let mut sums = x.noting(host_memory::reserve(slices))?;
    let pending = if has_whole_slices::<L::Backend>(x.layout(), axis) {
        start(x, Some(axis), Some(Precision::F64))
    } else {
        SiteCall::reading(x).by_slice(axis).in_batches(reals).start::<Component<RealOf<L>>>()
    };
    let totals = pending?.wait()?;
    let mut all = totals.rounded();
    sums.extend((0..slices).map(|_| S::from_reals(all.by_ref().take(reals))));
    Ok(sums)
}

/// Whether each lane of each outer site keeps to a pattern that [`Engine::sum`] can slice.
fn has_whole_slices<B: Engine>(layout: &Layout, axis: usize) -> bool {
    let is_halved = layout.addressing().halved() == Some(axis);
    !is_halved && layout.split().is_some_and(|split| split[axis] <= B::MAX_SLICED_NODES)
}

/// The way for any layout: a batch for each component.
struct Component<T>(PhantomData<T>);

impl<T: Real> Operation for Component<T> {
    const SUMS: usize = 1;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        site.contribute(0, site.load::<T, N>(site.place(0), site.batch()));
    }
}
