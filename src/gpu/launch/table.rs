//! The host's half of `kernels/common/table.cuh`.

use bytemuck::{Pod, Zeroable};

use crate::base::exact::{WORDS, Window};
use crate::error::Result;
use crate::gpu::Cuda;
use crate::gpu::codegen::SPILL_BYTES;
use crate::gpu::codegen::table::TableVariant;
use crate::gpu::device::Kernel;
use crate::gpu::memory::DeviceBuffer;
use crate::work::{Entries, Memory, Table, Totals};

/// A block must get this many terms for each entry of a table in shared memory, which it clears and merges.
const TERMS_PER_SHARED_ENTRY: usize = 8;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Twin {
    pairs: u64,
    slacks: u64,
    bins: usize,
    sums: usize,
    wanted: u64,
    wanted_len: usize,
    accumulators: u64,
    ticket_count: u64,
    first_ticket: usize,
}

pub(super) struct DeviceTable {
    pub(super) twin: Twin,
    /// The wanted entries of an exact run, and their long accumulators.
    exact: Option<[DeviceBuffer; 2]>,
}

impl DeviceTable {
    pub(super) fn new(gpu: &Cuda, table: &Table<'_, Cuda>) -> Result<Self> {
        let twin = Twin { bins: table.bins, sums: table.sums, ..Twin::zeroed() };
        match &table.entries {
            Entries::Estimated { pairs, slacks } => {
                let twin = Twin { pairs: pairs.address(), slacks: slacks.address(), ..twin };
                Ok(Self { twin, exact: None })
            }
            Entries::Exact(entries) => {
                let wanted = DeviceBuffer::copy_of(gpu.stream()?, bytemuck::cast_slice(entries))?;
                let exact = [wanted, gpu.zeroed(entries.len() * SPILL_BYTES)?];
                let [wanted, accumulators] = exact.each_ref().map(|memory| memory.address());
                let twin = Twin { wanted, wanted_len: entries.len(), accumulators, ..twin };
                Ok(Self { twin, exact: Some(exact) })
            }
            &Entries::Ticketed { tickets, count, accumulators, first } => {
                let twin = Twin {
                    wanted: tickets.address(),
                    wanted_len: accumulators.len() / SPILL_BYTES,
                    accumulators: accumulators.address(),
                    ticket_count: count.address(),
                    first_ticket: first,
                    ..twin
                };
                Ok(Self { twin, exact: None })
            }
        }
    }

    /// How many blocks to start for so many terms, if each adds to the table by itself.
    pub(super) fn blocks(
        &self,
        gpu: &Cuda,
        (kernel, threads): (&Kernel, usize),
        variant: TableVariant,
        terms: usize,
    ) -> usize {
        let (device, resident) = (gpu.properties(), kernel.resident_blocks[&threads]);
        let Some(each) = device.dynamic_shared_bytes.checked_div(variant.shared_bytes()) else {
            return resident;
        };
        let worthwhile =
            terms / (TERMS_PER_SHARED_ENTRY * (self.twin.bins * self.twin.sums).max(1));
        worthwhile.clamp(1, resident.min(each * device.multiprocessors))
    }

    /// Fetches the sums of an exact run.
    pub(super) fn finish(self, gpu: &Cuda, totals: &mut Totals) -> Result<()> {
        let Some([_, accumulators]) = self.exact else { return Ok(()) };
        gpu.inspect(&accumulators, 0..accumulators.len(), |bytes| {
            for (sum, [plus, minus]) in
                bytemuck::cast_slice::<_, [[u32; WORDS]; 2]>(bytes).iter().enumerate()
            {
                let words: [i64; WORDS] =
                    std::array::from_fn(|k| i64::from(plus[k]) - i64::from(minus[k]));
                totals.set(sum, Window::of(&words));
            }
        })
    }
}
