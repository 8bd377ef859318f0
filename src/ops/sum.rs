//! The sum of each component, over the lattice or over its slices.

use std::marker::PhantomData;

use latsum_lattice::primitives::Double;

use crate::backend::{Access, Engine, Operand};
use crate::field::Packing;
use crate::lattice::RealOf;
use crate::ranks::Demand;
use crate::site_function::{Operation, SiteCall, WordContext};
use crate::totals::{Pending, Totals};
use crate::{
    Backend, ExactSum, Geometry, Lanes, Lattice, Order, Precision, Ranks, Real, Result, Shape,
    Site, host_memory,
};

/// The lattice must have the axis.
pub(crate) fn start<L: Lattice>(
    x: &L,
    axis: Option<usize>,
    rounding: Option<Precision>,
) -> Result<Pending<L::Backend>> {
    let demand = Demand { axis, rounding, ..Demand::of(x, x.reals_per_site()) };
    if x.geometry().volume() == 0 || x.reals_per_site() == 0 {
        return demand.zeros().map(Pending::from);
    }
    if suits_the_skeleton::<L::Backend>(x.packing(), axis) {
        return demand.satisfy(|totals| x.backend().sum(&x.operand(), axis, totals));
    }
    let call = SiteCall::reading(x).rounded_to(rounding).in_batches(x.reals_per_site());
    match axis {
        Some(axis) => call.by_slice(axis).start::<Component<RealOf<L>>>(),
        None if x.packing().placement.order == Order::ComponentMajor => {
            demand.satisfy(|totals| sum_arrays(x, totals))
        }
        None => call.start::<Component<RealOf<L>>>(),
    }
}

pub(crate) fn by_slice<L: Lattice, S: Site<Real = f64>>(x: &L, axis: usize) -> Result<Vec<S>> {
    let (slices, reals) = (x.geometry().extent(axis)?, x.reals_per_site());
    let mut sums = x.noting(host_memory::reserve(slices))?;
    let totals = start(x, Some(axis), Some(Precision::F64))?.wait()?;
    let mut all = totals.rounded();
    sums.extend((0..slices).map(|_| S::from_reals(all.by_ref().take(reals))));
    Ok(sums)
}

pub(crate) fn exact_by_slice(x: &impl Lattice, axis: usize) -> Result<Vec<Vec<ExactSum>>> {
    let slices = x.geometry().extent(axis)?;
    let mut sums = x.noting(host_memory::reserve(slices))?;
    let mut all = start(x, Some(axis), None)?.wait()?.exact.into_iter();
    sums.extend((0..slices).map(|_| all.by_ref().take(x.reals_per_site()).collect()));
    Ok(sums)
}

/// Whether each place in an outer site keeps to a pattern that [`Engine::sum`] knows.
fn suits_the_skeleton<B: Engine>(packing: &Packing, axis: Option<usize>) -> bool {
    let Packing { layout, placement, .. } = packing;
    let has_whole_slices = |axis: usize| {
        let has_few_nodes = |split: &[usize]| split[axis] * placement.parts <= B::MAX_SLICED_NODES;
        layout.addressing().halved() != Some(axis) && layout.split().is_some_and(has_few_nodes)
    };
    placement.order != Order::ComponentMajor
        && placement.copies == 1
        && axis.is_none_or(has_whole_slices)
}

/// The arrays of a component-major field are the slices of a site-major one.
fn sum_arrays<L: Lattice>(x: &L, totals: Totals) -> Result<Pending<L::Backend>> {
    let (backend, packing, memory) = x.parts();
    let parts = packing.placement.parts;
    let arrays = Geometry::new([packing.layout.outer_sites(), packing.reals / parts])?;
    let shape = Shape::from(arrays).with_lanes(Lanes::Count(1)).with_site_len(parts);
    let packing = shape.resolve::<Vec<RealOf<L>>>(&backend.clone().with_ranks(&Ranks::single()))?;
    backend.sum(&Operand::new::<Vec<RealOf<L>>>(Access::Read(memory), &packing), Some(1), totals)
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
