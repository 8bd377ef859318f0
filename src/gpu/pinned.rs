//! Pinned host memory, which a GPU reads and writes while the host goes on.

use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use super::device::Device;
use super::driver::{Command, Resource};
use super::memory::DeviceBytes;
use super::stream::{Event, Stream};
use crate::base::{host_memory, unpoisoned};
use crate::error::Result;
use crate::work::PinnedBytes;

/// It is freed at once when it is dropped, so its owner must first wait for all work that uses it.
pub(super) struct PinnedMemory {
    device: Arc<Device>,
    pub(super) host: NonNull<[u8]>,
    pub(super) device_address: u64,
}

// SAFETY: any thread may use or free the memory, and its owner keeps the uses apart.
unsafe impl Send for PinnedMemory {}
// SAFETY: as above.
unsafe impl Sync for PinnedMemory {}

impl PinnedMemory {
    pub(super) fn zeroed(device: &Arc<Device>, len: usize) -> Result<Self> {
        host_memory::check_room(len)?;
        // A driver refuses to allocate nothing.
        let (first, device_address) =
            device.call("pin host memory", |driver| driver.allocate_pinned(len.max(1)))?;
        // SAFETY: it has that many bytes, and so is not null.
        let host = unsafe {
            first.write_bytes(0, len);
            NonNull::slice_from_raw_parts(NonNull::new_unchecked(first), len)
        };
        Ok(Self { device: device.clone(), host, device_address })
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        let memory = Resource::Pinned(self.host.as_ptr().cast());
        // SAFETY: its owner has waited.
        self.device.clean_up(|driver| unsafe { driver.release(memory) });
    }
}

pub(crate) struct PinnedBuffer {
    memory: PinnedMemory,
    end_of_last_copy: Mutex<Option<Event>>,
}

const COPYING: &str = "copy pinned memory";

impl PinnedBuffer {
    pub(super) fn zeroed(device: &Arc<Device>, len: usize) -> Result<Self> {
        Ok(Self { memory: PinnedMemory::zeroed(device, len)?, end_of_last_copy: Mutex::default() })
    }

    fn wait(&self) -> Result<()> {
        self.memory.device.check_alive()?;
        let Some(Event(device, event)) = &*unpoisoned(self.end_of_last_copy.lock()) else {
            return Ok(());
        };
        device.call(COPYING, |driver| driver.wait_for_event(*event))
    }

    pub(super) fn copy_to(&self, stream: &Stream, to: &mut DeviceBytes) -> Result<()> {
        let copy = Command::Upload { to: to.address(), from: self.memory.host.as_ptr() };
        self.queue_copy(stream, to, copy)
    }

    pub(super) fn copy_from(&mut self, stream: &Stream, from: &DeviceBytes) -> Result<()> {
        let copy = Command::Download { to: self.memory.host.as_ptr(), from: from.address() };
        self.queue_copy(stream, from, copy)
    }

    /// The copy comes after the last one, which may be on another stream.
    fn queue_copy(&self, stream: &Stream, other: &DeviceBytes, copy: Command<'_>) -> Result<()> {
        assert_eq!(self.memory.host.len(), other.len());
        self.memory.device.check_alive()?;
        let end = Event::new(&stream.device)?;
        let mut last = unpoisoned(self.end_of_last_copy.lock());
        let before = last.iter().map(|&Event(_, event)| Command::Await { event });
        for command in before.chain([copy, Command::Record { event: end.1 }]) {
            // SAFETY: both sides have this length, and the host waits before it looks at or frees its own.
            unsafe { stream.submit(COPYING, command) }?;
        }
        *last = Some(end);
        Ok(())
    }
}

impl PinnedBytes for PinnedBuffer {
    fn settled(&self) -> Result<&[u8]> {
        // SAFETY: no copy is left, and one that writes it needs `&mut self`.
        self.wait().map(|()| unsafe { self.memory.host.as_ref() })
    }

    fn settled_mut(&mut self) -> Result<&mut [u8]> {
        // SAFETY: no copy is left, and none can start during this borrow.
        self.wait().map(|()| unsafe { self.memory.host.as_mut() })
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        _ = self.wait();
    }
}
