//! The fields of a call, as raw memory that all its threads share.

use latsum_lattice::addressing::{Addressing, Axis};

use super::route::Route;
use crate::cpu::simd::prefetch;
use crate::site_function::SiteWork;
use crate::{Cpu, Precision};

pub(super) const CACHE_LINE: usize = 64;

/// Fields that are smaller than this in all are likely to be in a cache already.
const LEAST_PREFETCHED_BYTES: usize = 2 << 20;

/// A stream is prefetched one window ahead.
const PAGES_PER_WINDOW: usize = 8;
const PAGE: usize = 4096;
const WINDOW: usize = PAGES_PER_WINDOW * PAGE;

/// Must not outlive the work that it was made from.
pub(super) struct Fields {
    pub(super) all: Vec<RawField>,
    /// Those that are read in memory order, and are worth prefetching.
    streams: Vec<usize>,
    pub(super) are_large: bool,
}

// SAFETY: the pointers stand for the call's borrows. Threads write only to fields that are borrowed
// mutably, and there each touches only the sites of its own steps.
unsafe impl Sync for Fields {}

/// Its size is that of its layout: `Operand` has checked that.
pub(super) struct RawField {
    pub(super) data: *mut u8,
    pub(super) precision: Precision,
    pub(super) reals: usize,
    pub(super) is_written: bool,
    /// It takes the coordinates of the visited sites.
    pub(super) addressing: Addressing,
    /// Whether the visited sites have the same slots here.
    pub(super) has_same_slots: bool,
    /// Whether the lanes of a visited outer site are the lanes of one outer site here.
    pub(super) has_same_nodes: bool,
}

impl Fields {
    pub(super) fn new(work: &mut SiteWork<'_, Cpu>, route: &Route) -> Self {
        let (sites, geometry) = (&route.sites, work.layout.geometry());
        let all: Vec<_> = (work.fields.iter_mut())
            .map(|field| {
                let addressing = field.layout.addressing().seen_from(geometry);
                let same_nodes = |(a, b): (&Axis, &Axis)| a.nodes == b.nodes;
                RawField {
                    data: match field.memory_mut() {
                        Some(memory) => memory.as_mut_ptr(),
                        None => field.memory().as_ptr().cast_mut(),
                    },
                    precision: field.precision,
                    reals: field.reals,
                    is_written: field.is_written(),
                    has_same_slots: addressing.has_slots_of(sites),
                    has_same_nodes: sites.is_regular()
                        && addressing.has_nodes
                        && addressing.axes().iter().zip(sites.axes()).all(same_nodes),
                    addressing,
                }
            })
            .collect();
        let bytes: usize = work.fields.iter().map(|field| field.memory().len()).sum();
        let are_large = bytes >= LEAST_PREFETCHED_BYTES;
        let is_stream = |&k: &usize| {
            let is_long = route.stretch() * all[k].site_bytes() >= 4 * WINDOW;
            let is_new = all[..k].iter().all(|earlier| earlier.data != all[k].data);
            are_large && is_long && is_new && all[k].has_same_slots && !work.stencils.contains(&k)
        };
        Self { streams: (0..all.len()).filter(is_stream).collect(), all, are_large }
    }

    /// Asks for as much of each stream as these slots hold, from the next window.
    ///
    /// It asks for the window's pages in turn, two lines at a time. The hardware then prefetches
    /// along all of them at once, which gives a fifth more bandwidth than one page after another.
    #[inline(always)]
    pub(super) fn prefetch_streams(&self, first_slot: usize, slots: usize) {
        const PAIR: usize = 2 * CACHE_LINE;
        for field in self.streams.iter().map(|&k| &self.all[k]) {
            let start = field.data.addr() + first_slot * field.site_bytes();
            let end = start + slots * field.site_bytes();
            for pair in start.div_ceil(PAIR)..end.div_ceil(PAIR) {
                let (window, turn) = (pair / (WINDOW / PAIR), pair % (WINDOW / PAIR));
                let (page, within) = (turn % PAGES_PER_WINDOW, turn / PAGES_PER_WINDOW);
                let ahead =
                    field.data.with_addr((window + 1) * WINDOW + page * PAGE + within * PAIR);
                prefetch(ahead);
                prefetch(ahead.wrapping_add(CACHE_LINE));
            }
        }
    }
}

impl RawField {
    #[inline(always)]
    pub(super) fn site_bytes(&self) -> usize {
        self.reals * self.precision.bytes()
    }

    /// Where the first component of a slot lies, in reals. The others follow `lanes` apart.
    #[inline(always)]
    pub(super) fn offset(&self, slot: usize) -> usize {
        let lane = slot & (self.addressing.lanes - 1);
        (slot - lane) * self.reals + lane
    }
}
