// Each function of the C interface, with good arguments and with bad ones.

#define _POSIX_C_SOURCE 200809L

#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"

enum { WORDS = LATSUM_EXACT_WORDS };

static latsum_backend *cpu;

static latsum_field line(const double *reals, size_t sites) { return latsum_array(reals, LATSUM_DOUBLE, sites); }

static latsum_field complex_pair(const float *reals) {
    return (latsum_field){.data = reals, .bytes = 4 * sizeof(float), .entry_type = LATSUM_COMPLEX_FLOAT,
                          .order = LATSUM_COMPONENT_MAJOR, .entries = 1, .dimensions = 1, .extents = {2}};
}

static void expect_words(const int64_t *words, const double *expected, size_t count) {
    double sums[8];
    SUCCEEDS(latsum_round(words, count, sums));
    EXPECT(memcmp(sums, expected, count * sizeof(double)) == 0);
}

static void boxes_add_up_to_the_lattice(void) {
    const double reals[] = {1e16, 1, -1e16, 1};
    int64_t total[5 * WORDS] = {0}, own[5 * WORDS];
    for (size_t origin = 0; origin < 4; origin += 2) {
        latsum_field half = line(reals + origin, 2);
        half.extents[0] = 4, half.box_origin[0] = origin, half.box_extents[0] = 2;
        SUCCEEDS(latsum_exact_sum(cpu, &half, own, 1));
        SUCCEEDS(latsum_exact_slice_sum(cpu, &half, 0, own + WORDS, 4));
        for (size_t k = 0; k < 5 * WORDS; ++k) total[k] += own[k];

        double largest;
        size_t site;
        SUCCEEDS(latsum_max_site_norm2(cpu, &half, &largest, &site));
        EXPECT(largest == 1e32 && site == origin);
        SUCCEEDS(latsum_max_site_norm2(cpu, &half, &largest, NULL));
    }
    expect_words(total, (double[]){2, 1e16, 1, -1e16, 1}, 5);
    total[1] += 1;
    REFUSES(latsum_round(total, 1, (double[1]){0}), "not a serialised exact sum");
}

static void products_conjugate_the_left_field(void) {
    const float x[] = {1, 2, 4097, 0}, y[] = {3, 5, 0, 1};
    const latsum_field fields[] = {complex_pair(x), complex_pair(y)};
    const double expected[] = {16785414, 0, 13, 4096};
    double sums[4];
    int64_t words[4 * WORDS];
    SUCCEEDS(latsum_norm2(cpu, &fields[0], sums));
    sums[1] = 0;
    SUCCEEDS(latsum_inner_product(cpu, &fields[0], &fields[1], sums + 2));
    EXPECT(memcmp(sums, expected, sizeof sums) == 0);
    SUCCEEDS(latsum_exact_norm2(cpu, &fields[0], words));
    expect_words(words, expected, 1);
    SUCCEEDS(latsum_exact_inner_product(cpu, &fields[0], &fields[1], words));
    expect_words(words, expected + 2, 2);

    memset(sums, 0, sizeof sums);
    SUCCEEDS(latsum_block_inner_product(cpu, fields, 1, fields, 2, sums, 4));
    EXPECT(memcmp(sums, expected, sizeof sums) == 0);
    SUCCEEDS(latsum_exact_block_inner_product(cpu, fields, 1, fields, 2, words, 4));
    expect_words(words, expected, 4);
    SUCCEEDS(latsum_block_inner_product(cpu, NULL, 0, fields, 2, NULL, 0));
}

static void an_update_writes_in_place_or_not_at_all(void) {
    float x[] = {1, 2, 0, 1}, y[] = {3, 5, 0, 0};
    const latsum_field from = complex_pair(x), to = complex_pair(y);
    double norm2, reals[] = {1, 2, 3};
    int64_t words[WORDS];
    SUCCEEDS(latsum_axpy_norm2(cpu, &to, 0, 1, &from, &norm2));
    EXPECT(norm2 == 38 && y[0] == 1 && y[1] == 6 && y[2] == -1 && y[3] == 0);
    SUCCEEDS(latsum_exact_axpy_norm2(cpu, &to, -3, 0, &from, words));
    expect_words(words, (double[]){14}, 1);

    const latsum_field first = line(reals, 2), second = line(reals + 1, 2), apart = line((double[]){1, 1}, 2);
    REFUSES(latsum_axpy_norm2(cpu, &first, 1, 0, &second, &norm2), "overlaps x");
    REFUSES(latsum_axpy_norm2(cpu, &first, 1, 1, &apart, &norm2), "a complex factor cannot multiply sites of f64");
    REFUSES(latsum_axpy_norm2(cpu, &first, 1, 0, &apart, NULL), "norm2 is a null pointer");
    REFUSES(latsum_axpy_norm2(cpu, &first, 1, 0, &from, &norm2), "cannot mix");
    EXPECT(norm2 == 38 && reals[0] == 1 && reals[1] == 2);
}

static void an_update_may_go_to_a_third_field(void) {
    float x[] = {1, 2, 0, 1}, y[] = {3, 5, 0, 0}, z[4];
    const latsum_field from = complex_pair(x), other = complex_pair(y), to = complex_pair(z);
    double sums[3];
    int64_t words[3 * WORDS];
    const latsum_scalar one = latsum_real(1);
    const latsum_output norm2 = latsum_to_doubles(sums, 1);
    SUCCEEDS(latsum_assign_axpby_norm2(cpu, &to, latsum_real(2), &from, latsum_complex(0, 1), &other, norm2));
    EXPECT(sums[0] == 62 && memcmp(z, (float[]){-3, 7, 0, 2}, sizeof z) == 0 && y[0] == 3);
    SUCCEEDS(latsum_assign_axpby_norm2(cpu, &to, one, &from, latsum_real(-1), &to, latsum_to_words(words, 1)));
    expect_words(words, (double[]){42}, 1);
    SUCCEEDS(latsum_inner_product_norm2(cpu, &from, &to, latsum_to_doubles(sums, 3)));
    EXPECT(sums[0] == -7 && sums[1] == -13 && sums[2] == 6);
    SUCCEEDS(latsum_inner_product_norm2(cpu, &from, &to, latsum_to_words(words, 3)));
    expect_words(words, sums, 3);

    double reals[] = {1, 2, 3};
    const latsum_field first = line(reals, 2), second = line(reals + 1, 2), apart = line((double[]){1, 1}, 2);
    REFUSES(latsum_assign_axpby_norm2(cpu, &first, one, &first, one, &apart, norm2), "overlaps x");
    REFUSES(latsum_assign_axpby_norm2(cpu, &first, one, &apart, one, &second, norm2), "overlaps y");
    REFUSES(latsum_assign_axpby_norm2(cpu, &first, one, &apart, latsum_complex(2, 1), &apart, norm2), "a complex factor");
    EXPECT(reals[0] == 1 && reals[1] == 2);
}

static void a_float_is_rounded_once(void) {
    const latsum_field x = line((double[]){1, 0x1p-24, 0x1p-60}, 3);
    int64_t words[WORDS];
    float sum;
    SUCCEEDS(latsum_exact_sum(cpu, &x, words, 1));
    SUCCEEDS(latsum_round_to_float(words, 1, &sum));
    EXPECT(sum == 1 + 0x1p-23);
}

#define REFUSES_FIELD(change, cause)                          \
    do {                                                      \
        latsum_field x = good;                                \
        change;                                               \
        REFUSES(latsum_sum_d(cpu, &x, sums, 1), cause);       \
    } while (0)

static void bad_arguments_are_errors(void) {
    const double reals[] = {1, 2, 3, 4};
    const latsum_field good = line(reals, 4), empty = line(NULL, 0), pair[] = {good, {0}};
    double sums[4] = {7};
    REFUSES(latsum_sum_d(NULL, &good, sums, 1), "backend is a null pointer");
    REFUSES(latsum_sum_d(cpu, NULL, sums, 1), "x is a null pointer");
    REFUSES(latsum_sum_d(cpu, &good, NULL, 1), "sums is a null pointer");
    REFUSES(latsum_sum_d(cpu, &good, sums, 2), "room for 2 sums, but there are 1");
    REFUSES(latsum_exact_sum(cpu, &good, NULL, 1), "words is a null pointer");
    REFUSES(latsum_round(NULL, 1, sums), "words is a null pointer");
    REFUSES(latsum_slice_sum(cpu, &good, 1, sums, 4), "no direction 1");
    REFUSES(latsum_block_inner_product(cpu, pair, 1, pair, 2, sums, 4), "right[1]: entry_type is 0");
    REFUSES(latsum_block_inner_product(cpu, pair, SIZE_MAX, pair, 1, sums, 4), "left cannot have");
    REFUSES(latsum_inner_product(cpu, &good, &empty, sums), "lattice");
    REFUSES(latsum_max_site_norm2(cpu, &empty, sums, NULL), "no sites");
    REFUSES(latsum_cpu_new(0, NULL), "backend is a null pointer");
    REFUSES(latsum_cpu_new(SIZE_MAX, &cpu), "threads");

    REFUSES_FIELD(x.data = NULL, "start at a null pointer");
    REFUSES_FIELD(x.data = (const char *)reals + 1, "aligned");
    REFUSES_FIELD(x.bytes = 24, "x, of 24 bytes: expected 4 reals, but found 3");
    REFUSES_FIELD(x.bytes = SIZE_MAX - 7, "address space");
    REFUSES_FIELD(x.order = 7, "order is 7");
    REFUSES_FIELD(x.parity = 3, "parity is 3");
    REFUSES_FIELD(x.dimensions = 7, "dimensions is 7");
    REFUSES_FIELD(x.has_fifth_dimension = 1, "must be from 2 to 6");
    REFUSES_FIELD(x.entries = SIZE_MAX, "overflows");
    REFUSES_FIELD(x.extents[0] = SIZE_MAX, "overflows");
    REFUSES_FIELD(x.order = LATSUM_GRID, "lane split [0]");
    REFUSES_FIELD(x.box_origin[0] = 1, "no box");
    REFUSES_FIELD(x.box_extents[0] = SIZE_MAX, "no box");
    REFUSES_FIELD(x.reserved[13] = 1, "reserved");
    EXPECT(sums[0] == 7);

    SUCCEEDS(latsum_sum_d(cpu, &empty, sums, 1));
    EXPECT(sums[0] == 0);
    REFUSES(latsum_cuda_new(0, (void *)2, &cpu), "cudaStreamPerThread");
    EXPECT(latsum_cuda_new(1000, NULL, &cpu) == LATSUM_NO_GPU);
    REFUSES(latsum_hip_new(0, (void *)2, &cpu), "hipStreamPerThread");
    EXPECT(latsum_hip_new(1000, NULL, &cpu) == LATSUM_NO_GPU);
}

static void sum_on_all_threads(const latsum_backend *backend) {
    static double reals[1 << 20] = {3};
    const latsum_field x = line(reals, 1 << 20);
    double sum;
    SUCCEEDS(latsum_sum_d(backend, &x, &sum, 1));
    EXPECT(sum == 3);
}

static void a_forked_process_can_use_old_and_new_back_ends(void) {
    int status;
    sum_on_all_threads(cpu);
    if (fork() == 0) {
        latsum_backend *own;
        alarm(60);
        sum_on_all_threads(cpu);
        latsum_backend_free(cpu);
        SUCCEEDS(latsum_cpu_new(0, &own));
        sum_on_all_threads(own);
        _exit(EXIT_SUCCESS);
    }
    EXPECT(wait(&status) > 0 && status == 0);
}

// A vector of Grid's GPU-RRII builds has the real parts of all its lanes, and then the imaginary ones.
static void the_rrii_layout_of_grid_is_packed(void) {
    const struct { double re[2], im[2]; } vectors[2] = {{{1, 2}, {10, 20}}, {{3, 4}, {30, 40}}};
    const latsum_field x = {
        .data = vectors, .bytes = sizeof vectors, .entry_type = LATSUM_COMPLEX_DOUBLE,
        .order = LATSUM_PACKED, .entries = 1, .dimensions = 1, .extents = {4}, .lanes = {2},
    };
    double sums[8];
    SUCCEEDS(latsum_slice_sum(cpu, &x, 0, sums, 8));
    EXPECT(memcmp(sums, (double[]){1, 10, 3, 30, 2, 20, 4, 40}, sizeof sums) == 0);
}

int main(void) {
    EXPECT(strchr(latsum_version(), '.'));
    SUCCEEDS(latsum_cpu_new(2, &cpu));
    boxes_add_up_to_the_lattice();
    products_conjugate_the_left_field();
    an_update_writes_in_place_or_not_at_all();
    an_update_may_go_to_a_third_field();
    a_float_is_rounded_once();
    bad_arguments_are_errors();
    the_rrii_layout_of_grid_is_packed();
    a_forked_process_can_use_old_and_new_back_ends();
    latsum_backend_free(cpu);
    latsum_backend_free(NULL);
    return EXIT_SUCCESS;
}
