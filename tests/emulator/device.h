// What a kernel sees of CUDA when it runs on the host. `threads.cpp` runs its threads.

struct Extent {
    unsigned x;
};
[[gnu::tls_model("initial-exec")]] extern __thread Extent threadIdx, blockIdx, blockDim, gridDim;
[[gnu::tls_model("initial-exec")]] extern __thread unsigned warpSize;
[[gnu::tls_model("initial-exec")]] extern __thread double* launched_shared;

int __syncthreads_or(int condition);
inline void __syncthreads() { __syncthreads_or(0); }
double __shfl_down(double value, unsigned distance);
double __shfl_xor(double value, unsigned bit, unsigned width);

// A block's threads share one host thread, and yield only at barriers and shuffles.
#define __shared__ static __thread
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)

inline void __threadfence() {}
inline int __clz(unsigned x) { return __builtin_clz(x); }

template <typename T> T atomicExch(T* place, T value) {
    const T old = *place;
    *place = value;
    return old;
}
template <typename T> T atomicAdd(T* place, T value) { return atomicExch(place, *place + value); }
template <typename T> T atomicOr(T* place, T value) { return atomicExch(place, *place | value); }
template <typename T> T atomicMax(T* place, T value) {
    return atomicExch(place, *place < value ? value : *place);
}
template <typename T> T atomicCAS(T* place, T expected, T value) {
    return atomicExch(place, *place == expected ? value : *place);
}
template <typename T> T __ldg(const T* place) { return *place; }

inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

extern "C" {
double fma(double, double, double);
double sqrt(double);
double fabs(double);
double rint(double);
float fmaf(float, float, float);
float sqrtf(float);
float fabsf(float);
float rintf(float);
}
