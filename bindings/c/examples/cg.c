// Conjugate gradients for a free scalar field, with MPI and OpenMP. docs/solver.md walks through it.
//
//     mpicc -O3 -march=native -ffp-contract=off -fopenmp cg.c $(pkg-config --cflags --libs latsum)
//     mpirun -n 3 ./a.out          # the same bits on any ranks and threads
//     mpirun -n 3 ./a.out plain    # the solver as it was

#include <latsum_openmp.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The ranks cut the lattice along t.
enum { L = 8, T = 12, SLICE = L * L * L, MOST_STEPS = 200 };
static const double MASS2 = 0.3, TOLERANCE2 = 1e-24;

static int rank, ranks, sites, is_plain;
static latsum_backend *cpu;

// A field has this rank's slices, and then a halo: the next rank's first slice and the previous one's last.
static double *new_field(void) {
    double *field = calloc((size_t)sites + 2 * SLICE, sizeof(double));
    if (!field) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    return field;
}

// out = (m^2 - Laplacian) in. Each site adds its neighbours in one order, wherever they lie.
static void apply(double *out, double *in) {
    const int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    double *ahead = in + sites, *behind = ahead + SLICE;
    MPI_Sendrecv(in, SLICE, MPI_DOUBLE, previous, 0, ahead, SLICE, MPI_DOUBLE, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(ahead - SLICE, SLICE, MPI_DOUBLE, next, 1, behind, SLICE, MPI_DOUBLE, previous, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
#pragma omp parallel for schedule(static)
    for (int k = 0; k < sites; ++k) {
        double near = in[k + SLICE] + (k < SLICE ? behind[k] : in[k - SLICE]);
        for (int step = 1; step < SLICE; step *= L) {
            const int x = k / step % L, first = k - x * step;
            near += in[first + (x + 1) % L * step] + in[first + (x + L - 1) % L * step];
        }
        out[k] = (MASS2 + 8) * in[k] - near;
    }
}

static void check(latsum_status status) {
    if (status == LATSUM_OK) return;
    fprintf(stderr, "%s\n", latsum_last_error());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static double dot(const double *x, const double *y) {
    double sum = 0;
    if (is_plain) {
#pragma omp parallel for schedule(static) reduction(+ : sum)
        for (int k = 0; k < sites; ++k) sum += x[k] * y[k];
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        return sum;
    }
    const latsum_field left = latsum_array(x, LATSUM_DOUBLE, sites), right = latsum_array(y, LATSUM_DOUBLE, sites);
    int64_t words[2 * LATSUM_EXACT_WORDS];
    check(latsum_vdot(cpu, &left, &right, latsum_to_words(words, 2)));
    MPI_Allreduce(MPI_IN_PLACE, words, LATSUM_EXACT_WORDS, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    check(latsum_round(words, 1, &sum));
    return sum;
}

// y = a x + b y
static void update(double *y, double a, const double *x, double b) {
    if (is_plain) {
#pragma omp parallel for schedule(static)
        for (int k = 0; k < sites; ++k) y[k] = a * x[k] + b * y[k];
        return;
    }
    const latsum_field to = latsum_array(y, LATSUM_DOUBLE, sites), from = latsum_array(x, LATSUM_DOUBLE, sites);
    check(latsum_axpby(cpu, &to, latsum_real(a), &from, latsum_real(b)));
}

int main(int argc, char **argv) {
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    is_plain = argc == 2 && strcmp(argv[1], "plain") == 0;
    if (T % ranks != 0 || argc > 1 + is_plain) {
        if (rank == 0) fprintf(stderr, "usage: mpirun -n RANKS %s [plain], where RANKS divides %d\n", argv[0], T);
        MPI_Finalize();
        return EXIT_FAILURE;
    }
    sites = T / ranks * SLICE;
    check(latsum_cpu_new_openmp(&cpu));

    // The source depends on the site's place on the whole lattice, and not on who holds it.
    double *x = new_field(), *r = new_field(), *p = new_field(), *q = new_field();
    for (int k = 0; k < sites; ++k) {
        const long long site = (long long)rank * sites + k;
        r[k] = p[k] = (double)(site * site % 1009 - 504) / 7;
    }

    double rr = dot(r, r);
    const double goal = TOLERANCE2 * rr;
    for (int step = 1; step <= MOST_STEPS && rr > goal; ++step) {
        char name[32];
        snprintf(name, sizeof name, "iteration %d", step);
        check(latsum_logbook_step(name));
        apply(q, p);
        const double alpha = rr / dot(p, q), old = rr;
        update(x, alpha, p, 1);
        update(r, -alpha, q, 1);
        rr = dot(r, r);
        update(p, 1, r, rr / old);
        if (rank == 0) printf("step %d: |r|^2 = %a\n", step, rr);
    }
    const double xx = dot(x, x);
    if (rank == 0) printf("|x|^2 = %a\n", xx);

    free(x), free(r), free(p), free(q);
    latsum_backend_free(cpu);
    MPI_Finalize();
    return rr <= goal ? EXIT_SUCCESS : EXIT_FAILURE;
}
