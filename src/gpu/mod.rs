//! The GPU back end: kernels from `kernels/`, compiled by NVRTC or hiprtc when they are first needed.

mod codegen;
mod device;
mod disk_cache;
mod driver;
mod guest;
pub(crate) mod launch;
mod mailbox;
mod memory;
mod parcel;
mod pinned;
mod queue;
mod stream;
mod ticket;

use std::ffi::c_void;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::codegen::SUMS_PER_BLOCK;
pub(crate) use self::codegen::recorder::{RangeRecorder, Recorded, Recorder};
use self::device::Device;
pub(crate) use self::device::{present_count, usable_count};
pub(crate) use self::driver::Runtime;
use self::driver::{Handle, Properties};
pub use self::guest::Visit;
use self::launch::selections;
use self::memory::DeviceBuffer;
pub(crate) use self::memory::DeviceBytes;
use self::parcel::Parcel;
use self::pinned::PinnedBuffer;
use self::queue::Queue;
use self::stream::Stream;
use self::ticket::LaunchTicket;
use crate::base::Message;
use crate::base::host_memory::HostBuffer;
use crate::base::threads::ThreadSource;
use crate::error::{Error, Result};
use crate::ranks::Ranks;
use crate::work::{Memory, Selection, SharedDepot};

/// The GPU back end: one stream on one device. [`Hip`](crate::Hip) makes one for an AMD GPU.
///
/// Work on a field is queued on its back end's stream. Clones share the stream, and threads that
/// share it take turns. For reductions that overlap, give each thread a [`Cuda::new`] of its own.
/// The fields of one call must share a stream.
///
/// It needs the GPU's driver and its run-time compiler, and nothing at build time. It is an
/// error to use it in a forked process, or after `cudaDeviceReset`, which calls for a new back end.
#[derive(Clone)]
pub struct Cuda {
    queue: Arc<Queue>,
    pub(crate) ranks: Ranks,
    pub(crate) depot: SharedDepot<Self>,
}

impl Cuda {
    /// Opens a new stream on the NVIDIA GPU with this ordinal, or says why there is no such GPU.
    pub fn new(ordinal: usize) -> Result<Self> {
        // SAFETY: it borrows no stream.
        unsafe { Self::open(Runtime::Cuda, ordinal, None) }
    }

    /// Queues its work on a `cudaStream_t` of the caller's, and so in order with the caller's own.
    /// Null is the legacy default stream. Calls are refused while the stream is being captured.
    ///
    /// # Safety
    /// The stream must belong to the primary context of that GPU, as those of the CUDA runtime do,
    /// and must outlive the back end and all its fields and results. With `cudaStreamPerThread`,
    /// only one thread may use those.
    pub unsafe fn on_stream(ordinal: usize, stream: *mut c_void) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::open(Runtime::Cuda, ordinal, Some(stream)) }
    }

    /// # Safety
    /// As for `on_stream`, if there is a stream.
    pub(crate) unsafe fn open(
        runtime: Runtime,
        ordinal: usize,
        stream: Option<*mut c_void>,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        let borrowed = stream.map(|stream| unsafe { Handle::of_stream(stream) });
        let stream = Stream::new(Device::get(runtime, ordinal)?, borrowed)?;
        Ok(Self { queue: Queue::new(stream).into(), ranks: Ranks::single(), depot: None })
    }

    /// The number of NVIDIA GPUs, or the reason why none is usable.
    pub fn device_count() -> Result<usize> {
        usable_count(Runtime::Cuda)
    }

    /// Those that the driver finds, usable or not.
    #[doc(hidden)]
    pub fn present() -> Result<usize> {
        present_count(Runtime::Cuda)
    }

    pub(crate) fn runtime(&self) -> Runtime {
        self.properties().runtime
    }

    /// The GPU's ordinal.
    pub fn ordinal(&self) -> usize {
        self.properties().ordinal
    }

    /// The GPU's model name.
    pub fn device_name(&self) -> &str {
        &self.properties().name
    }

    /// The size of the GPU's memory, in bytes.
    pub fn total_memory(&self) -> usize {
        self.properties().total_memory
    }

    fn properties(&self) -> &Properties {
        &self.queue.stream.device.properties
    }

    /// The stream, if work can be queued on it.
    fn stream(&self) -> Result<&Arc<Stream>> {
        self.queue.stream.check_usable().map(|()| &self.queue.stream)
    }

    pub(crate) fn finish_work(&self) -> Result<()> {
        self.stream()?.wait("finish its work")
    }

    /// `len` reals of the caller's. A kernel that met a wrong pointer would spoil the GPU for the
    /// whole process, so it is looked up first.
    pub(crate) fn borrow<'a, T>(&self, reals: *const T, len: usize) -> Result<&'a mut DeviceBytes> {
        let (address, bytes) = (reals.addr(), len.saturating_mul(size_of::<T>()));
        let (gpu, device) = (&self.queue.stream.device, self.ordinal());
        let refusal = |reason: String| Err(Error::DevicePointer { address, bytes, device, reason });
        gpu.check_alive()?;
        if bytes == 0 {
            return Ok(DeviceBytes::at(address as u64, 0));
        }
        if !reals.is_aligned() {
            return refusal(format!("they are not aligned to {} bytes", size_of::<T>()));
        }
        for (which, byte) in [("first", address), ("last", address.saturating_add(bytes - 1))] {
            match gpu.call("look up a pointer", |driver| driver.owner(byte))? {
                Some(owner) if owner == device => {}
                Some(owner) => return refusal(format!("the {which} is on GPU {owner}")),
                None => return refusal(format!("the {which} is not device or managed memory")),
            }
        }
        Ok(DeviceBytes::at(address as u64, bytes))
    }
}

impl fmt::Debug for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.runtime() == Runtime::Hip { "Hip" } else { "Cuda" };
        f.debug_tuple(name).field(&self.ordinal()).field(&self.device_name()).finish()
    }
}

impl Memory for Cuda {
    type Bytes = DeviceBytes;
    type Buffer = DeviceBuffer;
    type Scratch = DeviceBuffer;
    type Pinned = PinnedBuffer;
    type Parcel = Parcel;
    type Ticket = LaunchTicket;

    fn preferred_lanes(&self) -> usize {
        self.properties().warp_size
    }

    /// A warp's loads coalesce, and a thread makes all of its own before it waits for any.
    fn preferred_sites(&self) -> [usize; 2] {
        [self.preferred_lanes(), 8]
    }

    fn check_shares_memory(&self, other: &Self) -> Result<()> {
        if Arc::ptr_eq(&self.queue, &other.queue) {
            return Ok(());
        }
        Err(Error::MixedBackends { first: self.ordinal(), second: other.ordinal() })
    }

    fn on_host<R: Send>(&self, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
        ThreadSource::Callers.install(work)
    }

    fn zeroed(&self, bytes: usize) -> Result<Self::Buffer> {
        DeviceBuffer::zeroed(self.stream()?, bytes)
    }

    fn scratch(&self, bytes: usize) -> Result<Self::Scratch> {
        self.zeroed(bytes)
    }

    fn zeroed_scratch(&self, bytes: usize) -> Result<Self::Scratch> {
        self.zeroed(bytes)
    }

    fn upload(&self, host: HostBuffer) -> Result<Self::Buffer> {
        DeviceBuffer::copy_of(self.stream()?, &host)
    }

    fn bytes(buffer: &DeviceBytes) -> usize {
        buffer.len()
    }

    fn inspect<R>(
        &self,
        buffer: &DeviceBytes,
        bytes: Range<usize>,
        look: impl FnOnce(&[u8]) -> R,
    ) -> Result<R> {
        let mut host = self.on_host(|| HostBuffer::zeroed(bytes.len()))?;
        buffer.read(self.stream()?, bytes.start, &mut host)?;
        Ok(look(&host))
    }

    fn overwrite(&self, buffer: &mut DeviceBytes, offset: usize, bytes: &[u8]) -> Result<()> {
        buffer.write(self.stream()?, offset, bytes)
    }

    fn depot(&self) -> &SharedDepot<Self> {
        &self.depot
    }

    fn parcel(&self, bytes: usize) -> Result<Parcel> {
        Parcel::new(
            self.stream()?,
            bytes,
            self.ranks.takes_device_memory(self.runtime() == Runtime::Hip),
        )
    }

    fn hand_over<'a>(&self, parcel: &'a mut Parcel) -> Result<Message<'a>> {
        parcel.hand_over()
    }

    fn gather(
        &self,
        buffer: &DeviceBytes,
        selection: &Selection<Self>,
        (to, start): (&mut DeviceBytes, usize),
    ) -> Result<()> {
        selections::copy(self, buffer, selection, (to, start), true)
    }

    fn scatter(
        &self,
        buffer: &mut DeviceBytes,
        selection: &Selection<Self>,
        from: (&DeviceBytes, usize),
    ) -> Result<()> {
        selections::copy(self, buffer, selection, from, false)
    }

    fn copy(&self, to: &mut DeviceBytes, from: &DeviceBytes) -> Result<()> {
        to.copy_from(self.stream()?, from)
    }

    fn copy_from_pinned(&self, to: &mut DeviceBytes, from: &PinnedBuffer) -> Result<()> {
        from.copy_to(self.stream()?, to)
    }

    fn copy_to_pinned(&self, to: &mut PinnedBuffer, from: &DeviceBytes) -> Result<()> {
        to.copy_from(self.stream()?, from)
    }

    fn pinned(&self, bytes: usize) -> Result<PinnedBuffer> {
        PinnedBuffer::zeroed(&self.stream()?.device, bytes)
    }
}
