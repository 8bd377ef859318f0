// Bins and bases, on whole numbers whose sums are known. Built with nvcc as CUDA, it runs on a GPU.

#include <math.h>
#include <stdint.h>

#include "expect.h"

enum { X = 6, T = 8, SITES = X * T, ENTRIES = 2, REALS = 2 * ENTRIES, VECTORS = 3, BLOCKS = 2 * 4 };

typedef struct {
    double fine[SITES][REALS], basis[VECTORS][SITES][REALS], coarse[BLOCKS][VECTORS][2];
    float sums[BLOCKS][REALS];
    int32_t index[SITES];
    int64_t long_index[SITES];
} Memory;

static latsum_backend *backend;
static Memory start, found, *memory;
static latsum_field fine, basis[VECTORS], coarse, sums, indices[2];
static const size_t sizes[] = {3, 2};

static void transfer(void *to, const void *from) {
#ifdef __CUDACC__
    EXPECT(cudaMemcpy(to, from, sizeof start, cudaMemcpyDefault) == cudaSuccess);
#else
    memcpy(to, from, sizeof start);
#endif
}

static size_t block_of(size_t site) { return site % X / 3 + site / X / 2 * 2; }

static latsum_field on_lattice(const void *data, latsum_type type, size_t entries, size_t x, size_t t) {
    latsum_field field = latsum_array(data, type, entries * x * t);
    field.entries = entries, field.dimensions = 2, field.extents[0] = x, field.extents[1] = t;
    return field;
}

static void describe(void) {
    for (size_t site = 0; site < SITES; ++site) {
        start.long_index[site] = start.index[site] = (int32_t)(site * site % 5);
        for (size_t c = 0; c < REALS; ++c) {
            start.fine[site][c] = (double)(site + c);
            for (size_t k = 0; k < VECTORS; ++k) start.basis[k][site][c] = (double)((site + 1) * (c + 3 * k + 2) * (k + 1) % 7) - 3;
        }
    }
    fine = on_lattice(memory->fine, LATSUM_COMPLEX_DOUBLE, ENTRIES, X, T);
    for (size_t k = 0; k < VECTORS; ++k) basis[k] = on_lattice(memory->basis[k], LATSUM_COMPLEX_DOUBLE, ENTRIES, X, T);
    coarse = on_lattice(memory->coarse, LATSUM_COMPLEX_DOUBLE, VECTORS, 2, 4);
    sums = on_lattice(memory->sums, LATSUM_COMPLEX_FLOAT, ENTRIES, 2, 4);
    indices[0] = on_lattice(memory->index, LATSUM_INT32, 1, X, T);
    indices[1] = on_lattice(memory->long_index, LATSUM_INT64, 1, X, T);
}

static void a_kept_axis_gives_slices(void) {
    const size_t axis = 1;
    double by_axes[2 * T], slices[2 * T], mesons[T][2];
    SUCCEEDS(latsum_inner_product_by(backend, &fine, basis, latsum_axes(&axis, 1), latsum_to_doubles(by_axes, 2 * T)));
    SUCCEEDS(latsum_slice_inner_product(backend, &fine, basis, axis, latsum_to_doubles(slices, 2 * T)));
    EXPECT(memcmp(by_axes, slices, sizeof slices) == 0);
    const int64_t at_rest = 0;
    SUCCEEDS(latsum_slice_block_inner_product(backend, &fine, 1, basis, 1, axis, &at_rest, 1, latsum_to_doubles(*mesons, 2 * T)));
    EXPECT(memcmp(mesons, slices, sizeof slices) == 0);

    // The words of two boxes add up to the whole.
    int64_t words[2][T * LATSUM_EXACT_WORDS];
    for (size_t half = 0; half < 2; ++half) {
        latsum_field box = fine;
        box.data = memory->fine[half * SITES / 2], box.bytes /= 2;
        box.box_origin[1] = half * T / 2, box.box_extents[0] = X, box.box_extents[1] = T / 2;
        SUCCEEDS(latsum_norm2_by(backend, &box, latsum_axes(&axis, 1), latsum_to_words(words[half], T)));
    }
    for (size_t k = 0; k < T * LATSUM_EXACT_WORDS; ++k) words[0][k] += words[1][k];
    SUCCEEDS(latsum_round(words[0], T, by_axes));
    SUCCEEDS(latsum_slice_norm2(backend, &fine, axis, latsum_to_doubles(slices, T)));
    EXPECT(memcmp(by_axes, slices, T * sizeof *slices) == 0);
}

static void bins_go_to_doubles_or_to_a_field(void) {
    double expected[5][REALS] = {{0}}, binned[5][REALS];
    float blocks[BLOCKS][REALS] = {{0}};
    for (size_t k = 0; k < SITES * REALS; ++k) {
        expected[start.index[k / REALS]][k % REALS] += start.fine[k / REALS][k % REALS];
        blocks[block_of(k / REALS)][k % REALS] += (float)start.fine[k / REALS][k % REALS];
    }
    for (size_t k = 0; k < 2; ++k) {
        SUCCEEDS(latsum_indexed_sum(backend, &fine, &indices[k], 5, latsum_to_doubles(*binned, 5 * REALS)));
        EXPECT(memcmp(binned, expected, sizeof binned) == 0);
    }
    SUCCEEDS(latsum_sum_by(backend, &fine, latsum_blocks(sizes, 2), latsum_to_field(&sums)));
    transfer(&found, memory);
    EXPECT(memcmp(found.sums, blocks, sizeof blocks) == 0);
}

static void an_orthonormal_basis_projects_what_it_has_promoted(void) {
    SUCCEEDS(latsum_basis_project(backend, &coarse, &fine, basis, VECTORS));
    transfer(&found, memory);
    double re = 0;
    for (size_t k = 0; k < SITES * REALS; ++k) {
        if (block_of(k / REALS) == 5) re += start.basis[2][k / REALS][k % REALS] * start.fine[k / REALS][k % REALS];
    }
    EXPECT(found.coarse[5][2][0] == re);

    const Memory projected = found;
    SUCCEEDS(latsum_basis_orthonormalize(backend, basis, VECTORS, sizes));
    SUCCEEDS(latsum_basis_promote(backend, &fine, &coarse, basis, VECTORS));
    SUCCEEDS(latsum_basis_project(backend, &coarse, &fine, basis, VECTORS));
    transfer(&found, memory);
    for (size_t k = 0; k < BLOCKS * VECTORS * 2; ++k) {
        EXPECT(fabs(found.coarse[k / 6][k / 2 % 3][k % 2] - projected.coarse[k / 6][k / 2 % 3][k % 2]) < 1e-11);
    }
}

static void combinations_take_real_and_complex_factors(void) {
    const double times_i[] = {0, 0, 0, 1, 0, 0}, q[] = {0, 0, 2, 1, -1, 0};
    SUCCEEDS(latsum_basis_axpy(backend, &fine, times_i, 1, basis, VECTORS));
    SUCCEEDS(latsum_basis_rotate(backend, basis, VECTORS, q, 0, 2));
    transfer(&found, memory);
    for (size_t site = 0; site < SITES; ++site) {
        EXPECT(found.fine[site][1] == start.fine[site][1] + start.basis[1][site][0]);
        EXPECT(found.basis[0][site][3] == 2 * start.basis[2][site][3]);
        EXPECT(found.basis[1][site][3] == start.basis[0][site][3] - start.basis[1][site][3]);
        EXPECT(found.basis[2][site][3] == start.basis[2][site][3]);
    }
}

static void errors_leave_the_fields_as_they_were(void) {
    const size_t too_long[] = {4, 2};
    const double ones[] = {1, 1, 1, 1};
    const latsum_field twice[] = {basis[0], basis[0]};
    double room[4 * REALS];
    REFUSES(latsum_indexed_sum(backend, &fine, indices, 4, latsum_to_doubles(room, 4 * REALS)), "is 4, which names none of the 4 bins");
    REFUSES(latsum_indexed_sum(backend, &fine, &fine, 4, latsum_to_doubles(room, 4 * REALS)), "must be from 5 to 6");
    REFUSES(latsum_vnorm2(backend, indices, latsum_to_doubles(room, 1)), "must be from 1 to 4");
    REFUSES(latsum_vnorm2(backend, &fine, latsum_to_field(&sums)), "needs a call that has bins");
    REFUSES(latsum_sum_by(backend, &fine, latsum_blocks(too_long, 2), latsum_to_field(&sums)), "these sizes do: [1, 2, 3, 6]");
    REFUSES(latsum_sum_by(backend, &fine, latsum_blocks(NULL, 2), latsum_to_field(&sums)), "null pointer");
    REFUSES(latsum_norm2_by(backend, &fine, latsum_blocks(sizes, 2), latsum_to_field(&sums)), "reals a site");
    REFUSES(latsum_basis_rotate(backend, twice, 2, ones, 0, 2), "overlaps");
    REFUSES(latsum_basis_axpy(backend, &basis[1], ones, 0, basis, VECTORS), "overlaps");
    REFUSES(latsum_basis_project(backend, &coarse, &fine, basis, 2), "expected 4 reals on a coarse site");
    transfer(&found, memory);
    EXPECT(memcmp(&found, &start, sizeof start) == 0);
}

int main(void) {
#ifdef __CUDACC__
    EXPECT(cudaMalloc(&memory, sizeof start) == cudaSuccess);
    SUCCEEDS(latsum_cuda_new(0, NULL, &backend));
#else
    static Memory on_host;
    memory = &on_host;
    SUCCEEDS(latsum_cpu_new(2, &backend));
#endif
    void (*const tests[])(void) = {
        a_kept_axis_gives_slices,
        bins_go_to_doubles_or_to_a_field,
        an_orthonormal_basis_projects_what_it_has_promoted,
        combinations_take_real_and_complex_factors,
        errors_leave_the_fields_as_they_were,
    };
    describe();
    for (size_t k = 0; k < sizeof tests / sizeof *tests; ++k) {
        transfer(memory, &start);
        tests[k]();
    }
    latsum_backend_free(backend);
    return EXIT_SUCCESS;
}
