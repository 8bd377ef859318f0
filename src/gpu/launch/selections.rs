//! Launches `kernels/selection.cu`.

use std::any::TypeId;

use bytemuck::{Pod, Zeroable};
use latsum_lattice::Precision;

use super::{argument_bytes, launch_over};
use crate::base::Stack;
use crate::error::Result;
use crate::gpu::Cuda;
use crate::gpu::codegen::{SUMS_PER_BLOCK, define, library};
use crate::gpu::memory::DeviceBytes;
use crate::work::Selection;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Plan {
    packed: u64,
    message: u64,
    offsets: u64,
    words: usize,
    components: usize,
    lanes: usize,
    gathers: usize,
}

/// Between a field and the message that starts at some byte of its memory.
pub(in crate::gpu) fn copy(
    gpu: &Cuda,
    field: &DeviceBytes,
    selection: &Selection<Cuda>,
    (message, start): (&DeviceBytes, usize),
    gathers: bool,
) -> Result<()> {
    selection.assert_within(field);
    let &Selection { ref offsets, components, lanes, precision, .. } = selection;
    let (key, bytes) = ((TypeId::of::<Plan>(), precision), argument_bytes::<Plan>(&[]));
    let kernel = gpu.stream()?.device.kernel(key, bytes, Stack::default(), &|warp_size| {
        let word = if precision == Precision::F32 { "u32" } else { "u64" };
        library(warp_size, SUMS_PER_BLOCK)
            + &define(&[("Word", &word)])
            + include_str!("../../../kernels/selection.cu")
    })?;
    let plan = Plan {
        packed: field.address(),
        message: message.within(start, selection.bytes()),
        offsets: offsets.address(),
        words: selection.reals(),
        components,
        lanes,
        gathers: gathers.into(),
    };
    // SAFETY: the selection lies within the field, and its message within the other memory.
    unsafe { launch_over(gpu, &kernel, plan.words, &plan) }
}
