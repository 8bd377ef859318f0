//! A stream, with the scratch memory through which its reductions reach the host.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cudarc::driver::sys::{self, CUresult, CUstreamCaptureStatus};
use cudarc::driver::{CudaStream, DriverError, result};
use latsum_lattice::strides::{Digit, Strides};

use super::device::{Device, Kernel};
use super::failed_to;
use super::mailbox::Mailbox;
use super::memory::DeviceBuffer;
use super::source::HEADER_WORDS;
use crate::exact::{WORDS, Window};
use crate::range::Fault;
use crate::totals::{Candidate, Pending, Totals};
use crate::{Cuda, Error, Precision, Result};

/// The totals start with room for a propagator's sums, and grow on demand.
const FIRST_WORDS: usize = 512 * WORDS;

/// Most results fit one of this size.
const LEAST_MAILBOX: usize = 32;

/// `Destination` in `kernels/mailbox.cuh`, with which the arguments of every kernel start.
type Destination = [u64; 4];

pub(super) struct Queue {
    pub(super) device: Arc<Device>,
    pub(super) stream: Arc<CudaStream>,
    /// Whether the stream is the caller's, who may be capturing it.
    is_borrowed: bool,
    /// Each launch leaves them clear, so the next need not wait for the host.
    totals: Mutex<Option<DeviceBuffer>>,
    /// By size. A kernel may still be using one, but it runs before any that gets it next.
    idle_mailboxes: Mutex<BTreeMap<usize, Vec<Mailbox>>>,
}

/// One launch. `arguments` are the words of the kernel's `Arguments` after the destination.
pub(super) struct Launch<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) blocks: usize,
    pub(super) threads: usize,
    pub(super) arguments: &'a [u64],
    pub(super) sums: Order,
    /// Where its maxima belong among those of the call.
    pub(super) maxima: Range<usize>,
    /// What it needs after the totals. It finds them zeroed, and must leave them so.
    pub(super) scratch_words: usize,
    /// The length of a loop's result, which takes the place of the sums that it was made of. It
    /// comes after them in the mailbox, and is followed by the fault.
    pub(super) finished_words: Option<usize>,
}

/// Where the sums of a launch belong among those of its call.
pub(super) struct Order {
    first: usize,
    len: usize,
    places: Strides,
}

impl Order {
    pub(super) fn new<const N: usize>(first: usize, digits: [Digit; N]) -> Self {
        let len = digits.iter().map(|digit| digit.count).product();
        Self { first, len, places: Strides::from_iter(digits) }
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Queue {
    pub(super) fn new(
        device: Arc<Device>,
        stream: Arc<CudaStream>,
        is_borrowed: bool,
    ) -> Result<Self> {
        let (totals, idle_mailboxes) = Default::default();
        let queue = Self { device, stream, is_borrowed, totals, idle_mailboxes };
        queue.usable_stream()?;
        Ok(queue)
    }

    /// The stream, if work can be queued on it. Each call to the back end starts here.
    pub(super) fn usable_stream(&self) -> Result<&Arc<CudaStream>> {
        self.device.check_alive()?;
        if self.is_borrowed && self.is_captured().map_err(failed_to("queue work"))? {
            // A graph would run later, with no mailbox waiting and its buffers freed.
            let reason =
                "its stream is being captured, and latsum cannot be part of a graph".into();
            return Err(Error::Gpu { action: "queue work", reason });
        }
        Ok(&self.stream)
    }

    fn is_captured(&self) -> Result<bool, DriverError> {
        let none = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        let mut status = none;
        self.device.context.bind_to_thread()?;
        // SAFETY: the stream is live, and the call writes one status.
        match unsafe { sys::cuStreamIsCapturing(self.stream.cu_stream(), &raw mut status) } {
            // The legacy stream would wait for another that is being captured.
            CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT => Ok(true),
            outcome => outcome.result().map(|()| status != none),
        }
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        self.usable_stream()?.synchronize().map_err(failed_to("finish its work"))
    }

    /// Launches a kernel, and leaves the ticket for its results in `pending`. First it waits for
    /// those of any earlier ticket there, so that a call never holds more than one mailbox.
    ///
    /// # Safety
    /// The arguments must be those that the kernel expects, and name buffers of this stream.
    pub(super) unsafe fn launch(
        self: &Arc<Self>,
        launch: Launch<'_>,
        pending: &mut Pending<Cuda>,
    ) -> Result<()> {
        let after_sums = launch.finished_words.map_or(2 * launch.maxima.len(), |words| words + 2);
        if launch.sums.len + after_sums == 0 {
            // SAFETY: the caller's promise; a kernel without results ignores the destination.
            return unsafe { self.enqueue(&launch, Destination::default()) };
        }
        pending.settle()?;
        let rounding = pending.totals.rounding();
        let first_maximum =
            if rounding.is_some() { launch.sums.len } else { 1 + launch.sums.len * WORDS };
        let mut mailbox = self.mailbox(first_maximum + after_sums)?;

        let mut held = lock(&self.totals);
        let bytes =
            (HEADER_WORDS + launch.sums.len * WORDS + launch.scratch_words) * size_of::<u64>();
        let totals = match &mut *held {
            Some(totals) if totals.len() >= bytes => totals,
            short => {
                let bytes = bytes.next_power_of_two().max(FIRST_WORDS * size_of::<u64>());
                short.insert(DeviceBuffer::zeroed(&self.stream, bytes)?)
            }
        };
        let tag =
            (rounding.map_or(0, Precision::bytes) as u64) << 32 | u64::from(mailbox.next_stamp());
        let destination =
            [totals.address(), mailbox.device_address(), mailbox.resident_address(), tag];
        // SAFETY: the caller's promise, and the destination has room for the results.
        unsafe { self.enqueue(&launch, destination) }?;

        let Launch { sums, maxima, finished_words, .. } = launch;
        let has_all_sums = sums.len == pending.totals.sums();
        let (queue, mailbox) = (self.clone(), Some(mailbox));
        pending.ticket = Some(Ticket {
            queue,
            mailbox,
            sums,
            has_all_sums,
            maxima,
            first_maximum,
            finished_words,
        });
        Ok(())
    }

    fn mailbox(&self, values: usize) -> Result<Mailbox> {
        let (len, mut idle) =
            (values.next_power_of_two().max(LEAST_MAILBOX), lock(&self.idle_mailboxes));
        let idle = idle.entry(len).or_default();
        if idle.is_empty() {
            *idle = Mailbox::batch(&self.stream, len)?;
        }
        Ok(idle.pop().expect("a batch is never empty"))
    }

    /// # Safety
    /// The arguments must be valid for the kernel, and the destination must have room for its results.
    unsafe fn enqueue(&self, launch: &Launch<'_>, destination: Destination) -> Result<()> {
        let mut arguments = [&destination, launch.arguments].concat();
        let function = launch.kernel.function.cu_function();
        let (grid, block) = ((launch.blocks as u32, 1, 1), (launch.threads as u32, 1, 1));
        let (stream, parameters) = (self.stream.cu_stream(), &mut [arguments.as_mut_ptr().cast()]);
        let failed = failed_to("launch a kernel");
        self.device.context.bind_to_thread().map_err(&failed)?;
        // SAFETY: as for `launch`. The driver copies the arguments before it returns.
        unsafe { result::launch_kernel(function, grid, block, 0, stream, parameters) }
            .map_err(failed)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // Programs reset the GPU as they end, and may free their back end only then.
        if self.device.check_alive().is_err() {
            let totals = self.totals.get_mut().map(Option::take).ok();
            let mailboxes = std::mem::take(&mut self.idle_mailboxes);
            std::mem::forget((totals, mailboxes, self.stream.clone()));
        }
    }
}

/// The claim to the results of one launch.
pub(crate) struct Ticket {
    queue: Arc<Queue>,
    /// It goes back to the queue when the ticket is dropped.
    mailbox: Option<Mailbox>,
    sums: Order,
    has_all_sums: bool,
    maxima: Range<usize>,
    /// Its position in the mailbox.
    first_maximum: usize,
    finished_words: Option<usize>,
}

impl Ticket {
    fn mailbox(&self) -> &Mailbox {
        self.mailbox.as_ref().expect("only `drop` takes it")
    }

    pub(super) fn resident_address(&self) -> Option<u64> {
        let address = self.mailbox().resident_address();
        match self.finished_words {
            Some(_) => Some(address + (self.sums.len * size_of::<u64>()) as u64),
            None => self.has_all_sums.then_some(address),
        }
    }

    pub(super) fn fault_address(&self) -> Option<u64> {
        Some(self.resident_address()? + (self.finished_words? * size_of::<u64>()) as u64)
    }

    pub(super) fn redeem(&self, totals: &mut Totals) -> Result<(), DriverError> {
        let mailbox = self.mailbox();
        if let Some(words) = self.finished_words {
            let word = |k| mailbox.value(self.sums.len + k);
            totals.fault = Fault { code: word(words)?, value: word(words + 1)? as i64 };
            return (0..words).try_for_each(|k| word(k).map(|bits| totals.set_bits(k, bits)));
        }
        let places =
            (0..self.sums.len).map(|sum| (sum, self.sums.first + self.sums.places.map(sum)));
        if totals.rounding().is_some() {
            for (sum, place) in places {
                totals.set_bits(place, mailbox.value(sum)?);
            }
        } else {
            let window = mailbox.value(0)?;
            let (first, len) = (window as u32 as usize, (window >> 32) as usize);
            let words = &mut [0; WORDS][..len];
            for (sum, place) in places {
                for (k, word) in words.iter_mut().enumerate() {
                    *word = mailbox.value(1 + sum * len + k)? as i64;
                }
                totals.set(place, Window { first, words });
            }
        }
        for (place, position) in self.maxima.clone().zip((self.first_maximum..).step_by(2)) {
            let (rank, priority) = (mailbox.value(position)?, mailbox.value(position + 1)?);
            totals.maxima[place] = Candidate { rank, priority };
        }
        Ok(())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if let Some(mailbox) = self.mailbox.take() {
            lock(&self.queue.idle_mailboxes).entry(mailbox.len).or_default().push(mailbox);
        }
    }
}
