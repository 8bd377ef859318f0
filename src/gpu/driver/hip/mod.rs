//! AMD's driver, through its HIP runtime.

mod api;
mod libraries;

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::ptr;

use bytemuck::Zeroable;

use self::api::*;
use super::library::Starter;
use super::rtc::Rtc;
use super::{Command, Driver, Handle, Outcome, Properties, Resource, Runtime, STATIC_SHARED_BYTES};
use crate::error::{Error, Result};

static STARTER: Starter = Starter::of("HIP");

struct HipDriver {
    api: &'static Api,
    ordinal: c_int,
    compiler: Rtc,
    options: [String; 3],
}

pub(super) fn count() -> Result<usize> {
    let no_gpu = |reason| Error::NoGpu { reason };
    let (api, mut count) = (libraries::runtime().map_err(no_gpu)?, 0);
    STARTER.check()?;
    // SAFETY: the call writes one integer.
    match api.is_success(unsafe { api.GetDeviceCount(&raw mut count) }, hipErrorNoDevice) {
        Ok(true) if count > 0 => Ok(count as usize),
        Ok(_) => Err(no_gpu("AMD's runtime finds no device".into())),
        Err(reason) => Err(no_gpu(format!("AMD's runtime says: {reason}"))),
    }
}

pub(super) fn open(ordinal: usize) -> Result<(Box<dyn Driver>, Properties)> {
    let no_gpu = |reason| Error::NoGpu { reason };
    let failed = |reason| no_gpu(format!("GPU {ordinal} does not open: {reason}"));
    let api = libraries::runtime().map_err(no_gpu)?;
    // SAFETY: each call writes one value of its type.
    let (version, device) = unsafe {
        let version = api.made(|version| api.RuntimeGetVersion(version)).map_err(failed)?;
        (
            version,
            api.made(|device| api.GetDevicePropertiesR0600(device, ordinal as c_int))
                .map_err(failed)?,
        )
    };
    let (compiler, path) = libraries::compiler(version).map_err(no_gpu)?;
    let text = |bytes| CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy();
    // hiprtc fuses a * b + c unless it is told not to.
    let options = [
        format!("--offload-arch={}", text(&device.gcnArchName)),
        "-ffp-contract=off".into(),
        "-std=c++17".into(),
    ];
    if ![32, 64].contains(&device.warpSize) {
        return Err(failed(format!(
            "its wavefronts have {} lanes, and not 32 or 64",
            device.warpSize
        )));
    }
    let properties = Properties {
        runtime: Runtime::Hip,
        ordinal,
        name: text(&device.name).into(),
        total_memory: device.totalGlobalMem,
        warp_size: device.warpSize as usize,
        multiprocessors: device.multiProcessorCount as usize,
        dynamic_shared_bytes: device.sharedMemPerBlock.saturating_sub(STATIC_SHARED_BYTES),
        has_tensor_chains: false,
        compiler: format!("HIP {version} {path:?} {options:?}"),
    };
    Ok((Box::new(HipDriver { api, ordinal: ordinal as c_int, compiler, options }), properties))
}

impl Api {
    /// What a call writes through its first argument.
    fn made<T: Zeroable>(&self, call: impl FnOnce(*mut T) -> hipError_t) -> Outcome<T> {
        let mut value = T::zeroed();
        self.check(call(&raw mut value)).map(|()| value)
    }
}

fn pointer(address: u64) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address as usize)
}

#[expect(clippy::undocumented_unsafe_blocks, reason = "each is safe as its handles are valid")]
impl Driver for HipDriver {
    /// HIP does not tell of a reset.
    fn check_alive(&self) -> Result<()> {
        STARTER.check()
    }

    fn make_current(&self) -> Outcome<()> {
        self.api.check(unsafe { self.api.SetDevice(self.ordinal) })
    }

    fn current(&self) -> Option<Handle> {
        self.api
            .made(|ordinal| unsafe { self.api.GetDevice(ordinal) })
            .ok()
            .map(|ordinal| Handle(ordinal as usize))
    }

    fn restore(&self, Handle(ordinal): Handle) {
        _ = self.api.check(unsafe { self.api.SetDevice(ordinal as c_int) });
    }

    fn compile(&self, source: &str) -> Outcome<Vec<u8>> {
        self.compiler
            .compile(source, &self.options, "Code")
            .map_err(|why| format!("hiprtc gave {why}"))
    }

    fn load(&self, binary: &[u8]) -> Outcome<Handle> {
        // The runtime may read a code object as late as its first launch, and the module is never unloaded.
        let (api, image) = (self.api, binary.to_vec().leak().as_ptr().cast());
        let module = api.made(|module| unsafe { api.ModuleLoadData(module, image) })?;
        api.made(|kernel| unsafe { api.ModuleGetFunction(kernel, module, c"kernel".as_ptr()) })
            .map(Handle::of)
    }

    fn occupancy(&self, kernel: Handle, threads: usize) -> Outcome<usize> {
        let ask = |blocks| unsafe {
            self.api.ModuleOccupancyMaxActiveBlocksPerMultiprocessor(
                blocks,
                kernel.raw(),
                threads as c_int,
                0,
            )
        };
        Ok(self.api.made(ask)? as usize)
    }

    fn new_stream(&self) -> Outcome<Handle> {
        self.api
            .made(|stream| unsafe { self.api.StreamCreateWithFlags(stream, hipStreamNonBlocking) })
            .map(Handle::of)
    }

    fn new_event(&self) -> Outcome<Handle> {
        self.api
            .made(|event| unsafe { self.api.EventCreateWithFlags(event, hipEventDisableTiming) })
            .map(Handle::of)
    }

    /// AMD marks its allocation in a stream's order as beta.
    fn allocate(&self, _: Option<Handle>, bytes: usize) -> Outcome<Option<u64>> {
        let mut address = ptr::null_mut();
        let fits = self
            .api
            .is_success(unsafe { self.api.Malloc(&raw mut address, bytes) }, hipErrorOutOfMemory)?;
        Ok(fits.then_some(address.expose_provenance() as u64))
    }

    fn allocate_pinned(&self, bytes: usize) -> Outcome<(*mut u8, u64)> {
        // Only coherent memory shows the host a kernel's stores as they are made.
        let (api, flags) =
            (self.api, hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent);
        let host = api.made(|host| unsafe { api.HostMalloc(host, bytes, flags) })?;
        let device = api.made(|device| unsafe { api.HostGetDevicePointer(device, host, 0) })?;
        Ok((host.cast(), device.expose_provenance() as u64))
    }

    fn available_memory(&self) -> Outcome<usize> {
        self.api.made(|free| unsafe { self.api.MemGetInfo(free, &mut 0) })
    }

    fn owner(&self, address: usize) -> Outcome<Option<usize>> {
        let mut found = hipPointerAttribute_t::zeroed();
        let status =
            unsafe { self.api.PointerGetAttributes(&raw mut found, pointer(address as u64)) };
        let is_known = self.api.is_success(status, hipErrorInvalidValue)?;
        let on_device = (found.r#type == hipMemoryTypeDevice).then_some(found.device);
        let owner = if found.isManaged != 0 { Some(self.ordinal) } else { on_device };
        Ok(owner.filter(|_| is_known).map(|ordinal| ordinal as usize))
    }

    unsafe fn submit(&self, stream: Handle, command: Command<'_>) -> Outcome<()> {
        let (api, on) = (self.api, stream.raw());
        let status = unsafe {
            match command {
                Command::Clear { address, bytes } => {
                    api.MemsetAsync(pointer(address), 0, bytes, on)
                }
                Command::Copy { to, from, bytes } => {
                    api.MemcpyAsync(pointer(to), pointer(from), bytes, hipMemcpyDeviceToDevice, on)
                }
                Command::Upload { to, from } => {
                    api.MemcpyAsync(pointer(to), from.cast(), from.len(), hipMemcpyHostToDevice, on)
                }
                Command::Download { to, from } => {
                    api.MemcpyAsync(to.cast(), pointer(from), to.len(), hipMemcpyDeviceToHost, on)
                }
                Command::Launch { blocks, threads, .. }
                    if blocks * threads > c_uint::MAX as usize =>
                {
                    return Err(format!(
                        "{blocks} blocks of {threads} threads are too many for HIP"
                    ));
                }
                Command::Launch { kernel, blocks, threads, shared_bytes, arguments } => {
                    let mut bytes = size_of_val(arguments);
                    let mut extra = [
                        ptr::without_provenance_mut(HIP_LAUNCH_PARAM_BUFFER_POINTER),
                        arguments.as_ptr() as *mut c_void,
                        ptr::without_provenance_mut(HIP_LAUNCH_PARAM_BUFFER_SIZE),
                        (&raw mut bytes).cast(),
                        ptr::without_provenance_mut(HIP_LAUNCH_PARAM_END),
                    ];
                    let [blocks, threads, shared] =
                        [blocks, threads, shared_bytes].map(|count| count as c_uint);
                    let (none, extra) = (ptr::null_mut(), extra.as_mut_ptr());
                    api.ModuleLaunchKernel(
                        kernel.raw(),
                        blocks,
                        1,
                        1,
                        threads,
                        1,
                        1,
                        shared,
                        on,
                        none,
                        extra,
                    )
                }
                Command::Free { address } => {
                    self.wait_for_stream(stream)?;
                    api.Free(pointer(address))
                }
                Command::Record { event } => api.EventRecord(event.raw(), on),
                Command::Await { event } => api.StreamWaitEvent(on, event.raw(), 0),
            }
        };
        api.check(status)
    }

    fn wait_for_stream(&self, stream: Handle) -> Outcome<()> {
        self.api.check(unsafe { self.api.StreamSynchronize(stream.raw()) })
    }

    fn wait_for_event(&self, event: Handle) -> Outcome<()> {
        self.api.check(unsafe { self.api.EventSynchronize(event.raw()) })
    }

    fn is_idle(&self, stream: Handle) -> Outcome<bool> {
        self.api.is_success(unsafe { self.api.StreamQuery(stream.raw()) }, hipErrorNotReady)
    }

    fn is_captured(&self, stream: Handle) -> Outcome<bool> {
        let mut capture = hipStreamCaptureStatusNone;
        let status = unsafe { self.api.StreamIsCapturing(stream.raw(), &raw mut capture) };
        Ok(!self.api.is_success(status, hipErrorStreamCaptureImplicit)?
            || capture != hipStreamCaptureStatusNone)
    }

    unsafe fn release(&self, resource: Resource) -> Outcome<()> {
        self.api.check(match resource {
            Resource::Stream(stream) => unsafe { self.api.StreamDestroy(stream.raw()) },
            Resource::Event(event) => unsafe { self.api.EventDestroy(event.raw()) },
            Resource::Memory(address) => unsafe { self.api.Free(pointer(address)) },
            Resource::Pinned(host) => unsafe { self.api.HostFree(host.cast()) },
        })
    }
}
