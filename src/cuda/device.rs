//! Finding GPUs, and what all streams on one of them share.

use std::collections::{BTreeMap, HashMap};
use std::process;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, RwLock};

use cudarc::driver::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, CU_DEVICE_ATTRIBUTE_WARP_SIZE,
};
use cudarc::driver::sys::{self, CUcontext, CUresult};
use cudarc::driver::{CudaContext, CudaFunction, DriverError};
use cudarc::nvrtc::Ptx;

use super::compiler::Compiler;
use super::kernel_key::KernelKey;
use super::nvrtc::{Nvrtc, Version};
use super::source::MAX_THREADS;
use super::{describe, disk_cache, failed_to};
use crate::cpu::{Stack, with_default_float_mode};
use crate::{Error, Result};

/// Devices stay open, so that their kernels outlive any one stream.
static DEVICES: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());

pub(super) struct Device {
    pub(super) context: Arc<CudaContext>,
    /// A reset keeps the context's handle, and changes this.
    context_id: Option<u64>,
    pub(super) name: String,
    pub(super) total_memory: usize,
    pub(super) warp_size: usize,
    pub(super) multiprocessors: usize,
    compiler: Compiler,
    kernels: RwLock<HashMap<KernelKey, Arc<Kernel>>>,
    /// Each kernel is built once, as unloading a second copy could pull it from under a launch.
    /// This is a lock of its own, so that warm kernels do not wait for the compiler.
    building: Mutex<()>,
}

pub(super) struct Kernel {
    pub(super) function: CudaFunction,
    /// How many blocks fill the device, by the number of threads in a block.
    resident_blocks: BTreeMap<usize, usize>,
    source: String,
}

impl Kernel {
    /// `threads` is a whole number of warps.
    pub(super) fn resident_blocks(&self, threads: usize) -> usize {
        self.resident_blocks[&threads]
    }
}

/// The GPUs, or the reason why none is usable.
pub(super) fn usable_count() -> Result<usize> {
    let count = count()?;
    // Which NVRTC to advise depends on the GPU.
    if Nvrtc::installed()?.next().is_none() {
        Device::get(0)?;
    }
    Ok(count)
}

fn count() -> Result<usize> {
    let no_gpu = |reason: &str| Error::NoGpu { reason: reason.into() };
    // cudarc panics at the first call into a library that is missing.
    // SAFETY: loading NVIDIA's driver runs only its own initialisers.
    if PROCESS.load(Ordering::Acquire) == 0 && !unsafe { sys::is_culib_present() } {
        return Err(no_gpu("the NVIDIA driver's library (libcuda) was not found"));
    }
    check_process()?;
    let count = CudaContext::device_count()
        .map_err(|error| no_gpu(&format!("the NVIDIA driver says: {}", describe(error))))?;
    if count == 0 {
        return Err(no_gpu("the NVIDIA driver finds no device"));
    }
    Ok(count as usize)
}

/// The process that has started the driver, or 0.
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// The driver does not work in a fork of that process, where latsum's locks may be held for ever too.
fn check_process() -> Result<()> {
    let process = process::id();
    if PROCESS.load(Ordering::Acquire) == 0 {
        _ = PROCESS.compare_exchange(0, process, Ordering::AcqRel, Ordering::Acquire);
    }
    if PROCESS.load(Ordering::Acquire) == process {
        return Ok(());
    }
    let reason = "this process is a fork of one that has used CUDA: start it anew instead";
    Err(Error::NoGpu { reason: reason.into() })
}

/// There is none after a reset, until the context is used again, nor with a driver before CUDA 12.
fn id_of(context: &CudaContext) -> Option<u64> {
    type GetId = unsafe extern "C" fn(CUcontext, &mut u64) -> CUresult;
    // SAFETY: the driver is loaded, and stays so. This is the type in cuda.h.
    static GET_ID: LazyLock<Option<GetId>> =
        LazyLock::new(|| unsafe { sys::culib().get(b"cuCtxGetId").ok().map(|function| *function) });
    let mut id = 0;
    // SAFETY: the handle of a primary context stays valid for as long as it is retained.
    unsafe { (*GET_ID)?(context.cu_ctx(), &mut id) }.result().ok().map(|()| id)
}

fn driver_version() -> Result<Version, DriverError> {
    let mut version = 0;
    // SAFETY: the call writes one integer.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
    Ok(Version(version / 1000, version % 1000 / 10))
}

impl Device {
    pub(super) fn get(ordinal: usize) -> Result<Arc<Self>> {
        let count = count()?;
        if ordinal >= count {
            let reason = format!("there is no GPU {ordinal}: the last is GPU {}", count - 1);
            return Err(Error::NoGpu { reason });
        }
        let mut devices = DEVICES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(device) = devices.get(&ordinal).filter(|device| !device.was_reset()) {
            return Ok(device.clone());
        }
        let device = Arc::new(with_default_float_mode(|| Self::open(ordinal))?);
        // The kernels of one that was reset are gone, and must not be unloaded again.
        std::mem::forget(devices.insert(ordinal, device.clone()));
        Ok(device)
    }

    fn open(ordinal: usize) -> Result<Self> {
        let failed = |error| Error::NoGpu {
            reason: format!("GPU {ordinal} does not open: {}", describe(error)),
        };
        let context = CudaContext::new(ordinal).map_err(failed)?;
        // SAFETY: a buffer is only ever used on the stream that allocated it.
        unsafe { context.disable_event_tracking() };
        let count = |attribute| context.attribute(attribute).map(|n| n as usize).map_err(failed);
        let (major, minor) = context.compute_capability().map_err(failed)?;
        Ok(Self {
            context_id: id_of(&context),
            name: context.name().map_err(failed)?,
            total_memory: context.total_mem().map_err(failed)?,
            warp_size: count(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            multiprocessors: count(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            compiler: Compiler::new(10 * major + minor, driver_version().map_err(failed)?)?,
            kernels: RwLock::default(),
            building: Mutex::default(),
            context,
        })
    }

    fn was_reset(&self) -> bool {
        id_of(&self.context) != self.context_id
    }

    /// Checks that its handles, and those of its streams and memory, still stand for something.
    pub(super) fn check_alive(&self) -> Result<()> {
        check_process()?;
        if self.was_reset() {
            let reason = "it was reset after this back end was made, so make a new one".into();
            return Err(Error::Gpu { action: "queue work", reason });
        }
        Ok(())
    }

    /// The kernel for `key`. `source` is needed only on the first call, and runs on `stack`.
    pub(super) fn kernel(
        &self,
        key: KernelKey,
        stack: Stack,
        source: impl Fn() -> String,
    ) -> Result<Arc<Kernel>> {
        let cached =
            || self.kernels.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned();
        if let Some(kernel) = cached() {
            debug_assert!(
                kernel.source == stack.run(&source)?,
                "a kernel depends on more than its key"
            );
            return Ok(kernel);
        }
        let _turn = self.building.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = cached() {
            return Ok(kernel);
        }
        let source = stack.run(source)?;
        // The compilers fold constants, on this thread.
        let kernel = Arc::new(with_default_float_mode(|| self.build(source))?);
        self.kernels.write().unwrap_or_else(PoisonError::into_inner).insert(key, kernel.clone());
        Ok(kernel)
    }

    fn build(&self, source: String) -> Result<Kernel> {
        let entry = disk_cache::Entry::new(&self.compiler.identity(), &source);
        if let Some(kernel) = entry.read().and_then(|binary| self.load(binary, &source).ok()) {
            return Ok(kernel);
        }
        let binary = self.compiler.compile(&source)?;
        entry.write(&binary);
        self.load(binary, &source).map_err(failed_to("load a kernel"))
    }

    fn load(&self, binary: Vec<u8>, source: &str) -> Result<Kernel, DriverError> {
        let function =
            self.context.load_module(Ptx::from_binary(binary))?.load_function("kernel")?;
        let mut resident_blocks = BTreeMap::new();
        for threads in (self.warp_size..=MAX_THREADS).step_by(self.warp_size) {
            let blocks =
                function.occupancy_max_active_blocks_per_multiprocessor(threads as u32, 0, None)?;
            resident_blocks.insert(threads, blocks.max(1) as usize * self.multiprocessors);
        }
        Ok(Kernel { function, resident_blocks, source: source.into() })
    }
}
