//! Cuts a box into equal blocks, each of which is a bin. Kept axes are such a cut too: a block is then
//! one site long along them, and as long as the box along the others.

use crate::addressing::{Addressing, Point};
use crate::part::Part;
use crate::strides::Strides;
use crate::{Geometry, PerDirection, ShapeError};

/// Finds a site's bin from its coordinates in the box. `kernels/sites/addressing.cuh` has its twin.
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    /// The length of a block along each direction.
    pub sizes: Point,
    /// The bins between neighbouring blocks.
    pub strides: Point,
    /// The bin of the box's first corner.
    pub first: usize,
}

/// One digit of a slot. It tells bins apart, or else the members of a bin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BinDigit {
    /// How many values it takes.
    pub count: usize,
    /// How far a step moves the slot.
    pub slots: usize,
    /// How far it moves the bin, which is 0 among members.
    pub bins: usize,
}

impl Blocks {
    /// Also gives the lattice of the kept axes, whose sites are the bins of all boxes.
    pub fn keeping(part: &Part, axes: &[usize]) -> Result<(Self, Geometry), ShapeError> {
        let sizes = part.sites().padded_extents().map(|extent| extent.max(1));
        let (mut blocks, mut extents) = (Self { sizes, strides: [0; _], first: 0 }, Vec::new());
        for (k, &axis) in axes.iter().enumerate() {
            let (extent, stride) = (part.lattice().extent(axis)?, extents.iter().product());
            if axes[..k].contains(&axis) {
                return Err(ShapeError::RepeatedAxis { axes: axes.into() });
            }
            (blocks.sizes[axis], blocks.strides[axis]) = (1, stride);
            blocks.first += part.origin()[axis] * stride;
            extents.push(extent);
        }
        Ok((blocks, Geometry::new(if axes.is_empty() { &[1] } else { &extents[..] })?))
    }

    /// The bins are the sites of the `coarse` box, with x running fastest. Its lattice may lack the fifth
    /// dimension, which then lies within a block.
    pub fn between(fine: &Part, coarse: &Part) -> Result<Self, ShapeError> {
        let sizes = sizes_between(fine.lattice(), coarse.lattice())?;
        if !fine.is_cut_as(coarse, &sizes) {
            // A lattice that cannot be cut so at all has a more useful error.
            fine.coarsened(&fine.lattice().coarsened(&sizes)?)?;
            let (expected, found) = (fine.ranges(), coarse.ranges());
            return Err(ShapeError::CoarseBox { fine: expected, coarse: found });
        }
        let mut blocks = Self { sizes: [1; _], strides: [0; _], first: 0 };
        blocks.sizes[..sizes.len()].copy_from_slice(&sizes);
        let (sites, dropped) = (coarse.sites(), sizes.len() - coarse.lattice().extents().len());
        for (direction, digit) in Strides::dense(sites.stored_extents()).enumerate() {
            blocks.strides[dropped + direction] = digit.stride;
        }
        Ok(blocks)
    }

    /// The bin of a site of the box.
    #[inline]
    pub fn bin(&self, point: &Point) -> usize {
        let used = (0..point.len()).filter(|&direction| self.strides[direction] > 0);
        self.first + used.map(|d| point[d] / self.sizes[d] * self.strides[d]).sum::<usize>()
    }

    /// The digits of a slot, fastest first. There are none if a block straddles two virtual nodes, or
    /// splits the pairs that a checkerboard stores as one.
    pub fn digits(&self, sites: &Addressing) -> Option<Vec<BinDigit>> {
        let mut all = Vec::new();
        for (direction, axis) in sites.axes().iter().enumerate() {
            let halving = 1 + usize::from(sites.halved() == Some(direction));
            let size = self.sizes[direction];
            let size = size.is_multiple_of(halving).then_some(size / halving)?;
            let (within, nodes) = (size.min(axis.block), size.div_ceil(axis.block));
            if within * nodes != size || !axis.block.is_multiple_of(within) {
                return None;
            }
            let (blocks, stride) = (axis.block / within, self.strides[direction]);
            all.extend([
                (within, axis.stride, 0),
                (blocks, axis.stride * within, stride),
                (nodes, axis.lane_stride, 0),
                (axis.nodes / nodes, axis.lane_stride * nodes, stride * blocks),
            ]);
        }
        all.retain(|&(count, ..)| count > 1);
        all.sort_by_key(|&(_, slots, _)| slots);
        Some(all.into_iter().map(|(count, slots, bins)| BinDigit { count, slots, bins }).collect())
    }
}

pub(crate) fn sizes_between(
    fine: &Geometry,
    coarse: &Geometry,
) -> Result<PerDirection<usize>, ShapeError> {
    // The coarse lattice may lack the fifth dimension, or have it as a direction like any other.
    let dropped =
        fine.extents().len().saturating_sub(coarse.extents().len()).min(fine.x_direction());
    let counts: PerDirection<_> =
        std::iter::repeat_n(1, dropped).chain(coarse.extents().iter().copied()).collect();
    let size = |(&extent, &count): (&usize, &usize)| match (extent, count) {
        (0, 0) => Some(1),
        _ => (extent > 0 && extent.is_multiple_of(count)).then(|| extent / count),
    };
    let fits = coarse.parity().is_none() && counts.len() == fine.extents().len();
    let sizes = fine.extents().iter().zip(&counts).map(size).collect::<Option<_>>();
    sizes.filter(|_| fits && coarse.x_direction() <= fine.x_direction()).ok_or_else(|| {
        ShapeError::Coarse { fine: fine.clone().into(), coarse: coarse.clone().into() }
    })
}

/// What divides each extent, for a message.
pub(crate) fn divisors(lattice: &Geometry) -> String {
    const MOST_TRIED: usize = 1 << 10;
    let of = |&extent: &usize| {
        let small = (1..extent.min(MOST_TRIED)).filter(|&size| extent.is_multiple_of(size));
        format!("{:?}", small.chain([extent.max(1)]).collect::<Vec<_>>())
    };
    lattice.extents().iter().map(of).collect::<Vec<_>>().join(" x ")
}
