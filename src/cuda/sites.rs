//! Plans and launches `kernels/sites.cu`, with a recorded site function in it.

use std::any::TypeId;

use super::memory::DeviceBuffer;
use super::queue::{Launch, Queue};
use super::recorder;
use super::source::{MAX_TERMS_PER_BLOCK, define};
use crate::backend::{Operand, Sink, SiteCall};
use crate::site_function::SiteFunction;
use crate::{Geometry, Result};

/// A power of two, as a whole block is one team.
const THREADS: usize = 256;

/// A slot has a lane digit and an outer digit for each direction.
const MAX_DIGITS: usize = 2 * Geometry::MAX_DIMENSIONS;

pub(super) fn run<F: SiteFunction>(
    queue: &Queue,
    call: &SiteCall<'_, DeviceBuffer>,
    sink: &mut dyn Sink,
) -> Result<()> {
    call.check_sizes(DeviceBuffer::len);
    let outputs = call.outputs.iter().map(|field| field.as_ref().map(|buffer| &**buffer));
    let fields: Vec<_> = call.inputs.iter().copied().chain(outputs).collect();
    let key = (TypeId::of::<F>(), call.layout.lanes());
    let kernel = queue.device.kernel(key, || source::<F>(call, &fields))?;

    let volume = call.layout.geometry().volume();
    let slots_per_block = volume
        .div_ceil(kernel.resident_blocks(THREADS))
        .clamp(1, MAX_TERMS_PER_BLOCK)
        .next_multiple_of(THREADS);

    let sites = call.layout.sites();
    let mut arguments = vec![volume, slots_per_block, sites.digits().len()];
    arguments.extend(sites.digits().iter().flat_map(|digit| [digit.count, digit.stride]));
    arguments.resize(3 + 2 * MAX_DIGITS, 0);
    arguments
        .extend(fields.iter().flat_map(|field| [field.buffer.address() as usize, field.reals]));
    arguments.extend([0, 0]);
    arguments.extend(call.arguments.iter().map(|&argument| argument as usize).chain([0]));

    let launch = Launch {
        kernel: &kernel,
        blocks: volume.div_ceil(slots_per_block).max(1),
        threads: THREADS,
        arguments: bytemuck::cast_slice(&arguments),
        sums: F::SUMS,
    };
    // SAFETY: the arguments follow `Arguments` in sites.cu, and the buffers' sizes were checked.
    // Each site function keeps to the components of its fields, as `SiteFunction` demands.
    unsafe { queue.run(&launch, sink) }
}

fn source<F: SiteFunction>(
    call: &SiteCall<'_, DeviceBuffer>,
    fields: &[Operand<&DeviceBuffer>],
) -> String {
    let definitions = define(&[
        ("LANES", &call.layout.lanes()),
        ("FIELDS", &fields.len()),
        ("ARGUMENTS", &call.arguments.len()),
        ("SUMS", &F::SUMS),
        ("MAX_DIGITS", &MAX_DIGITS),
    ]);
    let body = recorder::record::<F>(call.inputs.len());
    let skeleton = include_str!("../../kernels/sites.cu");
    format!("{definitions}{skeleton}\nDEVICE void site_function(Site& site) {{\n{body}}}\n")
}
