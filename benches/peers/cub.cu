// CUB's DeviceReduce::Sum, up to the result on the host. It needs the CUDA toolkit:
//
//   nvcc -O3 -arch=native -shared -Xcompiler -fPIC benches/peers/cub.cu -o target/libcub_peer.so
//
// CUB gets every advantage that latsum takes: its scratch memory is allocated once, and it writes
// the result straight to mapped host memory.

#include <cub/device/device_reduce.cuh>

namespace {

struct Workspace {
    cudaStream_t stream = nullptr;
    void* scratch = nullptr;
    size_t scratch_bytes = 1 << 20;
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

}  // namespace

// Returns a cudaError_t.
extern "C" int cub_sum(const void* data, int count, int real_bytes, double* total) {
    return real_bytes == 4 ? sum<float>(data, count, total) : sum<double>(data, count, total);
}
