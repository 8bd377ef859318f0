//! The sum of each component, over the lattice or over its slices.

use std::marker::PhantomData;

use latsum_lattice::addressing::Axis;
use latsum_lattice::primitives::Double;
use latsum_lattice::{Geometry, Lanes, Order, Precision, Real, Site};

use crate::backend::{Backend, Engine};
use crate::base::{ExactSum, Stack, host_memory};
use crate::call::{Logged, Needs, Operation, Request, SiteCall, Stored};
use crate::error::Result;
use crate::field::{Lattice, RealOf, Shape, View};
use crate::ranks::Ranks;
use crate::work::{Access, Operand, Packing, Pending, Totals, WordContext};

/// Ranks whose lanes differ may take different ways here, to the same sums.
const NAME: &str = "sum";

/// The lattice must have the axis.
pub(crate) fn start<L: Lattice>(
    x: &L,
    axis: Option<usize>,
    rounding: Option<Precision>,
) -> Result<Pending<L::Backend>> {
    start_logged::<RealOf<L>, _>(&View::of(x.parts()), axis, rounding)
}

/// A sum does not depend on the type of the site, and so is compiled only for that of its reals.
fn start_logged<T: Real, B: Backend>(
    x: &View<'_, Vec<T>, B>,
    axis: Option<usize>,
    rounding: Option<Precision>,
) -> Result<Pending<B>> {
    Logged::of(NAME, true, x).read("x", x)?.end_with_pending(start_on(x, axis, rounding)?)
}

fn start_on<T: Real, B: Backend>(
    x: &View<'_, Vec<T>, B>,
    axis: Option<usize>,
    rounding: Option<Precision>,
) -> Result<Pending<B>> {
    let request = Request { axis, rounding, ..Request::of(x, NAME, x.reals_per_site()) };
    if x.geometry().volume() == 0 || x.reals_per_site() == 0 {
        return request.zeros().map(Pending::from);
    }
    if let Some(reshaped) = Reshaped::of(x.packing(), axis) {
        return request.fulfil(|totals| reshaped.sum::<T, _>(x.backend(), x.parts().2, totals));
    }
    if suits_the_skeleton::<B>(x.packing(), axis) {
        return request.fulfil(|totals| x.backend().sum(&x.operand(), axis, totals));
    }
    let call =
        SiteCall::reading(x).named(NAME, &[]).rounded_to(rounding).in_batches(x.reals_per_site());
    axis.into_iter().fold(call, SiteCall::by_slice).start::<Component<T>>()
}

pub(crate) fn by_slice<L: Lattice, S: Site<Real = f64>>(x: &L, axis: usize) -> Result<Vec<S>> {
    let (slices, reals) = (x.geometry().extent(axis)?, x.reals_per_site());
    let totals = start(x, Some(axis), Some(Precision::F64))?.wait()?;
    let mut all = totals.rounded();
    let sums = (0..slices).map(|_| S::from_reals(all.by_ref().take(reals)));
    let collect = || host_memory::collect_rows(host_memory::heap_bytes::<S>(reals), sums);
    x.record_failure(Stack::for_object::<S>().run(collect).flatten())
}

pub(crate) fn exact_by_slice(x: &impl Lattice, axis: usize) -> Result<Vec<Vec<ExactSum>>> {
    let (slices, reals) = (x.geometry().extent(axis)?, x.reals_per_site());
    let all = start(x, Some(axis), None)?.wait()?.exact;
    let sums = (0..slices).map(|slice| all[slice * reals..][..reals].to_vec());
    x.record_failure(host_memory::collect_rows(reals.saturating_mul(size_of::<ExactSum>()), sums))
}

/// Whether each place in an outer site keeps to a pattern that [`Engine::sum`] knows.
fn suits_the_skeleton<B: Engine>(packing: &Packing, axis: Option<usize>) -> bool {
    let Packing { layout, placement, reals, .. } = packing;
    let has_whole_slices = |axis: usize| {
        let has_few_nodes = |split: &[usize]| split[axis] * placement.parts <= B::MAX_SLICED_NODES;
        layout.addressing().halved() != Some(axis) && layout.split().is_some_and(has_few_nodes)
    };
    placement.order != Order::ComponentMajor
        && placement.copies == 1
        && !placement.has_gaps(*reals)
        && axis.is_none_or(|axis| has_whole_slices(axis) && !placement.has_halves())
}

/// A site-major field in the same memory, whose slices along direction 1 have the wanted sums. The sum
/// skeleton takes that two to four times as fast as [`Component`] takes the field itself.
struct Reshaped {
    extents: [usize; 2],
    reals: usize,
}

impl Reshaped {
    fn of(packing: &Packing, axis: Option<usize>) -> Option<Self> {
        let (Packing { layout, placement, reals, .. }, sites) =
            (packing, packing.layout.outer_sites());
        let Some(axis) = axis else {
            let parts = placement.parts;
            let arrays = Self { extents: [sites, reals / parts], reals: parts };
            let has_arrays = placement.order == Order::ComponentMajor && !placement.is_strided;
            return has_arrays.then_some(arrays);
        };
        // Slices along the fastest direction are the components of a longer site.
        let (addressing, is_site_major) =
            (layout.addressing(), placement.is_packed() && layout.lanes() == 1);
        let Axis { extent, stride, .. } = addressing.axes()[axis];
        let is_fastest = stride == 1 && addressing.halved() != Some(axis);
        (is_site_major && is_fastest)
            .then(|| Self { extents: [sites / extent, 1], reals: extent * reals })
    }

    fn sum<T: Real, B: Backend>(
        self,
        backend: &B,
        memory: &B::Bytes,
        totals: Totals,
    ) -> Result<Pending<B>> {
        let shape = Shape::from(Geometry::new(self.extents)?).with_lanes(Lanes::Count(1));
        let alone = backend.clone().with_ranks(&Ranks::single());
        let packing = shape.with_site_len(self.reals).resolve::<Vec<T>>(&alone)?;
        backend.sum(&Operand::new::<Vec<T>>(Access::Read(memory), &packing), Some(1), totals)
    }
}

/// The way for any layout: a batch for each component.
pub(super) struct Component<T>(PhantomData<T>);

impl<T: Real> Operation for Component<T> {
    const SUMS: usize = 1;
    const NEEDS: Needs = Needs::Sites;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        site.contribute(0, site.load::<T, N>(site.place(0), site.batch()));
    }
}
