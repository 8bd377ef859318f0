// The part of libcuda that latsum calls. Device 0 has warps of 32, and the others of 64.
//
// EMULATOR_DEVICES sets the device count, EMULATOR_SM their architecture, and EMULATOR_DRIVER the
// driver's version. With EMULATOR_FAULT, every kernel fails as it runs, and with EMULATOR_MISROUND it rounds up.

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "stream.h"
#include "threads.h"

namespace {

enum Status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_TIMEOUT = 702,
};
enum Attribute { WARP_SIZE = 10, MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76, MOST_SHARED = 97, MEMORY_POOLS = 115 };
enum PointerAttribute { MEMORY_TYPE = 2, DEVICE_ORDINAL = 9 };
enum MemoryType { DEVICE_MEMORY = 2 };

constexpr size_t MEMORY_BYTES = size_t{1} << 31, PAGE = 4096;

// A reset ends the context, with its functions and memory, and the next has another id.
unsigned long long context_id = 1;

struct Function {
    void (*enter)(const void*);
    size_t argument_bytes;
    unsigned long long context_id;
    std::atomic<unsigned> shared_bytes{0};
};

struct Event {
    Stream* stream = nullptr;
    size_t point = 0;

    void wait() const {
        if (stream) stream->run_to(point);
    }
};

int setting(const char* name, int otherwise) {
    const char* given = getenv(name);
    return given ? atoi(given) : otherwise;
}

// The handles up to 2 name default streams.
Stream& named(Stream* stream) {
    static Stream standard;
    return (uintptr_t)stream > 2 ? *stream : standard;
}

Status queue(Stream* stream, std::function<void()> work, bool is_kernel = false) {
    // The real driver does inexact arithmetic too, which kills a caller that has left its traps on.
    static volatile double third = 1;
    third = 1 + third / 3;
    const auto unless_reset = [id = context_id, work = std::move(work)] {
        if (id == context_id) work();
    };
    named(stream).push(unless_reset, is_kernel);
    return SUCCESS;
}

struct Allocation {
    char* pages;
    size_t mapped_bytes, bytes;
    intptr_t device;
};

// A context is its device's ordinal plus one.
thread_local intptr_t context = 0;

std::mutex allocations_lock;
std::map<char*, Allocation> allocations;

void release(char* address) {
    const std::lock_guard<std::mutex> guard(allocations_lock);
    if (!allocations.count(address)) abort();
    const Allocation allocation = allocations.extract(address).mapped();
    // The addresses are not used again, so that a late use of them crashes the test.
    mmap(allocation.pages, allocation.mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

unsigned warp_size(intptr_t device) { return device ? 64 : 32; }
unsigned most_shared_bytes(intptr_t device) { return (device ? 64 : 227) << 10; }

template <typename T, typename U> Status give(T* out, U value) {
    *out = value;
    return SUCCESS;
}

}  // namespace

extern "C" {

Status cuInit(unsigned) { return SUCCESS; }
Status cuGetErrorString(int, const char** text) { return give(text, "emulated error"); }

Status cuDriverGetVersion(int* version) { return give(version, setting("EMULATOR_DRIVER", 99000)); }
Status cuDeviceGetCount(int* count) { return give(count, setting("EMULATOR_DEVICES", 2)); }
Status cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
Status cuDeviceGetName(char* name, int bytes, int device) {
    snprintf(name, bytes, "Emulator with warps of %u", warp_size(device));
    return SUCCESS;
}
Status cuDeviceTotalMem_v2(size_t* bytes, int) { return give(bytes, MEMORY_BYTES); }
Status cuDeviceGetAttribute(int* value, int attribute, int device) {
    switch (attribute) {
        case WARP_SIZE: return give(value, warp_size(device));
        case MULTIPROCESSORS: return give(value, 3);
        case MAJOR: return give(value, setting("EMULATOR_SM", 90) / 10);
        case MINOR: return give(value, setting("EMULATOR_SM", 90) % 10);
        case MOST_SHARED: return give(value, most_shared_bytes(device));
        case MEMORY_POOLS: return give(value, 1);
        default: return INVALID_VALUE;
    }
}

Status cuDevicePrimaryCtxRetain(intptr_t* retained, int device) { return give(retained, device + 1); }
Status cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
Status cuDevicePrimaryCtxReset_v2(int) {
    const std::lock_guard<std::mutex> guard(allocations_lock);
    for (const auto& [first, allocation] : allocations) munmap(allocation.pages, allocation.mapped_bytes);
    allocations.clear();
    ++context_id;
    return SUCCESS;
}
Status cuCtxGetId(intptr_t, unsigned long long* id) { return give(id, context_id); }
Status cuCtxGetCurrent(intptr_t* current) { return give(current, context); }
Status cuCtxSetCurrent(intptr_t current) { return give(&context, current); }

Status cuStreamCreate(Stream** stream, unsigned) { return give(stream, new Stream); }
Status cuStreamQuery(Stream* stream) {
    if (!stream && !context) return INVALID_CONTEXT;
    return named(stream).is_idle_after_a_kernel() ? (Status)named(stream).status.load() : NOT_READY;
}
Status cuStreamBeginCapture_v2(Stream* stream, int) { return give(&stream->is_captured, true); }
Status cuStreamEndCapture(Stream* stream, void**) { return give(&stream->is_captured, false); }
Status cuStreamIsCapturing(Stream* stream, int* status) { return give(status, named(stream).is_captured); }
Status cuStreamSynchronize(Stream* stream) {
    named(stream).run_to(named(stream).end());
    return (Status)named(stream).status.load();
}
// Its work is still done, and its events may still be awaited.
Status cuStreamDestroy_v2(Stream* stream) { return cuStreamSynchronize(stream); }

Status cuEventCreate(Event** event, unsigned) { return give(event, new Event); }
Status cuEventRecord(Event* event, Stream* stream) { return give(event, Event{&named(stream), named(stream).end()}); }
Status cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
    return queue(stream, [event = *event] { event.wait(); });
}
Status cuEventSynchronize(Event* event) {
    event->wait();
    return SUCCESS;
}
Status cuEventDestroy_v2(Event* event) {
    delete event;
    return SUCCESS;
}

Status cuMemGetInfo_v2(size_t* available, size_t* total) {
    return give(available, *total = MEMORY_BYTES);
}

// Memory starts as rubbish and ends at a guard page, so that an overrun crashes the test.
Status cuMemAllocAsync(char** address, size_t bytes, Stream*) {
    if (!context) return INVALID_CONTEXT;
    if (bytes == 0) return INVALID_VALUE;
    if (bytes > MEMORY_BYTES) return OUT_OF_MEMORY;
    const size_t usable = (bytes + PAGE - 1) / PAGE * PAGE;
    char* const pages = (char*)mmap(nullptr, usable + PAGE, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return OUT_OF_MEMORY;
    mprotect(pages + usable, PAGE, PROT_NONE);
    memset(pages, 0x5a, usable);
    *address = pages + (usable - bytes) / 16 * 16;
    const std::lock_guard<std::mutex> guard(allocations_lock);
    allocations[*address] = {pages, usable + PAGE, bytes, context - 1};
    return SUCCESS;
}
Status cuMemFreeAsync(char* address, Stream* stream) {
    return context ? queue(stream, [=] { release(address); }) : INVALID_CONTEXT;
}
Status cuMemAlloc_v2(char** address, size_t bytes) { return cuMemAllocAsync(address, bytes, nullptr); }
Status cuMemFree_v2(char* address) {
    if (!context) return INVALID_CONTEXT;
    release(address);
    return SUCCESS;
}
// What it does not know keeps its defaults.
Status cuPointerGetAttributes(unsigned count, const int* attributes, unsigned** values, char* address) {
    const std::lock_guard<std::mutex> guard(allocations_lock);
    auto found = allocations.upper_bound(address);
    if (found == allocations.begin()) return SUCCESS;
    const auto& [first, allocation] = *--found;
    for (unsigned k = 0; k < count && address < first + allocation.bytes; ++k) {
        if (attributes[k] == MEMORY_TYPE) *values[k] = DEVICE_MEMORY;
        if (attributes[k] == DEVICE_ORDINAL) *values[k] = allocation.device;
    }
    return SUCCESS;
}
Status cuMemHostAlloc(char** address, size_t bytes, unsigned) {
    const Status status = cuMemAllocAsync(address, bytes, nullptr);
    const std::lock_guard<std::mutex> guard(allocations_lock);
    // So a lookup finds none of its bytes on a device.
    if (status == SUCCESS) allocations[*address].bytes = 0;
    return status;
}
Status cuMemFreeHost(char* address) { return cuMemFree_v2(address); }
Status cuMemHostGetDevicePointer_v2(void** device, void* host, unsigned) { return give(device, host); }

Status cuMemsetD8Async(void* to, unsigned char value, size_t bytes, Stream* stream) {
    return queue(stream, [=] { memset(to, value, bytes); });
}
Status cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    return queue(stream, [=] { memcpy(to, from, bytes); });
}
Status cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    return cuMemcpyHtoDAsync_v2(to, from, bytes, stream);
}
Status cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    return cuMemcpyHtoDAsync_v2(to, from, bytes, stream);
}

// The "machine code" of nvrtc.cpp is the path of a shared library.
Status cuModuleLoadData(void** module, const char* path) {
    *module = dlopen(path, RTLD_NOW);
    return *module ? SUCCESS : INVALID_IMAGE;
}
// Another thread may have queued a launch from the module, so latsum must never do this.
Status cuModuleUnload(void*) { abort(); }
Status cuModuleGetFunction(Function** function, void* module, const char*) {
    const auto enter = (void (*)(const void*))dlsym(module, "enter_kernel");
    return give(function, new Function{enter, *(size_t*)dlsym(module, "argument_bytes"), context_id});
}
// latsum sets only the shared memory that a launch may ask for.
Status cuFuncSetAttribute(Function* function, int, int bytes) {
    return (unsigned)bytes > most_shared_bytes(context - 1) ? INVALID_VALUE : give(&function->shared_bytes, bytes);
}
Status cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, void*, int, size_t, unsigned) {
    return give(blocks, 1);
}

Status cuLaunchKernel(const Function* function, unsigned blocks, unsigned, unsigned,
                      unsigned threads, unsigned, unsigned, unsigned shared_bytes, Stream* stream,
                      void** parameters, void**) {
    if (!context) return INVALID_CONTEXT;
    if (function->context_id != context_id) return INVALID_HANDLE;
    const unsigned warp = warp_size(context - 1);
    if (blocks == 0 || threads == 0 || threads > 1024 || threads % warp) return INVALID_VALUE;
    if (shared_bytes > function->shared_bytes) return INVALID_VALUE;
    const char* const given = (const char*)parameters[0];
    const auto run = [=, arguments = std::vector<char>(given, given + function->argument_bytes)] {
        if (getenv("EMULATOR_FAULT")) {
            named(stream).status = ILLEGAL_ADDRESS;
        } else if (!run_grid({function->enter, arguments.data(), blocks, threads, warp, shared_bytes})) {
            named(stream).status = LAUNCH_TIMEOUT;
        }
    };
    return queue(stream, run, true);
}
}
