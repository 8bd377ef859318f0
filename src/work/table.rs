//! Results in many bins, which cannot afford a long accumulator each.
//!
//! A *table* has an *entry* for each sum of each bin, bin after bin. A first run leaves an estimate in
//! each. For the few whose rounding is then in doubt, the function is run again into long accumulators.

use latsum_lattice::blocks::Blocks;

use super::Memory;

/// Where a skeleton adds its terms, in place of its totals.
pub(crate) struct Table<'a, B: Memory> {
    /// Without these, each site or position names its bin.
    pub(crate) blocks: Option<Blocks>,
    pub(crate) bins: usize,
    /// Those of a bin. Any further terms of the last batch are dropped.
    pub(crate) sums: usize,
    pub(crate) entries: Entries<'a, B>,
}

pub(crate) enum Entries<'a, B: Memory> {
    /// Zeroed memory for the two parts of each estimate. Few slacks are ever touched, so they keep out of the cache.
    ///
    /// A [`Stray`] follows the slacks. A skeleton that fills it in also makes the first slack NaN, so that the host
    /// need not look otherwise.
    Estimated { pairs: &'a mut B::Bytes, slacks: &'a mut B::Bytes },
    /// Only these, which ascend. They are the skeleton's unrounded totals.
    Exact(&'a [usize]),
    /// Only those whose ticket, less `first`, is the number of one of the accumulators. See `gpu/launch/doubts.rs`.
    Ticketed {
        tickets: &'a B::Bytes,
        count: &'a B::Bytes,
        accumulators: &'a B::Bytes,
        first: usize,
    },
}

/// High and low, as `base/exact/estimate.rs` has them.
pub(crate) type Pair = [f64; 2];

/// An index that names no bin.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct Stray {
    /// One more than the number of its site or position, or 0 if there is no stray.
    pub(crate) place: u64,
    /// The bits of a site function's number, or of a loop's integer.
    pub(crate) index: u64,
}

impl<B: Memory> Table<'_, B> {
    pub(crate) fn len(&self) -> usize {
        self.bins * self.sums
    }

    pub(crate) fn is_exact(&self) -> bool {
        !matches!(self.entries, Entries::Estimated { .. })
    }
}
