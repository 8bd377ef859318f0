//! How much more memory this process can have.
//!
//! A limit on the address space makes an allocation fail, which aborts most of Rust's. A lack of
//! memory, or a job's limit on it, lets the allocation succeed and has the process killed later.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::MmapMut;
use sysinfo::System;

use super::cgroup::{self, Free};
use crate::error::{Error, Result};

/// A trial mapping costs too much for smaller requests.
const LEAST_CHECKED: usize = 256 << 10;

/// Address space that is kept for the small allocations of a call, which are not checked.
const MARGIN: usize = 16 << 20;

/// The system is asked for its free memory each time that requests add up to this.
const BYTES_PER_QUERY: usize = 64 << 20;

/// Checks that so many more bytes can be allocated and written.
pub fn check_room(bytes: usize) -> Result<()> {
    static SINCE_QUERY: AtomicUsize = AtomicUsize::new(0);
    if bytes < LEAST_CHECKED {
        return Ok(());
    }
    check_address_space(bytes)?;
    if SINCE_QUERY.fetch_add(bytes, Ordering::Relaxed) + bytes >= BYTES_PER_QUERY {
        if free_memory().is_some_and(|free| bytes > free) {
            return Err(out_of_memory(bytes));
        }
        SINCE_QUERY.store(0, Ordering::Relaxed);
    }
    Ok(())
}

/// The same for bytes of which few will be written, such as those of a stack.
pub fn check_address_space(bytes: usize) -> Result<()> {
    if can_map(bytes) { Ok(()) } else { Err(out_of_memory(bytes)) }
}

fn can_map(bytes: usize) -> bool {
    MmapMut::map_anon(bytes.saturating_add(MARGIN)).is_ok()
}

/// The error for a request that was refused. Less than that is available, whatever the cause.
pub(super) fn out_of_memory(bytes: usize) -> Error {
    let free = free_memory().map_or(usize::MAX, |free| free.saturating_add(1));
    let (mut available, mut refused) = (0, bytes.min(free));
    while refused - available > 1 {
        let middle = available.midpoint(refused);
        *(if can_map(middle) { &mut available } else { &mut refused }) = middle;
    }
    Error::HostMemory { bytes, available }
}

fn free_memory() -> Option<usize> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let machine = Free { memory: system.available_memory(), swap: system.free_swap() };
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    // A system that does not tell reports zeros.
    (system.total_memory() > 0)
        .then(|| cgroup::free_bytes(machine, &groups, Path::new("/sys/fs/cgroup")) as usize)
}
