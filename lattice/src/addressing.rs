//! From coordinates to slots and back, as plain data. `kernels/sites/addressing.cuh` is its twin.

use crate::geometry::restore_x;
use crate::strides::{Digit, Strides};
use crate::{Geometry, Layout, Parity};

/// A site's coordinates, padded with zeros.
pub type Point = [usize; Geometry::MAX_DIMENSIONS];

/// The steps to a neighbour along each direction.
pub type Shift = [isize; Geometry::MAX_DIMENSIONS];

/// How one coordinate moves the slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The length of the direction, counting the sites of both parities.
    pub extent: usize,
    /// The stored sites along it in one virtual node.
    pub block: usize,
    /// The virtual nodes along it: a power of two.
    pub nodes: usize,
    /// The slots between neighbours in a block.
    pub stride: usize,
    /// The slots between neighbouring virtual nodes: a power of two.
    pub lane_stride: usize,
}

impl Axis {
    /// A direction that the lattice does not have.
    pub const ABSENT: Self = Self { extent: 1, block: 1, nodes: 1, stride: 0, lane_stride: 1 };

    /// The part of the slot that a stored coordinate gives.
    #[inline]
    pub fn offset(&self, mut stored: usize) -> usize {
        // There are few nodes, and a division would be slower.
        let mut lane = 0;
        while stored >= self.block {
            (stored, lane) = (stored - self.block, lane + self.lane_stride);
        }
        stored.wrapping_mul(self.stride).wrapping_add(lane)
    }

    /// The virtual node that a slot or a lane lies in.
    #[inline]
    pub fn node(&self, slot: usize) -> usize {
        (slot >> self.lane_stride.trailing_zeros()) & (self.nodes - 1)
    }

    /// The coordinate within a block.
    pub fn outer_digit(&self) -> Digit {
        Digit { count: self.block, stride: self.stride }
    }

    /// The virtual node.
    pub fn lane_digit(&self) -> Digit {
        Digit { count: self.nodes, stride: self.lane_stride }
    }
}

/// The maps between the coordinates and the slots of one layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Addressing {
    axes: [Axis; Geometry::MAX_DIMENSIONS],
    dimensions: usize,
    /// The first direction that counts in the parity.
    pub x_direction: usize,
    /// The parity of a checkerboard.
    pub parity: Option<Parity>,
    /// The lanes of an outer site.
    pub lanes: usize,
    /// Whether the lanes are virtual nodes, as opposed to consecutive sites.
    pub has_nodes: bool,
    /// What [`slot`](Self::slot) gives for coordinates of zero. Only a slice or a reversed array starts past 0.
    pub origin: usize,
}

impl Addressing {
    pub(crate) fn new(
        geometry: &Geometry,
        axes: [Axis; Geometry::MAX_DIMENSIONS],
        lanes: usize,
        has_nodes: bool,
    ) -> Self {
        let (dimensions, x_direction) = (geometry.extents().len(), geometry.x_direction());
        let parity = geometry.parity();
        Self { axes, dimensions, x_direction, parity, lanes, has_nodes, origin: 0 }
    }

    /// One for each direction.
    #[inline]
    pub fn axes(&self) -> &[Axis] {
        &self.axes[..self.dimensions]
    }

    /// The direction whose coordinate is stored halved.
    #[inline]
    pub fn halved(&self) -> Option<usize> {
        self.parity.map(|_| self.x_direction)
    }

    /// Takes the coordinates of `sites`, and ignores a fifth dimension that only they have.
    #[must_use]
    pub fn seen_from(mut self, sites: &Geometry) -> Self {
        if sites.extents().len() > self.dimensions {
            let extent = sites.extents()[0];
            self.axes.rotate_right(1);
            self.axes[0] = Axis { extent, block: extent, ..Axis::ABSENT };
            (self.dimensions, self.x_direction) = (self.dimensions + 1, 1);
        }
        self
    }

    /// Takes all coordinates but the last, which is fixed at `coordinate`. Of the maps, only
    /// [`slot`](Self::slot) holds for the result.
    #[must_use]
    pub fn at_last(mut self, coordinate: usize) -> Self {
        self.dimensions -= 1;
        let last = std::mem::replace(&mut self.axes[self.dimensions], Axis::ABSENT);
        assert!(coordinate < last.extent && self.parity.is_none());
        Self { origin: self.origin.wrapping_add(last.offset(coordinate)), ..self }
    }

    /// Of the maps, only [`slot`](Self::slot) holds for this too.
    pub(crate) fn with_strides(mut self, strides: Point, origin: usize) -> Self {
        self.axes.iter_mut().zip(strides).for_each(|(axis, stride)| axis.stride = stride);
        Self { origin, ..self }
    }

    /// The slot of the site at `shift` from `point`, with periodic wrap.
    #[inline]
    pub fn slot(&self, point: &Point, shift: &Shift) -> usize {
        let mut slot = self.origin;
        for (direction, axis) in self.axes().iter().enumerate() {
            let coordinate = wrapped(point[direction], shift[direction], axis.extent);
            let stored = coordinate >> u32::from(self.halved() == Some(direction));
            slot = slot.wrapping_add(axis.offset(stored));
        }
        slot
    }

    /// The parity of that site's coordinates.
    #[inline]
    pub fn parity_at(&self, point: &Point, shift: &Shift) -> usize {
        let axes = self.axes().iter().enumerate().skip(self.x_direction);
        axes.map(|(d, axis)| wrapped(point[d], shift[d], axis.extent)).sum::<usize>() % 2
    }

    /// The coordinates of the site in a slot below the volume.
    #[inline]
    pub fn point(&self, slot: usize) -> Point {
        let mut point = Point::default();
        let mut outer = if self.has_nodes { slot >> self.lanes.trailing_zeros() } else { slot };
        for (coordinate, axis) in point.iter_mut().zip(self.axes()) {
            *coordinate = outer % axis.block + axis.node(slot) * axis.block;
            outer /= axis.block;
        }
        if let Some(parity) = self.parity {
            restore_x(&mut point[self.x_direction..], parity);
        }
        point
    }

    /// Whether stored coordinates have the same slots in both.
    pub fn has_slots_of(&self, other: &Self) -> bool {
        (self.axes(), self.lanes, self.halved(), self.origin)
            == (other.axes(), other.lanes, other.halved(), other.origin)
    }

    /// Whether each lane lies at the same distance from lane 0 in every outer site.
    pub fn is_regular(&self) -> bool {
        let keeps_parity = |axis: &Axis| axis.nodes == 1 || axis.block.is_multiple_of(2);
        let others = &self.axes()[self.x_direction + 1..];
        self.has_nodes && (self.parity.is_none() || others.iter().all(keeps_parity))
    }

    /// The slots, in memory order, of the sites whose stored coordinate along `direction` is 0.
    /// With `all_nodes`, that coordinate is counted within each virtual node.
    pub fn slice(&self, direction: usize, all_nodes: bool) -> Strides {
        let axes = || self.axes().iter().enumerate();
        let lanes = axes().filter(|&(d, _)| all_nodes || d != direction);
        let outer = axes().filter(|&(d, _)| d != direction);
        (lanes.map(|(_, axis)| axis.lane_digit()))
            .chain(outer.map(|(_, axis)| axis.outer_digit()))
            .collect()
    }
}

/// A coordinate after some steps, with periodic wrap.
#[inline]
pub(crate) fn wrapped(coordinate: usize, steps: isize, extent: usize) -> usize {
    match coordinate.wrapping_add_signed(steps) {
        moved if moved < extent => moved,
        _ => (coordinate + steps.rem_euclid(extent as isize) as usize) % extent,
    }
}

/// The outer sites of a layout, grouped by their outer coordinate along an axis.
///
/// Outer site `(run * axis.block + group) * run_len + k` is in `group`. Its lanes belong to the
/// slices `node * axis.block + group`.
#[derive(Clone, Copy)]
pub struct OuterSlices {
    /// The direction that is sliced.
    pub axis: Axis,
    /// How many runs of consecutive outer sites a group has.
    pub runs: usize,
    /// How many outer sites a run has.
    pub run_len: usize,
}

impl OuterSlices {
    /// For a layout that is not empty, and that has virtual nodes if a direction is given. With no
    /// direction, all is one slice.
    pub fn new(layout: &Layout, direction: Option<usize>) -> Self {
        let outer_sites = layout.outer_sites();
        let Some(direction) = direction else {
            return Self { axis: Axis::ABSENT, runs: 1, run_len: outer_sites };
        };
        let axis = layout.addressing().axes()[direction];
        let run_len = axis.stride / layout.lanes();
        Self { axis, runs: outer_sites / (run_len * axis.block), run_len }
    }
}
