//! Plans and launches `kernels/sites/sites.cu` or `bins.cu`, with a recorded site function in it.

use bytemuck::{Pod, Zeroable};
use latsum_lattice::addressing::Addressing;
use latsum_lattice::blocks::Blocks;
use latsum_lattice::order::Halves;
use latsum_lattice::strides::{Digit, Strides};

use super::addressing::{Axis, digit_words};
use super::table::DeviceTable;
use super::walk::Walk;
use super::{Operands, argument_bytes, with_lists, words_of};
use crate::base::Stack;
use crate::error::Result;
use crate::gpu::Cuda;
use crate::gpu::codegen::recorder::Recorder;
use crate::gpu::codegen::sites::SiteVariant;
use crate::gpu::codegen::teams::Teams;
use crate::gpu::codegen::{MAX_TERMS_PER_BLOCK, SPILL_BYTES, SUMS_PER_BLOCK, SUMS_PER_LAUNCH};
use crate::gpu::device::Kernel;
use crate::gpu::memory::DeviceBuffer;
use crate::gpu::queue::Launch;
use crate::gpu::ticket::Results;
use crate::work::{Ghosts, Operand, Pending, SiteSignature, SiteWork, Table};

/// HIP counts the threads of a grid in 32 bits.
const MOST_BLOCKS: usize = 1 << 22;

/// What the threads set aside should stay in the cache, as long as each multiprocessor has some blocks.
const MOST_KEPT_BYTES: usize = 24 << 20;
const LEAST_KEEPING_BLOCKS: usize = 2;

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
    kept: u64,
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
    list: usize,
}

pub(crate) fn start(
    gpu: &Cuda,
    signature: SiteSignature,
    function: &dyn Fn(Recorder<'_>),
    work: &SiteWork<'_, Cuda>,
    table: Option<&Table<'_, Cuda>>,
    pending: Pending<Cuda>,
) -> Result<Pending<Cuda>> {
    let (stream, device, (words, lists)) = (gpu.stream()?, gpu.properties(), with_lists(work));
    let blocks = table.and_then(|table| table.blocks);
    let walk = blocks.filter(|_| table.is_some_and(|table| !table.is_exact())).and_then(|blocks| {
        let sites = work.layout.addressing();
        Some(Walk::new(&blocks.digits(&sites)?, &sites, work.batches, device.warp_size))
    });
    let (variant, layouts) = SiteVariant::of(
        device,
        signature,
        (work, words.len()),
        (table, walk.as_ref().map(Walk::has_one_digit)),
    );
    let slice = work.axis.map(|direction| (direction, layouts[0].slice(direction, false)));
    let mut operands =
        operands(&variant, &layouts, (slice.as_ref(), work.blocks.or(blocks)), work, &lists);
    operands.push_values(stream, &words)?;
    let table = table.map(|table| DeviceTable::new(gpu, table)).transpose()?;
    let own_bytes = size_of_val(&table_words(table.as_ref(), walk.as_ref(), &variant)[..]);
    let kernel = stream.device.kernel(
        (signature.identity, (&variant, &work.arguments.key)),
        argument_bytes::<Plan>(&operands.words) + own_bytes,
        Stack::for_body(work.largest_object)?,
        &|warp_size| variant.source(warp_size, function),
    )?;
    let sites = &layouts[0];
    let plan = Plan {
        batches: work.batches,
        sites_per_group: slice
            .as_ref()
            .map_or(work.layout.geometry().volume(), |(_, slots)| slots.count()),
        outer_shift: if sites.has_nodes { sites.lanes.ilog2() as usize } else { 0 },
        parity: sites.parity.map_or(0, |parity| parity as usize),
        ..Plan::zeroed()
    };
    let call =
        Call { gpu, work, variant: &variant, kernel: &kernel, plan, operands: &operands.words };
    match table {
        Some(table) => call.fill_table(table, walk, pending),
        None => call
            .fill_totals(work.axis.map_or(1, |direction| sites.axes()[direction].extent), pending),
    }
}

/// The members of `Arguments` between the plan and the operands.
fn table_words(
    table: Option<&DeviceTable>,
    walk: Option<&Walk>,
    variant: &SiteVariant,
) -> Vec<u64> {
    let mut members = Operands::default();
    members.extend(table.map(|table| table.twin));
    walk.iter().for_each(|walk| walk.push_to(&mut members, variant.dimensions));
    members.words
}

/// A call that has its kernel.
struct Call<'a, 'w> {
    gpu: &'a Cuda,
    work: &'a SiteWork<'w, Cuda>,
    variant: &'a SiteVariant,
    kernel: &'a Kernel,
    plan: Plan,
    operands: &'a [u64],
}

impl Call<'_, '_> {
    fn fill_table(
        self,
        table: DeviceTable,
        mut walk: Option<Walk>,
        mut pending: Pending<Cuda>,
    ) -> Result<Pending<Cuda>> {
        let Self { gpu, work, variant, kernel, plan, operands } = self;
        let (threads, table_variant) = (variant.threads(), variant.table.expect("it has a table"));
        let blocks = if let Some(walk) = &mut walk {
            let bytes: usize = work.fields.iter().map(Operand::site_bytes).sum();
            let bytes = if work.has_lists() { bytes } else { bytes.div_ceil(work.batches) };
            walk.share_out(kernel.resident_blocks[&threads] * threads, work.batches, bytes)
                .div_ceil(threads)
        } else {
            let terms = plan.sites_per_group.saturating_mul(work.batches * variant.signature.sums);
            table
                .blocks(gpu, (kernel, threads), table_variant, terms)
                .min(plan.sites_per_group.div_ceil(threads))
        };
        let own = [words_of(&plan), &table_words(Some(&table), walk.as_ref(), variant)].concat();
        let launch = Launch {
            kernel,
            blocks,
            threads,
            shared_bytes: table_variant.shared_bytes(),
            arguments: [&own, operands],
            results: Results::in_order(0, 0),
            scratch_words: 0,
        };
        // SAFETY: `Operand` has checked the fields' sizes, and the table has an entry for each bin that is not refused.
        unsafe { gpu.queue.launch(launch, &mut pending) }?;
        table.finish(gpu, &mut pending.totals).map(|()| pending)
    }

    fn fill_totals(self, slices: usize, mut pending: Pending<Cuda>) -> Result<Pending<Cuda>> {
        let Self { gpu, work, variant, kernel, plan, operands } = self;
        let (stream, threads, sites_per_group) =
            (gpu.stream()?, variant.threads(), plan.sites_per_group);
        let SiteSignature { sums, streams, maxima, .. } = variant.signature;
        let kept_bytes = threads * work.kept * size_of::<f64>();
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
            } else if let Some(cached) = MOST_KEPT_BYTES.checked_div(kept_bytes) {
                cached.max(LEAST_KEEPING_BLOCKS * gpu.properties().multiprocessors)
            } else {
                MOST_BLOCKS
            };
            let sites_per_team = (sites_per_group.div_ceil((most_blocks / turns).max(1)))
                .min(MAX_TERMS_PER_BLOCK.div_ceil(terms_per_site))
                .next_multiple_of(threads / teams);
            let blocks = sites_per_group.div_ceil(sites_per_team) * turns;
            let spills = (variant.sums_per_block() > SUMS_PER_BLOCK)
                .then(|| {
                    DeviceBuffer::zeroed(stream, blocks * variant.sums_per_block() * SPILL_BYTES)
                })
                .transpose()?;
            let kept = (kept_bytes > 0)
                .then(|| DeviceBuffer::unset(stream, blocks * kept_bytes))
                .transpose()?;
            let [spills, kept] =
                [&spills, &kept].map(|memory| memory.as_ref().map_or(0, |memory| memory.address()));

            let plan = Plan { first_group, groups, nodes, team_run: run, spills, kept, ..plan };
            let order = [
                Digit { count: sums, stride: 1 },
                Digit { count: nodes, stride: all_groups / nodes * sums },
                Digit { count: groups / nodes, stride: sums },
            ];
            let own_maxima = first_group * maxima..(first_group + groups) * maxima;
            let warps = blocks * threads / gpu.properties().warp_size;
            let launch = Launch {
                kernel,
                blocks,
                threads,
                shared_bytes: 0,
                arguments: [words_of(&plan), operands],
                results: Results::totals(first_group / nodes * sums, order, own_maxima),
                scratch_words: 2 * (groups + warps) * maxima,
            };
            // SAFETY: `Operand` has checked the fields' sizes. Buffers are freed in the stream's order.
            unsafe { gpu.queue.launch(launch, &mut pending) }?;
        }
        Ok(pending)
    }
}

fn operands(
    variant: &SiteVariant,
    layouts: &[Addressing],
    (slice, blocks): (Option<&(usize, Strides)>, Option<Blocks>),
    work: &SiteWork<'_, Cuda>,
    lists: &[usize],
) -> Operands {
    let mut operands = Operands { words: Vec::with_capacity(128), table: None };
    let directions = || 0..variant.dimensions;
    if let Some((direction, slots)) = slice {
        operands.push(Axis::of(&layouts[0], *direction));
        operands.push(*direction);
        operands.extend(digit_words(slots, variant.dimensions));
    }
    if let Some(Blocks { sizes, strides, first }) = blocks {
        operands.extend(directions().map(|direction| [sizes[direction], strides[direction]]));
        operands.push(first);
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
    operands
        .extend(work.fields.iter().any(|field| field.ghosts.is_some()).then_some(work.zone as u64));
    if variant.has_halves() {
        let words = |Halves { run, first_parity, first_len }| [run, first_parity, first_len];
        operands.extend(work.fields.iter().map(|field| field.halves().map_or([0; _], words)));
    }
    operands.extend(work.fields.iter().zip(lists).map(|(field, &list)| Field {
        data: field.access.memory().address(),
        reals: field.reals,
        outer_stride: field.placement.outer_stride,
        entry_stride: field.placement.entry_stride,
        list,
    }));
    // The spare one, as C++ has no empty arrays.
    operands.push(Field::zeroed());
    operands
}
