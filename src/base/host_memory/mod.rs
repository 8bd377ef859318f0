//! Host allocations that fail with an error, where `Vec` would abort or the kernel would kill.

mod cgroup;
mod room;

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use latsum_lattice::Site;
use memmap2::MmapMut;

use self::room::out_of_memory;
pub use self::room::{check_address_space, check_room};
use super::{parallel, unpoisoned};
use crate::error::Result;

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

/// What the allocator may add to a small block.
const BLOCK_OVERHEAD: usize = 32;

/// The pages in one way of a second-level cache.
const PAGES_PER_WAY: usize = 32;

/// Page-aligned bytes.
pub(crate) struct HostBuffer {
    map: MmapMut,
    start: usize,
}

impl Deref for HostBuffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map[self.start..]
    }
}

impl DerefMut for HostBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.map[self.start..]
    }
}

impl HostBuffer {
    /// It uses rayon, so call it within `Memory::on_host`.
    pub(crate) fn zeroed(bytes: usize) -> Result<Self> {
        let mut buffer = Self::untouched(bytes)?;
        if bytes >= HUGE_PAGE {
            // Touched pages count in the next check, and spread over the threads' memory nodes.
            let touch =
                |pages: &mut [u8]| pages.iter_mut().step_by(PAGE).for_each(|byte| *byte = 0);
            parallel::for_each(buffer.chunks_mut(HUGE_PAGE), touch);
        }
        Ok(buffer)
    }

    fn untouched(bytes: usize) -> Result<Self> {
        check_room(bytes)?;
        // If all fields of a basis started a huge page, their sites would fight for the same sets of the cache.
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let number = if bytes >= HUGE_PAGE { MADE.fetch_add(1, Relaxed) } else { 0 };
        let start = number % PAGES_PER_WAY * PAGE;
        let map =
            MmapMut::map_anon(bytes.saturating_add(start)).map_err(|_| out_of_memory(bytes))?;
        #[cfg(target_os = "linux")]
        if bytes >= HUGE_PAGE {
            // Only a hint: without huge pages the buffer is just slower.
            _ = map.advise(memmap2::Advice::HugePage);
        }
        Ok(Self { map, start })
    }
}

/// Bytes with any contents, for one call. They are kept for the next, as fresh pages would cost
/// several times what is done with them.
pub(crate) struct Scratch {
    /// Only `drop` takes it.
    buffer: Option<HostBuffer>,
    len: usize,
    is_kept: bool,
}

static IDLE: Mutex<Vec<HostBuffer>> = Mutex::new(Vec::new());
const MOST_IDLE: usize = 8;

/// One thread clears more than this no sooner than a team gets fresh pages.
const MOST_CLEARED_BYTES: usize = 32 << 20;

impl Scratch {
    pub(crate) fn new(len: usize) -> Result<Self> {
        let mut idle = unpoisoned(IDLE.lock());
        let fitting = (0..idle.len()).filter(|&k| idle[k].len() >= len);
        let buffer = match fitting.min_by_key(|&k| idle[k].len()) {
            Some(k) => idle.remove(k),
            None => {
                // The new one can serve in the place of any.
                _ = idle.pop();
                HostBuffer::untouched(len)?
            }
        };
        Ok(Self { buffer: Some(buffer), len, is_kept: true })
    }

    pub(crate) fn zeroed(len: usize) -> Result<Self> {
        if len > MOST_CLEARED_BYTES {
            return Ok(Self { buffer: Some(HostBuffer::untouched(len)?), len, is_kept: false });
        }
        let mut scratch = Self::new(len)?;
        scratch.fill(0);
        Ok(scratch)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut idle = unpoisoned(IDLE.lock());
        if self.is_kept && idle.len() < MOST_IDLE {
            idle.extend(self.buffer.take());
        }
    }
}

impl Deref for Scratch {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.buffer.as_ref().map_or(&[], |buffer| &buffer[..self.len])
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [u8] {
        self.buffer.as_mut().map_or(&mut [], |buffer| &mut buffer[..self.len])
    }
}

/// An empty `Vec` with room for `len` items.
pub fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    check_room(bytes)?;
    let mut items = Vec::new();
    items.try_reserve_exact(len).map_err(|_| out_of_memory(bytes))?;
    Ok(items)
}

pub(crate) fn filled<T: Clone>(item: T, len: usize) -> Result<Vec<T>> {
    let mut items = reserve(len)?;
    items.resize(len, item);
    Ok(items)
}

pub(crate) fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    collect_rows(0, items)
}

/// The same for items that each allocate so many bytes of their own as they are made.
pub(crate) fn collect_rows<T>(
    row_bytes: usize,
    rows: impl ExactSizeIterator<Item = T>,
) -> Result<Vec<T>> {
    let mut all = reserve_rows(rows.len(), row_bytes)?;
    all.extend(rows);
    Ok(all)
}

/// An empty `Vec` with room for such items.
pub(crate) fn reserve_rows<T>(len: usize, row_bytes: usize) -> Result<Vec<T>> {
    if row_bytes > 0 {
        check_room(len.saturating_mul(self::row_bytes::<T>(row_bytes)))?;
    }
    reserve(len)
}

/// All that a `T` takes which allocates so many bytes.
pub(crate) fn row_bytes<T>(allocated: usize) -> usize {
    allocated.saturating_add(size_of::<T>() + BLOCK_OVERHEAD)
}

/// What a site object of so many reals allocates for itself.
pub(crate) fn heap_bytes<S: Site>(reals: usize) -> usize {
    if S::FIXED { 0 } else { reals.saturating_mul(size_of::<S::Real>()) }
}
