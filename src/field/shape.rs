//! The shapes of fields, and how they are settled into packings.

use std::ops::Range;
use std::sync::Arc;

use latsum_lattice::order::Placement;
use latsum_lattice::part::{Cut, Part};
use latsum_lattice::strided::Steps;
use latsum_lattice::{
    FixedSite, Geometry, Lanes, Layout, Order, PerDirection, Precision, Real, ShapeError, Site,
};

use crate::backend::Backend;
use crate::error::Result;
use crate::ranks::Ranks;
use crate::work::Packing;

/// What a new field looks like: its geometry, its lanes, the length of a `Vec` site, and its box.
///
/// Constructors take a plain `&Geometry` too, and then choose the lanes themselves.
///
/// ```
/// # use latsum::*;
/// let geometry = Geometry::new([4, 4, 4, 8])?;
/// let shape = Shape::from(&geometry).with_lanes(Lanes::Count(4)).with_site_len(17);
/// let field = Field::<Vec<Complex64>, _>::gaussian(&Cpu::new(), shape, 1)?;
/// assert_eq!(field.sum_d()?.len(), 17);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    geometry: Geometry,
    lanes: LaneChoice,
    site_len: Option<usize>,
    ranges: Option<PerDirection<Range<usize>>>,
    /// That of the field whose shape this is, or of its blocks.
    cut: Option<Box<Cut>>,
    /// These two are in bytes.
    site_stride: Option<usize>,
    tail: usize,
    steps: Option<Box<Steps>>,
}

/// [`Lanes`] with no allocation, as the C interface makes a shape on each call.
#[derive(Clone, Debug, PartialEq, Eq)]
enum LaneChoice {
    Split(PerDirection<usize>),
    Other(Lanes),
}

impl Shape {
    /// Chooses the lanes. Across ranks, they are those of this rank's box.
    #[must_use]
    pub fn with_lanes(self, lanes: Lanes) -> Self {
        match lanes {
            Lanes::Split(split) => self.with_split(&split),
            _ => Self { lanes: LaneChoice::Other(lanes), ..self },
        }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_split(self, split: &[usize]) -> Self {
        Self { lanes: LaneChoice::Split(split.into()), ..self }
    }

    /// Sets the number of elements in a `Vec` site. Sites of a fixed size have no use for it.
    #[must_use]
    pub fn with_site_len(self, len: usize) -> Self {
        Self { site_len: Some(len), ..self }
    }

    /// Makes the field hold only the sites in a box, for a program that splits the lattice itself.
    ///
    /// Coordinates, slices and seeds stay those of the whole lattice. Reductions count only the
    /// box's sites, and the others read as zeros. Stencils that leave the box, gauge observables,
    /// files, and a back end of several [`Ranks`] are errors.
    ///
    /// ```
    /// # use latsum::*;
    /// let shape = Shape::from(Geometry::new([2, 4])?).with_box([0..2, 1..3]);
    /// let (cpu, reals) = (Cpu::new(), [1.0, 2.0, 7.0, 4.0]);
    /// let view = View::<f64, _>::from_slice(&cpu, shape, Order::SiteMajor, &reals)?;
    /// assert_eq!(view.slice_sum(1)?, [0.0, 3.0, 11.0, 0.0]);
    /// assert_eq!(view.maximum()?.unwrap().coordinates, [0, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn with_box(self, ranges: impl AsRef<[Range<usize>]>) -> Self {
        Self { ranges: Some(ranges.as_ref().into()), ..self }
    }

    /// Says that the sites of a view start this many bytes apart, as members of an array of structs do.
    /// What lies between them is neither read nor written, and the memory may end with the last site.
    ///
    /// ```
    /// # use latsum::*;
    /// let (cpu, structs) = (Cpu::new(), [1.0, 10.0, 2.0, 20.0, 3.0, 30.0]);
    /// let shape = Shape::from(Geometry::new([3])?).with_site_stride(16);
    /// let second = View::<f64, _>::from_slice(&cpu, shape, Order::SiteMajor, &structs[1..])?;
    /// assert_eq!(second.sum_d()?, 60.0);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn with_site_stride(self, bytes: usize) -> Self {
        Self { site_stride: Some(bytes), ..self }
    }

    /// Says that a view's memory ends in this many bytes that are not the field's, such as a halo.
    #[must_use]
    pub fn with_tail(self, bytes: usize) -> Self {
        Self { tail: bytes, ..self }
    }

    /// Gives a view any strides, in place of its order. Its memory starts with its lowest real.
    #[doc(hidden)]
    #[must_use]
    pub fn with_steps(self, steps: Steps) -> Self {
        Self { steps: Some(steps.into()), ..self }
    }

    /// The shape of a field that has a site for each block of these sizes, and any lanes.
    ///
    /// If this is the [shape of a field](crate::Lattice::shape), each rank or box gets its own blocks. It is an error
    /// if the blocks do not divide the lattice or straddle a cut, and the message has the sizes or grids that work.
    pub fn coarsened(&self, blocks: impl AsRef<[usize]>) -> Result<Self> {
        let coarse = self.geometry.coarsened(blocks)?;
        let fine = match (&self.ranges, &self.cut) {
            (Some(ranges), _) => Part::given(&self.geometry, ranges)?,
            (_, Some(cut)) => Part::with_cut(&self.geometry, cut, 0)?,
            _ => Part::whole(&self.geometry),
        };
        Ok(Self::of_part(&fine.coarsened(&coarse)?))
    }

    pub(crate) fn of_part(part: &Part) -> Self {
        Self {
            ranges: part.given_ranges().map(Into::into),
            cut: part.cut().map(Box::new),
            ..part.lattice().into()
        }
    }

    /// How many of some borrowed reals come before the tail.
    pub(crate) fn before_tail<T>(&self, reals: usize) -> Result<usize> {
        let (tail, real_bytes) = (self.tail, size_of::<T>());
        let own = reals.checked_sub(tail / real_bytes).filter(|_| tail.is_multiple_of(real_bytes));
        own.ok_or_else(|| ShapeError::tail(tail, reals, real_bytes).into())
    }

    pub(crate) fn on(self, geometry: Geometry) -> Self {
        Self { geometry, ..self }
    }

    pub(crate) fn or_site_len(self, len: usize) -> Self {
        Self { site_len: self.site_len.or(Some(len)), ..self }
    }

    /// Settles what was left open, for sites `S` on this back end.
    pub(crate) fn resolve<S: Site>(&self, backend: &impl Backend) -> Result<Packing, ShapeError> {
        let len = if S::FIXED { Some(1) } else { self.site_len };
        let (ranks, lanes) = (backend.ranks(), backend.preferred_lanes());
        self.resolve_for(ranks, lanes, len, (S::Element::REALS, S::Real::PRECISION))
    }

    fn resolve_for(
        &self,
        ranks: &Ranks,
        preferred_lanes: usize,
        site_len: Option<usize>,
        (element_reals, precision): (usize, Precision),
    ) -> Result<Packing, ShapeError> {
        let layout = match &self.lanes {
            LaneChoice::Split(split) => Layout::of_split_part(self.part(ranks)?, split),
            LaneChoice::Other(lanes) => Layout::of_part(self.part(ranks)?, lanes, preferred_lanes),
        }?;
        let len = site_len.ok_or(ShapeError::missing_site_length())?;
        let reals = len as u128 * element_reals as u128;
        let slots = layout.outer_sites().max(1) as u128 * layout.lanes() as u128;
        let bytes = reals.saturating_mul(slots * precision.bytes() as u128);
        if bytes > isize::MAX as u128 {
            return Err(ShapeError::size_overflow(&self.geometry, reals));
        }
        let (placement, reals) = (Placement::packed(&layout, reals as usize), reals as usize);
        Ok(Packing { layout, placement, strided: None, site_len: len, reals, is_local: false })
    }

    /// The same for `len` borrowed reals.
    pub(crate) fn resolve_borrowed<S: Site>(
        mut self,
        backend: &impl Backend,
        order: Order,
        len: usize,
    ) -> Result<Packing, ShapeError> {
        if let Some(steps) = self.steps.take() {
            let dense = self.with_lanes(Lanes::Count(1)).resolve::<S>(backend)?;
            let parts = S::Element::REALS / S::Element::ENTRIES;
            let (placement, strided) =
                steps.resolve(&dense.layout, [dense.reals / parts, parts])?;
            let packing = Packing { placement, strided, ..dense };
            return ShapeError::check_length("reals", packing.span(), len).map(|()| packing);
        }
        let stride = self.site_stride;
        let packing = match order {
            Order::Grid | Order::Packed if self.lanes == LaneChoice::Other(Lanes::Auto) => {
                Err(ShapeError::unknown_lanes(order, &self.geometry))
            }
            Order::Grid | Order::Packed => self.resolve::<S>(backend),
            _ => self.with_lanes(Lanes::Count(1)).resolve::<S>(backend),
        }?;
        let Packing { ref layout, reals, .. } = packing;
        let placement = Placement::new::<S>(order, layout, reals, stride)?;
        let least = placement.span(layout, reals);
        let last_gap = if placement.has_gaps(reals) { placement.outer_stride - reals } else { 0 };
        ShapeError::check_length("reals", len.clamp(least, least.saturating_add(last_gap)), len)?;
        Ok(Packing { placement, ..packing })
    }

    fn part(&self, ranks: &Ranks) -> Result<Part, ShapeError> {
        let Some(ranges) = &self.ranges else {
            return ranks.part_cut_as(&self.geometry, self.cut.as_deref());
        };
        if ranks.size() > 1 {
            return Err(ShapeError::box_across_ranks(ranges, ranks.size()));
        }
        let part = Part::given(&self.geometry, ranges)?;
        let is_all = part.sites().volume() == self.geometry.volume();
        Ok(if is_all { Part::whole(&self.geometry) } else { part })
    }
}

impl From<Geometry> for Shape {
    fn from(geometry: Geometry) -> Self {
        let lanes = LaneChoice::Other(Lanes::Auto);
        Self {
            geometry,
            lanes,
            site_len: None,
            ranges: None,
            cut: None,
            site_stride: None,
            tail: 0,
            steps: None,
        }
    }
}

impl From<&Geometry> for Shape {
    fn from(geometry: &Geometry) -> Self {
        geometry.clone().into()
    }
}

impl Packing {
    /// Makes a new field, or the failure to make it, that of all ranks.
    pub(crate) fn agreed<R: Real, T>(
        ranks: &Ranks,
        outcome: Result<(Arc<Self>, T)>,
    ) -> Result<(Arc<Self>, T)> {
        if ranks.size() == 1 {
            return outcome;
        }
        let purpose = outcome.as_ref().ok().map(|(packing, _)| {
            let part = packing.layout.part();
            (part.lattice().clone(), *part.grid(), packing.reals, size_of::<R>())
        });
        ranks.begin_collective(("field", purpose), outcome, &mut []).map(|(field, _)| field)
    }

    /// Checks that memory of this packing has zeros in any padding.
    pub(crate) fn check_padding<T: Real, B: Backend>(
        &self,
        backend: &B,
        memory: &B::Bytes,
    ) -> Result<()> {
        let (lanes, bytes) = (self.layout.lanes(), self.bytes::<T>());
        let live = self.layout.geometry().volume() % lanes;
        if live == 0 || bytes == 0 {
            return Ok(());
        }
        let first = bytes / size_of::<T>() - self.row_len();
        let set = backend.inspect(memory, first * size_of::<T>()..bytes, |row| {
            let mut reals = row.chunks_exact(size_of::<T>()).enumerate();
            reals.position(|(k, real)| k % lanes >= live && real.iter().any(|&byte| byte != 0))
        })?;
        set.map_or(Ok(()), |k| Err(ShapeError::padding(first + k).into()))
    }

    /// A shape that resolves to this packing on any back end with the same ranks.
    pub(crate) fn shape(&self) -> Shape {
        let lanes = match self.layout.split() {
            Some(split) => LaneChoice::Split(split.into()),
            None => LaneChoice::Other(Lanes::Count(self.layout.lanes())),
        };
        Shape { lanes, site_len: Some(self.site_len), ..Shape::of_part(self.layout.part()) }
    }
}
