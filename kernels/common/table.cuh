// The bins of src/work/table.rs, which any thread may add to.
//
// An atomic addition gives the old value, so its rounding error is known. That goes to the low word, and
// the size of the low word's error to the slack. The words depend on timing, but their true sum does not.
//
// The host defines IS_EXACT, and SHARED_ENTRIES as the room for copies of the table in shared memory.

// The twin of src/base/exact/estimate.rs.
struct Estimate {
    double high;
    double low;
    double slack;

    DEVICE void add_small(double x) {
        const double down = add_down(low, x);
        low = add_up(low, x);
        slack += low - down;
    }

    DEVICE void add(double x) {
        double error;
        high = two_sum(high, x, error);
        add_small(error);
    }

    // With the lane whose number differs in one bit. The whole warp must call it.
    DEVICE void merge(u32 bit) {
        const Estimate other = {shuffle_xor(high, bit, WARP_SIZE), shuffle_xor(low, bit, WARP_SIZE),
                                shuffle_xor(slack, bit, WARP_SIZE)};
        slack += other.slack;
        add_small(other.low);
        add(other.high);
    }
};

// Gives what the addition has lost.
DEVICE double add_atomically(double* word, double x) {
    double error = 0;
    if (x != 0) two_sum(atomicAdd(word, x), x, error);
    return error;
}

struct Table {
    Pair* pairs;
    // After the last comes the stray.
    double* slacks;
    u64 bins;
    u64 sums;
    // An exact run adds only to these entries, each of which has a long accumulator.
    const u64* wanted;
    u64 wanted_len;
    Spill* accumulators;
    // With a count, `wanted` is the ticket of each entry, and the accumulators serve those from the first on.
    const u64* ticket_count;
    u64 first_ticket;

    DEVICE bool wants_nothing() const { return IS_EXACT && ticket_count && *ticket_count <= first_ticket; }

    DEVICE void note_stray(u64 place, u64 index) const {
        if (IS_EXACT) return;
        u64* const stray = (u64*)(slacks + bins * sums);
        if (*(volatile u64*)stray != 0 || atomicCAS(stray, 0ull, place + 1) != 0) return;
        stray[1] = index;
        atomicAdd(slacks, from_bits(~0ull));
    }

    // The number of the entry's accumulator, or else `wanted_len` or more.
    DEVICE u64 accumulator_of(u64 entry) const {
        if (ticket_count) return wanted[entry] - first_ticket;
        u64 first = 0, last = wanted_len - 1;
        if (entry < wanted[first] || entry > wanted[last]) return wanted_len;
        while (first < last) {
            const u64 middle = (first + last) / 2;
            if (wanted[middle] < entry) first = middle + 1; else last = middle;
        }
        return wanted[first] == entry ? first : wanted_len;
    }

    DEVICE void add_exactly(u64 entry, double x) const {
        const u64 own = accumulator_of(entry);
        if (own >= wanted_len) return;
        // A count of infinities could wrap.
        if (x - x == 0) accumulators[own].add(x); else accumulators[own].magnitudes[0][Digits(x).word] = 1;
    }

    DEVICE void add_slack(u64 entry, double lost) const {
        if (lost != 0) atomicAdd(slacks + entry, fabs(lost));
    }
};

// A block's way to the table. A small table has copies in shared memory, which the warps take in turn.
// Every thread of the block must make it, and finish it.
class Adder {
  public:
    DEVICE explicit Adder(const Table& table)
        : table(table), len(table.bins * table.sums),
          copies(len == 0 || len > SHARED_ENTRIES ? 0 : least(SHARED_ENTRIES / len, blockDim.x / WARP_SIZE)) {
        if (!is_shared()) return;
        for (u32 k = threadIdx.x; k < 2 * copies * len; k += blockDim.x) dynamic_shared()[k] = 0;
        own = threadIdx.x / WARP_SIZE % copies * 2 * len;
        __syncthreads();
    }

    // A term of zero needs no valid entry. All additions to high words start before any is awaited.
    template <int N>
    DEVICE void add(const u64 (&entries)[N], const double (&terms)[N]) const {
#if IS_EXACT
#pragma unroll
        for (int k = 0; k < N; ++k) {
            if (terms[k] != 0) table.add_exactly(entries[k], terms[k]);
        }
#else
        double errors[N];
#pragma unroll
        for (int k = 0; k < N; ++k) errors[k] = add_to<false>(entries[k], terms[k]);
#pragma unroll
        for (int k = 0; k < N; ++k) errors[k] = add_to<true>(entries[k], errors[k]);
#pragma unroll
        for (int k = 0; k < N; ++k) table.add_slack(entries[k], errors[k]);
#endif
    }

    DEVICE void add(u64 entry, const Estimate& sum) const {
        const double lost = add_to<true>(entry, sum.low), error = add_to<false>(entry, sum.high);
        table.add_slack(entry, fabs(add_to<true>(entry, error)) + fabs(lost) + sum.slack);
    }

    DEVICE void finish() {
        if (!is_shared()) return;
        __syncthreads();
        const u32 count = copies;
        copies = 0;
        for (u32 entry = threadIdx.x; entry < len; entry += blockDim.x) {
            Estimate sum = {};
            for (u32 copy = 0; copy < count; ++copy) {
                sum.add(dynamic_shared()[2 * copy * len + entry]);
                sum.add_small(dynamic_shared()[(2 * copy + 1) * len + entry]);
            }
            add(entry, sum);
        }
    }

  private:
    DEVICE bool is_shared() const { return SHARED_ENTRIES > 0 && copies > 0; }

    template <bool IS_LOW>
    DEVICE double add_to(u64 entry, double x) const {
        if (is_shared()) return add_atomically(dynamic_shared() + own + (IS_LOW ? (u32)len : 0) + (u32)entry, x);
        return add_atomically(IS_LOW ? &table.pairs[entry].low : &table.pairs[entry].high, x);
    }

    const Table& table;
    const u64 len;
    u32 copies, own = 0;
};
