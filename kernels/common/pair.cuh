// A thread's running sum, in two doubles.
//
// Contract: high + low, plus what went to the spill, is exactly the sum of all that was added, and
// both stay finite. Each fast path proves itself exact, or else is undone and redone with care.

// A block with more sums than shared memory has room for keeps its spills in device memory.
#if SPILLS <= SUMS_PER_BLOCK
__shared__ Spill spills[SPILLS];
#else
__shared__ Spill* spills;
#endif

struct Pair {
    double high;
    double low;
};

// Sums rounded up and down bracket the true one. An infinity or a NaN fails this test too.
DEVICE bool brackets_agree(double up, double down) { return up - down == 0; }

struct Sum {
    Pair pair;
    // Which spill takes what the pair cannot hold.
    u32 spill;
    bool spilled;

    template <int N>
    DEVICE void add(const double (&values)[N]) {
        double high = pair.high, up = pair.low, down = pair.low;
#pragma unroll
        for (int k = 0; k < N; ++k) {
            double error;
            high = two_sum(high, values[k], error);
            up = add_up(up, error);
            down = add_down(down, error);
        }
        if (brackets_agree(up, down)) {
            pair = {high, up};
        } else {
            add_carefully(values);
        }
    }

    // The plain sum of a few floats, in double, is nearly always exact already.
    template <int N>
    DEVICE void add(const float (&values)[N]) {
        double up = values[0], down = up, error;
#pragma unroll
        for (int k = 1; k < N; ++k) {
            up = add_up(up, values[k]);
            down = add_down(down, values[k]);
        }
        const double high = two_sum(pair.high, up, error), low = add_up(pair.low, error);
        if (brackets_agree(up, down) && brackets_agree(low, add_down(pair.low, error))) {
            pair = {high, low};
        } else {
            add_carefully(values);
        }
    }

    DEVICE void add(Pair other) {
        double error;
        const double high = two_sum(pair.high, other.high, error);
        const double up = add_up(add_up(pair.low, other.low), error);
        const double down = add_down(add_down(pair.low, other.low), error);
        if (brackets_agree(up, down)) {
            pair = {high, up};
        } else {
            const double parts[] = {other.high, other.low};
            add_carefully(parts);
        }
    }

    // The loop stays rolled. Rare code is not in the instruction cache, and while memory is
    // saturated each line of it holds up the warp, and so the launch, for microseconds.
    template <typename T, int N>
    DEVICE void add_carefully(const T (&values)[N]) {
        T queue[N];
#pragma unroll
        for (int k = 0; k < N; ++k) queue[k] = values[k];
#pragma unroll 1
        for (int left = N; left > 0; --left) {
            double error, left_over;
            const double high = two_sum(pair.high, queue[0], error);
            const double low = two_sum(pair.low, error, left_over);
            const bool overflowed = left_over - left_over != 0;
            if (!overflowed) pair = {high, low};
            if (left_over != 0) {
                spills[spill].add(overflowed ? queue[0] : left_over);
                spilled = true;
            }
            // Indexing by a variable would move the values out of their registers.
#pragma unroll
            for (int k = 1; k < N; ++k) queue[k - 1] = queue[k];
        }
    }
};
