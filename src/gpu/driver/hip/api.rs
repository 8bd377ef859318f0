//! All that latsum uses of `hip_runtime_api.h`, as ROCm 6 and 7 have it. `tests/hip_headers.rs` holds this text against
//! that header, so the names are HIP's own.

#![expect(non_camel_case_types, non_snake_case, non_upper_case_globals)]

use std::ffi::{c_char, c_int, c_uint, c_void};

use bytemuck::Zeroable;

use crate::gpu::driver::library::functions;

pub(super) type hipError_t = c_int;
pub(super) type hipMemcpyKind = c_int;
type hipMemoryType = c_int;
type hipStreamCaptureStatus = c_int;
type hipEvent_t = *mut c_void;
type hipFunction_t = *mut c_void;
type hipModule_t = *mut c_void;
type hipStream_t = *mut c_void;

pub(super) const hipSuccess: c_int = 0;
pub(super) const hipErrorInvalidValue: c_int = 1;
pub(super) const hipErrorOutOfMemory: c_int = 2;
pub(super) const hipErrorNoDevice: c_int = 100;
pub(super) const hipErrorNotReady: c_int = 600;
pub(super) const hipErrorStreamCaptureImplicit: c_int = 906;
pub(super) const hipMemcpyHostToDevice: c_int = 1;
pub(super) const hipMemcpyDeviceToHost: c_int = 2;
pub(super) const hipMemcpyDeviceToDevice: c_int = 3;
pub(super) const hipMemoryTypeDevice: c_int = 2;
pub(super) const hipStreamCaptureStatusNone: c_int = 0;
pub(super) const hipStreamNonBlocking: c_uint = 1;
pub(super) const hipEventDisableTiming: c_uint = 2;
pub(super) const hipHostMallocPortable: c_uint = 1;
pub(super) const hipHostMallocMapped: c_uint = 2;
pub(super) const hipHostMallocCoherent: c_uint = 0x40000000;
pub(super) const HIP_LAUNCH_PARAM_BUFFER_POINTER: usize = 1;
pub(super) const HIP_LAUNCH_PARAM_BUFFER_SIZE: usize = 2;
pub(super) const HIP_LAUNCH_PARAM_END: usize = 3;

#[repr(C)]
#[derive(Zeroable)]
pub(super) struct hipDeviceProp_tR0600 {
    pub(super) name: [u8; 256],
    _after_name: [u8; 32],
    pub(super) totalGlobalMem: usize,
    pub(super) sharedMemPerBlock: usize,
    _before_warp: [u8; 4],
    pub(super) warpSize: c_int,
    _after_warp: [u8; 76],
    pub(super) multiProcessorCount: c_int,
    _before_architecture: [u8; 768],
    pub(super) gcnArchName: [u8; 256],
    _rest: [u8; 56],
}

#[repr(C)]
#[derive(Zeroable)]
pub(super) struct hipPointerAttribute_t {
    pub(super) r#type: hipMemoryType,
    pub(super) device: c_int,
    _pointers: [usize; 2],
    pub(super) isManaged: c_int,
    _flags: c_uint,
}

functions!(Api {
    fn RuntimeGetVersion(version: *mut c_int) -> hipError_t;
    fn GetErrorName(error: hipError_t) -> *const c_char;
    fn GetErrorString(error: hipError_t) -> *const c_char;
    fn GetLastError() -> hipError_t;

    fn GetDeviceCount(count: *mut c_int) -> hipError_t;
    fn GetDevicePropertiesR0600(properties: *mut hipDeviceProp_tR0600, device: c_int) -> hipError_t;
    fn GetDevice(device: *mut c_int) -> hipError_t;
    fn SetDevice(device: c_int) -> hipError_t;

    fn ModuleLoadData(module: *mut hipModule_t, image: *const c_void) -> hipError_t;
    fn ModuleGetFunction(kernel: *mut hipFunction_t, module: hipModule_t, name: *const c_char) -> hipError_t;
    fn ModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut c_int, kernel: hipFunction_t, threads: c_int, shared_bytes: usize,
    ) -> hipError_t;
    fn ModuleLaunchKernel(
        kernel: hipFunction_t,
        blocks_x: c_uint, blocks_y: c_uint, blocks_z: c_uint,
        threads_x: c_uint, threads_y: c_uint, threads_z: c_uint,
        shared_bytes: c_uint, stream: hipStream_t, parameters: *mut *mut c_void, extra: *mut *mut c_void,
    ) -> hipError_t;

    fn StreamCreateWithFlags(stream: *mut hipStream_t, flags: c_uint) -> hipError_t;
    fn StreamQuery(stream: hipStream_t) -> hipError_t;
    fn StreamIsCapturing(stream: hipStream_t, status: *mut hipStreamCaptureStatus) -> hipError_t;
    fn StreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint) -> hipError_t;
    fn StreamSynchronize(stream: hipStream_t) -> hipError_t;
    fn StreamDestroy(stream: hipStream_t) -> hipError_t;

    fn EventCreateWithFlags(event: *mut hipEvent_t, flags: c_uint) -> hipError_t;
    fn EventRecord(event: hipEvent_t, stream: hipStream_t) -> hipError_t;
    fn EventSynchronize(event: hipEvent_t) -> hipError_t;
    fn EventDestroy(event: hipEvent_t) -> hipError_t;

    fn MemGetInfo(free: *mut usize, total: *mut usize) -> hipError_t;
    fn Malloc(address: *mut *mut c_void, bytes: usize) -> hipError_t;
    fn Free(address: *mut c_void) -> hipError_t;
    fn HostMalloc(address: *mut *mut c_void, bytes: usize, flags: c_uint) -> hipError_t;
    fn HostGetDevicePointer(device: *mut *mut c_void, host: *mut c_void, flags: c_uint) -> hipError_t;
    fn HostFree(address: *mut c_void) -> hipError_t;
    fn PointerGetAttributes(attributes: *mut hipPointerAttribute_t, address: *const c_void) -> hipError_t;
    fn MemsetAsync(to: *mut c_void, value: c_int, bytes: usize, stream: hipStream_t) -> hipError_t;
    fn MemcpyAsync(
        to: *mut c_void, from: *const c_void, bytes: usize, kind: hipMemcpyKind, stream: hipStream_t,
    ) -> hipError_t;
});
