//! Plans and launches `kernels/sites/sites.cu`, with a recorded site function in it.

use bytemuck::{Pod, Zeroable};
use latsum_lattice::addressing::{self, Addressing};
use latsum_lattice::order::Halves;
use latsum_lattice::strides::{Digit, Strides};

use super::{Operands, argument_bytes, words_of};
use crate::base::Stack;
use crate::error::Result;
use crate::gpu::Cuda;
use crate::gpu::codegen::recorder::Recorder;
use crate::gpu::codegen::sites::SiteVariant;
use crate::gpu::codegen::teams::Teams;
use crate::gpu::codegen::{MAX_TERMS_PER_BLOCK, SPILL_BYTES, SUMS_PER_BLOCK, SUMS_PER_LAUNCH};
use crate::gpu::memory::DeviceBuffer;
use crate::gpu::queue::Launch;
use crate::gpu::ticket::Results;
use crate::work::{Ghosts, Pending, SiteSignature, SiteWork};

/// The most that a grid can have is a little under twice this.
const MOST_BLOCKS: usize = 1 << 30;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Plan {
    first_group: usize,
    groups: usize,
    batches: usize,
    nodes: usize,
    team_run: usize,
    sites_per_group: usize,
    outer_shift: usize,
    parity: usize,
    spills: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Axis {
    extent: usize,
    block: usize,
    stride: usize,
    lane_stride: usize,
    node_bits: u32,
    node_shift: u32,
    is_halved: u32,
    counts_in_parity: u32,
}

/// The end of a `Halo`, which starts with a `Reach` for each direction.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Halo {
    first_slot: usize,
    last_ghost: usize,
    ghosts: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Field {
    data: u64,
    reals: usize,
    outer_stride: usize,
    entry_stride: usize,
    streamed_bytes: usize,
}

pub(crate) fn start(
    gpu: &Cuda,
    signature: SiteSignature,
    function: &dyn Fn(Recorder<'_>),
    work: &SiteWork<'_, Cuda>,
    mut pending: Pending<Cuda>,
) -> Result<Pending<Cuda>> {
    let (stream, (variant, layouts)) = (gpu.stream()?, SiteVariant::of(signature, work));
    let (sites, threads) = (&layouts[0], variant.threads());
    let slice = work.axis.map(|direction| (direction, sites.slice(direction, false)));
    let (slices, sites_per_group) = match &slice {
        Some((direction, slots)) => (sites.axes()[*direction].extent, slots.count()),
        None => (1, work.layout.geometry().volume()),
    };
    let mut operands = operands(&variant, &layouts, slice.as_ref(), work);
    operands.push_values(stream, &work.arguments.words)?;
    let kernel = stream.device.kernel(
        (signature.identity, (&variant, &work.arguments.key)),
        argument_bytes::<Plan>(&operands.words),
        Stack::for_body(work.largest_object)?,
        &|warp_size| variant.source(warp_size, function),
    )?;

    let SiteSignature { sums, streams, maxima, .. } = signature;
    let terms_per_site = if streams > 0 { 2 * work.fields[0].reals } else { 1 };
    let Teams { count: teams, nodes, run } = variant.teams;
    let all_groups = slices * work.batches;
    let most_groups = SUMS_PER_LAUNCH.div_ceil((sums + maxima).max(1)).next_multiple_of(teams);
    for first_group in (0..all_groups).step_by(most_groups) {
        let groups = most_groups.min(all_groups - first_group);
        let turns = groups.div_ceil(teams);
        // One wave of blocks has the fewest sums to merge. But many small blocks go through memory
        // together, and so find their neighbours in the cache.
        let most_blocks = if variant.reduces() {
            variant.blocks_to_start(kernel.resident_blocks[&threads])
        } else {
            MOST_BLOCKS
        };
        let sites_per_team = (sites_per_group.div_ceil((most_blocks / turns).max(1)))
            .min(MAX_TERMS_PER_BLOCK.div_ceil(terms_per_site))
            .next_multiple_of(threads / teams);
        let blocks = sites_per_group.div_ceil(sites_per_team) * turns;
        let spills = (variant.sums_per_block() > SUMS_PER_BLOCK)
            .then(|| DeviceBuffer::zeroed(stream, blocks * variant.sums_per_block() * SPILL_BYTES))
            .transpose()?;

        let plan = Plan {
            first_group,
            groups,
            batches: work.batches,
            nodes,
            team_run: run,
            sites_per_group,
            outer_shift: if sites.has_nodes { sites.lanes.ilog2() as usize } else { 0 },
            parity: sites.parity.map_or(0, |parity| parity as usize),
            spills: spills.as_ref().map_or(0, |spills| spills.address()),
        };
        let order = [
            Digit { count: sums, stride: 1 },
            Digit { count: nodes, stride: all_groups / nodes * sums },
            Digit { count: groups / nodes, stride: sums },
        ];
        let own_maxima = first_group * maxima..(first_group + groups) * maxima;
        let warps = blocks * threads / gpu.properties().warp_size;
        let launch = Launch {
            kernel: &kernel,
            blocks,
            threads,
            arguments: [words_of(&plan), &operands.words],
            results: Results::totals(first_group / nodes * sums, order, own_maxima),
            scratch_words: 2 * (groups + warps) * maxima,
        };
        // SAFETY: `Operand` has checked the fields' sizes. Buffers are freed in the stream's order.
        unsafe { gpu.queue.launch(launch, &mut pending) }?;
    }
    Ok(pending)
}

fn operands(
    variant: &SiteVariant,
    layouts: &[Addressing],
    slice: Option<&(usize, Strides)>,
    work: &SiteWork<'_, Cuda>,
) -> Operands {
    let mut operands = Operands { words: Vec::with_capacity(128), table: None };
    let directions = || 0..variant.dimensions;
    if let Some((direction, slots)) = slice {
        operands.push(Axis::of(&layouts[0], *direction));
        operands.push(*direction);
        let digits = slots.digits().iter().map(|digit| [digit.count, digit.stride]);
        operands.extend(digits.chain(std::iter::repeat([0, 0])).take(2 * variant.dimensions));
    }
    for layout in layouts {
        operands.extend(directions().map(|direction| Axis::of(layout, direction)));
        operands.push(layout.origin);
    }
    let part = work.layout.part();
    operands.extend(directions().map(|direction| part.origin()[direction]));
    operands.extend(directions().map(|d| part.lattice().extents().get(d).copied().unwrap_or(1)));
    for Ghosts { halo, buffer } in work.fields.iter().filter_map(|field| field.ghosts.as_deref()) {
        operands.extend(halo.reaches[..variant.dimensions].iter().copied());
        let (first_slot, last_ghost) = (halo.slots.start, halo.slots.len() - 1);
        operands.push(Halo { first_slot, last_ghost, ghosts: buffer.address() });
    }
    if variant.has_halves() {
        let words = |Halves { run, first_parity, first_len }| [run, first_parity, first_len];
        operands.extend(work.fields.iter().map(|field| field.halves().map_or([0; _], words)));
    }
    operands.extend(work.fields.iter().zip(&variant.fields).map(|(field, own)| Field {
        data: field.access.memory().address(),
        reals: field.reals,
        outer_stride: field.placement.outer_stride,
        entry_stride: field.placement.entry_stride,
        streamed_bytes: if own.is_packed && own.layout == 0 { field.site_bytes() } else { 0 },
    }));
    // The spare one, as C++ has no empty arrays.
    operands.push(Field::zeroed());
    operands
}

impl Axis {
    fn of(layout: &Addressing, direction: usize) -> Self {
        let addressing::Axis { extent, block, nodes, stride, lane_stride } =
            *layout.axes().get(direction).unwrap_or(&addressing::Axis::ABSENT);
        Self {
            extent,
            block,
            stride,
            lane_stride,
            node_bits: ((nodes - 1) * lane_stride) as u32,
            node_shift: lane_stride.ilog2(),
            is_halved: (layout.halved() == Some(direction)).into(),
            counts_in_parity: (direction >= layout.x_direction).into(),
        }
    }
}
