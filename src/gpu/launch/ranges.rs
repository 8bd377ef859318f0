//! Plans and launches the skeletons in `kernels/loops/`, with a recorded body in them.

use bytemuck::{Pod, Zeroable};
use latsum_lattice::reduce;
use latsum_lattice::value::{self, Value};

use super::table::DeviceTable;
use super::{Operands, argument_bytes, words_of};
use crate::base::Stack;
use crate::error::Result;
use crate::gpu::Cuda;
use crate::gpu::codegen::MAX_TERMS_PER_BLOCK;
use crate::gpu::codegen::ranges::{RangeVariant, THREADS};
use crate::gpu::codegen::recorder::{self, RangeRecorder};
use crate::gpu::memory::DeviceBuffer;
use crate::gpu::queue::Launch;
use crate::gpu::ticket::Results;
use crate::work::{Pending, RangeSignature, RangeWork, Table, Totals};

/// Blocks that take unequal times come in this many waves, so that the last one is short.
const UNEVEN_WAVES: usize = 8;

/// With nothing to merge, many small blocks pay: they go through memory together.
const LEAST_MAPPED_SHARE: usize = 16 * THREADS;

/// The words of `Scratch` in `kernels/loops/range.cuh` before its array.
const SCRATCH_HEADER_WORDS: usize = 3;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Plan {
    len: usize,
    share: usize,
    workspace: u64,
}

/// The start of an `Array`, which goes on with a stride for each axis.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Array {
    data: u64,
    len: usize,
    origin: usize,
}

pub(crate) type Body<'a> = dyn Fn(RangeRecorder<'_>) + 'a;

pub(crate) fn start<P: reduce::Plan>(
    gpu: &Cuda,
    body: &Body<'_>,
    work: &RangeWork<'_, Cuda>,
    bins: Option<(Table<'_, Cuda>, Totals)>,
) -> Result<Pending<Cuda>> {
    let identity = value::to_words::<P::State>(P::identity().splat());
    launch(
        gpu,
        body,
        (work, bins),
        RangeSignature::of::<P>(),
        &identity,
        recorder::range::plan::<P>,
    )
}

fn launch(
    gpu: &Cuda,
    body: &Body<'_>,
    (work, bins): (&RangeWork<'_, Cuda>, Option<(Table<'_, Cuda>, Totals)>),
    signature: RangeSignature,
    identity: &[u64],
    plan_functions: fn() -> String,
) -> Result<Pending<Cuda>> {
    let (stream, len) = (gpu.stream()?, work.bounds.len);
    let variant = RangeVariant::of(
        &stream.device.properties,
        signature,
        work,
        bins.as_ref().map(|(table, _)| table),
    );
    let table = bins.as_ref().map(|(table, _)| DeviceTable::new(gpu, table)).transpose()?;
    let mut operands = operands(work, table.as_ref());
    operands.push_values(stream, &[&work.arguments.words, identity].concat())?;
    let kernel = stream.device.kernel(
        (work.identity, (&variant, &work.arguments.key)),
        argument_bytes::<Plan>(&operands.words),
        Stack::for_body(work.largest_object(signature))?,
        &|warp_size| variant.source(warp_size, body, &plan_functions()),
    )?;

    let resident = kernel.resident_blocks[&THREADS];
    let (share, blocks, states) = if variant.scan.is_some() {
        let tiles = len.div_ceil(variant.tile());
        // The total, and a link of twice that size for each tile.
        (0, tiles.min(resident), 1 + 2 * tiles)
    } else if let Some((table, own)) = table.as_ref().zip(variant.table) {
        let blocks = table.blocks(gpu, (&kernel, THREADS), own, len.saturating_mul(signature.sums));
        let share =
            len.div_ceil(blocks).next_multiple_of(THREADS / variant.team).min(MAX_TERMS_PER_BLOCK);
        (share, len.div_ceil(share), 0)
    } else {
        // A subtree's length is a power of two, so subtrees do not fill whole waves either.
        let is_uneven = work.has_inner_loops || signature.is_ordered;
        let waves = match signature.sums + signature.state {
            _ if is_uneven => UNEVEN_WAVES,
            0 => (len / (resident * LEAST_MAPPED_SHARE)).max(1),
            _ => 1,
        };
        let share = len.div_ceil(resident * waves).next_multiple_of(THREADS / variant.team);
        let share = if signature.is_ordered { share.next_power_of_two() } else { share };
        let share = share.min(MAX_TERMS_PER_BLOCK);
        (share, len.div_ceil(share), len.div_ceil(share))
    };
    let workspace = (variant.workspace_bytes() > 0)
        .then(|| DeviceBuffer::zeroed(stream, blocks * variant.workspace_bytes()))
        .transpose()?;
    let plan =
        Plan { len, share, workspace: workspace.as_ref().map_or(0, |memory| memory.address()) };
    let launch = Launch {
        kernel: &kernel,
        blocks,
        threads: THREADS,
        shared_bytes: variant.table.map_or(0, |table| table.shared_bytes()),
        arguments: [words_of(&plan), &operands.words],
        results: Results::Loop { sums: variant.exact_sums(), words: signature.output },
        scratch_words: SCRATCH_HEADER_WORDS + states * signature.state,
    };
    let mut pending: Pending<Cuda> = signature.totals()?.into();
    // SAFETY: the call has checked that a pointwise buffer has an element for each index, and the
    // kernel checks every other offset.
    unsafe { gpu.queue.launch(launch, &mut pending) }?;
    let Some((table, (_, mut totals))) = table.zip(bins) else { return Ok(pending) };
    totals.fault = pending.wait()?.fault;
    table.finish(gpu, &mut totals).map(|()| totals.into())
}

fn operands(
    RangeWork { bounds, buffers, .. }: &RangeWork<'_, Cuda>,
    table: Option<&DeviceTable>,
) -> Operands {
    let mut operands = Operands::default();
    operands.extend(table.map(|table| table.twin));
    operands.extend(bounds.lower.iter().copied());
    operands.extend(bounds.extents.iter().copied());
    operands.extend(bounds.extents.iter().map(|&extent| usize::MAX / extent));
    for buffer in buffers {
        let (origin, digits) = buffer.own_elements(bounds);
        operands.push(Array { data: buffer.access.memory().address(), len: buffer.len(), origin });
        operands.extend(digits.iter().map(|digit| digit.stride));
    }
    // The spare one, as C++ has no empty arrays.
    operands.push(Array::zeroed());
    operands.extend(bounds.extents.iter().map(|_| 0_usize));
    operands
}
