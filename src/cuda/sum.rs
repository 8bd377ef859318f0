//! Plans and launches `kernels/sum.cu`.

use std::any::TypeId;
use std::ops::Range;

use super::memory::DeviceBuffer;
use super::queue::{Launch, Queue};
use super::source::{MAX_TERMS_PER_BLOCK, MAX_THREADS, SUMS_PER_BLOCK, define, real_type};
use crate::backend::{Operand, Sink};
use crate::{Layout, Precision, Result};

/// The widest load that a thread can make.
const PACKET_BYTES: usize = 16;

/// What each thread asks of memory before it waits.
const BYTES_IN_FLIGHT: usize = 64;

/// One compiled form of the kernel.
#[derive(Clone, Copy)]
struct Variant {
    precision: Precision,
    packet_reals: usize,
}

impl Variant {
    fn new(precision: Precision, lanes: usize) -> Self {
        let full = PACKET_BYTES / precision.bytes();
        Self { precision, packet_reals: if lanes >= full { full } else { 1 } }
    }

    fn loads_in_flight(self) -> usize {
        BYTES_IN_FLIGHT / (self.packet_reals * self.precision.bytes())
    }

    fn number(self) -> usize {
        self.precision.bytes() * PACKET_BYTES + self.packet_reals
    }

    fn source(self) -> String {
        let definitions = define(&[
            ("Real", &real_type(self.precision)),
            ("PACKET_REALS", &self.packet_reals),
            ("LOADS_IN_FLIGHT", &self.loads_in_flight()),
        ]);
        definitions + include_str!("../../kernels/sum.cu")
    }
}

pub(super) fn run(
    queue: &Queue,
    layout: &Layout,
    field: Operand<&DeviceBuffer>,
    components: Range<usize>,
    sink: &mut dyn Sink,
) -> Result<()> {
    let (lanes, rows) = (layout.lanes(), layout.outer_sites());
    assert!(
        field.buffer.len() == rows * lanes * field.site_bytes() && components.end <= field.reals
    );
    let variant = Variant::new(field.precision, lanes);
    let key = (TypeId::of::<Variant>(), variant.number());
    let kernel = queue.device.kernel(key, || variant.source())?;

    // Tiles of equal size, and the largest team for each component that fits and has work.
    let packets_per_component = lanes / variant.packet_reals;
    let tiles = components.len().div_ceil(SUMS_PER_BLOCK.min(MAX_THREADS / packets_per_component));
    let components_per_tile = components.len().div_ceil(tiles);
    let busy = rows.div_ceil(variant.loads_in_flight()).next_power_of_two() * packets_per_component;
    let team = busy.min(1 << (MAX_THREADS / components_per_tile).ilog2());
    let threads = (components_per_tile * team).next_multiple_of(queue.device.warp_size);

    // One wave of blocks fills the device.
    let ranges = (kernel.resident_blocks(threads) / tiles).max(1);
    let rows_per_batch = team / packets_per_component * variant.loads_in_flight();
    let rows_per_block =
        rows.div_ceil(ranges).min(MAX_TERMS_PER_BLOCK / lanes).next_multiple_of(rows_per_batch);

    let arguments = [
        field.buffer.address() as usize + components.start * lanes * field.precision.bytes(),
        rows,
        field.reals * packets_per_component,
        rows_per_block,
        components.len(),
        packets_per_component,
        tiles,
        components_per_tile,
        team,
    ];
    let launch = Launch {
        kernel: &kernel,
        blocks: rows.div_ceil(rows_per_block) * tiles,
        threads,
        arguments: &arguments.map(|argument| argument as u64),
        sums: components.len(),
    };
    // SAFETY: the arguments follow `Arguments` in sum.cu, and the buffer's size was checked.
    unsafe { queue.run(&launch, sink) }
}
