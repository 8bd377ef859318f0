// latsum in an OpenMP program: on its threads, and on latsum's own where OpenMP has pinned the caller.
//
// The argument is how many cores the program was started with.

#define _GNU_SOURCE

#include <dirent.h>
#include <latsum_openmp.h>
#include <sched.h>
#include <stdatomic.h>

#include "expect.h"

// glibc's own functions, which these stand in front of in order to count.
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t), *__libc_memalign(size_t, size_t);

static atomic_size_t allocations;

static void *counted(void *memory) {
    ++allocations;
    return memory;
}

void *malloc(size_t bytes) { return counted(__libc_malloc(bytes)); }
void *calloc(size_t count, size_t bytes) { return counted(__libc_calloc(count, bytes)); }
void *realloc(void *old, size_t bytes) { return counted(__libc_realloc(old, bytes)); }
int posix_memalign(void **to, size_t alignment, size_t bytes) { return !(*to = counted(__libc_memalign(alignment, bytes))); }

enum { REALS = 8 * 8 * 8 * 8 * 24 };

static double ones[REALS], twos[REALS], spare[REALS];

static latsum_field spinors(const double *reals, latsum_order order) {
    return (latsum_field){.data = reals, .bytes = sizeof ones, .entry_type = LATSUM_COMPLEX_DOUBLE, .order = order,
                          .entries = 12, .dimensions = 4, .extents = {8, 8, 8, 16}, .box_extents = {8, 8, 8, 8},
                          .lanes = {1, 1, 2, 2}};
}

static void solver_calls(const latsum_backend *cpu, latsum_order order) {
    const latsum_field x = spinors(ones, order), y = spinors(twos, order), z = spinors(spare, order);
    double sums[16 * 24];
    int64_t words[LATSUM_EXACT_WORDS];
    SUCCEEDS(latsum_inner_product_norm2(cpu, &x, &y, latsum_to_doubles(sums, 3)));
    EXPECT(sums[0] == 2 * REALS && sums[1] == 0 && sums[2] == REALS);
    SUCCEEDS(latsum_assign_axpby_norm2(cpu, &z, latsum_real(1), &x, latsum_real(2), &y, latsum_to_doubles(sums, 1)));
    EXPECT(sums[0] == 25 * REALS);
    SUCCEEDS(latsum_exact_axpy_norm2(cpu, &z, -2, 0, &x, words));
    SUCCEEDS(latsum_round(words, 1, sums));
    EXPECT(sums[0] == 9 * REALS);
    SUCCEEDS(latsum_axpby(cpu, &z, latsum_real(-3), &x, latsum_real(2)));
    SUCCEEDS(latsum_vdot(cpu, &y, &z, latsum_to_doubles(sums, 2)));
    EXPECT(sums[0] == 6 * REALS && sums[1] == 0);
    SUCCEEDS(latsum_sum_d(cpu, &z, sums, 24));
    EXPECT(sums[23] == 3 * 4096);
    SUCCEEDS(latsum_slice_sum(cpu, &z, 3, sums, 16 * 24));
    EXPECT(sums[7 * 24] == 3 * 512 && sums[8 * 24] == 0);
}

static void a_warm_call_allocates_nothing(const latsum_backend *cpu) {
    for (int round = 0; round < 4; ++round) {
        allocations = 0;
        solver_calls(cpu, LATSUM_GRID);
        solver_calls(cpu, LATSUM_SITE_MAJOR);
    }
    EXPECT(allocations == 0);
}

static void calls_from_a_parallel_region_work(const latsum_backend *cpu) {
#pragma omp parallel
    {
        const latsum_field x = spinors(twos, LATSUM_GRID);
        double norm2;
        SUCCEEDS(latsum_norm2(cpu, &x, &norm2));
        EXPECT(norm2 == 4 * REALS);
    }
}

// Counts the threads of the process that may run on so many cores, or all of them with 0.
static int threads_with(int cores) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (struct dirent *task; (task = readdir(tasks));) {
        cpu_set_t set;
        if (task->d_name[0] == '.' || sched_getaffinity(atoi(task->d_name), sizeof set, &set)) continue;
        count += cores == 0 || CPU_COUNT(&set) == cores;
    }
    closedir(tasks);
    return count;
}

static void own_threads_have_the_cores_of_the_job(int cores) {
    cpu_set_t before, after;
    latsum_backend *cpu;
    sched_getaffinity(0, sizeof before, &before);
    const int unpinned = threads_with(cores);
    SUCCEEDS(latsum_cpu_new(3, &cpu));
    // The caller is one of the three.
    EXPECT(threads_with(cores) == unpinned + 2);
    solver_calls(cpu, LATSUM_GRID);
    sched_getaffinity(0, sizeof after, &after);
    EXPECT(CPU_EQUAL(&before, &after));
    latsum_backend_free(cpu);
}

int main(int argc, char **argv) {
    latsum_backend *cpu;
    EXPECT(argc == 2);
    for (size_t k = 0; k < REALS; ++k) ones[k] = 1, twos[k] = 2;
    SUCCEEDS(latsum_cpu_new_openmp(&cpu));
    a_warm_call_allocates_nothing(cpu);
    calls_from_a_parallel_region_work(cpu);
    EXPECT(threads_with(0) <= omp_get_max_threads());
    latsum_backend_free(cpu);
    own_threads_have_the_cores_of_the_job(atoi(argv[1]));

    REFUSES(latsum_cpu_new_on_threads(NULL, &cpu), "threads is a null pointer");
    REFUSES(latsum_cpu_new_on_threads(&(latsum_threads){.count = latsum_openmp_count}, &cpu), "broadcast is a null");
    return EXIT_SUCCESS;
}
