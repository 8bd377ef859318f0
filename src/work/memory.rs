//! What a back end's memory can do.

use std::convert::Infallible;
use std::ops::{DerefMut, Range};

use super::{Selection, SharedDepot, Totals};
use crate::base::Message;
use crate::base::host_memory::HostBuffer;
use crate::error::Result;

/// The half of a back end that holds bytes. On a GPU, all that it does is in the order of its stream.
pub(crate) trait Memory: Sized + 'static {
    /// Bytes in this memory.
    type Bytes: ?Sized + Send + Sync;

    /// Bytes of latsum's own, aligned for any vector.
    type Buffer: DerefMut<Target = Self::Bytes> + Send + Sync;

    /// Bytes with any contents, which are cheap to get for one call.
    type Scratch: DerefMut<Target = Self::Bytes>;

    type Pinned: PinnedBytes;

    /// Bytes with any contents that both the back end and MPI can reach.
    type Parcel: DerefMut<Target = Self::Bytes> + Send;

    type Ticket: Ticket;

    fn preferred_lanes(&self) -> usize;

    /// The lanes and the reals of the sites that it is fastest on, as powers of two.
    fn preferred_sites(&self) -> [usize; 2];

    /// Checks that this back end can work on the memory of another.
    fn check_shares_memory(&self, other: &Self) -> Result<()>;

    /// Runs host work, such as packing, on the threads that go with this back end.
    fn on_host<R: Send>(&self, work: impl FnOnce() -> Result<R> + Send) -> Result<R>;

    fn zeroed(&self, bytes: usize) -> Result<Self::Buffer>;

    fn scratch(&self, bytes: usize) -> Result<Self::Scratch>;

    fn zeroed_scratch(&self, bytes: usize) -> Result<Self::Scratch>;

    /// It starts as zeros.
    fn pinned(&self, bytes: usize) -> Result<Self::Pinned>;

    fn upload(&self, host: HostBuffer) -> Result<Self::Buffer>;

    fn bytes(memory: &Self::Bytes) -> usize;

    /// Shows some bytes in host memory.
    fn inspect<R>(
        &self,
        memory: &Self::Bytes,
        bytes: Range<usize>,
        look: impl FnOnce(&[u8]) -> R,
    ) -> Result<R>;

    fn overwrite(&self, memory: &mut Self::Bytes, offset: usize, bytes: &[u8]) -> Result<()>;

    fn buffer_of(&self, bytes: &[u8]) -> Result<Self::Buffer> {
        let mut buffer = self.zeroed(bytes.len())?;
        self.overwrite(&mut buffer, 0, bytes).map(|()| buffer)
    }

    fn depot(&self) -> &SharedDepot<Self>;

    fn parcel(&self, bytes: usize) -> Result<Self::Parcel>;

    /// Waits for all work on a parcel, and lends it to MPI.
    fn hand_over<'a>(&self, parcel: &'a mut Self::Parcel) -> Result<Message<'a>>;

    /// Copies a selection to a message, which starts at an aligned byte of `to`. It does not wait.
    fn gather(
        &self,
        memory: &Self::Bytes,
        selection: &Selection<Self>,
        to: (&mut Self::Bytes, usize),
    ) -> Result<()>;

    fn scatter(
        &self,
        memory: &mut Self::Bytes,
        selection: &Selection<Self>,
        from: (&Self::Bytes, usize),
    ) -> Result<()>;

    // These copy between memory of one size, and do not wait.

    fn copy(&self, to: &mut Self::Bytes, from: &Self::Bytes) -> Result<()>;

    fn copy_from_pinned(&self, to: &mut Self::Bytes, from: &Self::Pinned) -> Result<()>;

    fn copy_to_pinned(&self, to: &mut Self::Pinned, from: &Self::Bytes) -> Result<()>;
}

/// Host memory that a back end copies to and from while the host goes on. To look is to wait for that.
pub(crate) trait PinnedBytes: Send + Sync {
    fn settled(&self) -> Result<&[u8]>;

    fn settled_mut(&mut self) -> Result<&mut [u8]>;
}

/// The claim to results that are still being computed.
pub(crate) trait Ticket: Send + Sync {
    /// Waits for the results, and puts them in their places.
    fn redeem(&self, totals: &mut Totals) -> Result<()>;

    /// Where later kernels find the rounded sums, if the ticket is for all of them.
    fn resident_address(&self) -> Option<u64> {
        None
    }

    /// Where they find the code of the fault, if the ticket is for a loop.
    fn fault_address(&self) -> Option<u64> {
        None
    }
}

/// That of a back end whose work is done when its call returns.
impl Ticket for Infallible {
    fn redeem(&self, _: &mut Totals) -> Result<()> {
        match *self {}
    }
}
