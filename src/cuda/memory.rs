//! Device memory. Each buffer is allocated, used and freed in the order of one stream.

use std::sync::Arc;

use cudarc::driver::sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr};

use super::failed_to;
use crate::{Error, Result};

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
        buffer.write(0, bytes)?;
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

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn address(&self) -> u64 {
        self.slice.device_ptr(self.slice.stream()).0
    }

    pub(super) fn stream(&self) -> &Arc<CudaStream> {
        self.slice.stream()
    }

    /// Only queues the copy.
    pub(super) fn copy_from(&mut self, source: &Self) -> Result<()> {
        source
            .stream()
            .memcpy_dtod(&source.slice, &mut self.slice)
            .map_err(failed_to("copy memory"))
    }

    pub(super) fn read(&self, offset: usize, host: &mut [u8]) -> Result<()> {
        let stream = self.slice.stream();
        (stream.memcpy_dtoh(&self.slice.slice(offset..offset + host.len()), host))
            .and_then(|()| stream.synchronize())
            .map_err(failed_to("copy to the host"))
    }

    pub(super) fn write(&mut self, offset: usize, host: &[u8]) -> Result<()> {
        let stream = self.slice.stream().clone();
        (stream.memcpy_htod(host, &mut self.slice.slice_mut(offset..offset + host.len())))
            .and_then(|()| stream.synchronize())
            .map_err(failed_to("copy from the host"))
    }
}

impl Drop for DeviceBuffer {
    fn drop(&mut self) {
        // cudarc frees without making the context current, and this thread may never have had it.
        let _ = self.slice.context().bind_to_thread();
    }
}
