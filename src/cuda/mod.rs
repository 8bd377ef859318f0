//! The GPU back end: kernels from `kernels/`, compiled by NVRTC when they are first needed.

mod compiler;
mod device;
mod disk_cache;
mod kernel_key;
mod mailbox;
mod memory;
mod nvrtc;
mod pinned;
mod queue;
mod range_variant;
mod ranges;
mod recorder;
mod selections;
mod sites;
mod source;
mod sum;
mod teams;
mod variant;
mod views;
mod word_list;

use std::ffi::c_void;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::{CudaStream, DriverError};
use latsum_lattice::reduce::Plan;

use self::device::Device;
use self::memory::{DeviceBuffer, DeviceBytes};
use self::pinned::PinnedBuffer;
use self::queue::{Queue, Ticket};
pub(crate) use self::recorder::{RangeRecorder, Recorded, Recorder};
use crate::backend::{Engine, Operand};
use crate::cpu::{Source, Step, Visit};
use crate::host_memory::HostBuffer;
use crate::range::RangeWork;
use crate::ranks::Selection;
use crate::site_function::{SiteFunction, SiteWork};
use crate::totals::{Pending, Totals};
use crate::{Backend, Error, Ranks, Result};

/// The GPU back end: one CUDA stream on one device.
///
/// Work on a field is queued on its back end's stream. Clones share the stream, and threads that
/// share it take turns. For reductions that overlap, give each thread a [`Cuda::new`] of its own.
/// The fields of one call must share a stream.
///
/// It needs the NVIDIA driver and the NVRTC library at run time, and nothing at build time. It is an
/// error to use it in a forked process, or after `cudaDeviceReset`. Drop its fields before a reset,
/// and make a new back end afterwards.
#[derive(Clone)]
pub struct Cuda {
    queue: Arc<Queue>,
    ranks: Ranks,
}

impl Cuda {
    /// Opens a new stream on the GPU with this ordinal, or says why there is no such GPU.
    pub fn new(ordinal: usize) -> Result<Self> {
        let device = Device::get(ordinal)?;
        let stream = device.context.new_stream().map_err(failed_to("create a stream"))?;
        Self::with(device, stream, false)
    }

    /// Queues its work on a `cudaStream_t` of the caller's, and so in order with the caller's own.
    /// Null is the legacy default stream. Calls are refused while the stream is being captured.
    ///
    /// # Safety
    /// The stream must belong to the primary context of that GPU, as those of the CUDA runtime do,
    /// and must outlive the back end and all its fields and results. With `cudaStreamPerThread`,
    /// only one thread may use those.
    pub unsafe fn on_stream(ordinal: usize, stream: *mut c_void) -> Result<Self> {
        let device = Device::get(ordinal)?;
        // SAFETY: the caller's promise.
        let stream = unsafe { device.context.wrap_borrowed_stream(stream.cast()) };
        Self::with(device, stream, true)
    }

    fn with(device: Arc<Device>, stream: Arc<CudaStream>, is_borrowed: bool) -> Result<Self> {
        Ok(Self {
            queue: Arc::new(Queue::new(device, stream, is_borrowed)?),
            ranks: Ranks::single(),
        })
    }

    /// The number of GPUs, or the reason why none is usable.
    pub fn device_count() -> Result<usize> {
        device::usable_count()
    }

    /// The GPU's ordinal.
    pub fn ordinal(&self) -> usize {
        self.queue.device.context.ordinal()
    }

    /// The GPU's model name.
    pub fn device_name(&self) -> &str {
        &self.queue.device.name
    }

    /// The size of the GPU's memory, in bytes.
    pub fn total_memory(&self) -> usize {
        self.queue.device.total_memory
    }

    fn usable_queue(&self) -> Result<&Arc<Queue>> {
        self.queue.usable_stream().map(|_| &self.queue)
    }

    pub(crate) fn settled_address(&self, buffer: &DeviceBytes) -> Result<u64> {
        self.queue.synchronize()?;
        Ok(buffer.address())
    }
}

impl fmt::Debug for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cuda").field(&self.ordinal()).field(&self.device_name()).finish()
    }
}

impl Backend for Cuda {
    fn name(&self) -> &'static str {
        "cuda"
    }

    fn synchronize(&self) -> Result<()> {
        self.queue.synchronize()
    }

    fn with_ranks(self, ranks: &Ranks) -> Self {
        Self { ranks: ranks.clone(), ..self }
    }

    fn ranks(&self) -> &Ranks {
        &self.ranks
    }
}

impl Engine for Cuda {
    type Memory = DeviceBytes;
    type Buffer = DeviceBuffer;
    type Scratch = DeviceBuffer;
    type Pinned = PinnedBuffer;
    type RangeBody<'a> = Box<ranges::Body<'a>>;
    type Ticket = Ticket;

    const MAX_SLICED_NODES: usize = source::SUMS_PER_BLOCK;

    fn preferred_lanes(&self) -> usize {
        self.queue.device.warp_size
    }

    fn check_shares_memory(&self, other: &Self) -> Result<()> {
        if Arc::ptr_eq(&self.queue, &other.queue) {
            return Ok(());
        }
        Err(Error::MixedBackends { first: self.ordinal(), second: other.ordinal() })
    }

    fn on_host<R: Send>(&self, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
        Source::Callers.install(work)
    }

    fn zeroed(&self, bytes: usize) -> Result<Self::Buffer> {
        DeviceBuffer::zeroed(self.queue.usable_stream()?, bytes)
    }

    fn scratch(&self, bytes: usize) -> Result<Self::Scratch> {
        self.zeroed(bytes)
    }

    fn upload(&self, host: HostBuffer) -> Result<Self::Buffer> {
        DeviceBuffer::copy_of(self.queue.usable_stream()?, &host)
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
        buffer.read(self.queue.usable_stream()?, bytes.start, &mut host)?;
        Ok(look(&host))
    }

    fn overwrite(&self, buffer: &mut DeviceBytes, offset: usize, bytes: &[u8]) -> Result<()> {
        buffer.write(self.queue.usable_stream()?, offset, bytes)
    }

    fn gather(&self, buffer: &DeviceBytes, selection: &Selection, to: &mut [u8]) -> Result<()> {
        selections::gather(self.usable_queue()?, buffer, selection, to)
    }

    fn scatter(&self, buffer: &mut DeviceBytes, selection: &Selection, from: &[u8]) -> Result<()> {
        selections::scatter(self.usable_queue()?, buffer, selection, from)
    }

    fn copy(&self, to: &mut DeviceBytes, from: &DeviceBytes) -> Result<()> {
        to.copy_from(self.queue.usable_stream()?, from)
    }

    fn copy_from_pinned(&self, to: &mut DeviceBytes, from: &PinnedBuffer) -> Result<()> {
        from.copy_to(self.queue.usable_stream()?, to)
    }

    fn copy_to_pinned(&self, to: &mut PinnedBuffer, from: &DeviceBytes) -> Result<()> {
        to.copy_from(self.queue.usable_stream()?, from)
    }

    fn pinned(&self, bytes: usize) -> Result<PinnedBuffer> {
        PinnedBuffer::zeroed(self.queue.usable_stream()?, bytes)
    }

    fn settled(pinned: &PinnedBuffer) -> Result<&[u8]> {
        pinned.settled()
    }

    fn settled_mut(pinned: &mut PinnedBuffer) -> Result<&mut [u8]> {
        pinned.settled_mut()
    }

    fn sum(
        &self,
        field: &Operand<'_, Self>,
        axis: Option<usize>,
        totals: Totals,
    ) -> Result<Pending<Self>> {
        sum::start(self.usable_queue()?, field, axis, totals.into())
    }

    fn for_each_site(
        &self,
        function: &SiteFunction<impl Fn(&Step<'_>) + Sync, impl Fn(Recorder<'_>)>,
        work: SiteWork<'_, Self>,
        totals: Totals,
    ) -> Result<Pending<Self>> {
        sites::start(
            self.usable_queue()?,
            function.signature,
            &function.record,
            &work,
            totals.into(),
        )
    }

    fn range_body<'a>(
        _: impl Fn(&Visit<'_>) + Sync + 'a,
        record: impl Fn(RangeRecorder<'_>) + 'a,
    ) -> Self::RangeBody<'a> {
        Box::new(record)
    }

    fn for_each_index<P: Plan>(
        &self,
        body: &Self::RangeBody<'_>,
        work: &mut RangeWork<'_, Self>,
    ) -> Result<Pending<Self>> {
        ranges::start::<P>(self.usable_queue()?, body, work)
    }

    fn redeem(ticket: &Ticket, totals: &mut Totals) -> Result<()> {
        ticket.redeem(totals).map_err(failed_to("run a kernel"))
    }

    fn resident_address(ticket: &Ticket) -> Option<u64> {
        ticket.resident_address()
    }

    fn fault_address(ticket: &Ticket) -> Option<u64> {
        ticket.fault_address()
    }
}

/// For `map_err`: says what the driver was asked to do.
fn failed_to(action: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| Error::Gpu { action, reason: describe(error) }
}

fn describe(error: DriverError) -> String {
    let text = error.error_string().map_or("unknown error".into(), |text| text.to_string_lossy());
    format!("{text} ({:?})", error.0)
}
