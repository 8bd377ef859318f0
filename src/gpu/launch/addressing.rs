//! The twins of `kernels/sites/addressing.cuh`.

use bytemuck::{Pod, Zeroable};
use latsum_lattice::addressing::{self, Addressing};
use latsum_lattice::strides::Strides;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Axis {
    extent: usize,
    block: usize,
    stride: usize,
    lane_stride: usize,
    node_bits: u32,
    node_shift: u32,
    is_halved: u32,
    counts_in_parity: u32,
}

impl Axis {
    pub(super) fn of(layout: &Addressing, direction: usize) -> Self {
        let addressing::Axis { extent, block, nodes, stride, lane_stride } =
            *layout.axes().get(direction).unwrap_or(&addressing::Axis::ABSENT);
        Self {
            extent,
            block,
            stride,
            lane_stride,
            node_bits: ((nodes - 1) * lane_stride) as u32,
            node_shift: lane_stride.ilog2(),
            is_halved: (layout.halved() == Some(direction)).into(),
            counts_in_parity: (direction >= layout.x_direction).into(),
        }
    }
}

/// An array of `Digit`, with room for two in each dimension.
pub(super) fn digit_words(slots: &Strides, dimensions: usize) -> impl Iterator<Item = [usize; 2]> {
    let digits = slots.digits().iter().map(|digit| [digit.count, digit.stride]);
    digits.chain(std::iter::repeat([0, 0])).take(2 * dimensions)
}
