//! Where each site lies in memory.
//!
//! A *slot* is `outer * lanes + lane`. In every layout the sites fill the slots below the volume,
//! and any slots above it are padding.

use smallvec::SmallVec;

use crate::addressing::{Addressing, Axis};
use crate::part::Part;
use crate::strides::{Digit, Strides};
use crate::{Geometry, ShapeError};

/// How the sites of a field are spread over SIMD lanes. No result depends on it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lanes {
    /// What suits the back end: a vector on the CPU, a warp on the GPU.
    #[default]
    Auto,
    /// This many lanes, a power of two up to 64. As in Grid, t is halved first, then z, y and x.
    /// Where the extents do not divide, the lanes hold consecutive sites instead.
    Count(usize),
    /// This many virtual nodes along each direction, x first.
    Split(Vec<usize>),
}

/// Where the sites of a field lie. A `Field` stores them as `[outer site][real component][lane]`.
///
/// Each lane is one of Grid's virtual nodes. Direction `d` is cut into `split[d]` blocks of
/// `r = extent[d] / split[d]` sites, and coordinate `c` lies at lane coordinate `c / r` and outer
/// coordinate `c % r`; both indices run x fastest. Where no such split exists, an outer site is
/// a run of consecutive sites, and the last one is padded with zeros. A checkerboard is laid out
/// as a lattice whose x extent and x coordinates are halved.
///
/// A field that holds only a box has the layout of that box, which counts coordinates from its
/// [`origin`](Self::origin).
///
/// ```
/// # use latsum_lattice::*;
/// # let layout = Layout::new(&Geometry::new([4, 4, 4, 8])?, &Lanes::Count(4), 1)?;
/// // The layout of 4x4x4x8 sites in `Lanes::Count(4)`:
/// assert_eq!(layout.split(), Some(&[1, 1, 2, 2][..]));
/// assert_eq!(layout.locate([1, 0, 0, 4])?, (1, 2));
/// # Ok::<(), ShapeError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    part: Part,
    geometry: Geometry,
    lanes: usize,
    split: Option<PerDirection<usize>>,
}

/// A list that needs no allocation.
#[doc(hidden)]
pub type PerDirection<T> = SmallVec<[T; Geometry::MAX_DIMENSIONS]>;

impl Layout {
    /// The most lanes that a layout can have.
    pub const MAX_LANES: usize = 64;

    /// `preferred` is the lane count that [`Lanes::Auto`] aims for.
    #[doc(hidden)]
    pub fn new(geometry: &Geometry, lanes: &Lanes, preferred: usize) -> Result<Self, ShapeError> {
        match lanes {
            Lanes::Auto => Self::with_count(geometry, affordable_lanes(geometry, preferred)),
            Lanes::Count(lanes) => Self::with_count(geometry, *lanes),
            Lanes::Split(split) => Self::with_split(geometry, split),
        }
    }

    fn with_count(geometry: &Geometry, lanes: usize) -> Result<Self, ShapeError> {
        if !is_lane_count(lanes) {
            return Err(ShapeError::LaneCount { lanes });
        }
        Ok(Self::with(geometry, lanes, halve(geometry, lanes)))
    }

    fn with_split(geometry: &Geometry, split: &[usize]) -> Result<Self, ShapeError> {
        let extents: PerDirection<_> = geometry.stored_extents().collect();
        let lanes = split.iter().fold(1, |lanes: usize, &nodes| lanes.saturating_mul(nodes));
        let divides = extents.iter().zip(split).all(|(extent, &n)| extent.is_multiple_of(n));
        if split.len() != extents.len() || !is_lane_count(lanes) || !divides {
            return Err(ShapeError::LaneSplit { split: split.to_vec(), extents: extents.to_vec() });
        }
        Ok(Self::with(geometry, lanes, Some(split.into())))
    }

    fn with(geometry: &Geometry, lanes: usize, split: Option<PerDirection<usize>>) -> Self {
        Self { part: Part::whole(geometry), geometry: geometry.clone(), lanes, split }
    }

    /// The sites that are laid out: the lattice, or the field's box of it.
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// Where on the lattice those sites start. For a whole lattice, these are zeros.
    pub fn origin(&self) -> &[usize] {
        &self.part.origin()[..self.geometry.extents().len()]
    }

    /// The number of lanes.
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// The virtual nodes along each direction, or `None` if the lanes hold consecutive sites.
    pub fn split(&self) -> Option<&[usize]> {
        self.split.as_deref()
    }

    /// The number of outer sites.
    pub fn outer_sites(&self) -> usize {
        self.geometry.volume().div_ceil(self.lanes)
    }

    /// The outer site and the lane that hold the site at `coordinates`.
    pub fn locate(&self, coordinates: impl AsRef<[usize]>) -> Result<(usize, usize), ShapeError> {
        let slot = self.slots().map(self.geometry.index(coordinates)?);
        Ok((slot / self.lanes, slot % self.lanes))
    }

    /// The coordinates of the site in one lane of an outer site.
    pub fn coordinates(&self, outer: usize, lane: usize) -> Result<Vec<usize>, ShapeError> {
        self.geometry.coordinates(self.sites().map(self.slot(outer, lane)?))
    }
}

// What back ends need, and users do not.
#[doc(hidden)]
impl Layout {
    pub fn of_part(part: Part, lanes: &Lanes, preferred: usize) -> Result<Self, ShapeError> {
        Self::new(&part.sites(), lanes, preferred).map(|layout| Self { part, ..layout })
    }

    pub fn of_split_part(part: Part, split: &[usize]) -> Result<Self, ShapeError> {
        Self::with_split(&part.sites(), split).map(|layout| Self { part, ..layout })
    }

    pub fn part(&self) -> &Part {
        &self.part
    }

    /// The same memory, with the box taken for a whole lattice.
    #[must_use]
    pub fn detached(&self) -> Self {
        Self { part: Part::whole(&self.geometry), ..self.clone() }
    }

    /// The slot of a lane that holds a site.
    pub fn slot(&self, outer: usize, lane: usize) -> Result<usize, ShapeError> {
        let (lanes, volume) = (self.lanes, self.geometry.volume());
        let slot = outer.saturating_mul(lanes).saturating_add(lane);
        if lane < lanes && slot < volume {
            Ok(slot)
        } else {
            Err(ShapeError::Lane { outer, lane, lanes, volume })
        }
    }

    /// Where the first component of a slot lies; the others follow `lanes` apart.
    #[inline]
    pub fn offset(&self, slot: usize, reals: usize) -> usize {
        let lane = slot & (self.lanes - 1);
        (slot - lane) * reals + lane
    }

    /// The maps between coordinates and slots.
    pub fn addressing(&self) -> Addressing {
        let mut axes = [Axis::ABSENT; Geometry::MAX_DIMENSIONS];
        let (mut stride, mut lane_stride) = (if self.split.is_some() { self.lanes } else { 1 }, 1);
        for (direction, stored) in self.geometry.stored_extents().enumerate() {
            let nodes = self.split.as_ref().map_or(1, |split| split[direction]);
            let (extent, block) = (self.geometry.extents()[direction], stored >> nodes.ilog2());
            axes[direction] = Axis { extent, block, nodes, stride, lane_stride };
            (stride, lane_stride) = (stride.wrapping_mul(block), lane_stride * nodes);
        }
        Addressing::new(&self.geometry, axes, self.lanes, self.split.is_some())
    }

    /// The map from slot to site index.
    pub fn sites(&self) -> Strides {
        let directions = Strides::dense(self.geometry.stored_extents());
        let Some(split) = &self.split else { return directions.collect() };
        let (lane_digits, outer_digits): (Vec<_>, Vec<_>) = (directions.zip(split))
            .map(|(Digit { count: extent, stride }, &nodes)| {
                let block = extent / nodes;
                (Digit { count: nodes, stride: stride * block }, Digit { count: block, stride })
            })
            .unzip();
        lane_digits.into_iter().chain(outer_digits).collect()
    }

    /// The map from site index to slot.
    pub fn slots(&self) -> Strides {
        self.slot_digits().into_iter().flatten().collect()
    }

    /// For each direction, how its coordinate moves the slot.
    pub fn slot_digits(&self) -> Vec<[Digit; 2]> {
        let addressing = self.addressing();
        addressing.axes().iter().map(|axis| [axis.outer_digit(), axis.lane_digit()]).collect()
    }
}

fn is_lane_count(lanes: usize) -> bool {
    lanes.is_power_of_two() && lanes <= Layout::MAX_LANES
}

/// The most lanes that pad by an eighth at worst: a few sites may be very large ones.
fn affordable_lanes(geometry: &Geometry, preferred: usize) -> usize {
    let volume = geometry.volume();
    let mut lanes = preferred;
    while volume.next_multiple_of(lanes) > volume + volume / 8 {
        lanes /= 2;
    }
    lanes
}

/// Halves the directions in turn, last first, until there are `lanes` blocks.
///
/// A fifth dimension stays whole, so that the lanes match those of the gauge field. The blocks of a
/// checkerboard stay even, so that all lanes find their neighbours in the same way.
fn halve(geometry: &Geometry, lanes: usize) -> Option<PerDirection<usize>> {
    let (extents, x): (PerDirection<_>, _) =
        (geometry.stored_extents().collect(), geometry.x_direction());
    let least_block = |d: usize| if geometry.parity().is_some() && d != x { 2 } else { 1 };
    let mut split = PerDirection::from_elem(1, extents.len());
    let mut turns = (x..extents.len()).rev().cycle();
    for _ in 0..lanes.ilog2() {
        let mut round = turns.by_ref().take(extents.len());
        let direction =
            round.find(|&d| extents[d].is_multiple_of(2 * split[d] * least_block(d)))?;
        split[direction] *= 2;
    }
    Some(split)
}
