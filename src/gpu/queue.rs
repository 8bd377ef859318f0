//! A stream, with the scratch memory through which the results of its kernels reach the host.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bytemuck::{Pod, Zeroable};
use latsum_lattice::Precision;

use super::Cuda;
use super::codegen::HEADER_WORDS;
use super::device::Kernel;
use super::driver::Command;
use super::mailbox::Mailbox;
use super::memory::DeviceBuffer;
use super::stream::Stream;
use super::ticket::{LaunchTicket, Results};
use crate::base::exact::WORDS;
use crate::base::unpoisoned;
use crate::error::Result;
use crate::work::Pending;

/// The totals start with room for a propagator's sums, and grow on request.
const FIRST_WORDS: usize = 512 * WORDS;

/// Most results fit one of this size.
const LEAST_MAILBOX: usize = 32;

/// That of `kernels/common/mailbox.cuh`, with which the arguments of every kernel start.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Destination {
    totals: u64,
    mailbox: u64,
    resident: u64,
    stamp: u32,
    rounded_bytes: u32,
}

pub(super) struct Queue {
    pub(super) stream: Arc<Stream>,
    /// Each launch leaves them clear, so the next need not wait for the host.
    totals: Mutex<Option<DeviceBuffer>>,
    /// Memory that a call may take, and leave for the next, as much of it is slow to get.
    pub(super) spare: Mutex<Option<DeviceBuffer>>,
    /// By size. A kernel may still be using one, but it runs before any that gets it next.
    idle_mailboxes: Mutex<BTreeMap<usize, Vec<Mailbox>>>,
}

pub(super) struct Launch<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) blocks: usize,
    pub(super) threads: usize,
    pub(super) shared_bytes: usize,
    /// The members of the kernel's `Arguments` after the destination: the launch's own, and the call's.
    pub(super) arguments: [&'a [u64]; 2],
    pub(super) results: Results,
    /// What it needs after the totals. It finds them zeroed, and must leave them so.
    pub(super) scratch_words: usize,
}

impl Queue {
    pub(super) fn new(stream: Stream) -> Self {
        let (totals, spare, idle_mailboxes) = Default::default();
        Self { stream: stream.into(), totals, spare, idle_mailboxes }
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
        let (sums, rounding) = (launch.results.sums(), pending.totals.rounding());
        if sums + launch.results.other_values() == 0 {
            // SAFETY: the caller's promise; a kernel without results ignores the destination.
            return unsafe { self.submit(&launch, Destination::zeroed()) };
        }
        pending.settle()?;
        let mut mailbox =
            self.mailbox(launch.results.first_other(rounding) + launch.results.other_values())?;

        let mut held = unpoisoned(self.totals.lock());
        let bytes = (HEADER_WORDS + sums * WORDS + launch.scratch_words) * size_of::<u64>();
        let totals = match &mut *held {
            Some(totals) if totals.len() >= bytes => totals,
            short => {
                let bytes = bytes.next_power_of_two().max(FIRST_WORDS * size_of::<u64>());
                short.insert(DeviceBuffer::zeroed(&self.stream, bytes)?)
            }
        };
        let destination = Destination {
            totals: totals.address(),
            mailbox: mailbox.device_address(),
            resident: mailbox.resident_address(),
            stamp: mailbox.next_stamp(),
            rounded_bytes: rounding.map_or(0, Precision::bytes) as u32,
        };
        // SAFETY: the caller's promise, and the destination has room for the results.
        unsafe { self.submit(&launch, destination) }?;
        let has_all_sums = sums == pending.totals.sums();
        pending.ticket =
            Some(LaunchTicket::new(self.clone(), mailbox, launch.results, has_all_sums));
        Ok(())
    }

    fn mailbox(&self, values: usize) -> Result<Mailbox> {
        let len = values.next_power_of_two().max(LEAST_MAILBOX);
        let mut by_size = unpoisoned(self.idle_mailboxes.lock());
        let idle = by_size.entry(len).or_default();
        if idle.is_empty() {
            *idle = Mailbox::batch(&self.stream, len)?;
        }
        Ok(idle.pop().expect("a batch is never empty"))
    }

    pub(super) fn take_back(&self, mailbox: Mailbox) {
        unpoisoned(self.idle_mailboxes.lock()).entry(mailbox.len).or_default().push(mailbox);
    }

    /// # Safety
    /// The arguments must be valid for the kernel, and the destination must have room for its results.
    unsafe fn submit(&self, launch: &Launch<'_>, destination: Destination) -> Result<()> {
        let &Launch { kernel, blocks, threads, shared_bytes, arguments: [own, shared], .. } =
            launch;
        let arguments = &[bytemuck::cast_slice(&[destination]), own, shared].concat()[..];
        assert_eq!(size_of_val(arguments), kernel.argument_bytes);
        let command =
            Command::Launch { kernel: kernel.handle, blocks, threads, shared_bytes, arguments };
        // SAFETY: the caller's promise.
        unsafe { self.stream.submit("launch a kernel", command) }
    }
}
