//! Device memory. Each buffer is allocated, used and freed in the order of one stream.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::device::Device;
use super::driver::{Command, Handle};
use super::stream::Stream;
use crate::error::{Error, Result};

/// What `[u8]` is on the host. A reference to it has the address and the length, but as its
/// elements have no size, the host never touches that address.
#[repr(transparent)]
pub(crate) struct DeviceBytes([()]);

impl DeviceBytes {
    /// Whoever hands this to a back end answers for the memory.
    pub(super) fn at<'a>(address: u64, len: usize) -> &'a mut Self {
        let first = std::ptr::without_provenance_mut::<()>(address.max(1) as usize);
        // SAFETY: any address but null is valid for a value of no size.
        unsafe { &mut *(std::ptr::slice_from_raw_parts_mut(first, len) as *mut Self) }
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn address(&self) -> u64 {
        self.0.as_ptr().addr() as u64
    }

    /// Only queues the copy.
    pub(super) fn copy_from(&mut self, stream: &Stream, source: &Self) -> Result<()> {
        let (to, from, bytes) = (self.within(0, source.len()), source.address(), source.len());
        // SAFETY: both have that many bytes, and are freed in the stream's order.
        unsafe { stream.submit("copy memory", Command::Copy { to, from, bytes }) }
    }

    pub(super) fn read(&self, stream: &Stream, offset: usize, host: &mut [u8]) -> Result<()> {
        let (action, from) = ("copy to the host", self.within(offset, host.len()));
        // SAFETY: the bytes lie within, and the copy is done before the borrow ends.
        unsafe { stream.submit(action, Command::Download { to: host, from }) }?;
        stream.wait(action)
    }

    pub(super) fn write(&mut self, stream: &Stream, offset: usize, host: &[u8]) -> Result<()> {
        let (action, to) = ("copy from the host", self.within(offset, host.len()));
        // SAFETY: as in `read`.
        unsafe { stream.submit(action, Command::Upload { to, from: host }) }?;
        stream.wait(action)
    }

    pub(super) fn within(&self, offset: usize, len: usize) -> u64 {
        assert!(offset + len <= self.len());
        self.address() + offset as u64
    }
}

/// It is allocated and freed in the order of its stream, so neither waits for anything.
pub(crate) struct DeviceBuffer {
    stream: Arc<Stream>,
    address: u64,
    len: usize,
}

impl DeviceBuffer {
    pub(super) fn zeroed(stream: &Arc<Stream>, bytes: usize) -> Result<Self> {
        let buffer = Self::unset(stream, bytes)?;
        // SAFETY: the buffer has that many bytes.
        unsafe {
            stream.submit("clear memory", Command::Clear { address: buffer.address, bytes })
        }?;
        Ok(buffer)
    }

    pub(super) fn copy_of(stream: &Arc<Stream>, bytes: &[u8]) -> Result<Self> {
        let mut buffer = Self::unset(stream, bytes.len())?;
        buffer.write(stream, 0, bytes).map(|()| buffer)
    }

    pub(super) fn unset(stream: &Arc<Stream>, len: usize) -> Result<Self> {
        Ok(Self {
            stream: stream.clone(),
            address: allocate(&stream.device, Some(stream.handle), len)?,
            len,
        })
    }
}

/// In the order of a stream, or else at once.
pub(super) fn allocate(device: &Device, stream: Option<Handle>, bytes: usize) -> Result<u64> {
    let action = "allocate memory";
    // A driver refuses to allocate nothing.
    if let Some(address) = device.call(action, |driver| driver.allocate(stream, bytes.max(1)))? {
        return Ok(address);
    }
    let available = device.call(action, |driver| driver.available_memory())?;
    Err(Error::DeviceMemory { device: device.properties.ordinal, bytes, available })
}

impl Deref for DeviceBuffer {
    type Target = DeviceBytes;

    fn deref(&self) -> &DeviceBytes {
        DeviceBytes::at(self.address, self.len)
    }
}

impl DerefMut for DeviceBuffer {
    fn deref_mut(&mut self) -> &mut DeviceBytes {
        DeviceBytes::at(self.address, self.len)
    }
}

impl Drop for DeviceBuffer {
    fn drop(&mut self) {
        let (Stream { device, handle, .. }, address) = (&*self.stream, self.address);
        // SAFETY: only earlier work of this stream uses it.
        device.clean_up(|driver| unsafe { driver.submit(*handle, Command::Free { address }) });
    }
}
