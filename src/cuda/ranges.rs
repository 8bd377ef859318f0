//! Plans and launches `kernels/reduce.cu` and `kernels/scan.cu`, with a recorded body in them.

use std::sync::Arc;

use latsum_lattice::reduce::Plan;
use latsum_lattice::strides::Digit;
use latsum_lattice::value::{self, Value};

use super::kernel_key::KernelKey;
use super::memory::DeviceBuffer;
use super::queue::{Launch, Order, Queue};
use super::range_variant::{RangeVariant, THREADS};
use super::recorder::{self, RangeRecorder};
use super::source::MAX_TERMS_PER_BLOCK;
use super::word_list::WordList;
use crate::cpu::Stack;
use crate::range::{RangeWork, Signature};
use crate::totals::Pending;
use crate::{Cuda, Result};

/// Blocks that take unequal times come in this many waves, so that the last one is short.
const UNEVEN_WAVES: usize = 8;

/// With nothing to merge, many small blocks pay: they go through memory together.
const LEAST_MAPPED_SHARE: usize = 16 * THREADS;

/// The words of `Scratch` in `kernels/range.cuh` before its array.
const SCRATCH_HEADER_WORDS: usize = 3;

pub(super) type Body<'a> = dyn Fn(RangeRecorder<'_>) + 'a;

pub(super) fn start<P: Plan>(
    queue: &Arc<Queue>,
    body: &Body<'_>,
    work: &RangeWork<'_, Cuda>,
) -> Result<Pending<Cuda>> {
    let identity = value::to_words::<P::State>(P::identity().splat());
    launch(queue, body, work, Signature::of::<P>(), &identity, recorder::range::plan::<P>)
}

fn launch(
    queue: &Arc<Queue>,
    body: &Body<'_>,
    work: &RangeWork<'_, Cuda>,
    signature: Signature,
    identity: &[u64],
    plan: fn() -> String,
) -> Result<Pending<Cuda>> {
    let (device, len) = (&queue.device, work.bounds.len);
    let variant = RangeVariant::of(device, signature, work);
    let key = KernelKey::new(work.identity, (&variant, &work.arguments.key));
    let stack = Stack::for_body(work.largest_object(signature))?;
    let kernel = device.kernel(key, stack, || variant.source(device.warp_size, body, &plan()))?;

    let resident = kernel.resident_blocks(THREADS);
    let (share, blocks, states) = if variant.scan.is_some() {
        let tiles = len.div_ceil(variant.tile());
        // The total, and a link of twice that size for each tile.
        (0, tiles.min(resident), 1 + 2 * tiles)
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
        .then(|| DeviceBuffer::zeroed(&queue.stream, blocks * variant.workspace_bytes()))
        .transpose()?;
    let words = WordList::new(&queue.stream, &[&work.arguments.words, identity].concat())?;

    let mut arguments =
        vec![len as u64, share as u64, workspace.as_ref().map_or(0, DeviceBuffer::address)];
    arguments.extend(work.bounds.lower.iter().map(|&lower| lower as u64));
    arguments.extend(work.bounds.extents.iter().map(|&extent| extent as u64));
    arguments.extend(work.bounds.extents.iter().map(|&extent| u64::MAX / extent as u64));
    for buffer in &work.buffers {
        let (origin, digits) = buffer.own_elements(&work.bounds);
        arguments.extend([buffer.access.memory().address(), buffer.len() as u64, origin as u64]);
        arguments.extend(digits.iter().map(|digit| digit.stride as u64));
    }
    arguments.extend(std::iter::repeat_n(0, 3 + work.bounds.lower.len()));
    arguments.extend(&words.in_launch);

    let launch = Launch {
        kernel: &kernel,
        blocks,
        threads: THREADS,
        arguments: &arguments,
        sums: Order::new(0, [Digit { count: variant.exact_sums(), stride: 1 }]),
        maxima: 0..0,
        scratch_words: SCRATCH_HEADER_WORDS + states * signature.state,
        finished_words: Some(signature.output),
    };
    let mut pending = signature.totals()?.into();
    // SAFETY: the arguments follow `Arguments` in range.cuh. The call has checked that a buffer has
    // the own elements that are used, and the kernel checks every other offset.
    unsafe { queue.launch(launch, &mut pending) }.map(|()| pending)
}
