//! The coordinates of a step's sites, and the way to sites that do not lie side by side.

use std::ops::Range;

use latsum_lattice::Real;
use latsum_lattice::addressing::{Point, Shift};

use super::{Sites, Step};
use crate::cpu::simd::MAX_WIDTH;
use crate::cpu::sites::fields::RawField;
use crate::cpu::sites::transpose::offset_of;
use crate::cpu::sites::traversal::{SITES_PER_STEP, Traversal};

#[derive(Clone, Copy)]
pub(super) struct Scattered {
    /// The first visited slot and the shift that the addresses are for.
    source: (usize, Shift),
    addresses: [*mut u8; MAX_WIDTH],
}

impl Step<'_> {
    #[inline]
    fn point_of_slot(&self, slot: usize) -> Point {
        if self.known_point.get().0 != slot {
            self.known_point.set((slot, self.job.traversal.sites.point(slot)));
        }
        self.known_point.get().1
    }

    /// Calls `take` with each live lane and its coordinates.
    #[inline]
    pub(super) fn for_each_point(&self, sites: Sites, mut take: impl FnMut(usize, &Point)) {
        let addressing = &self.job.traversal.sites;
        if !(sites.are_whole && addressing.is_regular()) {
            let slots = self.slots[sites.first..][..sites.live].iter().enumerate();
            return slots.for_each(|(lane, &slot)| take(lane, &addressing.point(slot)));
        }
        let (first, mut lanes) =
            (self.point_of_slot(sites.slot), self.buffers.lane_points.borrow_mut());
        if lanes.is_empty() {
            lanes.extend((0..addressing.lanes.min(MAX_WIDTH)).map(|lane| addressing.point(lane)));
        }
        for (lane, point) in lanes[..sites.live].iter().enumerate() {
            take(lane, &std::array::from_fn(|d| first[d] + (point[d] - lanes[0][d])));
        }
    }

    /// A function of the coordinates, for each lane.
    #[inline(never)]
    pub(in crate::cpu::sites) fn of_points<T: Copy + Default>(
        &self,
        sites: Sites,
        function: impl Fn(&Point) -> T,
    ) -> [T; MAX_WIDTH] {
        let mut values = [T::default(); MAX_WIDTH];
        self.for_each_point(sites, |lane, point| values[lane] = function(point));
        values
    }

    /// The index of each lane on the whole lattice.
    #[inline(always)]
    pub(in crate::cpu::sites) fn global_indices(&self, sites: Sites) -> [usize; MAX_WIDTH] {
        let Traversal { sites: addressing, part, .. } = &self.job.traversal;
        let (lanes, has_parity) = (addressing.lanes, addressing.parity.is_some());
        if (lanes == 1 || !addressing.has_nodes) && !has_parity && part.is_whole() {
            return std::array::from_fn(|lane| self.slots[(sites.first + lane) % SITES_PER_STEP]);
        }
        if !(sites.are_whole && addressing.is_regular()) {
            return self.of_points(sites, |point| part.global_index(point));
        }
        let index = |slot| part.global_index(&addressing.point(slot));
        let distances = self.lane_indices.get_or_init(|| {
            std::array::from_fn(
                |lane| if lane < lanes { index(lane).wrapping_sub(index(0)) } else { 0 },
            )
        });
        // Along a row of outer sites the index counts up, which saves the divisions.
        let (outer, row) =
            (sites.slot >> lanes.ilog2(), if has_parity { 1 } else { addressing.axes()[0].block });
        if outer.wrapping_sub(self.known_row.get().0) >= row {
            let start = outer - outer % row;
            self.known_row.set((start, index(start * lanes)));
        }
        let ((start, first), own) =
            (self.known_row.get(), &distances[sites.slot & (lanes - 1)..][..MAX_WIDTH]);
        std::array::from_fn(|lane| own[lane].wrapping_add(first + outer - start))
    }

    /// [`locate`](Self::locate), by the short way where there is one.
    #[inline(always)]
    pub(in crate::cpu::sites) fn locate_neighbour(
        &self,
        number: usize,
        sites: Sites,
        shift: &Shift,
    ) -> Option<usize> {
        let (field, slot) = (&self.job.fields.all[number], sites.slot);
        if sites.are_whole && field.has_same_nodes {
            let lane = slot & (self.job.traversal.sites.lanes - 1);
            if self.outer_slot.get() != slot - lane {
                self.enter_outer_site(slot - lane);
            }
            if let Some(offset) = field.interior.offset(&self.outer_point.get(), shift) {
                return Some(offset + lane);
            }
        }
        self.locate(number, sites, shift)
    }

    #[inline(never)]
    fn enter_outer_site(&self, slot: usize) {
        self.outer_slot.set(slot);
        self.outer_point.set(self.job.traversal.sites.point(slot));
    }

    /// The offset of the shifted sites in a field, if they lie side by side there too. Otherwise
    /// it notes where each lies, for `gather` and `scatter`.
    #[inline(never)]
    pub(in crate::cpu::sites) fn locate(
        &self,
        number: usize,
        sites: Sites,
        shift: &Shift,
    ) -> Option<usize> {
        let field = &self.job.fields.all[number];
        if sites.are_whole && field.has_same_nodes && field.keeps(shift) {
            let slot = field.addressing.slot(&self.point_of_slot(sites.slot), shift);
            // Lanes only rotate, so if the first stays first, then all keep their order.
            if slot & (sites.live - 1) == 0 {
                return Some(field.offset(slot));
            }
        }
        let mut all = self.buffers.scattered.borrow_mut();
        let nowhere =
            Scattered { source: (usize::MAX, *shift), addresses: [std::ptr::null_mut(); _] };
        all.resize(self.job.fields.all.len(), nowhere);
        let Scattered { source, addresses } = &mut all[number];
        if std::mem::replace(source, (sites.slot, *shift)) == (sites.slot, *shift) {
            return None;
        }
        if field.has_same_slots && *shift == Shift::default() {
            let slots = &self.slots[sites.first..][..sites.live];
            addresses.iter_mut().zip(slots).for_each(|(site, &slot)| *site = field.address(slot));
        } else {
            self.for_each_point(sites, |lane, point| {
                addresses[lane] = field.neighbour(point, shift)
            });
        }
        None
    }

    /// Room for this many components, `MAX_WIDTH` reals apart. The next call takes it back.
    #[inline(never)]
    pub(in crate::cpu::sites) fn room(&self, components: usize) -> *mut u8 {
        let mut gathered = self.buffers.gathered.borrow_mut();
        if gathered.len() < components {
            gathered.resize(components, [0; _]);
        }
        gathered.as_mut_ptr().cast()
    }

    /// Copies components of the sites that `locate` noted, to that room or from it.
    ///
    /// # Safety
    /// The field must hold `T` and have the components, and must be writable if it is written.
    #[inline(never)]
    pub(in crate::cpu::sites) unsafe fn transfer<T: Real, const WRITES: bool>(
        &self,
        number: usize,
        live: usize,
        components: Range<usize>,
    ) -> *mut T {
        let &RawField { placement, ref offsets, .. } = &self.job.fields.all[number];
        let room = self.room(components.len()).cast::<T>();
        let addresses = &self.buffers.scattered.borrow()[number].addresses[..live];
        for (k, component) in components.enumerate() {
            for (lane, address) in addresses.iter().enumerate() {
                // SAFETY: the address is that of a site. If it is written, only this thread visits it.
                unsafe {
                    let stored = address.cast::<T>().add(offset_of(component, placement, offsets));
                    let gathered = room.add(k * MAX_WIDTH + lane);
                    if WRITES {
                        (*stored, *stored.add(placement.copies - 1)) = (*gathered, *gathered);
                    } else {
                        *gathered = *stored;
                    }
                }
            }
        }
        room
    }
}
