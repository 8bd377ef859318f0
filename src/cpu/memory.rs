//! The CPU's memory is the host's, so nothing is ever waited for.

use std::convert::Infallible;
use std::ops::Range;

use super::Cpu;
use super::selections::{gather, scatter};
use crate::base::Message;
use crate::base::host_memory::{HostBuffer, Scratch};
use crate::error::Result;
use crate::work::{Memory, PinnedBytes, Selection, SharedDepot};

impl Memory for Cpu {
    type Bytes = [u8];
    type Buffer = HostBuffer;
    type Scratch = Scratch;
    type Pinned = HostBuffer;
    type Parcel = HostBuffer;
    type Ticket = Infallible;

    /// A vector of f32. With more, a thread would pass over each outer site more often.
    fn preferred_lanes(&self) -> usize {
        2 * super::simd::width(self.simd)
    }

    /// With one vector's lanes, a thread goes through memory in order.
    fn preferred_sites(&self) -> [usize; 2] {
        [super::simd::width(self.simd), 32]
    }

    fn check_shares_memory(&self, _: &Self) -> Result<()> {
        Ok(())
    }

    fn on_host<R: Send>(&self, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
        self.threads.install(work)
    }

    fn zeroed(&self, bytes: usize) -> Result<HostBuffer> {
        self.on_host(|| HostBuffer::zeroed(bytes))
    }

    fn scratch(&self, bytes: usize) -> Result<Scratch> {
        Scratch::new(bytes)
    }

    fn zeroed_scratch(&self, bytes: usize) -> Result<Scratch> {
        Scratch::zeroed(bytes)
    }

    fn upload(&self, host: HostBuffer) -> Result<HostBuffer> {
        Ok(host)
    }

    fn bytes(memory: &[u8]) -> usize {
        memory.len()
    }

    fn inspect<R>(
        &self,
        memory: &[u8],
        bytes: Range<usize>,
        look: impl FnOnce(&[u8]) -> R,
    ) -> Result<R> {
        Ok(look(&memory[bytes]))
    }

    fn overwrite(&self, memory: &mut [u8], offset: usize, bytes: &[u8]) -> Result<()> {
        memory[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn depot(&self) -> &SharedDepot<Self> {
        &self.depot
    }

    fn parcel(&self, bytes: usize) -> Result<HostBuffer> {
        self.zeroed(bytes)
    }

    fn hand_over<'a>(&self, parcel: &'a mut HostBuffer) -> Result<Message<'a>> {
        Ok(Message::of(0, parcel))
    }

    fn gather(
        &self,
        memory: &[u8],
        selection: &Selection<Self>,
        (to, start): (&mut [u8], usize),
    ) -> Result<()> {
        let gather = if selection.precision.bytes() == 4 { gather::<u32> } else { gather::<u64> };
        gather(self, memory, selection, &mut to[start..][..selection.bytes()])
    }

    fn scatter(
        &self,
        memory: &mut [u8],
        selection: &Selection<Self>,
        (from, start): (&[u8], usize),
    ) -> Result<()> {
        let scatter =
            if selection.precision.bytes() == 4 { scatter::<u32> } else { scatter::<u64> };
        scatter(memory, selection, &from[start..][..selection.bytes()]);
        Ok(())
    }

    fn copy(&self, to: &mut [u8], from: &[u8]) -> Result<()> {
        self.overwrite(to, 0, from)
    }

    fn copy_from_pinned(&self, to: &mut [u8], from: &HostBuffer) -> Result<()> {
        self.copy(to, from)
    }

    fn copy_to_pinned(&self, to: &mut HostBuffer, from: &[u8]) -> Result<()> {
        self.copy(to, from)
    }

    fn pinned(&self, bytes: usize) -> Result<HostBuffer> {
        self.zeroed(bytes)
    }
}

impl PinnedBytes for HostBuffer {
    fn settled(&self) -> Result<&[u8]> {
        Ok(self)
    }

    fn settled_mut(&mut self) -> Result<&mut [u8]> {
        Ok(self)
    }
}
