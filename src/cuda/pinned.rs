//! Pinned host memory, with the event that tells when its last copy is done.

use std::sync::{Arc, Mutex};

use cudarc::driver::sys::CU_MEMHOSTALLOC_PORTABLE;
use cudarc::driver::{CudaEvent, CudaStream, DriverError, PinnedHostSlice, result};

use super::failed_to;
use super::memory::DeviceBytes;
use super::queue::lock;
use crate::{Result, host_memory};

pub(crate) struct PinnedBuffer {
    /// Never empty, as the driver refuses to allocate nothing.
    memory: PinnedHostSlice<u8>,
    len: usize,
    /// cudarc keeps such an event only while it tracks all buffers, which is turned off.
    last_copy: Mutex<Option<CudaEvent>>,
}

impl PinnedBuffer {
    pub(super) fn zeroed(stream: &Arc<CudaStream>, len: usize) -> Result<Self> {
        host_memory::check_room(len)?;
        // SAFETY: the bytes are set before anything reads them.
        let pin = || unsafe {
            let flags = CU_MEMHOSTALLOC_PORTABLE;
            let mut memory = stream.context().alloc_pinned_with_flags(len.max(1), flags)?;
            <*mut u8>::write_bytes(memory.as_mut_ptr()?, 0, len.max(1));
            Ok(Self { memory, len, last_copy: Mutex::default() })
        };
        pin().map_err(failed_to("pin host memory"))
    }

    fn wait(&self) -> Result<(), DriverError> {
        lock(&self.last_copy).as_ref().map_or(Ok(()), CudaEvent::synchronize)
    }

    pub(super) fn settled(&self) -> Result<&[u8]> {
        let bytes = self.wait().and_then(|()| self.memory.as_slice());
        Ok(&bytes.map_err(failed_to("copy pinned memory"))?[..self.len])
    }

    pub(super) fn settled_mut(&mut self) -> Result<&mut [u8]> {
        let bytes = self.wait().and_then(|()| self.memory.as_mut_slice());
        Ok(&mut bytes.map_err(failed_to("copy pinned memory"))?[..self.len])
    }

    pub(super) fn copy_to(&self, stream: &CudaStream, device: &mut DeviceBytes) -> Result<()> {
        self.queue_copy(stream, device, |host| {
            // SAFETY: both have this length, and nothing writes the host's bytes meanwhile.
            unsafe {
                let bytes = std::slice::from_raw_parts(host, self.len);
                result::memcpy_htod_async(device.address(), bytes, stream.cu_stream())
            }
        })
    }

    pub(super) fn copy_from(&mut self, stream: &CudaStream, device: &DeviceBytes) -> Result<()> {
        self.queue_copy(stream, device, |host| {
            // SAFETY: both have this length, and nothing sees the host's bytes meanwhile.
            unsafe {
                let bytes = std::slice::from_raw_parts_mut(host.cast_mut(), self.len);
                result::memcpy_dtoh_async(bytes, device.address(), stream.cu_stream())
            }
        })
    }

    /// The copy comes after the last one, which may be on another stream.
    fn queue_copy(
        &self,
        stream: &CudaStream,
        device: &DeviceBytes,
        copy: impl FnOnce(*const u8) -> Result<(), DriverError>,
    ) -> Result<()> {
        assert_eq!(self.len, device.len());
        let mut last_copy = lock(&self.last_copy);
        let queue = || {
            let (host, done) = (self.memory.as_ptr()?, stream.context().new_event(None)?);
            last_copy.iter().try_for_each(|event| stream.wait(event))?;
            copy(host)?;
            done.record(stream).map(|()| *last_copy = Some(done))
        };
        queue().map_err(failed_to("copy pinned memory"))
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        let _ = self.wait();
    }
}
