//! A stream, with the scratch memory through which its reductions reach the host.

use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::{CudaStream, result};

use super::device::{Device, Kernel};
use super::failed_to;
use super::mailbox::Mailbox;
use super::memory::DeviceBuffer;
use super::source::HEADER_WORDS;
use crate::backend::Sink;
use crate::exact::WORDS;
use crate::{Precision, Result};

/// Scratch memory starts with room for a propagator's sums, and grows on demand.
const FIRST_SUMS: usize = 512;

/// `Destination` in `kernels/mailbox.cuh`, with which the arguments of every kernel start.
type Destination = [u64; 3];

pub(super) struct Queue {
    pub(super) device: Arc<Device>,
    pub(super) stream: Arc<CudaStream>,
    scratch: Mutex<Scratch>,
}

/// One launch. `arguments` are the words of the kernel's `Arguments` after the destination.
pub(super) struct Launch<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) blocks: usize,
    pub(super) threads: usize,
    pub(super) arguments: &'a [u64],
    pub(super) sums: usize,
}

struct Scratch {
    sums: usize,
    totals: DeviceBuffer,
    mailbox: Mailbox,
}

impl Scratch {
    fn new(stream: &Arc<CudaStream>, sums: usize) -> Result<Self> {
        let totals =
            DeviceBuffer::zeroed(stream, (HEADER_WORDS + sums * WORDS) * size_of::<u64>())?;
        let mailbox = Mailbox::new(stream, sums).map_err(failed_to("map host memory"))?;
        Ok(Self { sums, totals, mailbox })
    }

    fn destination(&mut self, rounding: Option<Precision>) -> Destination {
        let rounded_bytes = rounding.map_or(0, Precision::bytes) as u64;
        let stamp = u64::from(self.mailbox.next_stamp());
        [self.totals.address(), self.mailbox.device_address, rounded_bytes << 32 | stamp]
    }
}

impl Queue {
    pub(super) fn new(device: Arc<Device>) -> Result<Self> {
        let stream = device.context.new_stream().map_err(failed_to("create a stream"))?;
        let scratch = Mutex::new(Scratch::new(&stream, FIRST_SUMS)?);
        Ok(Self { device, stream, scratch })
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        self.stream.synchronize().map_err(failed_to("finish its work"))
    }

    /// Launches a kernel. If it gives sums, waits for them.
    ///
    /// # Safety
    /// The arguments must be those that the kernel expects, and name buffers of this stream.
    pub(super) unsafe fn run(&self, launch: &Launch<'_>, sink: &mut dyn Sink) -> Result<()> {
        if launch.sums == 0 {
            // SAFETY: the caller's promise; a kernel without sums ignores the destination.
            return unsafe { self.launch(launch, Destination::default()) };
        }
        let mut scratch = self.scratch.lock().unwrap_or_else(PoisonError::into_inner);
        if scratch.sums < launch.sums {
            *scratch = Scratch::new(&self.stream, launch.sums.next_power_of_two())?;
        }
        // SAFETY: the caller's promise, and the scratch has room for the sums.
        unsafe { self.launch(launch, scratch.destination(sink.rounding())) }?;
        scratch.mailbox.deliver(launch.sums, sink).map_err(failed_to("run a kernel"))
    }

    unsafe fn launch(&self, launch: &Launch<'_>, destination: Destination) -> Result<()> {
        let mut arguments = [&destination, launch.arguments].concat();
        let function = launch.kernel.function.cu_function();
        let (grid, block) = ((launch.blocks as u32, 1, 1), (launch.threads as u32, 1, 1));
        let (stream, parameters) = (self.stream.cu_stream(), &mut [arguments.as_mut_ptr().cast()]);
        let failed = failed_to("launch a kernel");
        self.device.context.bind_to_thread().map_err(&failed)?;
        // SAFETY: as for `run`. The driver copies the arguments before it returns.
        unsafe { result::launch_kernel(function, grid, block, 0, stream, parameters) }
            .map_err(failed)
    }
}
