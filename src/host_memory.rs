//! Host allocations that fail with an error, where `Vec` would abort or the kernel would kill.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, PoisonError};

use memmap2::MmapMut;
use rayon::prelude::*;
use sysinfo::System;

use crate::{Error, Result};

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

/// Smaller requests are not worth asking the system about.
const LARGE: usize = 64 << 20;

/// Page-aligned bytes.
pub(crate) struct HostBuffer(MmapMut);

impl HostBuffer {
    pub(crate) fn zeroed(bytes: usize) -> Result<Self> {
        let mut buffer = Self::untouched(bytes)?;
        if bytes >= HUGE_PAGE {
            // Touched pages count in the next check, and spread over the threads' memory nodes.
            buffer
                .par_chunks_mut(HUGE_PAGE)
                .for_each(|pages| pages.iter_mut().step_by(PAGE).for_each(|byte| *byte = 0));
        }
        Ok(buffer)
    }

    fn untouched(bytes: usize) -> Result<Self> {
        check_room(bytes)?;
        let map = MmapMut::map_anon(bytes).map_err(|_| out_of_memory(bytes))?;
        #[cfg(target_os = "linux")]
        if bytes >= HUGE_PAGE {
            // Only a hint: without huge pages the buffer is just slower.
            _ = map.advise(memmap2::Advice::HugePage);
        }
        Ok(Self(map))
    }
}

impl Deref for HostBuffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for HostBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

/// Bytes with any contents, for one call. They are kept for the next, as fresh pages would cost
/// several times what is done with them.
pub(crate) struct Scratch {
    /// Only `drop` takes it.
    buffer: Option<HostBuffer>,
    len: usize,
}

static IDLE: Mutex<Vec<HostBuffer>> = Mutex::new(Vec::new());
const MOST_IDLE: usize = 8;

impl Scratch {
    pub(crate) fn new(len: usize) -> Result<Self> {
        let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
        let fitting = (0..idle.len()).filter(|&k| idle[k].len() >= len);
        let buffer = match fitting.min_by_key(|&k| idle[k].len()) {
            Some(k) => idle.remove(k),
            None => {
                // The new one can serve in the place of any.
                _ = idle.pop();
                HostBuffer::untouched(len)?
            }
        };
        Ok(Self { buffer: Some(buffer), len })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
        if idle.len() < MOST_IDLE {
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
pub(crate) fn reserve<T>(len: usize) -> Result<Vec<T>> {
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

/// Linux grants more than it has, and ends the process when the pages are touched.
pub(crate) fn check_room(bytes: usize) -> Result<()> {
    if bytes >= LARGE && available().is_some_and(|available| bytes > available) {
        return Err(out_of_memory(bytes));
    }
    Ok(())
}

fn available() -> Option<usize> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let in_container = system.cgroup_limits().map(|c| c.total_memory.saturating_sub(c.rss));
    let memory = system.available_memory().min(in_container.unwrap_or(u64::MAX));
    // A system that does not tell reports zeros.
    (system.total_memory() > 0).then(|| (memory + system.free_swap()) as usize)
}

fn out_of_memory(bytes: usize) -> Error {
    Error::HostMemory { bytes, available: available().unwrap_or(0) }
}
