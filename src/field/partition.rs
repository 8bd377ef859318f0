//! The ways to sort sites into bins, and the field that their sums make.

use std::marker::PhantomData;

use latsum_lattice::blocks::Blocks;
use latsum_lattice::part::Part;
use latsum_lattice::{Geometry, Lanes, Site};

use super::ops::copy;
use super::{Field, Lattice, Shape};
use crate::backend::Backend;
use crate::call::{Binned, Bins, SiteCall, Wanted, fingerprint};
use crate::error::Result;
use crate::logbook;
use crate::ranks::Ranks;
use crate::work::{Access, Operand, Pending};

/// Sorts the sites of a lattice into many bins, each of which has results of its own.
///
/// The results are a [`Field`] of `f64` with a site for each bin, on the same back end.
///
/// ```
/// # use latsum::*;
/// let x = Field::from_fn(&Cpu::new(), Geometry::new([4, 3, 2])?, |x| x[0] as f32)?;
/// assert_eq!(x.sum_by(&Partition::axes([0, 2]))?.peek([3, 1])?, 9.0);
/// assert_eq!(x.sum_by(&Partition::blocks([2, 3, 2]))?.to_sites()?, [6.0, 30.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Axes(Vec<usize>),
    Blocks(Vec<usize>),
}

impl Partition {
    /// Keeps these axes, and sums over the others. They are the directions of the result, in this order;
    /// with none, it has one site. It is site-major, and each rank has all of it.
    pub fn axes(kept: impl AsRef<[usize]>) -> Self {
        Self(Kind::Axes(kept.as_ref().into()))
    }

    /// Blocks with this size along each direction. The result is on the [coarse](Shape::coarsened) lattice,
    /// and each rank has its own blocks.
    pub fn blocks(sizes: impl AsRef<[usize]>) -> Self {
        Self(Kind::Blocks(sizes.as_ref().into()))
    }
}

/// What the bins of a call are.
#[derive(Clone, Copy)]
pub(crate) enum By<'a> {
    Partition(&'a Partition),
    /// The sites of this part of a coarse lattice.
    Coarse(&'a Part),
    /// The function names one of so many.
    Index(usize),
}

/// The sums of a call's bins, and the lattice that those make.
pub(crate) struct BinnedSums<B: Backend> {
    pub(crate) bins: Bins<B>,
    backend: B,
    shape: Shape,
}

impl<B: Backend> BinnedSums<B> {
    /// Runs a call with so many sums in each bin.
    pub(crate) fn of<'a>(
        mut call: SiteCall<'a, B>,
        (by, sums, wanted): (By<'_>, usize, Wanted),
        start: impl FnOnce(SiteCall<'a, B>) -> Result<Pending<B>>,
    ) -> Result<Self> {
        let (backend, _) = call.check()?;
        let logged = call.logged(backend, true)?;
        let binned = call.merging_ranks().agree(Self::new(
            backend,
            call.layout().part(),
            by,
            sums,
            wanted,
        ))?;
        let binned = Self { bins: call.start_in_bins(binned.bins, start)?, ..binned };
        let Binned::Rounded(rounded) = &binned.bins.outcome else { return Ok(binned) };
        logged.end_with_field(|| {
            let packing =
                binned.shape.clone().with_site_len(sums).resolve::<Vec<f64>>(&binned.backend)?;
            fingerprint(
                &binned.backend,
                Operand::new::<Vec<f64>>(Access::Read(&**rounded), &packing),
                false,
            )
        })?;
        Ok(binned)
    }

    fn new(backend: &B, part: &Part, by: By<'_>, sums: usize, wanted: Wanted) -> Result<Self> {
        let (blocks, own) = match by {
            By::Partition(Partition(Kind::Axes(axes))) => {
                let (blocks, kept) = Blocks::keeping(part, axes)?;
                (Some(blocks), Part::whole(&kept))
            }
            By::Partition(Partition(Kind::Blocks(sizes))) => {
                let coarse = part.coarsened(&part.lattice().coarsened(sizes)?)?;
                (Some(Blocks::between(part, &coarse)?), coarse)
            }
            By::Coarse(coarse) => (Some(Blocks::between(part, coarse)?), coarse.clone()),
            By::Index(bins) => (None, Part::whole(&Geometry::new([bins])?)),
        };
        let mut bins = Bins::new(backend, blocks, [own.sites().volume(), sums], wanted)?;
        bins.are_shared = matches!(by, By::Index(_) | By::Partition(Partition(Kind::Axes(_))));
        let backend = if bins.are_shared {
            backend.clone().with_ranks(&Ranks::single())
        } else {
            backend.clone()
        };
        Ok(Self { bins, backend, shape: Shape::of_part(&own).with_lanes(Lanes::Count(1)) })
    }

    /// The rounded sums, in site-major order.
    pub(crate) fn into_plain_field<S: Site<Real = f64>>(
        self,
        site_len: usize,
    ) -> Result<Field<S, B>> {
        let Self { bins, backend, shape } = self;
        let packing = shape.with_site_len(site_len).resolve::<S>(&backend)?.into();
        Ok(Field { backend, packing, buffer: bins.outcome.into_rounded(), site: PhantomData })
    }

    /// The same, but a coarse field has the lanes of any other.
    pub(crate) fn into_field<S: Site<Real = f64>>(self, site_len: usize) -> Result<Field<S, B>> {
        let (are_shared, field) = (self.bins.are_shared, self.into_plain_field::<S>(site_len)?);
        let _pause = logbook::pause();
        if are_shared {
            Ok(field)
        } else {
            copy::to_new(&field, field.shape().with_lanes(Lanes::Auto))
        }
    }
}
