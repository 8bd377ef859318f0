//! The order in which the sites are visited.
//!
//! It goes *slab* by slab. Without an axis, the one slab is all the sites in memory order. With one, a
//! slab is a slice; or, where whole outer sites can be kept together, one slice in each virtual node.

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
    pub(super) slabs: usize,
    /// How far each site of a slab lies from its first.
    pub(super) slots: Strides,
    pub(super) sites_per_slab: usize,
    /// The direction that is sliced, with a node for each slice of a slab.
    pub(super) axis: Axis,
    direction: Option<usize>,
    /// Each aligned run of this many sites, a power of two, lies side by side in one outer site.
    pub(super) run: usize,
    /// The same for consecutive slots, in any outer sites.
    pub(super) consecutive: usize,
}

impl<'a> Traversal<'a> {
    pub(super) fn new(layout: &'a Layout, direction: Option<usize>) -> Self {
        let (sites, volume) = (layout.addressing(), layout.geometry().volume());
        let is_halved = direction.is_some() && sites.halved() == direction;
        let all_nodes = sites.has_nodes && sites.lanes <= COLUMNS && !is_halved;
        let (slots, slabs, axis) = match direction.map(|sliced| (sliced, sites.axes()[sliced])) {
            None => (Strides::from_iter([Digit { count: volume, stride: 1 }]), 1, Axis::ABSENT),
            Some((sliced, axis)) if all_nodes => (sites.slice(sliced, true), axis.block, axis),
            Some((sliced, axis)) => (sites.slice(sliced, false), axis.extent, Axis::ABSENT),
        };
        let consecutive = match slots.digits().first() {
            _ if direction.is_none() => COLUMNS,
            Some(&Digit { count, stride: 1 }) if !is_halved => {
                COLUMNS.min(1 << count.trailing_zeros())
            }
            _ => 1,
        };
        let (part, sites_per_slab, run) =
            (layout.part(), slots.count(), consecutive.min(sites.lanes));
        Self { sites, part, slabs, slots, sites_per_slab, axis, direction, run, consecutive }
    }

    /// The one slab, in another order that starts with consecutive slots.
    pub(super) fn reordered(self, slots: Strides) -> Self {
        let [first, _, ..] = slots.digits() else { return self };
        let consecutive = COLUMNS.min(1 << first.count.trailing_zeros());
        Self { slots, consecutive, run: consecutive.min(self.sites.lanes), ..self }
    }

    pub(super) fn steps_per_slab(&self) -> usize {
        self.sites_per_slab.div_ceil(SITES_PER_STEP)
    }

    /// Whether a slab takes all the lanes of its outer sites.
    pub(super) fn keeps_outer_sites(&self) -> bool {
        self.direction.is_none() || self.run == self.sites.lanes
    }

    /// Whether consecutive slots are neighbours along the first direction, up to its end.
    #[inline]
    pub(super) fn has_plain_rows(&self) -> bool {
        self.sites.lanes == 1 && self.sites.parity.is_none()
    }

    /// How many slots a slab takes before it jumps.
    pub(super) fn unbroken_slots(&self) -> usize {
        self.slots.digits().first().filter(|digit| digit.stride == 1).map_or(1, |digit| digit.count)
    }

    /// The slot of a slab's first site.
    #[inline]
    pub(super) fn start(&self, slab: usize) -> usize {
        let stored = slab >> u32::from(self.sites.halved() == self.direction);
        self.direction.map_or(0, |direction| self.sites.axes()[direction].offset(stored))
    }

    /// Finds the slots of a step, and tells how many it has.
    #[inline(always)]
    pub(super) fn fill(
        &self,
        slab: usize,
        step: usize,
        slots: &mut [usize; SITES_PER_STEP],
    ) -> usize {
        let first = step * SITES_PER_STEP;
        let len = SITES_PER_STEP.min(self.sites_per_slab - first);
        if self.direction.is_none() && self.slots.digits().len() <= 1 {
            slots.iter_mut().enumerate().for_each(|(k, slot)| *slot = first + k);
            return len;
        }
        let start = self.start(slab);
        for (run, slots) in slots[..len].chunks_mut(self.consecutive).enumerate() {
            let start = start + self.slots.map(first + run * self.consecutive);
            slots.iter_mut().enumerate().for_each(|(k, slot)| *slot = start + k);
        }
        let Some(direction) = self.direction.filter(|_| self.sites.halved() == self.direction)
        else {
            return len;
        };
        // Two slices share each stored coordinate.
        let mut kept = 0;
        for k in 0..len {
            slots[kept] = slots[k];
            kept += usize::from(self.sites.point(slots[k])[direction] == slab);
        }
        kept
    }
}
