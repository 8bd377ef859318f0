// A step of a solver on plain C arrays.
//
//     cc spinors.c $(pkg-config --cflags --libs latsum) && ./a.out

#include <complex.h>
#include <stdio.h>
#include <stdlib.h>

#include <latsum.h>

enum { SPACE = 4, TIME = 8, VOLUME = SPACE * SPACE * SPACE * TIME, ENTRIES = 12 };

typedef double complex Spinor[ENTRIES];

static void check(latsum_status status) {
    if (status != LATSUM_OK) {
        fprintf(stderr, "%s\n", latsum_last_error());
        exit(EXIT_FAILURE);
    }
}

static latsum_field describe(const void *spinors) {
    return (latsum_field){
        .data = spinors,
        .bytes = VOLUME * sizeof(Spinor),
        .entry_type = LATSUM_COMPLEX_DOUBLE,
        .order = LATSUM_SITE_MAJOR,
        .entries = ENTRIES,
        .dimensions = 4,
        .extents = {SPACE, SPACE, SPACE, TIME},
    };
}

int main(void) {
    static Spinor source[VOLUME], residual[VOLUME];
    for (int site = 0; site < VOLUME; ++site) {
        for (int k = 0; k < ENTRIES; ++k) {
            source[site][k] = 1;
            residual[site][k] = 2 + (site == 77 ? 3 * I : 0);
        }
    }

    latsum_backend *cpu;
    check(latsum_cpu_new(0, &cpu));
    const latsum_field b = describe(source), r = describe(residual);

    // Takes the part along b out of r.
    double norm2, overlap[2], largest;
    size_t site[4];
    check(latsum_norm2(cpu, &b, &norm2));
    check(latsum_inner_product(cpu, &b, &r, overlap));
    check(latsum_axpy_norm2(cpu, &r, -overlap[0] / norm2, -overlap[1] / norm2, &b, &norm2));
    check(latsum_max_site_norm2(cpu, &r, &largest, site));
    printf("|r|^2 = %.17g, with %.17g at %zu %zu %zu %zu\n", norm2, largest, site[0], site[1], site[2], site[3]);

    latsum_backend_free(cpu);
    return EXIT_SUCCESS;
}
