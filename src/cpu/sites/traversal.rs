//! The order in which the sites are visited.
//!
//! Without slices, the traversal has one slice, and that is memory order. With them, a slice is one slice;
//! or, where whole outer sites can be kept together, one slice in each virtual node.

use latsum_lattice::Layout;
use latsum_lattice::addressing::{Addressing, Axis};
use latsum_lattice::part::Part;
use latsum_lattice::strides::{Digit, Strides};

use crate::cpu::columns::{COLUMNS, DOUBLE_ROWS};

/// A step makes one tile of terms for each sum.
pub(super) const SITES_PER_STEP: usize = DOUBLE_ROWS * COLUMNS;

pub(super) struct Traversal<'a> {
    pub(super) sites: Addressing,
    pub(super) part: &'a Part,
    pub(super) slices: usize,
    /// The slots of the first slice.
    slots: Strides,
    pub(super) sites_per_slice: usize,
    /// The direction that is sliced, with one node if a slice is one slice.
    nodes: Axis,
    direction: Option<usize>,
    /// Each aligned run of this many sites, a power of two, lies side by side in one outer site.
    pub(super) run: usize,
    /// The same for consecutive slots, in any outer sites.
    pub(super) consecutive: usize,
}

impl<'a> Traversal<'a> {
    pub(super) fn new(layout: &'a Layout, direction: Option<usize>) -> Self {
        let (sites, volume) = (layout.addressing(), layout.geometry().volume());
        let (part, lanes) = (layout.part(), sites.lanes);
        let Some(sliced) = direction else {
            let (slots, nodes) =
                (Strides::from_iter([Digit { count: volume, stride: 1 }]), Axis::ABSENT);
            let (slices, sites_per_slice, consecutive, run) =
                (1, volume, COLUMNS, lanes.min(COLUMNS));
            return Self {
                sites,
                part,
                slices,
                slots,
                sites_per_slice,
                nodes,
                direction,
                run,
                consecutive,
            };
        };
        let (axis, is_halved) = (sites.axes()[sliced], sites.halved() == direction);
        let all_nodes = sites.has_nodes && sites.lanes <= COLUMNS && !is_halved;
        let slots = sites.slice(sliced, all_nodes);
        let sites_per_slice = slots.count();
        let consecutive = match slots.digits().first() {
            Some(&Digit { count, stride: 1 }) if !is_halved => {
                COLUMNS.min(1 << count.trailing_zeros())
            }
            _ => 1,
        };
        let (slices, nodes) =
            if all_nodes { (axis.block, axis) } else { (axis.extent, Axis::ABSENT) };
        let run = consecutive.min(lanes);
        Self { sites, part, slices, slots, sites_per_slice, nodes, direction, run, consecutive }
    }

    pub(super) fn steps_per_slice(&self) -> usize {
        self.sites_per_slice.div_ceil(SITES_PER_STEP)
    }

    /// How many slices a slice has.
    pub(super) fn nodes(&self) -> usize {
        self.nodes.nodes
    }

    /// Which of them site `k` of a step is in.
    #[inline]
    pub(super) fn node(&self, k: usize) -> usize {
        self.nodes.node(k)
    }

    /// Whether a slice takes all the lanes of its outer sites.
    pub(super) fn keeps_outer_sites(&self) -> bool {
        self.direction.is_none() || self.run == self.sites.lanes
    }

    /// How many slots a slice takes before it jumps.
    pub(super) fn unbroken_slots(&self) -> usize {
        self.slots.digits().first().filter(|digit| digit.stride == 1).map_or(1, |digit| digit.count)
    }

    /// The slot of a slice's first site.
    #[inline]
    pub(super) fn start(&self, slice: usize) -> usize {
        let stored = slice >> u32::from(self.sites.halved() == self.direction);
        self.direction.map_or(0, |direction| self.sites.axes()[direction].offset(stored))
    }

    /// How far site `k` of a slice lies from that. Past the slice's end, it is only a guess.
    #[inline]
    pub(super) fn distance(&self, k: usize) -> usize {
        self.slots.map(k)
    }

    /// Finds the slots of a step, and tells how many it has.
    #[inline(always)]
    pub(super) fn fill(
        &self,
        slice: usize,
        step: usize,
        slots: &mut [usize; SITES_PER_STEP],
    ) -> usize {
        let first = step * SITES_PER_STEP;
        let len = SITES_PER_STEP.min(self.sites_per_slice - first);
        let Some(direction) = self.direction else {
            slots.iter_mut().enumerate().for_each(|(k, slot)| *slot = first + k);
            return len;
        };
        let start = self.start(slice);
        for (run, slots) in slots[..len].chunks_mut(self.consecutive).enumerate() {
            let start = start + self.distance(first + run * self.consecutive);
            slots.iter_mut().enumerate().for_each(|(k, slot)| *slot = start + k);
        }
        if self.sites.halved() != self.direction {
            return len;
        }
        // Two slices share each stored coordinate.
        let mut kept = 0;
        for k in 0..len {
            slots[kept] = slots[k];
            kept += usize::from(self.sites.point(slots[k])[direction] == slice);
        }
        kept
    }
}
