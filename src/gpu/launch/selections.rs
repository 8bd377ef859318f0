//! Launches `kernels/selection.cu`.

use std::any::TypeId;

use bytemuck::{Pod, Zeroable};
use latsum_lattice::Precision;

use super::{argument_bytes, launch_over};
use crate::base::Stack;
use crate::error::Result;
use crate::gpu::Cuda;
use crate::gpu::codegen::{SUMS_PER_BLOCK, define, library};
use crate::gpu::memory::{DeviceBuffer, DeviceBytes};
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

pub(in crate::gpu) fn gather(
    gpu: &Cuda,
    field: &DeviceBytes,
    selection: &Selection,
    to: &mut [u8],
) -> Result<()> {
    let message = DeviceBuffer::zeroed(gpu.stream()?, selection.bytes())?;
    copy(gpu, field, selection, &message, true)?;
    message.read(&gpu.queue.stream, 0, to)
}

pub(in crate::gpu) fn scatter(
    gpu: &Cuda,
    field: &mut DeviceBytes,
    selection: &Selection,
    from: &[u8],
) -> Result<()> {
    let message = DeviceBuffer::copy_of(gpu.stream()?, from)?;
    copy(gpu, field, selection, &message, false)
}

fn copy(
    gpu: &Cuda,
    field: &DeviceBytes,
    selection: &Selection,
    message: &DeviceBytes,
    gathers: bool,
) -> Result<()> {
    selection.assert_within(field.len());
    assert_eq!(message.len(), selection.bytes());
    let &Selection { ref offsets, components, lanes, precision } = selection;
    let (key, bytes) = ((TypeId::of::<Plan>(), precision), argument_bytes::<Plan>(&[]));
    let kernel = gpu.queue.stream.device.kernel(key, bytes, Stack::default(), &|warp_size| {
        let word = if precision == Precision::F32 { "u32" } else { "u64" };
        library(warp_size, SUMS_PER_BLOCK)
            + &define(&[("Word", &word)])
            + include_str!("../../../kernels/selection.cu")
    })?;
    let table = DeviceBuffer::copy_of(&gpu.queue.stream, bytemuck::cast_slice(offsets))?;
    let plan = Plan {
        packed: field.address(),
        message: message.address(),
        offsets: table.address(),
        words: offsets.len() * components,
        components,
        lanes,
        gathers: gathers.into(),
    };
    // SAFETY: the selection lies within the field, and the message has its size.
    unsafe { launch_over(gpu, &kernel, plan.words, &plan) }
}
