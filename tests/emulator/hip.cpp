// The part of libamdhip64 and hiprtc that latsum calls, on top of libcuda and NVRTC: the emulator's, or real ones.
//
// EMULATOR_HIP_DEVICES sets the device count, which is 0 by default. Devices 0, 1 and 2 claim the architectures below.

#include <elf.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

using Pointer = void*;

extern "C" {
int cuInit(unsigned), cuDeviceGetName(char*, int, int), cuDeviceTotalMem_v2(size_t*, int), cuDeviceGetAttribute(int*, int, int);
int cuDevicePrimaryCtxRetain(Pointer*, int), cuCtxSetCurrent(Pointer);
int cuModuleLoadData(Pointer*, const void*), cuModuleGetFunction(Pointer*, Pointer, const char*), cuFuncSetAttribute(Pointer, int, int);
int cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int*, Pointer, int, size_t, unsigned);
int cuLaunchKernel(Pointer, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Pointer, Pointer*, Pointer*);
int cuStreamCreate(Pointer*, unsigned), cuStreamQuery(Pointer), cuStreamIsCapturing(Pointer, int*);
int cuStreamWaitEvent(Pointer, Pointer, unsigned), cuStreamSynchronize(Pointer), cuStreamDestroy_v2(Pointer);
int cuEventCreate(Pointer*, unsigned), cuEventRecord(Pointer, Pointer), cuEventSynchronize(Pointer), cuEventDestroy_v2(Pointer);
int cuMemGetInfo_v2(size_t*, size_t*), cuMemAlloc_v2(Pointer*, size_t), cuMemFree_v2(Pointer);
int cuMemHostAlloc(Pointer*, size_t, unsigned), cuMemHostGetDevicePointer_v2(Pointer*, Pointer, unsigned), cuMemFreeHost(Pointer);
int cuPointerGetAttributes(unsigned, const int*, int**, Pointer), cuMemsetD8Async(Pointer, unsigned char, size_t, Pointer);
int cuMemcpyHtoDAsync_v2(Pointer, Pointer, size_t, Pointer), cuMemcpyDtoHAsync_v2(Pointer, Pointer, size_t, Pointer);
int cuMemcpyDtoDAsync_v2(Pointer, Pointer, size_t, Pointer);

int nvrtcCreateProgram(Pointer*, const char*, const char*, int, Pointer, Pointer), nvrtcDestroyProgram(Pointer*);
int nvrtcCompileProgram(Pointer, int, const char**), nvrtcGetCUBINSize(Pointer, size_t*), nvrtcGetCUBIN(Pointer, char*);
int nvrtcGetProgramLogSize(Pointer, size_t*), nvrtcGetProgramLog(Pointer, char*);
}

namespace {

// The other statuses that latsum knows have CUDA's numbers.
enum Status { SUCCESS = 0, INVALID_VALUE = 1, NO_DEVICE = 100, NO_BINARY = 209 };
enum Attribute { WARP_SIZE = 10, MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76 };

const char* const ARCHITECTURES[] = {"gfx1100", "gfx90a:sramecc+:xnack-", "gfx942:sramecc+:xnack-"};

thread_local int current = 0;
thread_local std::string refusal;

int attribute(int which, int device) {
    int value = 0;
    cuDeviceGetAttribute(&value, which, device);
    return value;
}

// What a real code object says of itself, in the MessagePack of its notes.
std::string target_of(const Elf64_Ehdr* image) {
    const auto find = [&](const char* text) { return (const unsigned char*)memmem(image, image->e_shoff, text, strlen(text)); };
    const auto target = find("amdgcn-amd-amdhsa--"), wavefront = find(".wavefront_size") + strlen(".wavefront_size");
    const size_t len = target[-2] == 0xd9 ? target[-1] : target[-1] % 32;
    return std::string((const char*)target, len) + " with wavefronts of " + std::to_string(*wavefront);
}

}  // namespace

extern "C" {

int hipRuntimeGetVersion(int* version) { return *version = 990000000, SUCCESS; }
const char* hipGetErrorName(int status) { return status == 700 ? "hipErrorIllegalAddress" : "hipErrorUnknown"; }
const char* hipGetErrorString(int status) { return status == NO_BINARY ? refusal.c_str() : "emulated error"; }
int hipGetLastError() { return SUCCESS; }

int hipGetDeviceCount(int* count) {
    const char* const given = getenv("EMULATOR_HIP_DEVICES");
    *count = given ? atoi(given) : 0;
    return *count ? cuInit(0) : NO_DEVICE;
}
// These offsets are held against the real header where latsum declares them.
int hipGetDevicePropertiesR0600(char* properties, int device) {
    memset(properties, 0xff, 1472);
    *(size_t*)(properties + 296) = 64 << 10;
    *(int*)(properties + 308) = attribute(WARP_SIZE, device);
    *(int*)(properties + 388) = attribute(MULTIPROCESSORS, device);
    strcpy(properties + 1160, ARCHITECTURES[device]);
    return cuDeviceGetName(properties, 256, device) | cuDeviceTotalMem_v2((size_t*)(properties + 288), device);
}
int hipGetDevice(int* device) { return *device = current, SUCCESS; }
int hipSetDevice(int device) {
    thread_local Pointer contexts[3];
    if (!contexts[device]) cuDevicePrimaryCtxRetain(&contexts[device], device);
    return cuCtxSetCurrent(contexts[current = device]);
}

int hipModuleLoadData(Pointer* module, const Elf64_Ehdr* image) {
    if (memcmp(image, ELFMAG, SELFMAG) != 0 || image->e_machine != EM_AMDGPU) return cuModuleLoadData(module, image);
    refusal = "the emulator cannot run " + target_of(image);
    return NO_BINARY;
}
int hipModuleGetFunction(Pointer* kernel, Pointer module, const char* name) { return cuModuleGetFunction(kernel, module, name); }
int hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Pointer kernel, int threads, size_t shared_bytes) {
    return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, threads, shared_bytes, 0);
}
int hipModuleLaunchKernel(Pointer kernel, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                          unsigned shared_bytes, Pointer stream, Pointer* parameters, Pointer* extra) {
    const bool is_one_buffer = extra[0] == Pointer(1) && extra[2] == Pointer(2) && extra[4] == Pointer(3);
    if (parameters || !is_one_buffer || shared_bytes > 64 << 10 || (uint64_t)blocks * threads >> 32) return INVALID_VALUE;
    if (shared_bytes) cuFuncSetAttribute(kernel, 8, shared_bytes);
    return cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, &extra[1], nullptr);
}

int hipStreamCreateWithFlags(Pointer* stream, unsigned flags) { return cuStreamCreate(stream, flags); }
int hipStreamQuery(Pointer stream) { return cuStreamQuery(stream); }
int hipStreamIsCapturing(Pointer stream, int* status) { return cuStreamIsCapturing(stream, status); }
int hipStreamWaitEvent(Pointer stream, Pointer event, unsigned flags) { return cuStreamWaitEvent(stream, event, flags); }
int hipStreamSynchronize(Pointer stream) { return cuStreamSynchronize(stream); }
int hipStreamDestroy(Pointer stream) { return cuStreamDestroy_v2(stream); }

int hipEventCreateWithFlags(Pointer* event, unsigned flags) { return cuEventCreate(event, flags); }
int hipEventRecord(Pointer event, Pointer stream) { return cuEventRecord(event, stream); }
int hipEventSynchronize(Pointer event) { return cuEventSynchronize(event); }
int hipEventDestroy(Pointer event) { return cuEventDestroy_v2(event); }

int hipMemGetInfo(size_t* available, size_t* total) { return cuMemGetInfo_v2(available, total); }
int hipMalloc(Pointer* address, size_t bytes) { return cuMemAlloc_v2(address, bytes); }
int hipFree(Pointer address) { return cuMemFree_v2(address); }
// Without the flag for coherent memory, the host might poll for ever.
int hipHostMalloc(Pointer* address, size_t bytes, unsigned flags) {
    return flags == 0x40000003 ? cuMemHostAlloc(address, bytes, 3) : INVALID_VALUE;
}
int hipHostGetDevicePointer(Pointer* device, Pointer host, unsigned flags) { return cuMemHostGetDevicePointer_v2(device, host, flags); }
int hipHostFree(Pointer address) { return cuMemFreeHost(address); }
int hipPointerGetAttributes(int* found, Pointer address) {
    const int type_and_device[] = {2, 9};
    int* places[] = {found, found + 1};
    memset(found, 0, 32);
    return cuPointerGetAttributes(2, type_and_device, places, address) || !*found ? INVALID_VALUE : SUCCESS;
}
int hipMemsetAsync(Pointer to, int value, size_t bytes, Pointer stream) { return cuMemsetD8Async(to, value, bytes, stream); }
int hipMemcpyAsync(Pointer to, Pointer from, size_t bytes, int kind, Pointer stream) {
    return (kind == 1 ? cuMemcpyHtoDAsync_v2 : kind == 2 ? cuMemcpyDtoHAsync_v2 : cuMemcpyDtoDAsync_v2)(to, from, bytes, stream);
}

int hiprtcCreateProgram(Pointer* program, const char* source, const char* name, int count, Pointer headers, Pointer names) {
    return nvrtcCreateProgram(program, source, name, count, headers, names);
}
int hiprtcCompileProgram(Pointer program, int count, const char** given) {
    int device = 0;
    while (device < 3 && given[0] != "--offload-arch=" + std::string(ARCHITECTURES[device])) ++device;
    if (count < 2 || device == 3) return INVALID_VALUE;
    const std::string target = "--gpu-architecture=sm_" + std::to_string(10 * attribute(MAJOR, device) + attribute(MINOR, device));
    const char* options[] = {target.c_str(), strcmp(given[1], "-ffp-contract=off") ? "--fmad=true" : "--fmad=false", "--std=c++17",
                             "-DNO_DIRECTED_ROUNDING"};
    return nvrtcCompileProgram(program, 4, options);
}
int hiprtcDestroyProgram(Pointer* program) { return nvrtcDestroyProgram(program); }
int hiprtcGetCodeSize(Pointer program, size_t* bytes) { return nvrtcGetCUBINSize(program, bytes); }
int hiprtcGetCode(Pointer program, char* to) { return nvrtcGetCUBIN(program, to); }
int hiprtcGetProgramLogSize(Pointer program, size_t* bytes) { return nvrtcGetProgramLogSize(program, bytes); }
int hiprtcGetProgramLog(Pointer program, char* to) { return nvrtcGetProgramLog(program, to); }
}
