// The GPU's read speed without CUB, and the cost of a launch.

// Each block writes an inexact sum of its share of the 16-byte packets.
template <typename Real>
__device__ void plain_sum(const void* data, unsigned long long packets, double* partials) {
    struct alignas(16) Packet {
        Real reals[16 / sizeof(Real)];
    };
    const unsigned long long threads = (unsigned long long)gridDim.x * blockDim.x;
    Real sum = 0;
#pragma unroll 4
    for (unsigned long long k = blockIdx.x * blockDim.x + threadIdx.x; k < packets; k += threads) {
        const Packet packet = ((const Packet*)data)[k];
        for (Real real : packet.reals) sum += real;
    }
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);

    __shared__ Real warps[32];
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) sum += warps[warp];
    partials[blockIdx.x] = sum;
}

extern "C" __global__ void sum_f32(const void* data, unsigned long long packets, double* partials) {
    plain_sum<float>(data, packets, partials);
}

extern "C" __global__ void sum_f64(const void* data, unsigned long long packets, double* partials) {
    plain_sum<double>(data, packets, partials);
}

extern "C" __global__ void signal_host(volatile double* flag) { *flag = 1; }
