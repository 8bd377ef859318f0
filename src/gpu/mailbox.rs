//! A *mailbox* is pinned host memory that a kernel writes its results to. This is the
//! host's half of `mailbox.cuh`.
//!
//! A value comes as two words, each holding half of it and the stamp of its launch. So no value
//! can be mistaken for "not ready", or for that of an earlier launch.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::memory::DeviceBuffer;
use super::pinned::PinnedMemory;
use super::stream::Stream;
use crate::error::Result;

/// Asking the driver is slower than polling, and would delay a short kernel's result.
const POLLS_PER_QUERY: usize = 1 << 12;

/// Pinning memory is slow, so small mailboxes are made this many values at a time.
const LEAST_PAGE_VALUES: usize = 1 << 12;

/// The memory of some mailboxes.
struct Page {
    stream: Arc<Stream>,
    mapped: PinnedMemory,
    resident: DeviceBuffer,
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
    pub(super) fn batch(stream: &Arc<Stream>, len: usize) -> Result<Vec<Self>> {
        let count = LEAST_PAGE_VALUES.div_ceil(len);
        let bytes = count * len * size_of::<u64>();
        let (mapped, resident) = (
            PinnedMemory::zeroed(&stream.device, 2 * bytes)?,
            DeviceBuffer::zeroed(stream, bytes)?,
        );
        let page = Arc::new(Page { stream: stream.clone(), mapped, resident });
        Ok((0..count).map(|k| Self { page: page.clone(), first: k * len, len, stamp: 0 }).collect())
    }

    pub(super) fn device_address(&self) -> u64 {
        self.page.mapped.device_address + (2 * self.first * size_of::<u64>()) as u64
    }

    pub(super) fn resident_address(&self) -> u64 {
        self.page.resident.address() + (self.first * size_of::<u64>()) as u64
    }

    fn words(&self) -> &[AtomicU64] {
        let all = self.page.mapped.host.as_ptr().cast::<AtomicU64>();
        // SAFETY: the words are set, aligned and live, and the device writes each in one piece.
        unsafe { std::slice::from_raw_parts(all.add(2 * self.first), 2 * self.len) }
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
    pub(super) fn value(&self, position: usize) -> Result<u64> {
        let [low, high] = [0, 1].map(|half| &self.words()[2 * position + half]);
        Ok(u64::from(self.wait_for(low)?) | u64::from(self.wait_for(high)?) << 32)
    }

    /// Polling sees a result sooner than synchronising does, but has to look out for errors.
    fn wait_for(&self, word: &AtomicU64) -> Result<u32> {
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
            let Stream { device, handle, .. } = &*self.page.stream;
            let last_look =
                device.call("run a kernel", |driver| match driver.is_idle(*handle)? {
                    true => poll().map(Some).ok_or_else(|| "it has ended with no result".into()),
                    false => Ok(None),
                });
            if let Some(half) = last_look? {
                return Ok(half);
            }
            std::thread::yield_now();
        }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // The last kernel may still be on its way out, and pinned memory is freed at once.
        self.stream.device.clean_up(|driver| driver.wait_for_stream(self.stream.handle));
    }
}
