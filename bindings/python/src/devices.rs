//! The back ends, which are opened once and shared by all threads.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use latsum::{Cpu, Cuda, Result};
use latsum_erased::Device;
use pyo3::Python;

/// Each process has its own, since a fork leaves a pool without its threads.
static OPEN: Mutex<BTreeMap<(u32, Option<usize>), Device>> = Mutex::new(BTreeMap::new());

/// The GPU with this ordinal, or else the CPU. Holding the GIL keeps a fork out of the lock.
pub(crate) fn open(_: Python<'_>, gpu: Option<usize>) -> Result<Device> {
    let (mut open, key) =
        (OPEN.lock().unwrap_or_else(PoisonError::into_inner), (std::process::id(), gpu));
    if let Some(device) = open.get(&key) {
        return Ok(device.clone());
    }
    let is_forked = open.keys().any(|&(process, _)| process != key.0);
    let device = match gpu {
        Some(ordinal) => Device::Cuda(aside(|| {
            // SAFETY: the legacy default stream lasts as long as the context.
            unsafe { Cuda::on_stream(ordinal, std::ptr::null_mut()) }
        })?),
        None if is_forked => Device::Cpu(Cpu::new().with_threads(Cpu::new().threads())?),
        None => {
            // Asking starts the global pool now, so that no fork finds it half made.
            Cpu::new().threads();
            Device::Cpu(Cpu::new())
        }
    };
    Ok(open.entry(key).or_insert(device).clone())
}

/// Works on a thread of its own, which leaves the caller's current GPU as it is.
pub(crate) fn aside<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    std::thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
