//! Mends the rounded sums of a table with no wait, by `kernels/doubts.cu`.
//!
//! Each sum that is in doubt draws a *ticket*, and a run gives long accumulators to a range of tickets.
//! The host does not learn how many were drawn. So it queues runs for all, and those with none end at once.

use std::any::TypeId;

use bytemuck::{Pod, Zeroable};

use super::{argument_bytes, launch_over};
use crate::base::{Stack, unpoisoned};
use crate::error::Result;
use crate::gpu::Cuda;
use crate::gpu::codegen::{SPILL_BYTES, SUMS_PER_BLOCK, library};
use crate::gpu::memory::{DeviceBuffer, DeviceBytes};
use crate::work::{Entries, Memory};

/// A stream keeps this many accumulators from call to call. A large table gets more, to need few runs.
const KEPT_ACCUMULATORS: usize = 1 << 16;
const MOST_RUNS: usize = 16;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Plan {
    rounded: u64,
    tickets: u64,
    count: u64,
    accumulators: u64,
    len: usize,
    first: usize,
    room: usize,
    hands_out: usize,
}

/// `rounded` has NaN for each sum that is in doubt. After a stray index, all become NaN.
pub(crate) fn mend(
    gpu: &Cuda,
    [rounded, slacks]: [&mut DeviceBytes; 2],
    run: &mut dyn FnMut(Entries<'_, Cuda>) -> Result<()>,
) -> Result<()> {
    let (stream, len) = (gpu.stream()?, rounded.len() / size_of::<f64>());
    let kernel = stream.device.kernel(
        (TypeId::of::<Plan>(), ()),
        argument_bytes::<Plan>(&[]),
        Stack::default(),
        &|warp_size| {
            library(warp_size, SUMS_PER_BLOCK) + include_str!("../../../kernels/doubts.cu")
        },
    )?;
    let room = len.min(KEPT_ACCUMULATORS).max(len.div_ceil(MOST_RUNS));
    let kept = unpoisoned(gpu.queue.spare.lock()).take_if(|kept| kept.len() >= room * SPILL_BYTES);
    let memory = kept.map_or_else(|| DeviceBuffer::unset(stream, room * SPILL_BYTES), Ok)?;
    let (accumulators, count) =
        (DeviceBytes::at(memory.address(), room * SPILL_BYTES), gpu.zeroed(size_of::<u64>())?);

    let launch = |first: usize, hands_out: bool| {
        let plan = Plan {
            rounded: rounded.address(),
            tickets: slacks.address(),
            count: count.address(),
            accumulators: accumulators.address(),
            len,
            first,
            room,
            hands_out: hands_out.into(),
        };
        // SAFETY: the slacks have a word for each sum and then a stray, and there is room for these tickets.
        unsafe { launch_over(gpu, &kernel, len, &plan) }
    };
    launch(0, true)?;
    for first in (0..len).step_by(room) {
        run(Entries::Ticketed { tickets: slacks, count: &count, accumulators, first })?;
        launch(first, false)?;
    }
    if room <= KEPT_ACCUMULATORS {
        *unpoisoned(gpu.queue.spare.lock()) = Some(memory);
    }
    Ok(())
}
