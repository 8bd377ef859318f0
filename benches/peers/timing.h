// Times a peer and latsum beside each other, as `latsum bench` does.

#include <stdlib.h>
#include <time.h>

// They take turns, so that a change in the machine's load falls on both.
enum { TURNS = 7, MOST_CALLS_PER_TURN = 4096 };
static const double TURN_SECONDS = 0.025;

static volatile double kept;

// Keeps the compiler from dropping work along with its result.
static void keep(double result) { kept = result; }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median wall times of `call(0, context)` and `call(1, context)`, once they are warm.
static void median_seconds(void (*call)(int, void *), void *context, double seconds[2]) {
    static double samples[2][TURNS * MOST_CALLS_PER_TURN];
    size_t counts[2] = {0, 0};
    for (int turn = 0; turn < 2 * TURNS; ++turn) {
        const int k = turn % 2;
        call(k, context);
        double start = now();
        const double end = start + TURN_SECONDS;
        for (int calls = 0; start < end && calls < MOST_CALLS_PER_TURN; ++calls) {
            call(k, context);
            const double finish = now();
            samples[k][counts[k]++] = finish - start;
            start = finish;
        }
    }
    for (int k = 0; k < 2; ++k) {
        qsort(samples[k], counts[k], sizeof(double), by_size);
        seconds[k] = samples[k][counts[k] / 2];
    }
}
