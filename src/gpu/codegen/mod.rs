//! Puts a kernel's source together, and holds the numbers that the host and the kernels share.

pub(super) mod ranges;
pub(super) mod recorder;
pub(super) mod sites;
pub(super) mod table;
pub(super) mod teams;

use std::fmt::Display;

use latsum_lattice::Precision;

use crate::base::Kind;
use crate::base::exact::{LIMBS, WORDS};

/// The most threads in a block.
pub(super) const MAX_THREADS: usize = 512;

/// The widest load that a thread can make.
pub(super) const PACKET_BYTES: usize = 16;

/// The most sums whose long accumulators a block keeps in shared memory.
pub(crate) const SUMS_PER_BLOCK: usize = 32;

/// The size of a `Spill` in `kernels/common/accumulator.cuh`.
pub(super) const SPILL_BYTES: usize = 2 * WORDS * size_of::<u32>();

/// The most terms that one block adds to a sum. The kernels count them in 32 bits.
pub(super) const MAX_TERMS_PER_BLOCK: usize = 1 << 30;

/// A call with more sums takes several launches, to keep the scratch memory small.
pub(super) const SUMS_PER_LAUNCH: usize = 1 << 15;

/// The words before the sums in the device's totals.
pub(super) const HEADER_WORDS: usize = 16;

/// A launch takes 4 KiB of arguments. A call's plain values go through device memory if they are more.
const MOST_INLINE_WORDS: usize = 128;
const LEAST_INLINE_WORDS: usize = 4;

const LIBRARY: &str = concat!(
    include_str!("../../../kernels/common/portability.cuh"),
    include_str!("../../../kernels/common/accumulator.cuh"),
    include_str!("../../../kernels/common/pair.cuh"),
    include_str!("../../../kernels/common/round.cuh"),
    include_str!("../../../kernels/common/mailbox.cuh"),
    include_str!("../../../kernels/common/block.cuh"),
);

/// `sums` is the most that one block feeds.
pub(super) fn library(warp_size: usize, sums: usize) -> String {
    let definitions = define(&[
        ("WARP_SIZE", &warp_size),
        ("MAX_THREADS", &MAX_THREADS),
        ("SUMS_PER_BLOCK", &SUMS_PER_BLOCK),
        ("SPILLS", &sums.max(SUMS_PER_BLOCK)),
        ("HEADER_WORDS", &HEADER_WORDS),
        ("LIMBS", &LIMBS),
        ("WORDS", &WORDS),
    ]);
    definitions + LIBRARY
}

/// The room that a launch has for so many words of plain values, or 0.
pub(super) fn inline_words(len: usize) -> usize {
    let words = len.next_power_of_two().max(LEAST_INLINE_WORDS);
    if words <= MOST_INLINE_WORDS { words } else { 0 }
}

pub(super) fn define(macros: &[(&str, &dyn Display)]) -> String {
    macros.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
}

pub(super) fn real_type(precision: Precision) -> &'static str {
    if precision == Precision::F32 { "float" } else { "double" }
}

pub(super) fn element_type(kind: Kind) -> &'static str {
    match kind {
        Kind::F32 => "float",
        Kind::F64 => "double",
        Kind::I32 => "int",
        Kind::I64 => "i64",
    }
}
