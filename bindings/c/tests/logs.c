// Fingerprints, differences and logs. It writes the file that its argument names.

#include <math.h>
#include <stdint.h>

#include "expect.h"

enum { SITES = 12 };

static latsum_backend *cpu;
static double x[SITES], y[SITES];

static void boxes_add_up(void) {
    const latsum_field whole = latsum_array(x, LATSUM_DOUBLE, SITES);
    uint32_t expected[LATSUM_FINGERPRINT_WORDS], own[LATSUM_FINGERPRINT_WORDS], sum[LATSUM_FINGERPRINT_WORDS] = {0};
    SUCCEEDS(latsum_fingerprint(cpu, &whole, expected));
    for (size_t first = 0; first < SITES; first += 4) {
        latsum_field box = latsum_array(x + first, LATSUM_DOUBLE, 4);
        box.extents[0] = SITES, box.box_origin[0] = first, box.box_extents[0] = 4;
        SUCCEEDS(latsum_fingerprint(cpu, &box, own));
        for (int k = 0; k < LATSUM_FINGERPRINT_WORDS; ++k) sum[k] += own[k];
    }
    EXPECT(memcmp(sum, expected, sizeof sum) == 0);

    const float narrow[] = {1, -0.0f, NAN};
    const latsum_field known = latsum_array(narrow, LATSUM_FLOAT, 3);
    char text[LATSUM_FINGERPRINT_CHARS];
    SUCCEEDS(latsum_fingerprint(cpu, &known, own));
    SUCCEEDS(latsum_fingerprint_text(own, text));
    EXPECT(strcmp(text, "v1-1b2850c8dce40a182e3bb15d7ba81218") == 0);
    REFUSES(latsum_fingerprint(cpu, &known, NULL), "fingerprint is a null pointer");
}

static void a_difference_is_found(void) {
    const latsum_field a = latsum_array(x, LATSUM_COMPLEX_DOUBLE, SITES / 2), b = latsum_array(y, LATSUM_COMPLEX_DOUBLE, SITES / 2);
    latsum_difference_report found;
    memcpy(y, x, sizeof x);
    SUCCEEDS(latsum_difference(cpu, &a, cpu, &b, &found));
    EXPECT(found.reals == 0);
    y[7] = nextafter(y[7], 99);
    SUCCEEDS(latsum_difference(cpu, &a, cpu, &b, &found));
    EXPECT(found.reals == 1 && found.site[0] == 3 && found.component == 1 && found.values[1] == y[7] && found.ulps == 1);
}

// As a program with its own MPI would take a norm.
static latsum_status norm(const double *of) {
    const latsum_field field = latsum_array(of, LATSUM_DOUBLE, SITES);
    int64_t words[LATSUM_EXACT_WORDS];
    double sum;
    const latsum_status status = latsum_exact_norm2(cpu, &field, words);
    return status ? status : latsum_round(words, 1, &sum);
}

static void a_run_is_replayed(const char *path) {
    const uint32_t words[] = {1, 2, 3, 4, 5, 6, 7, 8};
    EXPECT(latsum_logbook_detail() == LATSUM_NO_LOG);
    REFUSES(latsum_logbook_record(path, 3), "detail is 3");
    SUCCEEDS(latsum_logbook_record(path, LATSUM_OPERANDS));
    SUCCEEDS(latsum_logbook_note("mine", x, 2, "a b", words));
    SUCCEEDS(norm(x));
    SUCCEEDS(latsum_logbook_finish());
    EXPECT(latsum_logbook_record(path, LATSUM_RESULTS) == LATSUM_LOG_FAILURE);

    SUCCEEDS(latsum_logbook_replay(path));
    EXPECT(latsum_logbook_detail() == LATSUM_OPERANDS);
    latsum_logbook_pause();
    SUCCEEDS(norm(y));
    latsum_logbook_resume();
    SUCCEEDS(latsum_logbook_note("mine", x, 2, "a b", words));
    SUCCEEDS(latsum_logbook_step("the end"));
    EXPECT(norm(y) == LATSUM_LOG_DIFFERS && strstr(latsum_last_error(), "call 2 (norm2) in the step \"the end\""));
    EXPECT(latsum_logbook_finish() == LATSUM_LOG_DIFFERS);

    // This one is reported at the exit.
    SUCCEEDS(latsum_logbook_replay(path));
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    for (int k = 0; k < SITES; ++k) x[k] = k / 7.0;
    SUCCEEDS(latsum_cpu_new(1, &cpu));
    boxes_add_up();
    a_difference_is_found();
    a_run_is_replayed(argv[1]);
    latsum_backend_free(cpu);
}
