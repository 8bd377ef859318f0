//! Launches `kernels/selection.cu`.

use std::any::TypeId;
use std::sync::Arc;

use latsum_lattice::strides::Digit;

use super::kernel_key::KernelKey;
use super::memory::{DeviceBuffer, DeviceBytes};
use super::queue::{Launch, Order, Queue};
use super::source::{self, SUMS_PER_BLOCK};
use crate::cpu::Stack;
use crate::ranks::Selection;
use crate::totals::Totals;
use crate::{Precision, Result};

const THREADS: usize = 256;

pub(super) fn gather(
    queue: &Arc<Queue>,
    field: &DeviceBytes,
    selection: &Selection,
    to: &mut [u8],
) -> Result<()> {
    let message = DeviceBuffer::zeroed(&queue.stream, selection.bytes())?;
    copy(queue, field, selection, &message, true)?;
    message.read(&queue.stream, 0, to)
}

pub(super) fn scatter(
    queue: &Arc<Queue>,
    field: &mut DeviceBytes,
    selection: &Selection,
    from: &[u8],
) -> Result<()> {
    let message = DeviceBuffer::copy_of(&queue.stream, from)?;
    copy(queue, field, selection, &message, false)
}

fn copy(
    queue: &Arc<Queue>,
    field: &DeviceBytes,
    selection: &Selection,
    message: &DeviceBytes,
    gathers: bool,
) -> Result<()> {
    selection.assert_within(field.len());
    assert_eq!(message.len(), selection.bytes());
    let (Selection { offsets, components, lanes, precision }, device) = (selection, &queue.device);
    let key = KernelKey::new(TypeId::of::<Selection>(), precision);
    let kernel = device.kernel(key, Stack::default(), || {
        let word = if *precision == Precision::F32 { "u32" } else { "u64" };
        source::library(device.warp_size, SUMS_PER_BLOCK)
            + &source::define(&[("Word", &word)])
            + include_str!("../../kernels/selection.cu")
    })?;
    let table = DeviceBuffer::copy_of(&queue.stream, bytemuck::cast_slice(offsets))?;
    let (addresses, words) = ([field, message, &*table], offsets.len() * components);
    let sizes = [words, *components, *lanes, gathers.into()].map(|size| size as u64);
    let launch = Launch {
        kernel: &kernel,
        blocks: words.div_ceil(THREADS).min(kernel.resident_blocks(THREADS)),
        threads: THREADS,
        arguments: &[&addresses.map(DeviceBytes::address)[..], &sizes].concat(),
        sums: Order::new(0, [Digit { count: 0, stride: 1 }]),
        maxima: 0..0,
        scratch_words: 0,
        finished_words: None,
    };
    // SAFETY: the arguments follow `Arguments` in selection.cu, the selection lies within the field,
    // and the message has its size. Buffers are freed in the stream's order.
    unsafe { queue.launch(launch, &mut Totals::new(None, 0, 0)?.into()) }
}
