//! Plans and launches `kernels/products.cu`, which takes the place of a block product's site function.

use std::any::TypeId;

use bytemuck::{Pod, Zeroable};
use latsum_lattice::Precision;
use latsum_lattice::strides::{Digit, Strides};

use super::addressing::{Axis, digit_words};
use super::{Operands, argument_bytes, with_lists, words_of};
use crate::base::Stack;
use crate::error::Result;
use crate::gpu::Cuda;
use crate::gpu::codegen::{
    MAX_TERMS_PER_BLOCK, SUMS_PER_LAUNCH, define, inline_words, library, real_type,
};
use crate::gpu::queue::Launch;
use crate::gpu::ticket::Results;
use crate::work::{Pending, ProductShape, SiteWork};

const THREADS: usize = 512;
const DIMENSIONS: usize = latsum_lattice::Geometry::MAX_DIMENSIONS;

/// The sides of the largest tile, whose sums fill the registers of a block.
const MOST_ROWS: usize = 64;
const MOST_COLUMNS: usize = 32;

/// A product with such a side is bound by memory, which a site function reads in longer pieces.
const THIN: usize = 2;

/// A side of an instruction's tile.
const LEAST_SIDE: usize = 8;

/// Fewer would not fill a sector of memory.
const LEAST_SITES: usize = 4;
const MOST_STAGES: usize = 4;

/// What the threads' pairs take as they are merged.
const MERGING_BYTES: usize = THREADS * 8 * 2 * size_of::<f64>();

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Plan {
    first_group: usize,
    groups: usize,
    batches: usize,
    momenta: usize,
    rows: usize,
    columns: usize,
    sites_per_group: usize,
    lane_shift: usize,
    phases: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Side {
    data: u64,
    outer_stride: usize,
    entry_stride: usize,
    lane_stride: usize,
    parts: usize,
    list: usize,
    len: usize,
}

#[derive(Clone, Copy, Hash)]
struct Variant {
    /// The room for a tile.
    sides: [usize; 2],
    precisions: [Precision; 2],
    entries: usize,
    sites: usize,
}

impl Variant {
    /// With as many sites as two stages have room for.
    fn new(
        gpu: &Cuda,
        tile: [usize; 2],
        precisions: [Precision; 2],
        entries: usize,
    ) -> Option<Self> {
        let sides = tile.map(|side| side.next_power_of_two().max(LEAST_SIDE));
        let counts = (0..).map(|doublings| LEAST_SITES << doublings);
        let variants = counts.take_while(|sites| sites * 2 * entries <= THREADS);
        let variants = variants.map(|sites| Self { sides, precisions, entries, sites });
        variants.take_while(|variant| variant.stages(gpu) >= 2).last()
    }

    /// The entries from one field to the next. It keeps a warp's loads in different banks.
    fn stride(&self) -> usize {
        self.entries.next_multiple_of(4) | 4
    }

    /// Those from one site to the next, which does so for the copies.
    fn site_stride(&self, side: usize) -> usize {
        self.sides[side] * self.stride() + 2
    }

    fn stage_bytes(&self) -> usize {
        let bytes = |side: usize| self.site_stride(side) * 2 * self.precisions[side].bytes();
        self.sites * (bytes(0) + bytes(1) + 2 * size_of::<f64>())
    }

    fn stages(&self, gpu: &Cuda) -> usize {
        (gpu.properties().dynamic_shared_bytes / self.stage_bytes()).min(MOST_STAGES)
    }
}

/// The tile for a product that the kernel can take.
pub(crate) fn tile(gpu: &Cuda, shape: &ProductShape) -> Option<[usize; 2]> {
    let &ProductShape { fields: [rows, columns], precisions, complex_entries, sites, .. } = shape;
    if !gpu.properties().has_tensor_chains
        || rows.min(columns) <= THIN
        || sites > MAX_TERMS_PER_BLOCK
    {
        return None;
    }
    let even = |fields: usize, most: usize| fields.div_ceil(fields.div_ceil(most));
    let tiles = (0..4).map(|halvings| {
        let most = [MOST_ROWS, MOST_COLUMNS].map(|most| (most >> halvings).max(LEAST_SIDE));
        [even(rows, most[0]), even(columns, most[1])]
    });
    let entries = complex_entries?;
    { tiles }.find(|&tile| Variant::new(gpu, tile, precisions, entries).is_some())
}

/// The work is as `field/ops/block.rs` sets it up.
pub(crate) fn start(
    gpu: &Cuda,
    tile @ [rows, columns]: [usize; 2],
    work: &SiteWork<'_, Cuda>,
    mut pending: Pending<Cuda>,
) -> Result<Pending<Cuda>> {
    let (stream, sites, phases) = (gpu.stream()?, work.layout.addressing(), work.fields.get(2));
    let precisions = [0, 1].map(|side| work.fields[side].precision);
    let variant =
        Variant::new(gpu, tile, precisions, work.fields[0].reals / 2).expect("`tile` chose it");
    let (slices, slots) = match work.axis {
        Some(direction) => (sites.axes()[direction].extent, sites.slice(direction, false)),
        None => {
            (1, Strides::from_iter([Digit { count: work.layout.geometry().volume(), stride: 1 }]))
        }
    };
    let ((words, lists), mut operands) = (with_lists(work), Operands::default());
    operands.push(Axis::of(&sites, work.axis.unwrap_or(DIMENSIONS)));
    operands.extend(digit_words(&slots, DIMENSIONS));
    operands.extend(work.fields[..2].iter().zip(lists).map(|(field, list)| Side {
        data: field.access.memory().address(),
        outer_stride: field.placement.outer_stride,
        entry_stride: field.placement.entry_stride,
        lane_stride: field.placement.lane_stride(),
        parts: field.placement.parts,
        list,
        len: 1 + field.others.len(),
    }));
    operands.push_values(stream, &words)?;
    let (stages, room) = (variant.stages(gpu), inline_words(words.len()));
    let kernel = stream.device.kernel(
        (TypeId::of::<Plan>(), (variant, phases.is_some(), room)),
        argument_bytes::<Plan>(&operands.words),
        Stack::default(),
        &|warp_size| source(warp_size, &variant, [stages, phases.is_some().into(), room]),
    )?;

    let (sums, all_groups) = (2 * rows * columns, slices * work.batches);
    let (multiprocessors, turns) =
        (gpu.properties().multiprocessors, slots.count().div_ceil(variant.sites));
    let most_groups = (SUMS_PER_LAUNCH / sums).min(multiprocessors);
    for first_group in (0..all_groups).step_by(most_groups) {
        let groups = most_groups.min(all_groups - first_group);
        // A warp that keeps to its lanes meets numbers of one size.
        let (peers, per_outer_site) =
            (multiprocessors / groups, sites.lanes.div_ceil(variant.sites));
        let peers = if peers > 4 * per_outer_site { peers - peers % per_outer_site } else { peers };
        let plan = Plan {
            first_group,
            groups,
            batches: work.batches,
            momenta: work.arguments.words[0] as usize,
            rows,
            columns,
            sites_per_group: slots.count(),
            lane_shift: sites.lanes.ilog2() as usize,
            phases: phases.map_or(0, |phases| phases.access.memory().address()),
        };
        let launch = Launch {
            kernel: &kernel,
            blocks: groups * peers.min(turns),
            threads: THREADS,
            shared_bytes: (stages * variant.stage_bytes()).max(MERGING_BYTES),
            arguments: [words_of(&plan), &operands.words],
            results: Results::in_order(first_group * sums, groups * sums),
            scratch_words: 0,
        };
        // SAFETY: `Operand` has checked the fields' sizes, and the call that they have the same slots.
        unsafe { gpu.queue.launch(launch, &mut pending) }?;
    }
    Ok(pending)
}

fn source(warp_size: usize, variant: &Variant, [stages, is_phased, room]: [usize; 3]) -> String {
    let definitions = define(&[
        ("Index", &"u32"),
        ("DIMENSIONS", &DIMENSIONS),
        ("HAS_LANES", &1),
        ("THREADS", &THREADS),
        ("Left", &real_type(variant.precisions[0])),
        ("Right", &real_type(variant.precisions[1])),
        ("ROWS", &variant.sides[0]),
        ("COLUMNS", &variant.sides[1]),
        ("ENTRIES", &variant.entries),
        ("SITES", &variant.sites),
        ("STRIDE", &variant.stride()),
        ("LEFT_STRIDE", &variant.site_stride(0)),
        ("RIGHT_STRIDE", &variant.site_stride(1)),
        ("STAGE_BYTES", &variant.stage_bytes()),
        ("STAGES", &stages),
        ("IS_PHASED", &is_phased),
        ("INLINE_WORDS", &room),
    ]);
    let skeleton = concat!(
        include_str!("../../../kernels/sites/addressing.cuh"),
        include_str!("../../../kernels/products.cu"),
    );
    library(warp_size, 0) + &definitions + skeleton
}
