//! The back ends, which all threads share.

use std::collections::BTreeMap;
use std::sync::Mutex;

use latsum::internal::Visit;
use latsum::{Cpu, Cuda, Hip};
use latsum_erased::{Device, Failure};
use pyo3::prelude::*;

use crate::errors::raised;
use crate::package::ask;
use crate::worker;

/// Nobody waits for this lock, as a fork may have left it locked for ever.
static GPUS: Mutex<BTreeMap<(usize, Option<bool>), Cuda>> = Mutex::new(BTreeMap::new());

/// The GPU with this ordinal, or else the CPU. If no array tells whether that is AMD's, NVIDIA's come first.
pub(crate) fn open(py: Python<'_>, gpu: Option<usize>, is_hip: Option<bool>) -> PyResult<Device> {
    let Some(ordinal) = gpu else { return Ok(Device::Cpu(Cpu::new())) };
    if let Some(gpu) = GPUS.try_lock().ok().and_then(|open| open.get(&(ordinal, is_hip)).cloned()) {
        return Ok(Device::Cuda(gpu));
    }
    ask(py, "load_nvrtc", ())?;
    let gpu = worker::run(py, move || {
        let is_hip =
            is_hip.unwrap_or_else(|| Cuda::device_count().is_err() && Hip::device_count().is_ok());
        let open = if is_hip { Hip::on_stream } else { Cuda::on_stream };
        // SAFETY: the legacy default stream lasts as long as the context.
        unsafe { open(ordinal, std::ptr::null_mut()) }
    })?;
    if let Ok(mut open) = GPUS.try_lock() {
        open.insert((ordinal, is_hip), gpu.clone());
    }
    Ok(Device::Cuda(gpu))
}

/// While it lasts, work on a GPU may make that the current one.
pub(crate) fn visit(device: &Device) -> PyResult<Option<Visit>> {
    let Device::Cuda(gpu) = device else { return Ok(None) };
    Visit::new(gpu).map(Some).map_err(|error| failed(Some(gpu.ordinal()), error))
}

/// Raises the failure of a call. A GPU that has failed, say by a reset, is opened anew by the next.
pub(crate) fn failed(gpu: Option<usize>, failure: impl Into<Failure>) -> PyErr {
    let failure = failure.into();
    if let (Some(ordinal), Failure::Latsum(latsum::Error::Gpu { .. })) = (gpu, &failure) {
        drop(GPUS.try_lock().map(|mut open| open.retain(|&(own, _), _| own != ordinal)));
    }
    raised(failure)
}
