//! All that the kernel of a loop depends on. The rest of a call is in its arguments.

use latsum_lattice::strides::Strides;

use super::recorder::{self, Code, RangeRecorder};
use super::table::TableVariant;
use super::{SPILL_BYTES, SUMS_PER_BLOCK, define, element_type, inline_words, library};
use crate::base::Kind;
use crate::gpu::Cuda;
use crate::gpu::driver::Properties;
use crate::work::{Cause, Prefixes, RangeSignature, RangeWork, Scan, Table};

/// A power of two, as teams and trees need it.
pub(in crate::gpu) const THREADS: usize = 256;

/// The team between one thread and a warp.
const SMALL_TEAM: usize = 8;

/// A thread should get this many terms of an inner reduction, as merging them costs about as much.
const LEAST_TERMS_PER_THREAD: usize = 8;

/// The threads that keep a multiprocessor busy.
const BUSY_THREADS: usize = 1024;

/// The most states that a thread joins by itself in a tile.
const MOST_ITEMS: usize = 16;

/// What a block's 48 KiB of shared memory leave for its tree, with sums beside it and without.
const SHARED_BESIDE_SUMS: usize = 19 << 10;
const SHARED_ALONE: usize = 44 << 10;

/// A thread runs the body on so many positions before it uses their terms, unless the body is long.
const MOST_IN_BATCH: usize = 8;
const LINES_PER_BATCH: usize = 600;

#[derive(Hash)]
pub(in crate::gpu) struct RangeVariant {
    pub(in crate::gpu) signature: RangeSignature,
    pub(in crate::gpu) arrays: Vec<ArrayVariant>,
    pub(in crate::gpu) resident: Vec<usize>,
    pub(in crate::gpu) team: usize,
    pub(in crate::gpu) scan: Option<Scan>,
    pub(in crate::gpu) table: Option<TableVariant>,
    rank: usize,
    /// Whether a position, or the offset that its digits give, needs 64 bits.
    has_wide_positions: bool,
    words: usize,
    start: usize,
}

#[derive(Clone, Copy, Hash)]
pub(in crate::gpu) struct ArrayVariant {
    pub(in crate::gpu) kind: Kind,
    pub(in crate::gpu) is_written: bool,
    pub(in crate::gpu) is_pointwise: bool,
    /// Whether the own elements of all positions lie side by side.
    pub(in crate::gpu) is_in_a_row: bool,
}

fn team_size(device: &Properties, work: &RangeWork<'_, Cuda>) -> usize {
    // The tiles of a scan are too long to be left to a few teams.
    if !work.has_inner_reductions || work.scan.is_some() {
        return 1;
    }
    let to_fill_the_device = device.multiprocessors * BUSY_THREADS / work.bounds.len;
    let wanted = (work.likely_inner_len() / LEAST_TERMS_PER_THREAD).max(to_fill_the_device);
    [THREADS, device.warp_size, SMALL_TEAM].into_iter().find(|&size| size <= wanted).unwrap_or(1)
}

impl RangeVariant {
    pub(in crate::gpu) fn of(
        device: &Properties,
        signature: RangeSignature,
        work: &RangeWork<'_, Cuda>,
        table: Option<&Table<'_, Cuda>>,
    ) -> Self {
        let arrays = work.buffers.iter().map(|buffer| {
            let strides = Strides::from_iter(buffer.own_elements(&work.bounds).1);
            ArrayVariant {
                kind: buffer.kind,
                is_written: buffer.access.is_written(),
                is_pointwise: buffer.is_pointwise,
                is_in_a_row: strides.digits().iter().all(|digit| digit.stride == 1),
            }
        });
        let rank = work.bounds.extents.len();
        let longest =
            work.buffers.iter().map(|buffer| buffer.len()).fold(work.bounds.len, usize::max);
        Self {
            signature,
            arrays: arrays.collect(),
            resident: work.arguments.resident.clone(),
            team: team_size(device, work),
            scan: work.scan,
            table: table.map(|table| TableVariant::of(device, table, false)),
            rank,
            has_wide_positions: rank == 1 || longest > u32::MAX as usize,
            words: work.arguments.words.len() + signature.state,
            start: work.start,
        }
    }

    /// In a scan, and to a table, the words in the place of sums are only passed on.
    pub(in crate::gpu) fn exact_sums(&self) -> usize {
        if self.scan.is_some() || self.table.is_some() { 0 } else { self.signature.sums }
    }

    /// The size of `Tree` in `kernels/loops/tree.cuh`.
    fn tree_bytes(&self, items: usize) -> usize {
        (THREADS * items + 2 * THREADS + 65) * self.signature.state * size_of::<u64>()
    }

    fn tree_fits(&self, items: usize) -> bool {
        let passed_on =
            self.scan.map_or(0, |_| self.signature.sums) * THREADS * items * size_of::<u64>();
        let room = if self.exact_sums() > 0 { SHARED_BESIDE_SUMS } else { SHARED_ALONE };
        self.tree_bytes(items) + passed_on <= room
    }

    fn items(&self) -> usize {
        let most = if self.signature.is_ordered || self.scan.is_some() { MOST_ITEMS } else { 1 };
        (0..=most.ilog2()).map(|bits| 1 << bits).rfind(|&items| self.tree_fits(items)).unwrap_or(1)
    }

    pub(in crate::gpu) fn tile(&self) -> usize {
        THREADS * self.items()
    }

    /// What a block keeps in device memory: a tree and spills that shared memory has no room for.
    pub(in crate::gpu) fn workspace_bytes(&self) -> usize {
        let (sums, tree) =
            (self.exact_sums(), if self.tree_fits(1) { 0 } else { self.tree_bytes(1) });
        tree + if sums > SUMS_PER_BLOCK { sums * SPILL_BYTES } else { 0 }
    }

    fn batch(&self, body: &Code) -> usize {
        let most = (LINES_PER_BATCH / body.lines().max(1)).clamp(1, MOST_IN_BATCH);
        let fills_a_tile = if self.items() > 1 { self.items() } else { MOST_IN_BATCH };
        if body.counts.loops > 0 { 1 } else { (1 << most.ilog2()).min(fills_a_tile) }
    }

    /// The arguments of `LAUNCH_BOUNDS`. Without a least count of blocks, the compiler saves the
    /// registers that offsets take by waiting for each load of a batch before it starts the next.
    fn bounds(&self) -> &'static str {
        let has_offsets = self.arrays.iter().any(|array| array.is_pointwise && !array.is_in_a_row);
        if has_offsets { "THREADS, 2" } else { "THREADS" }
    }

    fn skeleton(&self) -> String {
        let Some(Scan { prefixes, buffer }) = self.scan else {
            return match self.table {
                Some(_) => include_str!("../../../kernels/loops/bins.cu").into(),
                None => include_str!("../../../kernels/loops/reduce.cu").into(),
            };
        };
        let kind = self.arrays[buffer].kind;
        let narrowing = if kind == Kind::I32 { Cause::Narrowing { buffer }.code() } else { 0 };
        let definitions = define(&[
            ("Stored", &element_type(kind)),
            ("OUT", &buffer),
            ("INCLUSIVE", &u8::from(prefixes == Prefixes::Inclusive)),
            ("COMPACTS", &u8::from(prefixes == Prefixes::Compacted)),
            ("NARROWING_CODE", &narrowing),
            ("SCANNING_BLOCKS", &4),
        ]);
        definitions + include_str!("../../../kernels/loops/scan.cu")
    }

    /// `plan` has the functions of the plan.
    pub(in crate::gpu) fn source(
        &self,
        warp_size: usize,
        function: &dyn Fn(RangeRecorder<'_>),
        plan: &str,
    ) -> String {
        let (RangeSignature { sums, state, output, is_ordered }, body) =
            (self.signature, recorder::range::body(self, function));
        let definitions = define(&[
            ("Position", &if self.has_wide_positions { "u64" } else { "u32" }),
            ("RANK", &self.rank),
            ("ARRAYS", &self.arrays.len()),
            ("INLINE_WORDS", &inline_words(self.words)),
            ("START", &self.start),
            ("IDENTITY", &(self.words - state)),
            ("SUMS", &sums),
            ("EXACT_SUMS", &self.exact_sums()),
            ("STATE_WORDS", &state),
            ("RESULT_WORDS", &output),
            ("IS_ORDERED", &u8::from(is_ordered)),
            ("OVERFLOW_CODE", &Cause::Overflow.code()),
            ("THREADS", &THREADS),
            ("BOUNDS", &self.bounds()),
            ("TEAM", &self.team),
            ("BATCH", &self.batch(&body)),
            ("ITEMS", &self.items()),
            ("TREE_BYTES", &self.tree_bytes(self.items())),
            ("TREE_IS_SHARED", &u8::from(self.tree_fits(1))),
            ("WORKSPACE_BYTES", &self.workspace_bytes()),
        ]);
        let common = concat!(
            include_str!("../../../kernels/loops/integer.cuh"),
            include_str!("../../../kernels/loops/team.cuh"),
            include_str!("../../../kernels/loops/range.cuh"),
            include_str!("../../../kernels/loops/tree.cuh"),
            include_str!("../../../kernels/loops/inner.cuh"),
        );
        let (library, skeleton) = (
            library(warp_size, self.exact_sums()) + &TableVariant::source(self.table),
            self.skeleton(),
        );
        format!(
            "{library}{definitions}{common}{skeleton}\nDEVICE void body(Point& point) {{\n{body}}}\n{plan}"
        )
    }
}
