use std::ops::Range;

use crate::{Geometry, Layout, Order};

/// Extents, coordinates, lanes or lengths that do not fit together.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant's fields")]
pub enum ShapeError {
    /// Too few or too many directions.
    #[error(
        "a lattice has 1 to {} dimensions, but the extents {extents:?} have {}",
        Geometry::MAX_DIMENSIONS, extents.len()
    )]
    #[non_exhaustive]
    Dimensions { extents: Vec<usize> },

    /// The sites cannot be numbered.
    #[error("the volume of the extents {extents:?} overflows 63 bits")]
    #[non_exhaustive]
    VolumeOverflow { extents: Vec<usize> },

    /// The bytes of a field cannot be numbered.
    #[error("the size of {extents:?} sites of {reals} reals overflows 63 bits")]
    #[non_exhaustive]
    SizeOverflow { extents: Vec<usize>, reals: u128 },

    /// Coordinates that name no site.
    #[error("the coordinates {coordinates:?} are not on a lattice of extents {extents:?}")]
    #[non_exhaustive]
    Coordinates { coordinates: Vec<usize>, extents: Vec<usize> },

    /// An index past the last site.
    #[error("there is no site {index} on a lattice of {volume} sites")]
    #[non_exhaustive]
    SiteIndex { index: usize, volume: usize },

    /// An unsupported number of lanes.
    #[error("the lane count must be a power of two from 1 to {}, not {lanes}", Layout::MAX_LANES)]
    #[non_exhaustive]
    LaneCount { lanes: usize },

    /// Virtual nodes that do not tile the lattice.
    #[error(
        "the lane split {split:?} cannot cut the extents {extents:?}: it needs a divisor of each \
         extent, and their product must be a power of two up to {}",
        Layout::MAX_LANES
    )]
    #[non_exhaustive]
    LaneSplit { split: Vec<usize>, extents: Vec<usize> },

    /// A place in memory that holds no site.
    #[error(
        "lane {lane} of outer site {outer} holds none of the {volume} sites, which lie in \
         {lanes} lanes"
    )]
    #[non_exhaustive]
    Lane { outer: usize, lane: usize, lanes: usize, volume: usize },

    /// Data of another length than the field that it is for.
    #[error("expected {expected} {what}, but found {found}")]
    #[non_exhaustive]
    Length { what: &'static str, expected: usize, found: usize },

    /// A direction that the lattice does not have.
    #[error("there is no direction {direction} on a {geometry} lattice: the first is 0")]
    #[non_exhaustive]
    Direction { direction: usize, geometry: Box<Geometry> },

    /// A lattice whose sites cannot be coloured even and odd.
    #[error("a checkerboard needs even extents, which a {geometry} lattice does not have")]
    #[non_exhaustive]
    OddExtent { geometry: Box<Geometry> },

    /// A second direction outside the parity.
    #[error("a {geometry} lattice has its fifth dimension already")]
    #[non_exhaustive]
    FifthDimension { geometry: Box<Geometry> },

    /// Coordinates on the other half of a checkerboard.
    #[error("the site at {coordinates:?} is not on a {geometry} lattice")]
    #[non_exhaustive]
    Parity { coordinates: Vec<usize>, geometry: Box<Geometry> },

    /// Fields on different lattices, or on different halves of one.
    #[error("expected a field on a {expected} lattice, but found one on a {found} lattice")]
    #[non_exhaustive]
    Mismatch { expected: Box<Geometry>, found: Box<Geometry> },

    /// A neighbour on the half of a checkerboard that the field does not have.
    #[error("from a {sites} lattice, the shift {shift:?} leads off a field on a {field} lattice")]
    #[non_exhaustive]
    NeighbourParity { shift: Vec<isize>, sites: Box<Geometry>, field: Box<Geometry> },

    /// A lattice that some ranks cannot share: each needs a site along each direction, or two on a
    /// checkerboard. `possible` has the best grids of these ranks, or else of the most that have any.
    #[error("{}", crate::grid::refusal(geometry, *ranks, grid, possible))]
    #[non_exhaustive]
    Split {
        geometry: Box<Geometry>,
        ranks: usize,
        grid: Option<Vec<usize>>,
        possible: Vec<Vec<usize>>,
    },

    /// An axis that is to be kept twice.
    #[error("the axes {axes:?} name a direction twice")]
    #[non_exhaustive]
    RepeatedAxis { axes: Vec<usize> },

    /// Blocks that do not tile the lattice.
    #[error(
        "blocks of {blocks:?} do not divide a {geometry} lattice; these sizes do: {}",
        crate::blocks::divisors(geometry)
    )]
    #[non_exhaustive]
    Blocks { blocks: Vec<usize>, geometry: Box<Geometry> },

    /// A lattice whose sites are not the blocks of another.
    #[error(
        "a {coarse} lattice is no coarsening of a {fine} one: that has both parities, and extents among {}",
        crate::blocks::divisors(fine)
    )]
    #[non_exhaustive]
    Coarse { fine: Box<Geometry>, coarse: Box<Geometry> },

    /// Ranks that cut through blocks. `possible` is as in `Split`.
    #[error(
        "a block of {blocks:?} must lie on one rank, so {}",
        crate::grid::refusal(geometry, grid.iter().product(), &Some(grid.clone()), possible)
    )]
    #[non_exhaustive]
    BlockSplit {
        blocks: Vec<usize>,
        geometry: Box<Geometry>,
        grid: Vec<usize>,
        possible: Vec<Vec<usize>>,
    },

    /// A given box that cuts through blocks.
    #[error("the box {ranges:?} is not made of whole blocks of {blocks:?}")]
    #[non_exhaustive]
    BlockBox { ranges: Vec<Range<usize>>, blocks: Vec<usize> },

    /// A coarse field that holds other blocks than the fine one does.
    #[error(
        "the coarse field is not cut as the fine one is: here they hold {coarse:?} and {fine:?}, and \
         `Shape::coarsened` gives a shape that fits"
    )]
    #[non_exhaustive]
    CoarseBox { fine: Vec<Range<usize>>, coarse: Vec<Range<usize>> },

    /// A basis whose fields differ in lanes or in order.
    #[error(
        "the fields of a basis must be laid out alike, but field {number} has {found} and the first {expected}"
    )]
    #[non_exhaustive]
    Unlike { number: usize, expected: String, found: String },

    /// Borrowed memory with something in the slots that hold no site.
    #[error("real {index} of the packed memory is padding, and must be zero")]
    #[non_exhaustive]
    Padding { index: usize },

    /// An order with lanes, but a shape that does not say which.
    #[error(
        "the order {order:?} needs the lanes of the {geometry} sites: give the virtual nodes along \
         each direction, which are Grid's `simd_layout`, as `Lanes::Split`"
    )]
    #[non_exhaustive]
    UnknownLanes { order: Order, geometry: Box<Geometry> },

    /// An order that needs entries of one kind.
    #[error("the order {order:?} cannot hold {site_type}, which has real and complex members")]
    #[non_exhaustive]
    MixedEntries { order: Order, site_type: &'static str },

    /// A stride that the sites of a field cannot have.
    #[error(
        "sites of {reals} reals of {real_bytes} bytes cannot lie {stride} bytes apart: the stride \
         must be whole reals, and no less than a site"
    )]
    #[non_exhaustive]
    SiteStride { stride: usize, reals: usize, real_bytes: usize },

    /// A stride in an order that does not keep each site in one piece.
    #[error(
        "a stride of {stride} bytes needs whole sites, which the order {order:?} does not have"
    )]
    #[non_exhaustive]
    StridedOrder { stride: usize, order: Order },

    /// A tail that the memory cannot have.
    #[error("{reals} reals of {real_bytes} bytes cannot end in a tail of {tail} bytes")]
    #[non_exhaustive]
    Tail { tail: usize, reals: usize, real_bytes: usize },

    /// An order of both parities for a checkerboard.
    #[error(
        "the order {order:?} holds both parities, but a {geometry} lattice has one: give the memory \
         of that half as `SiteMajor`"
    )]
    #[non_exhaustive]
    OneParity { order: Order, geometry: Box<Geometry> },

    /// Ranges that are no box of the lattice.
    #[error(
        "{ranges:?} is no box of a {geometry} lattice: each direction needs a range that is not \
         empty and lies on it, and that starts and ends at even coordinates on a checkerboard"
    )]
    #[non_exhaustive]
    NoBox { ranges: Vec<Range<usize>>, geometry: Box<Geometry> },

    /// A given box on a back end that cuts lattices itself.
    #[error("the box {ranges:?} cannot be given on a back end of {ranks} ranks, which has its own")]
    #[non_exhaustive]
    BoxAcrossRanks { ranges: Vec<Range<usize>>, ranks: usize },

    /// Fields that hold different sites of one lattice.
    #[error("expected a field on the box {expected:?}, but found one on {found:?}")]
    #[non_exhaustive]
    BoxMismatch { expected: Vec<Range<usize>>, found: Vec<Range<usize>> },

    /// Work that needs sites outside a box that the caller has chosen.
    #[error("{work} needs sites of the {geometry} lattice that the given box {ranges:?} lacks")]
    #[non_exhaustive]
    OutsideBox { work: &'static str, ranges: Vec<Range<usize>>, geometry: Box<Geometry> },

    /// A stencil across ranks on memory that has no halos.
    #[error("halos cannot be fetched for memory in the order {order:?}: copy it with `to_field`")]
    #[non_exhaustive]
    HaloOrder { order: Order },

    /// A complex factor for a field that could not hold the product.
    #[error("a complex factor cannot multiply sites of {site_type}, which hold real numbers")]
    #[non_exhaustive]
    ComplexFactor { site_type: &'static str },

    /// A field of `Vec` sites whose length was not given.
    #[error("a field of `Vec` sites needs their length: give it with `Shape::with_site_len`")]
    #[non_exhaustive]
    MissingSiteLength,
}

// Constructors for `latsum`, which cannot name the fields of a non-exhaustive variant.
#[doc(hidden)]
impl ShapeError {
    pub fn check_length(what: &'static str, expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Length { what, expected, found }) }
    }

    pub fn mismatch(expected: &Geometry, found: &Geometry) -> Self {
        Self::Mismatch { expected: expected.clone().into(), found: found.clone().into() }
    }

    pub fn unlike(number: usize, expected: String, found: String) -> Self {
        Self::Unlike { number, expected, found }
    }

    pub fn missing_site_length() -> Self {
        Self::MissingSiteLength
    }

    pub fn padding(index: usize) -> Self {
        Self::Padding { index }
    }

    pub fn unknown_lanes(order: Order, geometry: &Geometry) -> Self {
        Self::UnknownLanes { order, geometry: geometry.clone().into() }
    }

    pub fn box_across_ranks(ranges: &[Range<usize>], ranks: usize) -> Self {
        Self::BoxAcrossRanks { ranges: ranges.into(), ranks }
    }

    pub fn tail(tail: usize, reals: usize, real_bytes: usize) -> Self {
        Self::Tail { tail, reals, real_bytes }
    }

    pub fn halo_order(order: Order) -> Self {
        Self::HaloOrder { order }
    }

    pub fn complex_factor<S: crate::Site>() -> Self {
        Self::ComplexFactor { site_type: std::any::type_name::<S::Element>() }
    }

    pub fn size_overflow(geometry: &Geometry, reals: u128) -> Self {
        Self::SizeOverflow { extents: geometry.extents().to_vec(), reals }
    }
}
