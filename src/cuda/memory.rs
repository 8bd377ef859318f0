//! Device memory. Each buffer is allocated, used and freed in the order of one stream.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use cudarc::driver::sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY;
use cudarc::driver::sys::CUstream;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DriverError, result};

use super::failed_to;
use crate::{Error, Result};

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

    pub(super) fn address(&self) -> u64 {
        self.0.as_ptr().addr() as u64
    }

    /// Only queues the copy.
    pub(super) fn copy_from(&mut self, stream: &CudaStream, source: &Self) -> Result<()> {
        assert_eq!(self.len(), source.len());
        // SAFETY: both have this length.
        let copy = |stream| unsafe {
            result::memcpy_dtod_async(self.address(), source.address(), self.len(), stream)
        };
        queue(stream, copy).map_err(failed_to("copy memory"))
    }

    pub(super) fn read(&self, stream: &CudaStream, offset: usize, host: &mut [u8]) -> Result<()> {
        let address = self.within(offset, host.len());
        // SAFETY: the bytes lie within, and the copy is done before the borrow ends.
        queue(stream, |stream| unsafe { result::memcpy_dtoh_async(host, address, stream) })
            .and_then(|()| stream.synchronize())
            .map_err(failed_to("copy to the host"))
    }

    pub(super) fn write(&mut self, stream: &CudaStream, offset: usize, host: &[u8]) -> Result<()> {
        let address = self.within(offset, host.len());
        // SAFETY: as in `read`.
        queue(stream, |stream| unsafe { result::memcpy_htod_async(address, host, stream) })
            .and_then(|()| stream.synchronize())
            .map_err(failed_to("copy from the host"))
    }

    fn within(&self, offset: usize, len: usize) -> u64 {
        assert!(offset + len <= self.len());
        self.address() + offset as u64
    }
}

fn queue(
    stream: &CudaStream,
    work: impl FnOnce(CUstream) -> Result<(), DriverError>,
) -> Result<(), DriverError> {
    stream.context().bind_to_thread().and_then(|()| work(stream.cu_stream()))
}

pub(crate) struct DeviceBuffer {
    /// Never empty, as the driver refuses to allocate nothing.
    slice: CudaSlice<u8>,
    len: usize,
}

impl DeviceBuffer {
    pub(super) fn zeroed(stream: &Arc<CudaStream>, bytes: usize) -> Result<Self> {
        let mut buffer = Self::unset(stream, bytes)?;
        stream.memset_zeros(&mut buffer.slice).map_err(failed_to("clear memory"))?;
        Ok(buffer)
    }

    pub(super) fn copy_of(stream: &Arc<CudaStream>, bytes: &[u8]) -> Result<Self> {
        let mut buffer = Self::unset(stream, bytes.len())?;
        buffer.write(stream, 0, bytes)?;
        Ok(buffer)
    }

    fn unset(stream: &Arc<CudaStream>, bytes: usize) -> Result<Self> {
        // SAFETY: both callers set all the bytes before anything reads them.
        match unsafe { stream.alloc(bytes.max(1)) } {
            Ok(slice) => Ok(Self { slice, len: bytes }),
            Err(error) if error.0 == CUDA_ERROR_OUT_OF_MEMORY => {
                let context = stream.context();
                let (available, _) =
                    context.mem_get_info().map_err(failed_to("allocate memory"))?;
                Err(Error::DeviceMemory { device: context.ordinal(), bytes, available })
            }
            Err(error) => Err(failed_to("allocate memory")(error)),
        }
    }

    pub(super) fn address(&self) -> u64 {
        self.slice.device_ptr(self.slice.stream()).0
    }
}

impl Deref for DeviceBuffer {
    type Target = DeviceBytes;

    fn deref(&self) -> &DeviceBytes {
        DeviceBytes::at(self.address(), self.len)
    }
}

impl DerefMut for DeviceBuffer {
    fn deref_mut(&mut self) -> &mut DeviceBytes {
        DeviceBytes::at(self.address(), self.len)
    }
}

impl Drop for DeviceBuffer {
    fn drop(&mut self) {
        // cudarc frees without making the context current, and this thread may never have had it.
        let _ = self.slice.context().bind_to_thread();
    }
}
