//! Plans and launches `kernels/sum.cu`.

use std::any::TypeId;

use bytemuck::{Pod, Zeroable};
use latsum_lattice::Precision;
use latsum_lattice::addressing::{Axis, OuterSlices};
use latsum_lattice::strides::Digit;

use super::{argument_bytes, words_of};
use crate::base::Stack;
use crate::error::Result;
use crate::gpu::Cuda;
use crate::gpu::codegen::{
    self, MAX_TERMS_PER_BLOCK, MAX_THREADS, PACKET_BYTES, SUMS_PER_BLOCK, SUMS_PER_LAUNCH,
};
use crate::gpu::queue::Launch;
use crate::gpu::ticket::Results;
use crate::work::{Operand, Pending};

/// What each thread asks of memory before it waits.
const BYTES_IN_FLIGHT: usize = 64;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Plan {
    data: u64,
    rows: usize,
    rows_per_run: usize,
    groups: usize,
    row_stride: usize,
    run_stride: usize,
    group_stride: usize,
    node_stride: usize,
    nodes: usize,
    rows_per_block: usize,
    components: usize,
    packets_per_component: usize,
    tiles: usize,
    components_per_tile: usize,
    team: usize,
}

/// One compiled form of the kernel.
#[derive(Clone, Copy, Hash)]
struct Variant {
    precision: Precision,
    packet_reals: usize,
    parts: usize,
    is_sliced: bool,
}

impl Variant {
    /// `run` neighbouring lanes belong to one sum.
    fn new(field: &Operand<'_, Cuda>, run: usize, is_sliced: bool) -> Self {
        let (precision, parts) = (field.precision, field.placement.parts);
        let full = PACKET_BYTES / precision.bytes();
        let is_aligned = field.access.memory().address().is_multiple_of(PACKET_BYTES as u64);
        let packet_reals = if run >= full && parts == 1 && is_aligned { full } else { 1 };
        Self { precision, packet_reals, parts, is_sliced }
    }

    fn loads_in_flight(self) -> usize {
        BYTES_IN_FLIGHT / (self.packet_reals * self.precision.bytes())
    }

    fn source(self, warp_size: usize) -> String {
        let definitions = codegen::define(&[
            ("Real", &codegen::real_type(self.precision)),
            ("PACKET_REALS", &self.packet_reals),
            ("PARTS", &self.parts),
            ("LOADS_IN_FLIGHT", &self.loads_in_flight()),
            ("SLICED", &u8::from(self.is_sliced)),
        ]);
        codegen::library(warp_size, SUMS_PER_BLOCK)
            + &definitions
            + include_str!("../../../kernels/sum.cu")
    }
}

pub(crate) fn start(
    gpu: &Cuda,
    field: &Operand<'_, Cuda>,
    direction: Option<usize>,
    mut pending: Pending<Cuda>,
) -> Result<Pending<Cuda>> {
    let OuterSlices { axis, runs, run_len } = OuterSlices::new(field.layout, direction);
    let (Axis { block: all_groups, nodes, .. }, lanes) = (axis, field.layout.lanes());
    let run = if nodes > 1 { axis.lane_stride } else { lanes };
    let (device, variant) = (&gpu.stream()?.device, Variant::new(field, run, direction.is_some()));
    let (key, bytes) = ((TypeId::of::<Plan>(), variant), argument_bytes::<Plan>(&[]));
    let kernel =
        device.kernel(key, bytes, Stack::default(), &|warp_size| variant.source(warp_size))?;

    let packets_per_component = lanes / variant.packet_reals;
    let (rows, packets_per_row) = (runs * run_len, field.reals * packets_per_component);
    let group_stride = run_len * packets_per_row;
    // A thread keeps to whichever is longer: a run, or the same place in all the runs.
    let (rows_per_run, row_stride, run_stride) = if run_len >= runs {
        (run_len, packets_per_row, all_groups * group_stride)
    } else {
        (runs, all_groups * group_stride, packets_per_row)
    };

    let most_components = field.reals.min(SUMS_PER_LAUNCH / nodes);
    let most_groups = SUMS_PER_LAUNCH / (most_components * nodes);
    for first_component in (0..field.reals).step_by(most_components) {
        let components = most_components.min(field.reals - first_component);

        // Tiles of equal size, and the largest team for each sum that fits and has work.
        let share = packets_per_component / nodes;
        let tiles =
            components.div_ceil((SUMS_PER_BLOCK / nodes).min(MAX_THREADS / packets_per_component));
        let components_per_tile = components.div_ceil(tiles).next_multiple_of(variant.parts);
        let busy = rows_per_run.div_ceil(variant.loads_in_flight()).next_power_of_two() * share;
        let team = busy.min(1 << (MAX_THREADS / (components_per_tile * nodes)).ilog2());
        let threads =
            (components_per_tile * nodes * team).next_multiple_of(device.properties.warp_size);
        let rows_per_batch = team / share * variant.loads_in_flight();

        for first_group in (0..all_groups).step_by(most_groups) {
            let groups = most_groups.min(all_groups - first_group);
            // One wave of blocks fills the device.
            let ranges = (kernel.resident_blocks[&threads] / (tiles * groups)).max(1);
            let rows_per_block = rows
                .div_ceil(ranges)
                .min(MAX_TERMS_PER_BLOCK / lanes)
                .next_multiple_of(rows_per_batch);
            let first_real = (first_group * run_len * field.reals + first_component) * lanes;

            let plan = Plan {
                data: field.access.memory().address()
                    + (first_real * field.precision.bytes()) as u64,
                rows,
                rows_per_run,
                groups,
                row_stride,
                run_stride,
                group_stride,
                node_stride: run / variant.packet_reals,
                nodes,
                rows_per_block,
                components,
                packets_per_component,
                tiles,
                components_per_tile,
                team,
            };
            let order = [
                Digit { count: nodes, stride: all_groups * field.reals },
                Digit { count: components, stride: 1 },
                Digit { count: groups, stride: field.reals },
            ];
            let launch = Launch {
                kernel: &kernel,
                shared_bytes: 0,
                blocks: rows.div_ceil(rows_per_block) * groups * tiles,
                threads,
                arguments: [words_of(&plan), &[]],
                results: Results::totals(first_group * field.reals + first_component, order, 0..0),
                scratch_words: 0,
            };
            // SAFETY: the plan keeps within the field, whose size `Operand` has checked.
            unsafe { gpu.queue.launch(launch, &mut pending) }?;
        }
    }
    Ok(pending)
}
