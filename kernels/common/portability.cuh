// All that differs between NVIDIA, AMD and the tests' host emulation.
//
// The host puts the files of a kernel together, after a few definitions of its own: WARP_SIZE,
// MAX_THREADS, SPILLS, and the layout of the accumulators.

typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

#define DEVICE __device__ __forceinline__

DEVICE u64 to_bits(double x) { return (u64)__double_as_longlong(x); }
DEVICE double from_bits(u64 bits) { return __longlong_as_double((i64)bits); }

DEVICE u64 least(u64 a, u64 b) { return a < b ? a : b; }

// The shared memory that a launch has asked for.
extern __shared__ __attribute__((aligned(16))) double launched_shared[];
DEVICE double* dynamic_shared() { return launched_shared; }

// The rounded sum. `error` is what it lost, or is not finite if anything overflowed.
DEVICE double two_sum(double a, double b, double& error) {
    const double sum = a + b;
    const double from_b = sum - a;
    error = (a - (sum - from_b)) + (b - from_b);
    return sum;
}

#ifdef __CUDA_ARCH__

#define LAUNCH_BOUNDS(...) __launch_bounds__(__VA_ARGS__)

// One store lets a warp fill whole lines of host memory.
DEVICE void store_both(volatile u64* to, u64 first, u64 second) {
    asm volatile("st.volatile.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(first), "l"(second) : "memory");
}

// Left to itself, the compiler takes a constant factor for one of 64 bits.
DEVICE u64 wide_product(u32 a, u32 b) {
    u64 product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return product;
}

DEVICE double shuffle_down(double x, u32 by) { return __shfl_down_sync(0xffffffffu, x, by); }

// The thread's run of `width` lanes, a power of two up to the warp size.
DEVICE u32 lanes_of_run(u32 width) { return 0xffffffffu >> (32 - width) << (threadIdx.x % 32 & -width); }
DEVICE double shuffle_xor(double x, u32 bit, u32 width) { return __shfl_xor_sync(lanes_of_run(width), x, bit); }
DEVICE void synchronize_lanes(u32 width) { __syncwarp(lanes_of_run(width)); }

#else

// On AMD a second bound counts waves, not blocks.
#define FIRST_OF(first, ...) first
#define LAUNCH_BOUNDS(...) __launch_bounds__(FIRST_OF(__VA_ARGS__, 0))

DEVICE void store_both(volatile u64* to, u64 first, u64 second) { to[0] = first, to[1] = second; }

DEVICE u64 wide_product(u32 a, u32 b) { return (u64)a * b; }

DEVICE double shuffle_down(double x, u32 by) { return __shfl_down(x, by); }
DEVICE double shuffle_xor(double x, u32 bit, u32 width) { return __shfl_xor(x, bit, width); }
DEVICE void synchronize_lanes(u32 width) {
    __threadfence();
    shuffle_xor(0, 1, width);
}

#endif

// The tests define NO_DIRECTED_ROUNDING to try AMD's arithmetic on an NVIDIA GPU.
#if defined(__CUDA_ARCH__) && !defined(NO_DIRECTED_ROUNDING)

DEVICE double add_up(double a, double b) { return __dadd_ru(a, b); }
DEVICE double add_down(double a, double b) { return __dadd_rd(a, b); }

#else

// Without directed rounding, a sum that was inexact steps to its neighbour.
DEVICE double add_up(double a, double b) {
    double error;
    const double sum = two_sum(a, b, error);
    if (error > 0) return from_bits(to_bits(sum) + (sum > 0 ? 1 : -1));
    return error <= 0 ? sum : error;
}
DEVICE double add_down(double a, double b) { return -add_up(-a, -b); }

#endif
