//! Memory for messages, which both kernels and MPI reach.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::driver::Resource;
use super::memory::{DeviceBytes, allocate};
use super::pinned::PinnedMemory;
use super::stream::Stream;
use crate::base::Message;
use crate::error::Result;

pub(crate) struct Parcel {
    stream: Arc<Stream>,
    /// Where kernels find it.
    address: u64,
    len: usize,
    /// Kernels read and write this across the bus, for an MPI that does not take device memory.
    pinned: Option<PinnedMemory>,
}

impl Parcel {
    pub(super) fn new(stream: &Arc<Stream>, len: usize, is_on_device: bool) -> Result<Self> {
        let pinned =
            (!is_on_device).then(|| PinnedMemory::zeroed(&stream.device, len)).transpose()?;
        let address = match &pinned {
            Some(pinned) => pinned.device_address,
            // Not every MPI can share the memory of a stream's pool with other processes.
            None => allocate(&stream.device, None, len)?,
        };
        Ok(Self { stream: stream.clone(), address, len, pinned })
    }

    pub(super) fn hand_over(&mut self) -> Result<Message<'_>> {
        self.stream.wait("pack a message")?;
        // SAFETY: the stream has no work left, and gets none on this memory during the borrow.
        Ok(unsafe {
            match &mut self.pinned {
                Some(pinned) => Message::of(0, pinned.host.as_mut()),
                None => Message::at(self.address, self.len),
            }
        })
    }
}

impl Deref for Parcel {
    type Target = DeviceBytes;

    fn deref(&self) -> &DeviceBytes {
        DeviceBytes::at(self.address, self.len)
    }
}

impl DerefMut for Parcel {
    fn deref_mut(&mut self) -> &mut DeviceBytes {
        DeviceBytes::at(self.address, self.len)
    }
}

impl Drop for Parcel {
    fn drop(&mut self) {
        let Stream { device, handle, .. } = &*self.stream;
        device.clean_up(|driver| driver.wait_for_stream(*handle));
        if self.pinned.is_none() {
            // SAFETY: its stream has no work left.
            device.clean_up(|driver| unsafe { driver.release(Resource::Memory(self.address)) });
        }
    }
}
