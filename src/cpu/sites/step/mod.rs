//! One thread's state: the sites of its step, and their terms.

mod locate;

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;

use latsum_lattice::Layout;
use latsum_lattice::addressing::Point;

use self::locate::Scattered;
use super::fields::RawField;
use super::in_place::InPlaceFields;
use super::traversal::SITES_PER_STEP;
use super::{SiteLoop, SiteVector};
use crate::base::exact::Partials;
use crate::base::{Reused, inlined};
use crate::cpu::Simd;
use crate::cpu::columns::{COLUMNS, ColumnSums, DOUBLE_ROWS, Summand, Tile};
use crate::cpu::simd::{Floats, Isa, Lanewise, MAX_WIDTH, MIN_WIDTH};

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Terms([[f64; COLUMNS]; DOUBLE_ROWS]);

impl Terms {
    #[inline(always)]
    fn padded_from(&mut self, len: usize) -> &[[f64; COLUMNS]; DOUBLE_ROWS] {
        if len < SITES_PER_STEP {
            self.0.as_flattened_mut()[len..].fill(0.0);
        }
        &self.0
    }
}

/// The sites of a step that share a vector.
#[derive(Clone, Copy)]
pub(super) struct Sites {
    /// The place of the first in the step.
    pub(super) first: usize,
    /// How many lanes hold one.
    pub(super) live: usize,
    /// The slot of the first.
    pub(super) slot: usize,
    /// Whether they fill the vector, and lie side by side in one outer site.
    pub(super) are_whole: bool,
}

pub(crate) struct Step<'a> {
    pub(super) job: &'a SiteLoop<'a>,
    pub(super) batches: Range<usize>,
    slots: [usize; SITES_PER_STEP],
    len: usize,
    /// For each row of slots, the first of those that are prefetched meanwhile.
    ahead: [usize; DOUBLE_ROWS],
    /// The last slot whose coordinates were asked for, and those.
    known_point: Cell<(usize, Point)>,
    /// The same for the first lane of the last outer site that looked for a neighbour.
    outer_slot: Cell<usize>,
    outer_point: Cell<Point>,
    /// How far the index of each lane is from that of lane 0, in a regular layout.
    lane_indices: OnceCell<[usize; Layout::MAX_LANES + MAX_WIDTH]>,
    /// The first outer site of the last row whose indices were asked for, and its own.
    known_row: Cell<(usize, usize)>,
    buffers: Reused<Buffers>,
    columns: RefCell<ColumnSums>,
    /// How many terms each stream has in its tile.
    accumulated: [Cell<usize>; MOST_STREAMS],
}

/// Those of a complex `vdot`.
const MOST_STREAMS: usize = 4;

/// A thread keeps these from call to call, unless a large site has made them larger than this.
const MOST_KEPT_BYTES: usize = 1 << 20;

thread_local!(static BUFFERS: Cell<Buffers> = Cell::default());

#[derive(Default)]
struct Buffers {
    /// For each sum of each batch, and then for each maximum; or else for each stream.
    terms: Vec<Cell<Terms>>,
    /// How far each lane is from lane 0, in a regular layout.
    lane_points: RefCell<Vec<Point>>,
    /// For each field, where the lanes of the last scattered vector lie.
    scattered: RefCell<Vec<Scattered>>,
    /// Components of a scattered vector, each `MAX_WIDTH` reals long.
    gathered: RefCell<Vec<[u64; MAX_WIDTH]>>,
    /// The present row of each staged field.
    copies: Vec<Cell<Line>>,
    /// What the function has set aside.
    kept: Vec<Cell<Line>>,
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "it is read through pointers")] [u64; 8]);

impl Drop for Step<'_> {
    fn drop(&mut self) {
        let Buffers { terms, gathered, copies, kept, .. } = &mut *self.buffers;
        let lines = (copies.len() + kept.len()) * size_of::<Line>();
        if size_of_val(&terms[..]) + lines + size_of_val(&gathered.get_mut()[..]) > MOST_KEPT_BYTES
        {
            *self.buffers = Buffers::default();
        }
    }
}

impl<'a> Step<'a> {
    pub(super) fn new(job: &'a SiteLoop<'a>, columns: ColumnSums) -> Self {
        let results =
            job.batches.min(job.batches_per_round) * (job.signature.sums + job.signature.maxima);
        let mut buffers = Reused::take(&BUFFERS);
        let Buffers { terms, lane_points, scattered, copies, kept, .. } = &mut *buffers;
        kept.resize(kept.len().max(job.kept), Cell::default());
        terms.resize(terms.len().max(results).max(job.signature.streams), Cell::default());
        let lines = job.fields.staged_bytes.div_ceil(size_of::<Line>());
        copies.resize(copies.len().max(lines), Cell::default());
        lane_points.get_mut().clear();
        scattered.get_mut().clear();
        Self {
            job,
            batches: 0..0,
            slots: [0; _],
            len: 0,
            ahead: [0; _],
            known_point: Cell::new((usize::MAX, Point::default())),
            outer_slot: Cell::new(usize::MAX),
            outer_point: Cell::default(),
            lane_indices: OnceCell::new(),
            known_row: Cell::new((usize::MAX / 2, 0)),
            buffers,
            columns: columns.into(),
            accumulated: Default::default(),
        }
    }

    #[inline(always)]
    pub(super) fn move_to(&mut self, slab: usize, number: usize) {
        let SiteLoop { traversal, fields, .. } = self.job;
        self.len = traversal.fill(slab, number, &mut self.slots);
        if fields.has_streams() {
            let (start, first) =
                (traversal.start(slab), number * SITES_PER_STEP + fields.sites_ahead);
            self.ahead =
                std::array::from_fn(|row| start + traversal.slots.map(first + row * COLUMNS));
        }
    }

    /// Runs the function on the step's sites, for one round of batches.
    #[inline(always)]
    pub(super) fn apply(&mut self, batches: Range<usize>) {
        self.batches = batches;
        (self.job.function)(self);
    }

    #[inline(always)]
    pub(super) fn kept<I: Isa>(&self) -> &[Cell<Floats<I>>] {
        const { assert!(size_of::<Floats<I>>() <= size_of::<Line>()) };
        // SAFETY: a line is as large and as aligned as any vector, and any bits make either.
        unsafe {
            std::slice::from_raw_parts(self.buffers.kept.as_ptr().cast(), self.buffers.kept.len())
        }
    }

    #[inline(always)]
    pub(super) fn terms(&self) -> &[Cell<Terms>] {
        &self.buffers.terms
    }

    #[inline(always)]
    pub(super) fn slots(&self) -> &[usize] {
        &self.slots[..self.len]
    }

    /// How many sums all the batches have.
    #[inline(always)]
    pub(super) fn sums(&self) -> usize {
        self.batches.len() * self.job.signature.sums
    }

    /// What the function gave for one result, and zeros where the step has no site.
    #[inline(always)]
    pub(super) fn tile(&mut self, result: usize) -> &[[f64; COLUMNS]; DOUBLE_ROWS] {
        self.buffers.terms[result].get_mut().padded_from(self.len)
    }

    /// Adds the terms that the function has left in the tiles, to the sums from the `first` on.
    #[inline(always)]
    pub(super) fn add_terms<I: Isa>(&mut self, first: usize) {
        let streams = self.job.signature.streams;
        for k in 0..if streams > 0 { streams } else { self.sums() } {
            let len = if streams > 0 { self.accumulated[k].take() } else { self.len };
            if len > 0 {
                let tile = Tile::dense(self.buffers.terms[k].get_mut().padded_from(len));
                f64::add_tile::<I>(self.columns.get_mut(), first + k, tile);
            }
        }
    }

    /// Appends the first `live` lanes to a stream's tile, which is added as soon as it is full.
    #[inline(always)]
    pub(super) fn accumulate<L: Lanewise>(
        &self,
        stream: usize,
        vectors: &[Floats<L>],
        live: usize,
    ) {
        let tile = self.terms()[stream].as_ptr().cast::<f64>();
        let mut len = self.accumulated[stream].get();
        for terms in vectors {
            // SAFETY: nothing else refers into the cell. All vectors of a step have one width, which
            // divides the tile.
            let room = unsafe { std::slice::from_raw_parts_mut(tile.add(len), L::WIDTH) };
            terms.store(room);
            if live < L::WIDTH {
                std::hint::cold_path();
                room[live..].fill(0.0);
            }
            len += L::WIDTH;
            if len == SITES_PER_STEP {
                self.add_full_tile::<L::Tier>(stream);
                len = 0;
            }
        }
        self.accumulated[stream].set(len);
    }

    #[cold]
    #[inline(never)]
    fn add_full_tile<I: Isa>(&self, stream: usize) {
        // SAFETY: nothing else refers into the cell.
        let tile = Tile::dense(&unsafe { &*self.terms()[stream].as_ptr() }.0);
        I::enter(inlined!(|| f64::add_tile::<I>(&mut self.columns.borrow_mut(), stream, tile)));
    }

    pub(super) fn finish(mut self, sums: &mut Partials) {
        self.columns.get_mut().finish(sums);
    }

    /// The tier in which to [`visit`](Self::visit) the sites, in the arithmetic `T`.
    #[inline]
    pub(crate) fn tier<T>(&self) -> Simd {
        let SiteLoop { simd, traversal, fields, .. } = self.job;
        // Half a register is far faster than one that has to be gathered.
        let is_halved = *simd == Simd::Avx512
            && traversal.run * size_of::<T>() == MIN_WIDTH * size_of::<f64>()
            && !fields.all.iter().all(|field| field.copy.is_some());
        if is_halved { Simd::Avx2 } else { *simd }
    }

    /// What a function needs that can work in place, if the fields and the step allow that.
    #[inline]
    pub(crate) fn in_place(&self) -> Option<&InPlaceFields> {
        self.job.in_place.as_ref().filter(|plan| plan.fits(self.len))
    }

    /// Asks for what lies ahead of some of the step's sites.
    #[inline(always)]
    pub(super) fn prefetch(&self, first: usize, sites: usize) {
        self.job.fields.prefetch_streams(self.ahead[first / COLUMNS] + first % COLUMNS, sites);
    }

    /// Applies a function to every site, once for each batch.
    #[inline(never)]
    pub(crate) fn visit<L: Lanewise>(&self, function: impl Fn(SiteVector<'_, L>)) {
        L::Tier::enter(inlined!(|| {
            let whole_until = if self.job.traversal.run >= L::WIDTH { self.len } else { 0 };
            let (mut first, stages) = (0, self.job.fields.staged_bytes > 0);
            while first < self.len {
                let (slot, live) = (self.slots[first], L::WIDTH.min(self.len - first));
                let sites = Sites { first, live, slot, are_whole: first + L::WIDTH <= whole_until };
                self.prefetch(first, L::WIDTH);
                if stages && first % COLUMNS == 0 {
                    self.stage_row(first, false);
                }
                for batch in 0..self.batches.len() {
                    function(SiteVector::new(self, sites, batch));
                }
                first += L::WIDTH;
                if stages && (first % COLUMNS == 0 || first >= self.len) {
                    self.stage_row((first - 1) / COLUMNS * COLUMNS, true);
                }
            }
        }));
    }

    #[inline(always)]
    pub(super) fn copies(&self) -> *mut u8 {
        self.buffers.copies.as_ptr().cast_mut().cast()
    }

    /// Fills the copies of the staged fields with the row from `first` on, or `writes` them back.
    #[inline(never)]
    fn stage_row(&self, first: usize, writes: bool) {
        let (fields, live) = (&self.job.fields, COLUMNS.min(self.len - first));
        let mut row = [std::ptr::null_mut(); COLUMNS];
        for (number, transposer) in fields.staged.iter() {
            let field = &fields.all[*number];
            let Some(copy) = field.copy.filter(|_| field.is_written || !writes) else { continue };
            if let Some(distances) = &transposer.distances {
                let start = field.address(self.slots[first]);
                row = distances.map(|distance| start.wrapping_add(distance));
            } else if field.has_same_slots {
                let slots = &self.slots[first..][..live];
                row.iter_mut().zip(slots).for_each(|(site, &slot)| *site = field.address(slot));
            } else if field.placement.is_strided && self.job.traversal.has_plain_rows() {
                self.find_strided_row(field, first, &mut row[..live]);
            } else {
                let are_whole = live == COLUMNS && self.job.traversal.run == COLUMNS;
                let sites = Sites { first, live, slot: self.slots[first], are_whole };
                self.for_each_point(sites, |lane, point| {
                    row[lane] = field.neighbour(point, &[0; _])
                });
            }
            // SAFETY: only this thread visits these sites, the copies are cells with room for each
            // row, and the job was dispatched to the transposer's tier.
            unsafe { transposer.transfer(writes, &row, live, self.copies().add(copy)) };
        }
    }

    /// Coordinates are slow to work out, so it steps along the first direction while it can.
    #[inline(always)]
    fn find_strided_row(&self, field: &RawField, first: usize, row: &mut [*mut u8]) {
        let (traversal, axis) = (&self.job.traversal, field.addressing.axes()[0]);
        let step = axis.stride.wrapping_mul(field.placement.outer_stride * field.precision.bytes());
        let mut lane = 0;
        while lane < row.len() {
            let point = traversal.sites.point(self.slots[first + lane]);
            let in_a_row = traversal.consecutive - (lane & (traversal.consecutive - 1));
            let len = (axis.extent - point[0]).min(in_a_row).min(row.len() - lane);
            let start = field.neighbour(&point, &[0; _]);
            for (k, site) in row[lane..][..len].iter_mut().enumerate() {
                *site = start.wrapping_add(k.wrapping_mul(step));
            }
            lane += len;
        }
    }
}
