// Runs a grid on the calling thread: block after block, with a fiber for each GPU thread.
//
// Each fiber runs as far as it can, and the order changes from block to block, so a missing barrier
// gives a wrong result and a barrier that some thread never reaches is reported.

#include <fenv.h>
#include <ucontext.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "threads.h"

struct Extent {
    unsigned x;
};
__thread Extent threadIdx, blockIdx, blockDim, gridDim;
__thread unsigned warpSize;
__thread double* launched_shared;

namespace {

constexpr size_t STACK_BYTES = 128 << 10;
constexpr double RUBBISH = 1.2345e67;

struct Barrier {
    unsigned waiting = 0, generation = 0;
};

struct Fiber {
    std::unique_ptr<char[]> stack{new char[STACK_BYTES]};
    void* resume[5];
    bool finished = false;
    // It cannot go on while this barrier is at this generation.
    const Barrier* barrier = nullptr;
    unsigned generation = 0;
    double shuffled = 0;

    bool can_run() const { return !finished && (!barrier || barrier->generation != generation); }
};

struct Scheduler {
    std::vector<std::unique_ptr<Fiber>> fibers;
    void* resume[5];
    const Launch* launch;
    Barrier block;
    bool votes[3];
    // For each run of lanes, at the sum of its first thread and half its width.
    std::vector<Barrier> runs;
};
// A plain pointer is far quicker to reach than an object that has a constructor.
__thread Scheduler* scheduler;

// `swapcontext` would make a system call at every switch, and `longjmp` is slow too. The compiler
// expects the builtin to come back only from a call to a function that it knows nothing of.
void (*volatile jump)(void**) = [](void** to) { __builtin_longjmp(to, 1); };
int (*volatile enter)(const ucontext_t*) = setcontext;

void yield() {
    if (!__builtin_setjmp(scheduler->fibers[threadIdx.x]->resume)) jump(scheduler->resume);
}

void wait(Barrier& barrier, unsigned threads) {
    const unsigned generation = barrier.generation;
    if (++barrier.waiting == threads) {
        barrier = {0, generation + 1};
        return;
    }
    Fiber& own = *scheduler->fibers[threadIdx.x];
    own.barrier = &barrier;
    own.generation = generation;
    yield();
    own.barrier = nullptr;
}

// Only the thread's run of `width` lanes takes part.
double shuffle(double value, unsigned source, unsigned width) {
    Barrier& run = scheduler->runs[threadIdx.x / width * width + width / 2];
    scheduler->fibers[threadIdx.x]->shuffled = value;
    wait(run, width);
    value = scheduler->fibers[source]->shuffled;
    wait(run, width);
    return value;
}

void fiber_main() {
    for (;;) {
        yield();
        scheduler->launch->kernel(scheduler->launch->arguments);
        scheduler->fibers[threadIdx.x]->finished = true;
    }
}

void add_fiber() {
    threadIdx.x = scheduler->fibers.size();
    scheduler->fibers.push_back(std::make_unique<Fiber>());
    ucontext_t context;
    getcontext(&context);
    // Stacks that all start at one place in a page would evict each other from the cache.
    context.uc_stack = {scheduler->fibers.back()->stack.get(), 0, STACK_BYTES - threadIdx.x % 64 * 64};
    makecontext(&context, fiber_main, 0);
    if (!__builtin_setjmp(scheduler->resume)) enter(&context);
}

void resume(unsigned thread) {
    threadIdx.x = thread;
    if (!__builtin_setjmp(scheduler->resume)) jump(scheduler->fibers[thread]->resume);
}

bool run_block(const Launch& launch, bool backwards) {
    scheduler->block = {};
    scheduler->votes[0] = false;
    scheduler->runs.assign(launch.threads, {});
    for (unsigned k = 0; k < launch.threads; ++k) scheduler->fibers[k]->finished = false;
    for (;;) {
        bool running = false, progressed = false;
        // A warp goes on for as long as it can, while its stacks are in the cache.
        for (unsigned first = 0; first < launch.threads;) {
            const unsigned end = std::min(first + launch.warp_size, launch.threads);
            bool has_moved = false, is_waiting = false;
            for (unsigned k = first; k < end; ++k) {
                const unsigned thread = backwards ? launch.threads - 1 - k : k;
                const Fiber& fiber = *scheduler->fibers[thread];
                if (fiber.can_run()) resume(thread), has_moved = true;
                is_waiting |= !fiber.finished;
            }
            progressed |= has_moved;
            if (!has_moved) running |= is_waiting, first = end;
        }
        if (!running) return true;
        if (!progressed) return false;
    }
}

}  // namespace

int __syncthreads_or(int condition) {
    // No thread gets two barriers ahead, so three votes can take turns.
    const unsigned turn = scheduler->block.generation % 3;
    scheduler->votes[turn] |= condition != 0;
    scheduler->votes[(turn + 1) % 3] = false;
    wait(scheduler->block, blockDim.x);
    return scheduler->votes[turn];
}

double __shfl_down(double value, unsigned distance) {
    const unsigned warp_size = scheduler->launch->warp_size, thread = threadIdx.x;
    return shuffle(value, thread % warp_size + distance < warp_size ? thread + distance : thread, warp_size);
}

double __shfl_xor(double value, unsigned bit, unsigned width) { return shuffle(value, threadIdx.x ^ bit, width); }

bool run_grid(const Launch& launch) {
    // A GPU does not share the host's floating-point mode.
    fenv_t host_mode;
    fegetenv(&host_mode);
    fesetenv(FE_DFL_ENV);
    if (getenv("EMULATOR_MISROUND")) fesetround(FE_UPWARD);

    static thread_local Scheduler own;
    static thread_local unsigned launches = 0;
    scheduler = &own;
    const bool backwards = ++launches % 2;
    scheduler->launch = &launch;
    while (scheduler->fibers.size() < launch.threads) add_fiber();
    warpSize = launch.warp_size;
    gridDim.x = launch.blocks;
    blockDim.x = launch.threads;
    bool completed = true;
    for (unsigned k = 0; k < launch.blocks && completed; ++k) {
        blockIdx.x = backwards ? launch.blocks - 1 - k : k;
        // It starts as rubbish, and so must end what lies past it.
        std::vector<double> shared(launch.shared_bytes / sizeof(double) + 512, RUBBISH);
        launched_shared = shared.data();
        completed = run_block(launch, (k + launches / 2) % 2);
        if (std::count(shared.end() - 512, shared.end(), RUBBISH) != 512) abort();
    }
    if (!completed) scheduler->fibers.clear();

    fesetenv(&host_mode);
    return completed;
}
