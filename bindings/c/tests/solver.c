// What a solver needs of the C interface. Built with nvcc as CUDA, it runs on a GPU.

#include <math.h>
#include <stdint.h>

#include "expect.h"

enum { WORDS = LATSUM_EXACT_WORDS, SPACE = 8 * 4 * 4, TIME = 6, SITES = SPACE * TIME, REALS = 6 };

// As in MILC, the fields are members of one array of structs, with the even sites first.
typedef struct {
    double x[REALS], p[REALS], r[REALS], q[REALS], time;
    float single[REALS];
} Site;

static latsum_backend *backend;
static Site start[SITES], found[SITES], *sites;

static void transfer(void *to, const void *from) {
#ifdef __CUDACC__
    EXPECT(cudaMemcpy(to, from, sizeof start, cudaMemcpyDefault) == cudaSuccess);
#else
    memcpy(to, from, sizeof start);
#endif
}

static int sites_are(const Site *expected) {
    transfer(found, sites);
    return memcmp(found, expected, sizeof found) == 0;
}

static void fill(void) {
    size_t next[] = {0, SITES / 2};
    for (size_t k = 0; k < SITES; ++k) {
        Site *site = &start[next[(k % 8 + k / 8 % 4 + k / 32 % 4 + k / SPACE) % 2]++];
        site->time = (double)(k / SPACE);
        for (size_t c = 0; c < REALS; ++c) {
            const double n = (double)(k * REALS + c);
            site->x[c] = sin(n), site->p[c] = cos(3 * n), site->r[c] = sin(n / 7), site->q[c] = 1 / (n + 1);
            site->single[c] = (float)cos(n);
        }
    }
}

static latsum_field member(const void *first, latsum_type type, size_t entries) {
    const size_t extents[] = {8, 4, 4, TIME};
    latsum_field field = latsum_array(first, type, 0);
    field.order = LATSUM_EVEN_THEN_ODD, field.entries = entries, field.dimensions = 4;
    field.bytes = sizeof start, field.site_stride = sizeof(Site);
    memcpy(field.extents, extents, sizeof extents);
    return field;
}

static latsum_field x, p, r, q, single, times;

static void describe(void) {
    x = member(sites->x, LATSUM_COMPLEX_DOUBLE, 3), p = member(sites->p, LATSUM_COMPLEX_DOUBLE, 3);
    r = member(sites->r, LATSUM_COMPLEX_DOUBLE, 3), q = member(sites->q, LATSUM_COMPLEX_DOUBLE, 3);
    single = member(sites->single, LATSUM_COMPLEX_FLOAT, 3), times = member(&sites->time, LATSUM_DOUBLE, 1);
    // The memory may end with the last site.
    latsum_field *later[] = {&p, &r, &q, &single, &times};
    for (size_t k = 0; k < 5; ++k) later[k]->bytes -= (size_t)((const char *)later[k]->data - (char *)sites);
}

static void vdot_agrees_with_accumulators(void) {
    latsum_accumulator sums[3], halves[2];
    memset(sums, 0, sizeof sums), memset(halves, 0, sizeof halves);
    for (const Site *site = start; site < start + SITES; ++site) {
        for (int c = 0; c < REALS; ++c) {
            SUCCEEDS(latsum_accumulate_product(&sums[0], site->x[c], site->single[c]));
            SUCCEEDS(latsum_accumulate_product(&sums[1], c % 2 ? -site->x[c] : site->x[c], site->single[c ^ 1]));
            SUCCEEDS(latsum_accumulate_product(&sums[2], site->x[c], site->x[c]));
        }
        SUCCEEDS(latsum_accumulate(&halves[site < start + 99], site->x[0]));
    }
    int64_t expected[3 * WORDS], words[3 * WORDS];
    SUCCEEDS(latsum_accumulated(sums, 3, latsum_to_words(expected, 3)));
    SUCCEEDS(latsum_vdot(backend, &x, &single, latsum_to_words(words, 2)));
    SUCCEEDS(latsum_vnorm2(backend, &x, latsum_to_words(words + 2 * WORDS, 1)));
    EXPECT(memcmp(words, expected, sizeof words) == 0);

    double rounded[3], direct[REALS];
    SUCCEEDS(latsum_accumulated(sums, 3, latsum_to_doubles(rounded, 3)));
    SUCCEEDS(latsum_vdot(backend, &single, &x, latsum_to_doubles(direct, 2)));
    EXPECT(direct[0] == rounded[0] && direct[1] == -rounded[1]);

    SUCCEEDS(latsum_accumulated(halves, 2, latsum_to_words(words, 2)));
    for (int k = 0; k < WORDS; ++k) words[k] += words[WORDS + k];
    SUCCEEDS(latsum_round(words, 1, rounded));
    SUCCEEDS(latsum_sum_d(backend, &x, direct, REALS));
    EXPECT(rounded[0] == direct[0]);
}

static void vdot_takes_a_pointer_and_a_length(void) {
    const double numbers[] = {1 + ldexp(1, -30), 1 + ldexp(1, -29), 1 + ldexp(1, -30), -1};
    memcpy(found, numbers, sizeof numbers);
    transfer(sites, found);
    latsum_field left = latsum_array(sites, LATSUM_DOUBLE, 2), right = latsum_array(sites->x + 2, LATSUM_DOUBLE, 2);
    left.bytes += 16, left.tail = 16;
    double dot[2];
    SUCCEEDS(latsum_vdot(backend, &left, &right, latsum_to_doubles(dot, 2)));
    EXPECT(dot[0] == ldexp(1, -60) && dot[1] == 0);
    // The tail may be another field.
    SUCCEEDS(latsum_axpy(backend, &left, latsum_real(-1), &right));
    SUCCEEDS(latsum_vnorm2(backend, &left, latsum_to_doubles(dot, 1)));
    EXPECT(dot[0] == 4 + ldexp(1, -27));
}

// `y = a x + y` on the entries of a site, as docs/numerics.md defines it.
static void add_scaled(double *y, double re, double im, const double *from) {
    for (int c = 0; c < REALS; c += 2) {
        y[c] = fma(-im, from[c + 1], fma(re, from[c], y[c]));
        y[c + 1] = fma(im, from[c], fma(re, from[c + 1], y[c + 1]));
    }
}

static void updates_follow_the_contract(void) {
    static Site expected[SITES];
    double fused[3], apart[3];
    SUCCEEDS(latsum_scale(backend, &q, latsum_real(0.1)));
    SUCCEEDS(latsum_axpy(backend, &x, latsum_real(0.3), &single));
    SUCCEEDS(latsum_axpby(backend, &p, latsum_complex(0.2, 0.7), &r, latsum_real(-1.1)));
    SUCCEEDS(latsum_cg_update(backend, latsum_complex(0.4, -0.9), &x, &p, &r, &q, latsum_to_doubles(fused, 1)));
    SUCCEEDS(latsum_assign(backend, &single, &r));
    SUCCEEDS(latsum_axpy_vnorm2(backend, &single, latsum_real(0.6), &x, latsum_to_doubles(fused + 1, 1)));
    SUCCEEDS(latsum_assign_axpby_norm2(backend, &q, latsum_real(1), &x, latsum_complex(0, 1), &p, latsum_to_doubles(fused + 2, 1)));

    memcpy(expected, start, sizeof start);
    for (Site *site = expected; site < expected + SITES; ++site) {
        for (int c = 0; c < REALS; ++c) {
            site->q[c] *= 0.1, site->x[c] = fma(0.3, (double)site->single[c], site->x[c]), site->p[c] *= -1.1;
        }
        add_scaled(site->p, 0.2, 0.7, site->r);
        add_scaled(site->x, 0.4, -0.9, site->p);
        add_scaled(site->r, -0.4, 0.9, site->q);
        for (int c = 0; c < REALS; ++c) {
            site->single[c] = (float)fma(0.6, site->x[c], (double)(float)site->r[c]);
            site->q[c] = site->x[c] + (c % 2 ? site->p[c - 1] : -site->p[c + 1]);
        }
    }
    EXPECT(sites_are(expected));
    SUCCEEDS(latsum_norm2(backend, &r, apart));
    SUCCEEDS(latsum_vnorm2(backend, &single, latsum_to_doubles(apart + 1, 1)));
    SUCCEEDS(latsum_norm2(backend, &q, apart + 2));
    EXPECT(memcmp(fused, apart, sizeof fused) == 0);
}

static void evens_and_odds_have_their_coordinates(void) {
    double sums[4 * TIME], extremum;
    size_t place[4];
    SUCCEEDS(latsum_slice_sum(backend, &times, 3, sums, TIME));
    for (int t = 0; t < TIME; ++t) EXPECT(sums[t] / SPACE == t);
    SUCCEEDS(latsum_slice_norm2(backend, &times, 3, latsum_to_doubles(sums, TIME)));
    for (int t = 0; t < TIME; ++t) EXPECT(sums[t] / SPACE == t * t);
    SUCCEEDS(latsum_slice_inner_product(backend, &times, &times, 3, latsum_to_doubles(sums, 2 * TIME)));
    for (int t = 0; t < TIME; ++t) EXPECT(sums[2 * t] / SPACE == t * t && sums[2 * t + 1] == 0);

    // Along z, with waves in t. The second alternates, and each pair of slices gives -1.
    const int64_t momenta[] = {0, 0, 0, 0, 0, TIME / 2};
    SUCCEEDS(latsum_slice_momentum_sums(backend, &times, 2, momenta, 2, latsum_to_doubles(sums, 16)));
    EXPECT(sums[12] == 32 * 15 && sums[13] == 0 && sums[14] == -32 * 3);

    SUCCEEDS(latsum_maximum(backend, &times, &extremum, place));
    EXPECT(extremum == TIME - 1 && place[0] == 0 && place[1] == 0 && place[2] == 0 && place[3] == TIME - 1);
    SUCCEEDS(latsum_minimum(backend, &times, &extremum, NULL));
    EXPECT(extremum == 0);
}

static void a_gram_matrix_is_the_block_product(void) {
    const latsum_field fields[] = {x, p, r};
    double gram[18], block[18];
    static int64_t gram_words[18 * WORDS], block_words[18 * WORDS];
    SUCCEEDS(latsum_gram_matrix(backend, fields, 3, latsum_to_doubles(gram, 18)));
    SUCCEEDS(latsum_block_inner_product(backend, fields, 3, fields, 3, block, 18));
    SUCCEEDS(latsum_gram_matrix(backend, fields, 3, latsum_to_words(gram_words, 18)));
    SUCCEEDS(latsum_exact_block_inner_product(backend, fields, 3, fields, 3, block_words, 18));
    EXPECT(memcmp(gram, block, sizeof gram) == 0 && memcmp(gram_words, block_words, sizeof gram_words) == 0);
}

static void deferred_factors_have_the_bits_of_awaited_ones(void) {
    static Site expected[SITES];
    double norm2, dot[2], awaited[2];
    for (int step = 0; step < 5; ++step) {
        SUCCEEDS(latsum_vnorm2(backend, &q, latsum_to_doubles(&norm2, 1)));
        SUCCEEDS(latsum_vdot(backend, &p, &r, latsum_to_doubles(dot, 2)));
        SUCCEEDS(latsum_cg_update(backend, latsum_real(dot[1] / norm2), &x, &p, &r, &q, latsum_to_doubles(&norm2, 1)));
        dot[0] = (dot[0] - norm2) * 1e-4, dot[1] *= 1e-4;
        SUCCEEDS(latsum_axpby(backend, &q, latsum_complex(dot[0], dot[1]), &r, latsum_real(0.5)));
    }
    transfer(expected, sites);
    transfer(sites, start);

    latsum_deferred *a, *b;
    SUCCEEDS(latsum_deferred_new(&a));
    SUCCEEDS(latsum_deferred_new(&b));
    const latsum_scalar real = latsum_deferred_real(a, 0), product = latsum_deferred_complex(b, 0);
    for (int step = 0; step < 5; ++step) {
        SUCCEEDS(latsum_vnorm2(backend, &q, latsum_to_deferred(a)));
        SUCCEEDS(latsum_vdot(backend, &p, &r, latsum_to_deferred(b)));
        SUCCEEDS(latsum_compute(backend, latsum_deferred_real(b, 1), '/', real, latsum_to_deferred(a)));
        SUCCEEDS(latsum_cg_update(backend, real, &x, &p, &r, &q, latsum_to_deferred(a)));
        SUCCEEDS(latsum_compute(backend, product, '-', real, latsum_to_deferred(b)));
        SUCCEEDS(latsum_compute(backend, product, '*', latsum_real(1e-4), latsum_to_deferred(b)));
        SUCCEEDS(latsum_axpby(backend, &q, product, &r, latsum_real(0.5)));
    }
    latsum_deferred_free(a);
    SUCCEEDS(latsum_deferred_wait(b, awaited, 2));
    EXPECT(awaited[0] == dot[0] && awaited[1] == dot[1] && sites_are(expected));

    SUCCEEDS(latsum_compute(backend, latsum_complex(7, 1), '/', latsum_complex(1, -1), latsum_to_doubles(dot, 2)));
    SUCCEEDS(latsum_compute(backend, latsum_real(7), '+', latsum_real(1), latsum_to_doubles(&norm2, 1)));
    EXPECT(dot[0] == 3 && dot[1] == 4 && norm2 == 8);
    REFUSES(latsum_deferred_wait(b, awaited, 1), "room for 1 sums, but there are 2");
    REFUSES(latsum_scale(backend, &x, latsum_deferred_complex(b, 1)), "needs sum 2 of a deferred result that has 2");
    REFUSES(latsum_scale(backend, &x, latsum_deferred_real(b, SIZE_MAX)), "of a deferred result that has 2");
    latsum_deferred_free(b);
    latsum_deferred_free(NULL);
}

#define REFUSES_SOURCE(change, cause)                                    \
    do {                                                                 \
        latsum_field from = p;                                           \
        change;                                                          \
        REFUSES(latsum_axpy(backend, &x, latsum_real(1), &from), cause); \
    } while (0)

static void errors_leave_the_fields_as_they_were(void) {
    const latsum_scalar one = latsum_real(1);
    double sums[2];
    const latsum_output to_one = latsum_to_doubles(sums, 1);
    latsum_output to_two_places = to_one;
    latsum_deferred *empty;
    SUCCEEDS(latsum_deferred_new(&empty));
    to_two_places.deferred = empty;

    REFUSES_SOURCE(from.data = sites->x + REALS - 1, "overlaps x");
    REFUSES_SOURCE(from.data = sites->single, "overlaps x");
    REFUSES_SOURCE(from.site_stride /= 2, "overlaps x");
    REFUSES_SOURCE(from.data = NULL, "null pointer");
    REFUSES_SOURCE(from.tail = 12, "tail of 12 bytes");
    REFUSES_SOURCE(from.tail = UINT64_MAX - 7, "cannot end in a tail");
    REFUSES_SOURCE(from.order = LATSUM_COMPONENT_MAJOR, "needs whole sites");
    REFUSES_SOURCE(from.parity = LATSUM_EVEN, "holds both parities");
    REFUSES_SOURCE(from = times, "cannot mix complex double and double");
    latsum_field crowded = x;
    crowded.site_stride = 40;
    REFUSES(latsum_scale(backend, &crowded, one), "cannot lie 40 bytes apart");
    crowded.site_stride = UINT64_MAX - 7;
    REFUSES(latsum_scale(backend, &crowded, one), "but found");

    REFUSES(latsum_assign(backend, &x, &x), "overlaps");
    REFUSES(latsum_assign(backend, &x, NULL), "x is a null pointer");
    REFUSES(latsum_scale(NULL, &x, one), "backend is a null pointer");
    REFUSES(latsum_scale(backend, &times, latsum_complex(0, 1)), "complex factor");
    REFUSES(latsum_scale(backend, &x, latsum_deferred_real(NULL, 0)), "a is a null pointer");
    REFUSES(latsum_scale(backend, &x, latsum_deferred_real(empty, 0)), "a holds no sums");
    REFUSES(latsum_axpy_vnorm2(backend, &x, one, &p, latsum_to_doubles(sums, 2)), "room for 2 sums");
    REFUSES(latsum_axpy_vnorm2(backend, &x, one, &p, latsum_to_words(NULL, 1)), "the output is a null pointer");
    REFUSES(latsum_axpy_vnorm2(backend, &x, one, &p, latsum_to_deferred(NULL)), "room for 0 sums");
    REFUSES(latsum_axpy_vnorm2(backend, &x, one, &p, to_two_places), "needs one pointer");
    REFUSES(latsum_cg_update(backend, one, &x, &p, &x, &q, to_one), "overlaps r");
    REFUSES(latsum_cg_update(backend, one, &x, &p, &r, &r, to_one), "overlaps q");
    REFUSES(latsum_cg_update(backend, one, &x, &p, &r, &single, to_one), "p and q need one type");
    REFUSES(latsum_compute(backend, one, '%', one, to_one), "op is '%'");
    REFUSES(latsum_minimum(backend, &x, sums, NULL), "has 3 of type complex double");
    REFUSES(latsum_slice_norm2(backend, &x, 4, to_one), "no direction 4");
    REFUSES(latsum_slice_momentum_sums(backend, &x, 3, NULL, 1, to_one), "momenta is a null pointer");
    REFUSES(latsum_accumulate(NULL, 1), "accumulator is a null pointer");
    REFUSES(latsum_accumulated(NULL, 0, latsum_to_deferred(empty)), "cannot be deferred");
    EXPECT(sites_are(start));
    latsum_deferred_free(empty);
}

int main(void) {
#ifdef __CUDACC__
    EXPECT(cudaMalloc(&sites, sizeof start) == cudaSuccess);
    SUCCEEDS(latsum_cuda_new(0, NULL, &backend));
#else
    static Site on_host[SITES];
    sites = on_host;
    SUCCEEDS(latsum_cpu_new(2, &backend));
#endif
    void (*const tests[])(void) = {
        vdot_agrees_with_accumulators,         vdot_takes_a_pointer_and_a_length,
        updates_follow_the_contract,           evens_and_odds_have_their_coordinates,
        a_gram_matrix_is_the_block_product,    deferred_factors_have_the_bits_of_awaited_ones,
        errors_leave_the_fields_as_they_were,
    };
    fill();
    describe();
    for (size_t k = 0; k < sizeof tests / sizeof *tests; ++k) {
        transfer(sites, start);
        tests[k]();
    }
    latsum_backend_free(backend);
    return EXIT_SUCCESS;
}
