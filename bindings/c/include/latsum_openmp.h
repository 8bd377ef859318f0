/* latsum on a program's OpenMP threads. docs/c.md is the guide.
 *
 * This is compiled with your program, so it uses your OpenMP runtime, and liblatsum links none. */

#ifndef LATSUM_OPENMP_H
#define LATSUM_OPENMP_H

#ifndef _OPENMP
#error "latsum_openmp.h needs OpenMP: compile with -fopenmp, or call latsum_cpu_new"
#endif

#include <latsum.h>
#include <omp.h>

static inline size_t latsum_openmp_count(void *context) {
    (void)context;
    return omp_get_level() > 0 ? 1 : (size_t)omp_get_max_threads();
}

static inline void latsum_openmp_broadcast(void *context, size_t shares, latsum_work work, const void *job) {
    (void)context;
    // The whole team starts even for fewer shares, as a runtime may end the threads that sit a region out.
#pragma omp parallel
    for (size_t k = (size_t)omp_get_thread_num(); k < shares; k += (size_t)omp_get_num_threads()) work(job, k);
}

// Makes a back end for host memory, whose calls are parallel regions of the calling thread. Thread k
// takes the k-th contiguous part of a field, as under `schedule(static)`. A call from inside a parallel
// region runs on that thread alone.
static inline latsum_status latsum_cpu_new_openmp(latsum_backend **backend) {
    const latsum_threads threads = {NULL, latsum_openmp_count, latsum_openmp_broadcast};
    return latsum_cpu_new_on_threads(&threads, backend);
}

#endif
