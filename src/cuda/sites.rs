//! Plans and launches `kernels/sites.cu`, with a recorded site function in it.

use std::sync::Arc;

use latsum_lattice::addressing::{Addressing, Axis};
use latsum_lattice::halo::Reach;
use latsum_lattice::strides::{Digit, Strides};

use super::kernel_key::KernelKey;
use super::memory::DeviceBuffer;
use super::queue::{Launch, Order, Queue};
use super::recorder::Recorder;
use super::source::{MAX_TERMS_PER_BLOCK, SPILL_BYTES, SUMS_PER_BLOCK, SUMS_PER_LAUNCH};
use super::teams::Teams;
use super::variant::Variant;
use super::word_list::WordList;
use crate::backend::Operand;
use crate::cpu::Stack;
use crate::ranks::Ghosts;
use crate::site_function::{Signature, SiteWork};
use crate::totals::Pending;
use crate::{Cuda, Result};

/// The most that a grid can have is a little under twice this.
const MOST_BLOCKS: usize = 1 << 30;

pub(super) fn start(
    queue: &Arc<Queue>,
    signature: Signature,
    function: &dyn Fn(Recorder<'_>),
    work: &SiteWork<'_, Cuda>,
    mut pending: Pending<Cuda>,
) -> Result<Pending<Cuda>> {
    let (device, (variant, layouts)) = (&queue.device, Variant::of(signature, work));
    let key = KernelKey::new(signature.identity, (&variant, &work.arguments.key));
    let stack = Stack::for_body(work.largest_object)?;
    let kernel = device.kernel(key, stack, || variant.source(device.warp_size, function))?;

    let (sites, threads) = (&layouts[0], variant.threads());
    let slice = work.axis.map(|direction| (direction, sites.slice(direction, false)));
    let (slices, sites_per_group) = match &slice {
        Some((direction, slots)) => (sites.axes()[*direction].extent, slots.count()),
        None => (1, work.layout.geometry().volume()),
    };
    let list = WordList::new(&queue.stream, &work.arguments.words)?;
    let operands = operand_words(&variant, &layouts, slice.as_ref(), work, &list);

    let Signature { sums, maxima, .. } = signature;
    let Teams { count: teams, nodes, run } = variant.teams;
    let all_groups = slices * work.batches;
    let most_groups = SUMS_PER_LAUNCH.div_ceil((sums + maxima).max(1)).next_multiple_of(teams);
    for first_group in (0..all_groups).step_by(most_groups) {
        let groups = most_groups.min(all_groups - first_group);
        let turns = groups.div_ceil(teams);
        // One wave of blocks has the fewest sums to merge. But many small blocks go through memory
        // together, and so find their neighbours in the cache.
        let most_blocks = if variant.reduces() {
            variant.blocks_to_start(kernel.resident_blocks(threads))
        } else {
            MOST_BLOCKS
        };
        let sites_per_team = (sites_per_group.div_ceil((most_blocks / turns).max(1)))
            .min(MAX_TERMS_PER_BLOCK)
            .next_multiple_of(threads / teams);
        let blocks = sites_per_group.div_ceil(sites_per_team) * turns;
        let spills = (variant.sums_per_block() > SUMS_PER_BLOCK)
            .then(|| {
                DeviceBuffer::zeroed(&queue.stream, blocks * variant.sums_per_block() * SPILL_BYTES)
            })
            .transpose()?;

        let plan = [
            first_group,
            groups,
            work.batches,
            nodes,
            run,
            sites_per_group,
            if sites.has_nodes { sites.lanes.ilog2() as usize } else { 0 },
            sites.parity.map_or(0, |parity| parity as usize),
            spills.as_ref().map_or(0, |spills| spills.address() as usize),
        ];
        let order = [
            Digit { count: sums, stride: 1 },
            Digit { count: nodes, stride: all_groups / nodes * sums },
            Digit { count: groups / nodes, stride: sums },
        ];
        let launch = Launch {
            kernel: &kernel,
            blocks,
            threads,
            arguments: &[bytemuck::cast_slice(&plan), &operands[..]].concat(),
            sums: Order::new(first_group / nodes * sums, order),
            maxima: first_group * maxima..(first_group + groups) * maxima,
            scratch_words: 2 * (groups + blocks * threads / device.warp_size) * maxima,
            finished_words: None,
        };
        // SAFETY: the arguments follow `Arguments` in sites.cu, and `Operand` checked the buffers'
        // sizes. Buffers are freed in the stream's order, and so after the launch.
        unsafe { queue.launch(launch, &mut pending) }?;
    }
    Ok(pending)
}

/// The part of `Arguments` that all launches of a call share.
fn operand_words(
    variant: &Variant,
    layouts: &[Addressing],
    slice: Option<&(usize, Strides)>,
    work: &SiteWork<'_, Cuda>,
    list: &WordList,
) -> Vec<u64> {
    let mut words = Vec::with_capacity(128);
    if let Some((direction, slots)) = slice {
        words.extend(axis_words(&layouts[0], *direction).into_iter().chain([*direction as u64]));
        let digits =
            slots.digits().iter().flat_map(|digit| [digit.count as u64, digit.stride as u64]);
        words.extend(digits.chain(std::iter::repeat(0)).take(4 * variant.dimensions));
    }
    for layout in layouts {
        words.extend((0..variant.dimensions).flat_map(|direction| axis_words(layout, direction)));
        words.push(layout.origin as u64);
    }
    let (part, directions) = (work.layout.part(), 0..variant.dimensions);
    words.extend(directions.clone().map(|direction| part.origin()[direction] as u64));
    words.extend(directions.map(|d| part.lattice().extents().get(d).map_or(1, |&n| n as u64)));
    for Ghosts { halo, buffer } in work.fields.iter().filter_map(|field| field.ghosts.as_deref()) {
        for &Reach { extent, own, near, gap, stride, own_stride } in
            &halo.reaches[..variant.dimensions]
        {
            words.extend([extent, own, near, gap, stride, own_stride].map(|word| word as u64));
        }
        words.extend([halo.slots.start as u64, halo.slots.len() as u64 - 1, buffer.address()]);
    }
    for (field, own) in work.fields.iter().zip(&variant.fields) {
        let Operand { access, reals, placement, .. } = field;
        let streamed = if own.is_packed && own.layout == 0 { field.site_bytes() } else { 0 };
        let sizes = [*reals, placement.outer_stride, placement.entry_stride, streamed];
        words.extend([access.memory().address()].into_iter().chain(sizes.map(|size| size as u64)));
    }
    words.extend([0; 5]);
    words.extend(&list.in_launch);
    words
}

/// `Axis` in `kernels/addressing.cuh`.
fn axis_words(layout: &Addressing, direction: usize) -> [u64; 6] {
    let Axis { extent, block, nodes, stride, lane_stride } =
        *layout.axes().get(direction).unwrap_or(&Axis::ABSENT);
    let is_halved = usize::from(layout.halved() == Some(direction));
    let counts_in_parity = usize::from(direction >= layout.x_direction);
    let node = ((nodes - 1) * lane_stride) | (lane_stride.ilog2() as usize) << 32;
    [extent, block, stride, lane_stride, node, is_halved | counts_in_parity << 32]
        .map(|word| word as u64)
}
