//! The fields of a call, as raw memory that all its threads share.

use std::cell::Cell;
use std::sync::Arc;

use latsum_lattice::addressing::{Addressing, Axis, Point, Shift};
use latsum_lattice::blocks::Blocks;
use latsum_lattice::halo::Halo;
use latsum_lattice::order::{Halves, Placement};
use latsum_lattice::{Order, Precision};

use super::interior::Interior;
use super::transpose::Transposer;
use super::traversal::Traversal;
use crate::base::Reused;
use crate::cpu::columns::COLUMNS;
use crate::cpu::simd::{
    CACHE_LINE, MIN_WIDTH, opaque, prefers_far_prefetch, prefetch, prefetch_far,
};
use crate::cpu::streams::{across_pages, are_long, are_uncached};
use crate::cpu::{Cpu, Simd};
use crate::work::{PerField, SiteWork};

/// A short stream is prefetched about this far ahead.
const PREFETCH_BYTES: usize = 8 << 10;

/// A vector of larger sites would not stay in the cache until it is used.
const MOST_CACHED_SITE_BYTES: usize = 4 << 10;

thread_local! {
    static ALL: Cell<Vec<RawField>> = Cell::default();
    static STAGED: Cell<Vec<(usize, Transposer)>> = Cell::default();
}

/// Must not outlive the work that it was made from.
pub(super) struct Fields {
    /// The call's fields, and then the others of each list.
    pub(super) all: Reused<Vec<RawField>>,
    /// The numbers of those that have a staged copy of their own.
    pub(super) staged: Reused<Vec<(usize, Transposer)>>,
    /// The size of all the copies.
    pub(super) staged_bytes: usize,
    /// Those that are read along the traversal and are worth prefetching, with their bytes a site.
    streams: PerField<(*const u8, usize)>,
    /// How many sites further along the traversal they are prefetched.
    pub(super) sites_ahead: usize,
    streams_are_long: bool,
    prefetches_far: bool,
    pub(super) are_large: bool,
}

// SAFETY: the pointers stand for the call's borrows. Threads write only to fields that are borrowed
// mutably, and there each touches only the sites of its own steps.
unsafe impl Sync for Fields {}

/// Its size is that of its layout: `Operand` has checked that.
#[derive(Clone)]
pub(super) struct RawField {
    pub(super) data: *mut u8,
    pub(super) precision: Precision,
    pub(super) reals: usize,
    pub(super) is_written: bool,
    pub(super) placement: Placement,
    /// As `Operand` gives them.
    pub(super) offsets: Option<Arc<[usize]>>,
    /// Where its copy starts among a thread's, if it is staged.
    pub(super) copy: Option<usize>,
    /// Whether a vector of visited sites that lie side by side can be loaded from their slots.
    pub(super) is_direct: bool,
    /// Whether it is a plain array of one real a site, which a full vector loads from its first slot.
    pub(super) is_array: bool,
    /// It takes the coordinates of the visited sites.
    pub(super) addressing: Addressing,
    halves: Option<Halves>,
    /// Whether the visited sites have the same slots here.
    pub(super) has_same_slots: bool,
    /// Whether the lanes of a visited outer site are the lanes of one outer site here.
    pub(super) has_same_nodes: bool,
    pub(super) interior: Interior,
    /// With the memory of its slots.
    halo: Option<Box<(Halo, *const u8)>>,
    /// Those of a coarse field.
    blocks: Option<Box<Blocks>>,
    /// Where the others of its list start among all.
    others: usize,
}

impl Fields {
    /// `staging` is the tier that stages fields, if any are to be.
    pub(super) fn new(
        staging: Option<Simd>,
        threads: usize,
        work: &mut SiteWork<'_, Cpu>,
        traversal: &Traversal<'_>,
    ) -> Self {
        let (sites, geometry, blocks) = (&traversal.sites, work.layout.geometry(), work.blocks);
        let (mut all, mut staged) = (Reused::take(&ALL), Reused::take(&STAGED));
        all.clear();
        staged.clear();
        let bytes: usize = work
            .fields
            .iter()
            .map(|field| field.access.memory().len() * (1 + field.others.len()))
            .sum();
        let are_large = are_uncached(bytes / threads);
        // Work in place needs them only to prefetch.
        let needed = if staging.is_some() || are_large { work.fields.len() } else { 0 };
        all.extend(work.fields[..needed].iter_mut().map(|field| {
            let addressing = field.addressing(geometry);
            let has_slots = !field.is_coarse && addressing.has_slots_of(sites);
            let same_nodes = |(a, b): (&Axis, &Axis)| a.nodes == b.nodes;
            RawField {
                data: field.access.pointer(),
                precision: field.precision,
                reals: field.reals,
                is_written: field.access.is_written(),
                placement: field.placement,
                offsets: field.offsets().cloned(),
                copy: None,
                is_direct: field.placement.is_packed() && has_slots,
                is_array: field.placement.is_packed()
                    && has_slots
                    && field.placement.outer_stride == 1
                    && traversal.consecutive == COLUMNS,
                has_same_slots: !field.placement.has_halves() && has_slots,
                halves: field.halves(),
                has_same_nodes: sites.is_regular()
                    && !field.is_coarse
                    && field.placement.is_packed()
                    && addressing.has_nodes
                    && addressing.axes().iter().zip(sites.axes()).all(same_nodes),
                interior: Interior::new(&addressing, field.reals),
                addressing,
                halo: (field.ghosts.as_ref())
                    .map(|ghosts| Box::new((ghosts.halo.clone(), ghosts.buffer.as_ptr()))),
                blocks: blocks.filter(|_| field.is_coarse).map(Box::new),
                others: 0,
            }
        }));
        for (list, field) in work.fields[..needed].iter_mut().enumerate() {
            all[list].others = all.len();
            for other in &mut field.others {
                let member = RawField { data: other.pointer(), ..all[list].clone() };
                all.push(member);
            }
        }
        let staged_bytes =
            staging.map_or(0, |simd| stage(simd, &mut all, &mut staged, &work.stencils, traversal));
        let is_stream = |&(k, field): &(usize, &RawField)| {
            let is_new = all[..k].iter().all(|earlier| earlier.data != field.data);
            let is_dense = field.placement.order != Order::ComponentMajor
                && !field.placement.has_gaps(field.reals);
            let follows_traversal = field.has_same_slots && is_dense && !work.stencils.contains(&k);
            is_new && follows_traversal && field.site_bytes() <= MOST_CACHED_SITE_BYTES
        };
        // To ask for all of a long list at once would stall, so its fields are prefetched as they are loaded.
        let streams: PerField<_> = (all[..if work.has_lists() { 0 } else { needed }]
            .iter()
            .enumerate())
        .filter(|field| are_large && traversal.keeps_outer_sites() && is_stream(field))
        .map(|(_, field)| (field.data.cast_const(), field.site_bytes() * field.placement.copies))
        .collect();
        let widest = streams.iter().map(|&(_, bytes)| bytes).fold(1, usize::max);
        let run = traversal.unbroken_slots().min(geometry.volume() / threads) * widest;
        let streams_are_long = are_long(streams.len(), bytes, run);
        let sites_ahead =
            if streams_are_long { 0 } else { (PREFETCH_BYTES / widest).next_multiple_of(COLUMNS) };
        let prefetches_far = prefers_far_prefetch();
        Self {
            all,
            staged,
            staged_bytes,
            streams,
            sites_ahead,
            streams_are_long,
            prefetches_far,
            are_large,
        }
    }

    /// The number of one field of a list.
    #[inline(always)]
    pub(super) fn member(&self, list: usize, member: usize) -> usize {
        if member == 0 { list } else { self.all[list].others + member - 1 }
    }

    pub(super) fn has_streams(&self) -> bool {
        !self.streams.is_empty()
    }

    /// Asks for these slots' share of their outer sites, in each stream.
    #[inline(always)]
    pub(super) fn prefetch_streams(&self, first_slot: usize, slots: usize) {
        const LINES_AT_ONCE: usize = 4;
        for &(data, site_bytes) in &self.streams {
            let mut line = data.wrapping_add(first_slot * site_bytes);
            let end = line.wrapping_add(slots * site_bytes);
            if self.streams_are_long {
                while line < end {
                    prefetch_far(across_pages(line.addr()));
                    line = opaque(line.wrapping_add(CACHE_LINE));
                }
            }
            while line < end {
                let lines = (0..LINES_AT_ONCE).map(|k| line.wrapping_add(k * CACHE_LINE));
                if self.prefetches_far {
                    lines.for_each(|line| prefetch_far(line.addr()));
                } else {
                    lines.for_each(prefetch);
                }
                line = opaque(line.wrapping_add(LINES_AT_ONCE * CACHE_LINE));
            }
        }
    }
}

/// Gives a copy to each field that vectors cannot load, and one to all that are the same field.
/// Tells the size of all the copies.
fn stage(
    simd: Simd,
    all: &mut [RawField],
    staged: &mut Vec<(usize, Transposer)>,
    stencils: &[usize],
    traversal: &Traversal<'_>,
) -> usize {
    let mut bytes = 0;
    for number in 0..all.len() {
        let field = &all[number];
        let has_vectors = field.placement.is_packed() && field.placement.lanes >= MIN_WIDTH;
        let has_neighbours = stencils.contains(&number) && field.blocks.is_none();
        if has_vectors
            || field.is_array
            || has_neighbours
            || field.site_bytes() > MOST_CACHED_SITE_BYTES
        {
            continue;
        }
        let twin =
            staged.iter().map(|(earlier, _)| &all[*earlier]).find(|earlier| earlier.is(field));
        let copy = twin.and_then(|twin| twin.copy).unwrap_or_else(|| {
            let consecutive = if field.has_same_slots { traversal.consecutive } else { 1 };
            staged.push((number, Transposer::new(simd, field, consecutive)));
            bytes += COLUMNS * field.site_bytes();
            bytes - COLUMNS * field.site_bytes()
        });
        (all[number].copy, all[number].is_direct) = (Some(copy), false);
    }
    bytes
}

impl RawField {
    fn is(&self, other: &Self) -> bool {
        (self.data, self.precision, self.reals, self.placement, &self.addressing)
            == (other.data, other.precision, other.reals, other.placement, &other.addressing)
            && self.offsets == other.offsets
    }

    #[inline(always)]
    pub(super) fn site_bytes(&self) -> usize {
        self.reals * self.precision.bytes()
    }

    /// Where the first component of a slot lies in packed memory, in reals.
    #[inline(always)]
    pub(super) fn offset(&self, slot: usize) -> usize {
        let lane = slot & (self.addressing.lanes - 1);
        (slot - lane) * self.reals + lane
    }

    /// Its address, in any order.
    #[inline(always)]
    pub(super) fn address(&self, slot: usize) -> *mut u8 {
        self.data.wrapping_add(self.placement.site(slot) * self.precision.bytes())
    }

    /// Whether a shift leads from every site to one of this rank.
    #[inline]
    pub(super) fn keeps(&self, shift: &Shift) -> bool {
        self.halo.as_deref().is_none_or(|(halo, _)| !halo.may_cross(shift))
    }

    /// The address of the site at `shift` from a point, which may be a ghost's.
    #[inline]
    pub(super) fn neighbour(&self, point: &Point, shift: &Shift) -> *mut u8 {
        if let Some(blocks) = &self.blocks {
            return self.address(blocks.bin(point));
        }
        let Some((halo, ghosts)) = self.halo.as_deref() else {
            let slot = self.addressing.slot(point, shift);
            let in_half =
                |halves: Halves| halves.slot(slot, self.addressing.parity_at(point, shift));
            return self.address(self.halves.map_or(slot, in_half));
        };
        let slot = halo.slot(&self.addressing, point, shift);
        match slot.checked_sub(halo.slots.start) {
            Some(ghost) => {
                ghosts.cast_mut().wrapping_add(self.offset(ghost) * self.precision.bytes())
            }
            None => self.address(slot),
        }
    }
}
