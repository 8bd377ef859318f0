//! Mapped host memory that a kernel writes its results to: the host's half of `mailbox.cuh`.
//!
//! A value comes as two words, each holding half of it and the stamp of its launch. So no value
//! can be mistaken for "not ready", or for that of an earlier launch.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaStream, DriverError, PinnedHostSlice};

use crate::backend::Sink;
use crate::exact::{WORDS, Window};

/// Asking the driver is slower than polling, and would delay a short kernel's result.
const POLLS_PER_QUERY: usize = 1 << 12;

pub(super) struct Mailbox {
    stream: Arc<CudaStream>,
    memory: PinnedHostSlice<u64>,
    host: *const AtomicU64,
    pub(super) device_address: u64,
    stamp: u32,
}

// SAFETY: `host` points into `memory`, which any thread may use.
unsafe impl Send for Mailbox {}

impl Mailbox {
    /// With room for this many unrounded sums.
    pub(super) fn new(stream: &Arc<CudaStream>, sums: usize) -> Result<Self, DriverError> {
        let (words, mut device_address) = (2 * (1 + sums * WORDS), 0);
        // SAFETY: the words are set at once, and the last call writes one address.
        unsafe {
            let mut memory =
                stream.context().alloc_pinned_with_flags(words, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            let host: *mut u64 = memory.as_mut_ptr()?;
            host.write_bytes(0, words);
            sys::cuMemHostGetDevicePointer_v2(&raw mut device_address, host.cast(), 0).result()?;
            Ok(Self { stream: stream.clone(), memory, host: host.cast(), device_address, stamp: 0 })
        }
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the words are set, aligned and live, and the device writes each in one piece.
        unsafe { std::slice::from_raw_parts(self.host, self.memory.len()) }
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

    /// Waits for the sums of the launch that has the last stamp.
    pub(super) fn deliver(&self, sums: usize, sink: &mut dyn Sink) -> Result<(), DriverError> {
        if sink.rounding().is_some() {
            return (0..sums).try_for_each(|sum| self.value(sum).map(|bits| sink.take_bits(bits)));
        }
        let window = self.value(0)?;
        let (first, len) = (window as u32 as usize, (window >> 32) as usize);
        let words = &mut [0; WORDS][..len];
        for sum in 0..sums {
            for (k, word) in words.iter_mut().enumerate() {
                *word = self.value(1 + sum * len + k)? as i64;
            }
            sink.take(Window { first, words });
        }
        Ok(())
    }

    fn value(&self, position: usize) -> Result<u64, DriverError> {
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
            // SAFETY: the stream is live.
            match unsafe { sys::cuStreamQuery(self.stream.cu_stream()) } {
                CUresult::CUDA_ERROR_NOT_READY => std::thread::yield_now(),
                CUresult::CUDA_SUCCESS => {
                    return poll().ok_or(DriverError(CUresult::CUDA_ERROR_UNKNOWN));
                }
                error => return Err(DriverError(error)),
            }
        }
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        // The last kernel may still be on its way out, and pinned memory is freed at once.
        let _ = self.stream.synchronize();
    }
}
