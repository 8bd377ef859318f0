// CUB's DeviceReduce::Sum and DeviceScan::InclusiveSum, each until the host knows it is done. It
// needs the CUDA toolkit:
//
//   nvcc -O3 -arch=native -shared -Xcompiler -fPIC benches/peers/cub.cu -o target/libcub_peer.so
//
// CUB gets every advantage that latsum takes: its scratch memory is allocated once, and it writes
// the result straight to mapped host memory.

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

namespace {

struct Workspace {
    cudaStream_t stream = nullptr;
    void* scratch = nullptr;
    size_t scratch_bytes = 64 << 20;
    void* result = nullptr;
    cudaError_t status;

    Workspace() {
        status = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        if (!status) status = cudaMalloc(&scratch, scratch_bytes);
        if (!status) status = cudaHostAlloc(&result, sizeof(double), cudaHostAllocMapped);
    }
};

template <typename Real>
cudaError_t sum(const void* data, int count, double* total) {
    static Workspace work;
    cudaError_t status = work.status;
    if (!status) {
        status = cub::DeviceReduce::Sum(work.scratch, work.scratch_bytes, (const Real*)data,
                                        (Real*)work.result, count, work.stream);
    }
    if (!status) status = cudaStreamSynchronize(work.stream);
    if (!status) *total = *(const Real*)work.result;
    return status;
}

template <typename Real>
cudaError_t scan(const void* from, void* to, int count) {
    static Workspace work;
    cudaError_t status = work.status;
    if (!status) {
        status = cub::DeviceScan::InclusiveSum(work.scratch, work.scratch_bytes, (const Real*)from,
                                               (Real*)to, count, work.stream);
    }
    return status ? status : cudaStreamSynchronize(work.stream);
}

}  // namespace

// Both return a cudaError_t.
extern "C" int cub_sum(const void* data, int count, int real_bytes, double* total) {
    return real_bytes == 4 ? sum<float>(data, count, total) : sum<double>(data, count, total);
}

extern "C" int cub_scan(const void* from, void* to, int count, int real_bytes) {
    return real_bytes == 4 ? scan<float>(from, to, count) : scan<double>(from, to, count);
}
