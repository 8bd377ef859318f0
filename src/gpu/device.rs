//! What all streams on one GPU share: its driver, and its kernels.

use std::any::TypeId;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Arc, Mutex, RwLock};

use super::codegen::MAX_THREADS;
use super::disk_cache;
use super::driver::{Driver, Handle, Outcome, Properties, Runtime};
use crate::base::{Stack, unpoisoned, with_default_float_mode};
use crate::error::{Error, Result};
use crate::work::KeyBytes;

/// The compiler's time grows faster than a kernel's length, so a longer one would seem to hang.
const MOST_LINES: usize = 1 << 17;

/// Devices stay open, so that their kernels outlive any one stream.
static DEVICES: Mutex<BTreeMap<(Runtime, usize), Arc<Device>>> = Mutex::new(BTreeMap::new());

pub(super) struct Device {
    driver: Box<dyn Driver>,
    pub(super) properties: Properties,
    kernels: RwLock<HashMap<(TypeId, KeyBytes), Arc<Kernel>>>,
    /// Each kernel is built once. This is a lock of its own, so that warm kernels do not wait for that.
    building: Mutex<()>,
}

pub(super) struct Kernel {
    pub(super) handle: Handle,
    /// The size of its `Arguments`, which its source asserts.
    pub(super) argument_bytes: usize,
    /// How many blocks fill the device, by the number of threads in a block: a whole number of warps.
    pub(super) resident_blocks: BTreeMap<usize, usize>,
    source: String,
}

pub(crate) fn present_count(runtime: Runtime) -> Result<usize> {
    with_default_float_mode(|| runtime.count())
}

/// The GPUs, or the reason why none is usable.
pub(crate) fn usable_count(runtime: Runtime) -> Result<usize> {
    with_default_float_mode(|| {
        let count = runtime.count()?;
        // Which compiler to advise depends on the GPU.
        if runtime.has_compiler()? { Ok(count) } else { Device::get(runtime, 0).map(|_| count) }
    })
}

impl Device {
    pub(super) fn get(runtime: Runtime, ordinal: usize) -> Result<Arc<Self>> {
        let count = present_count(runtime)?;
        if ordinal >= count {
            let reason = format!("there is no GPU {ordinal}: the last is GPU {}", count - 1);
            return Err(Error::NoGpu { reason });
        }
        let mut devices = unpoisoned(DEVICES.lock());
        if let Some(device) =
            devices.get(&(runtime, ordinal)).filter(|device| device.check_alive().is_ok())
        {
            return Ok(device.clone());
        }
        let (driver, properties) = with_default_float_mode(|| runtime.open(ordinal))?;
        let (kernels, building) = Default::default();
        let device = Arc::new(Self { driver, properties, kernels, building });
        // One that was reset has nothing left to release.
        std::mem::forget(devices.insert((runtime, ordinal), device.clone()));
        Ok(device)
    }

    pub(super) fn check_alive(&self) -> Result<()> {
        with_default_float_mode(|| self.driver.check_alive())
    }

    pub(super) fn current(&self) -> Option<Handle> {
        with_default_float_mode(|| self.driver.current())
    }

    pub(super) fn restore(&self, current: Handle) {
        with_default_float_mode(|| self.driver.restore(current));
    }

    /// The one way to work with the driver. That does arithmetic of its own, which must not trap or flush.
    pub(super) fn call<T>(
        &self,
        action: &'static str,
        work: impl FnOnce(&dyn Driver) -> Outcome<T>,
    ) -> Result<T> {
        with_default_float_mode(|| self.driver.make_current().and_then(|()| work(&*self.driver)))
            .map_err(|reason| Error::Gpu { action, reason })
    }

    /// For a `drop`. Programs reset the GPU as they end, and may free what they have only then.
    pub(super) fn clean_up(&self, work: impl FnOnce(&dyn Driver) -> Outcome<()>) {
        _ = self.check_alive().and_then(|()| self.call("clean up", work));
    }

    /// The kernel of a function. Its source must depend only on the `variant` and the warp size. That
    /// is written on the first call, on `stack`.
    pub(super) fn kernel(
        &self,
        (function, variant): (TypeId, impl Hash),
        argument_bytes: usize,
        stack: Stack,
        source: &dyn Fn(usize) -> String,
    ) -> Result<Arc<Kernel>> {
        let mut key = (function, KeyBytes(Vec::with_capacity(256)));
        variant.hash(&mut key.1);
        let source = || {
            let text = stack.run(|| source(self.properties.warp_size))?;
            Ok::<_, Error>(format!("{text}static_assert(sizeof(Arguments) == {argument_bytes});\n"))
        };
        let cached = || unpoisoned(self.kernels.read()).get(&key).cloned();
        if let Some(kernel) = cached() {
            debug_assert!(kernel.source == source()?, "a kernel depends on more than its key");
            return Ok(kernel);
        }
        let _turn = unpoisoned(self.building.lock());
        if let Some(kernel) = cached() {
            return Ok(kernel);
        }
        let kernel = Arc::new(self.build(source()?, argument_bytes)?);
        unpoisoned(self.kernels.write()).insert(key, kernel.clone());
        Ok(kernel)
    }

    fn build(&self, source: String, argument_bytes: usize) -> Result<Kernel> {
        let Properties { compiler, warp_size, multiprocessors, .. } = &self.properties;
        let entry = disk_cache::Entry::new(compiler, &source);
        let load = |binary: &[u8]| self.call("load a kernel", |driver| driver.load(binary));
        let handle = match entry.read().and_then(|binary| load(&binary).ok()) {
            Some(handle) => handle,
            None => load(&self.compile(&source).inspect(|binary| entry.write(binary))?)?,
        };
        let mut resident_blocks = BTreeMap::new();
        for threads in (*warp_size..=MAX_THREADS).step_by(*warp_size) {
            let blocks = self.call("load a kernel", |driver| driver.occupancy(handle, threads))?;
            resident_blocks.insert(threads, blocks.max(1) * multiprocessors);
        }
        Ok(Kernel { handle, argument_bytes, resident_blocks, source })
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        self.call("compile a kernel", |driver| match source.lines().count() {
            ..=MOST_LINES => driver.compile(source),
            lines => Err(format!(
                "it has {lines} lines, and the limit is {MOST_LINES}: a body's loops are unrolled, \
                 so work on fewer reals at a time"
            )),
        })
    }
}
