//! The short way to a neighbour that lies in the same virtual node, as most do.

use latsum_lattice::Geometry;
use latsum_lattice::addressing::{Addressing, Axis, Point, Shift};

const DIRECTIONS: usize = Geometry::MAX_DIMENSIONS;

/// Where the sites of one virtual node lie in a field, in reals.
#[derive(Clone)]
pub(super) struct Interior {
    origin: usize,
    extents: [usize; DIRECTIONS],
    /// 1 where a checkerboard stores every other site.
    halvings: [u32; DIRECTIONS],
    strides: [usize; DIRECTIONS],
}

impl Interior {
    /// For a field with virtual nodes and this many reals a site.
    pub(super) fn new(field: &Addressing, reals: usize) -> Self {
        let axes: [_; DIRECTIONS] =
            std::array::from_fn(|direction| field.axes().get(direction).unwrap_or(&Axis::ABSENT));
        let lane = field.origin % field.lanes;
        Self {
            origin: (field.origin - lane) * reals + lane,
            extents: axes.map(|axis| axis.extent / axis.nodes),
            halvings: std::array::from_fn(|direction| (field.halved() == Some(direction)).into()),
            strides: axes.map(|axis| axis.stride.wrapping_mul(reals)),
        }
    }

    /// That of a site at `shift` from a point of the first node, unless it is outside that node.
    #[inline(always)]
    pub(super) fn offset(&self, point: &Point, shift: &Shift) -> Option<usize> {
        let (mut offset, mut is_inside) = (self.origin, true);
        for direction in 0..DIRECTIONS {
            let coordinate = point[direction].wrapping_add_signed(shift[direction]);
            is_inside &= coordinate < self.extents[direction];
            let stored = coordinate >> self.halvings[direction];
            offset = offset.wrapping_add(stored.wrapping_mul(self.strides[direction]));
        }
        is_inside.then_some(offset)
    }
}
