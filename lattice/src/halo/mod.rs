//! Where a rank keeps the sites of other ranks that a stencil reads: its *ghosts*.
//! `kernels/sites/halo.cuh` is the twin of this.
//!
//! Coordinates count from the box's origin, and wrap around the lattice. So along a direction come
//! the box, the ghosts ahead of it, a gap that is not read, and the ghosts behind it. Without the
//! gaps that is a larger box, whose ghosts are numbered with x running fastest. Their slots follow
//! those of the field, and have its lanes.

mod pieces;

use std::ops::Range;

pub use self::pieces::{Piece, Trade};
use crate::addressing::{Addressing, Point, Shift, wrapped};
use crate::{Geometry, Layout};

/// Some components of a field that each site reads at one shift.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    /// In the directions of the field.
    pub shift: Shift,
    /// The reals of the site.
    pub components: Range<usize>,
}

/// One direction of a halo. A kernel takes it as it is.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Reach {
    /// The length of the direction on the lattice.
    pub extent: usize,
    /// Its length in the box.
    pub own: usize,
    /// The coordinates before the gap.
    pub near: usize,
    /// The length of the gap.
    pub gap: usize,
    /// The sites between stored neighbours in the larger box.
    pub stride: usize,
    /// The same in the rank's box.
    pub own_stride: usize,
    /// The first coordinate of the box from which no read leaves it, and the one past the last.
    pub interior: [usize; 2],
}

impl Reach {
    /// A direction that the field does not have.
    pub const fn absent(extent: usize) -> Self {
        Self {
            extent,
            own: extent,
            near: extent,
            gap: 0,
            stride: 0,
            own_stride: 0,
            interior: [0, extent],
        }
    }
}

/// The slots of one field's ghosts.
#[derive(Clone, Debug)]
pub struct Halo {
    /// One for each direction, and absent ones after those.
    pub reaches: [Reach; Geometry::MAX_DIMENSIONS],
    /// Whole outer sites, and never none.
    pub slots: Range<usize>,
}

impl Halo {
    /// `None` if the reads keep to directions that are not cut.
    pub fn new(layout: &Layout, reads: &[Read]) -> Option<Self> {
        let (part, mut reaches) = (layout.part(), [Reach::absent(1); _]);
        let (mut stride, mut own_stride) = (1, 1);
        for (direction, &extent) in part.lattice().extents().iter().enumerate() {
            let (own, halving) = (part.range(direction).len(), part.lattice().halving(direction));
            let depth = |sign: isize| {
                let steps = reads.iter().map(|read| sign * nearest(read.shift[direction], extent));
                (steps.fold(0, isize::max) as usize).next_multiple_of(1 << halving)
            };
            let near = extent.min(own + depth(1));
            let gap = (extent - near).saturating_sub(depth(-1));
            let interior =
                if own < extent { [depth(-1), own.saturating_sub(depth(1))] } else { [0, own] };
            reaches[direction] = Reach { extent, own, near, gap, stride, own_stride, interior };
            (stride, own_stride) =
                (stride * ((extent - gap) >> halving), own_stride * (own >> halving));
        }
        let first = layout.outer_sites() * layout.lanes();
        let ghosts = (stride - own_stride).max(1).next_multiple_of(layout.lanes());
        let halo = Self { reaches, slots: first..first + ghosts };
        reads.iter().any(|read| halo.may_cross(&read.shift)).then_some(halo)
    }

    /// Takes coordinates that have a fifth dimension of this extent too, and ignores that.
    #[must_use]
    pub fn with_fifth_dimension(mut self, extent: usize) -> Self {
        self.reaches.rotate_right(1);
        self.reaches[0] = Reach::absent(extent);
        self
    }

    /// Whether some site reads no ghost.
    pub fn has_interior(&self) -> bool {
        self.reaches.iter().all(|reach| reach.interior[0] < reach.interior[1])
    }

    /// Whether a shift moves along a direction that is cut.
    #[inline]
    pub fn may_cross(&self, shift: &Shift) -> bool {
        self.reaches.iter().zip(shift).any(|(reach, &steps)| steps != 0 && reach.own < reach.extent)
    }

    /// The slot of the site at `shift` from a point of the box: one of the field's, or a ghost's.
    /// It is one of those even for a shift that the halo was not made for.
    #[inline]
    pub fn slot(&self, field: &Addressing, point: &Point, shift: &Shift) -> usize {
        let (mut slot, mut index, mut own_before, mut is_ghost) = (0, 0, 0, false);
        for (direction, (reach, axis)) in self.reaches.iter().zip(field.axes()).enumerate() {
            let halving = u32::from(field.halved() == Some(direction));
            let moved = wrapped(point[direction], shift[direction], reach.extent);
            if moved < reach.own {
                slot += axis.offset(moved >> halving);
                own_before += (moved >> halving) * reach.own_stride;
            } else {
                (own_before, is_ghost) = ((reach.own >> halving) * reach.own_stride, true);
            }
            let closed = if moved < reach.near { moved } else { moved.saturating_sub(reach.gap) };
            index += (closed >> halving) * reach.stride;
        }
        let ghost = index.wrapping_sub(own_before).min(self.slots.len() - 1);
        if is_ghost { self.slots.start + ghost } else { slot }
    }
}

/// The fewest steps that lead to the same site.
fn nearest(steps: isize, extent: usize) -> isize {
    if steps.unsigned_abs() <= extent / 2 {
        return steps;
    }
    let forwards = steps.rem_euclid(extent as isize);
    if forwards as usize <= extent / 2 { forwards } else { forwards - extent as isize }
}
