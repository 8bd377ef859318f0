// Inexact sums into bins, by plain atomic additions.

typedef unsigned long long u64;

__device__ void scatter(const double* x, const int* index, u64 len, double* bins) {
    const u64 step = (u64)gridDim.x * blockDim.x;
    for (u64 first = blockIdx.x * blockDim.x + threadIdx.x; first < len; first += 4 * step) {
        double terms[4];
        int places[4];
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            const bool is_there = first + k * step < len;
            terms[k] = is_there ? x[first + k * step] : 0;
            places[k] = is_there ? index[first + k * step] : -1;
        }
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            if (places[k] >= 0) atomicAdd(bins + places[k], terms[k]);
        }
    }
}

extern "C" __global__ void in_global(const double* x, const int* index, u64 len, double* bins, u64) {
    scatter(x, index, len, bins);
}

// For 4096 bins at most.
extern "C" __global__ void in_shared(const double* x, const int* index, u64 len, double* bins, u64 count) {
    __shared__ double own[4096];
    for (unsigned k = threadIdx.x; k < count; k += blockDim.x) own[k] = 0;
    __syncthreads();
    scatter(x, index, len, own);
    __syncthreads();
    for (unsigned k = threadIdx.x; k < count; k += blockDim.x) atomicAdd(bins + k, own[k]);
}
