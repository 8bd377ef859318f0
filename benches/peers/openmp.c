// The linear algebra of a CG iteration in an OpenMP program, on site-major spinors: with OpenMP's
// `reduction`, and with latsum. docs/performance.md has the method.
//
//     cc -O3 -march=native -fopenmp openmp.c $(pkg-config --cflags --libs latsum) -lm
//     ./a.out 8 16 32    # the times on 8^4, 16^4 and 32^4 sites
//     ./a.out            # the bits of a short solve, which no thread count changes

#define _POSIX_C_SOURCE 200809L

#include <latsum_openmp.h>
#include <math.h>
#include <stdio.h>

#include "timing.h"

enum { ENTRIES = 12 };

typedef struct {
    latsum_backend *cpu;
    size_t side, reals;
    double *x, *r, *p, *q;
} Solver;

static void check(latsum_status status) {
    if (status == LATSUM_OK) return;
    fprintf(stderr, "%s\n", latsum_last_error());
    exit(EXIT_FAILURE);
}

// Each thread is the first to touch its own part.
static double *noise(size_t reals, uint64_t seed) {
    double *field = aligned_alloc(64, reals * sizeof(double));
    if (!field) perror("a field"), exit(EXIT_FAILURE);
#pragma omp parallel for schedule(static)
    for (size_t k = 0; k < reals; ++k) {
        uint64_t word = 4 * k + seed;
        for (int round = 0; round < 3; ++round) word *= 0x9e3779b97f4a7c15, word ^= word >> 32;
        field[k] = (double)(int64_t)word * 0x1p-63;
    }
    return field;
}

static Solver new_solver(latsum_backend *cpu, size_t side) {
    const size_t reals = side * side * side * side * 2 * ENTRIES;
    return (Solver){cpu, side, reals, noise(reals, 1), noise(reals, 2), noise(reals, 3), noise(reals, 4)};
}

static void free_solver(Solver *s) { free(s->x), free(s->r), free(s->p), free(s->q); }

static latsum_field describe(const Solver *s, const double *data) {
    return (latsum_field){.data = data, .bytes = s->reals * sizeof(double), .entry_type = LATSUM_COMPLEX_DOUBLE,
                          .order = LATSUM_SITE_MAJOR, .entries = ENTRIES, .dimensions = 4,
                          .extents = {s->side, s->side, s->side, s->side}};
}

// Both parts are computed, and the real one is what CG needs.
static double inner_product(const Solver *s, int exact, const double *a, const double *b) {
    double re = 0, im = 0;
    if (exact) {
        const latsum_field left = describe(s, a), right = describe(s, b);
        double product[2];
        check(latsum_inner_product(s->cpu, &left, &right, product));
        return product[0];
    }
#pragma omp parallel for simd schedule(static) reduction(+ : re, im)
    for (size_t k = 0; k < s->reals; k += 2) {
        re += a[k] * b[k] + a[k + 1] * b[k + 1];
        im += a[k] * b[k + 1] - a[k + 1] * b[k];
    }
    keep(im);
    return re;
}

static double axpy_norm2(const Solver *s, int exact, double *restrict y, double a, const double *restrict x) {
    double norm2 = 0;
    if (exact) {
        const latsum_field to = describe(s, y), from = describe(s, x);
        check(latsum_axpy_norm2(s->cpu, &to, a, 0, &from, &norm2));
        return norm2;
    }
#pragma omp parallel for simd schedule(static) reduction(+ : norm2)
    for (size_t k = 0; k < s->reals; ++k) {
        y[k] += a * x[k];
        norm2 += y[k] * y[k];
    }
    return norm2;
}

// The program's own loops, which have no sum. With `fma`, no compiler flag changes their bits.
static void update(const Solver *s, double alpha, double beta) {
    double *restrict x = s->x, *restrict p = s->p, *restrict r = s->r;
#pragma omp parallel for simd schedule(static)
    for (size_t k = 0; k < s->reals; ++k) x[k] = fma(alpha, p[k], x[k]);
#pragma omp parallel for simd schedule(static)
    for (size_t k = 0; k < s->reals; ++k) p[k] = fma(beta, p[k], r[k]);
}

// The factors are fixed, so that the fields stay as large as they are.
static void timed_iteration(int exact, void *solver) {
    const Solver *s = solver;
    keep(inner_product(s, exact, s->p, s->q));
    keep(axpy_norm2(s, exact, s->r, -1e-6, s->q));
    update(s, 1e-6, 0.5);
}

// Conjugate gradients on a diagonal operator. The right-hand side is what `r` starts as.
static void solve(const Solver *s) {
    update(s, 0, 0);
    double norm2 = inner_product(s, 1, s->r, s->r);
    for (int step = 0; step < 20; ++step) {
#pragma omp parallel for schedule(static)
        for (size_t k = 0; k < s->reals; ++k) s->q[k] = (double)(1 + k % 97) * s->p[k];
        const double alpha = norm2 / inner_product(s, 1, s->p, s->q);
        const double next = axpy_norm2(s, 1, s->r, -alpha, s->q);
        update(s, alpha, next / norm2);
        norm2 = next;
    }
    printf("%a\n", norm2);
}

int main(int argc, char **argv) {
    latsum_backend *cpu;
    check(latsum_cpu_new_openmp(&cpu));
    if (argc == 1) {
        Solver s = new_solver(cpu, 8);
        solve(&s);
        free_solver(&s);
    }
    for (int k = 1; k < argc; ++k) {
        const int side = atoi(argv[k]);
        if (side < 1 || side > 256) return fprintf(stderr, "a side is from 1 to 256, not %s\n", argv[k]), EXIT_FAILURE;
        Solver s = new_solver(cpu, (size_t)side);
        double seconds[2];
        median_seconds(timed_iteration, &s, seconds);
        printf("%2d^4, %d threads: OpenMP %9.1f us  latsum %9.1f us  ratio %5.2f\n", side, omp_get_max_threads(),
               seconds[0] * 1e6, seconds[1] * 1e6, seconds[0] / seconds[1]);
        free_solver(&s);
    }
    latsum_backend_free(cpu);
}
