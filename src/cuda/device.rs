//! Finding GPUs, and what all streams on one of them share.

use std::any::TypeId;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use cudarc::driver::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, CU_DEVICE_ATTRIBUTE_WARP_SIZE,
};
use cudarc::driver::{CudaContext, CudaFunction, DriverError};
use cudarc::nvrtc::Ptx;

use super::compiler::Compiler;
use super::source::MAX_THREADS;
use super::{describe, disk_cache, failed_to};
use crate::{Error, Result};

/// Devices stay open, so that their kernels outlive any one stream.
static DEVICES: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());

pub(super) struct Device {
    pub(super) context: Arc<CudaContext>,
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

/// All that a kernel's source depends on, besides the device: a type, and its variant.
pub(super) type KernelKey = (TypeId, Vec<usize>);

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

pub(super) fn count() -> Result<usize> {
    let no_gpu = |reason: &str| Error::NoGpu { reason: reason.into() };
    // cudarc panics at the first call into a library that is missing.
    // SAFETY: loading NVIDIA's driver runs only its own initialisers.
    if !unsafe { cudarc::driver::sys::is_culib_present() } {
        return Err(no_gpu("the NVIDIA driver's library (libcuda) was not found"));
    }
    let count = CudaContext::device_count()
        .map_err(|error| no_gpu(&format!("the NVIDIA driver says: {}", describe(error))))?;
    if count == 0 {
        return Err(no_gpu("the NVIDIA driver finds no device"));
    }
    // SAFETY: as above, for NVRTC.
    if !unsafe { cudarc::nvrtc::sys::is_culib_present() } {
        return Err(no_gpu(
            "NVRTC (libnvrtc) was not found: install the CUDA toolkit or the nvidia-cuda-nvrtc \
             wheel, and put the library's folder on LD_LIBRARY_PATH",
        ));
    }
    Ok(count as usize)
}

impl Device {
    pub(super) fn get(ordinal: usize) -> Result<Arc<Self>> {
        let mut devices = DEVICES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(device) = devices.get(&ordinal) {
            return Ok(device.clone());
        }
        let count = count()?;
        if ordinal >= count {
            let reason = format!("there is no GPU {ordinal}: the last is GPU {}", count - 1);
            return Err(Error::NoGpu { reason });
        }
        let device = Self::open(ordinal).map_err(|error| Error::NoGpu {
            reason: format!("GPU {ordinal} does not open: {}", describe(error)),
        })?;
        device.compiler.check_support()?;
        Ok(devices.entry(ordinal).or_insert(Arc::new(device)).clone())
    }

    fn open(ordinal: usize) -> Result<Self, DriverError> {
        let context = CudaContext::new(ordinal)?;
        // SAFETY: a buffer is only ever used on the stream that allocated it.
        unsafe { context.disable_event_tracking() };
        Ok(Self {
            name: context.name()?,
            total_memory: context.total_mem()?,
            warp_size: context.attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE)? as usize,
            multiprocessors: context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            compiler: Compiler::new(context.compute_capability()?),
            kernels: RwLock::default(),
            building: Mutex::default(),
            context,
        })
    }

    /// The kernel for `key`. `source` is needed only on the first call.
    pub(super) fn kernel(
        &self,
        key: KernelKey,
        source: impl Fn() -> String,
    ) -> Result<Arc<Kernel>> {
        let cached =
            || self.kernels.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned();
        if let Some(kernel) = cached() {
            debug_assert!(kernel.source == source(), "a kernel depends on more than its key");
            return Ok(kernel);
        }
        let _turn = self.building.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = cached() {
            return Ok(kernel);
        }
        let kernel = Arc::new(self.build(source())?);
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
