//! Mapped host memory that a kernel writes its results to: the host's half of `mailbox.cuh`.
//!
//! A value comes as two words, each holding half of it and the stamp of its launch. So no value
//! can be mistaken for "not ready", or for that of an earlier launch.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaStream, DriverError, PinnedHostSlice};

use super::failed_to;
use super::memory::DeviceBuffer;

/// Asking the driver is slower than polling, and would delay a short kernel's result.
const POLLS_PER_QUERY: usize = 1 << 12;

/// Pinning memory is slow, so small mailboxes are made this many values at a time.
const LEAST_PAGE_VALUES: usize = 1 << 12;

/// The memory of some mailboxes.
struct Page {
    stream: Arc<CudaStream>,
    _memory: PinnedHostSlice<u64>,
    host: *const AtomicU64,
    device_address: u64,
    resident: DeviceBuffer,
}

// SAFETY: `host` points into `_memory`, which any thread may use, and only through atomics.
unsafe impl Send for Page {}
// SAFETY: as above.
unsafe impl Sync for Page {}

impl Page {
    fn new(stream: &Arc<CudaStream>, values: usize) -> crate::Result<Self> {
        let resident = DeviceBuffer::zeroed(stream, values * size_of::<u64>())?;
        let (stream, mut device_address) = (stream.clone(), 0);
        // SAFETY: the words are set at once, and the last call writes one address.
        let map = || unsafe {
            let flags = sys::CU_MEMHOSTALLOC_DEVICEMAP;
            let mut memory = stream.context().alloc_pinned_with_flags(2 * values, flags)?;
            let host: *mut u64 = memory.as_mut_ptr()?;
            host.write_bytes(0, 2 * values);
            sys::cuMemHostGetDevicePointer_v2(&raw mut device_address, host.cast(), 0).result()?;
            Ok(Self { stream, _memory: memory, host: host.cast(), device_address, resident })
        };
        map().map_err(failed_to("map host memory"))
    }
}

/// Room for the results of one launch at a time, on the host and on the device.
pub(super) struct Mailbox {
    page: Arc<Page>,
    first: usize,
    /// How many values it holds.
    pub(super) len: usize,
    stamp: u32,
}

impl Mailbox {
    /// One or more, each with room for `len` values.
    pub(super) fn batch(stream: &Arc<CudaStream>, len: usize) -> crate::Result<Vec<Self>> {
        let count = LEAST_PAGE_VALUES.div_ceil(len);
        let page = Arc::new(Page::new(stream, count * len)?);
        Ok((0..count).map(|k| Self { page: page.clone(), first: k * len, len, stamp: 0 }).collect())
    }

    pub(super) fn device_address(&self) -> u64 {
        self.page.device_address + (2 * self.first * size_of::<u64>()) as u64
    }

    pub(super) fn resident_address(&self) -> u64 {
        self.page.resident.address() + (self.first * size_of::<u64>()) as u64
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the words are set, aligned and live, and the device writes each in one piece.
        unsafe { std::slice::from_raw_parts(self.page.host.add(2 * self.first), 2 * self.len) }
    }

    /// A stamp that no word holds, for the next launch.
    pub(super) fn next_stamp(&mut self) -> u32 {
        if self.stamp == u32::MAX {
            self.words().iter().for_each(|word| word.store(0, Ordering::Relaxed));
            self.stamp = 0;
        }
        self.stamp += 1;
        self.stamp
    }

    /// Waits for a value of the launch that has the last stamp.
    pub(super) fn value(&self, position: usize) -> Result<u64, DriverError> {
        let [low, high] = [0, 1].map(|half| &self.words()[2 * position + half]);
        Ok(u64::from(self.wait_for(low)?) | u64::from(self.wait_for(high)?) << 32)
    }

    /// Polling sees a result sooner than synchronising does, but has to look out for errors.
    fn wait_for(&self, word: &AtomicU64) -> Result<u32, DriverError> {
        let poll = || {
            let stamped = word.load(Ordering::Relaxed);
            ((stamped >> 32) as u32 == self.stamp).then_some(stamped as u32)
        };
        loop {
            for _ in 0..POLLS_PER_QUERY {
                if let Some(half) = poll() {
                    return Ok(half);
                }
                std::hint::spin_loop();
            }
            // A default stream is that of the thread's context, and this thread may have none.
            self.page.stream.context().bind_to_thread()?;
            // SAFETY: the stream is live.
            match unsafe { sys::cuStreamQuery(self.page.stream.cu_stream()) } {
                CUresult::CUDA_ERROR_NOT_READY => std::thread::yield_now(),
                CUresult::CUDA_SUCCESS => {
                    return poll().ok_or(DriverError(CUresult::CUDA_ERROR_UNKNOWN));
                }
                error => return Err(DriverError(error)),
            }
        }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // The last kernel may still be on its way out, and pinned memory is freed at once.
        let _ = self.stream.synchronize();
    }
}
