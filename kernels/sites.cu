// The skeleton that applies a site function to every site, one site to a thread.
//
// The host defines LANES, FIELDS, ARGUMENTS, SUMS and MAX_DIGITS, and appends the recorded body of
// `site_function`.

struct Field {
    void* data;
    u64 reals;
};

struct Digit {
    u64 count;
    u64 stride;
};

// The arrays have a spare element, because C++ has no empty ones.
struct Arguments {
    Destination destination;
    u64 volume;
    u64 slots_per_block;
    u64 digit_count;
    // They map a slot to the index of its site.
    Digit digits[MAX_DIGITS];
    Field fields[FIELDS + 1];
    u64 words[ARGUMENTS + 1];
};

// What the recorded code sees of its site.
struct Site {
    const Arguments& arguments;
    u64 slot;
    double terms[SUMS + 1];

    DEVICE u64 argument(u32 position) const { return arguments.words[position]; }

    DEVICE u64 index() const {
        u64 index = 0, rest = slot;
#pragma unroll
        for (u32 k = 0; k < MAX_DIGITS; ++k) {
            if (k >= arguments.digit_count) break;
            index += rest % arguments.digits[k].count * arguments.digits[k].stride;
            rest /= arguments.digits[k].count;
        }
        return index;
    }

    template <typename Real>
    DEVICE Real* place(u32 field, u64 component) const {
        const Field& operand = arguments.fields[field];
        return (Real*)operand.data + (slot / LANES * operand.reals + component) * LANES + slot % LANES;
    }

    // No launch writes to its inputs, so these loads may pass its stores.
    template <typename Real>
    DEVICE double load(u32 field, u64 component) const {
        return __ldg(place<Real>(field, component));
    }

    template <typename Real>
    DEVICE void store(u32 field, u64 component, double value) const {
        *place<Real>(field, component) = (Real)value;
    }
};

DEVICE void site_function(Site& site);

// Calls `take` with the terms of each of this thread's sites.
template <typename Take>
DEVICE void for_each_site(const Arguments& arguments, Take take) {
    const u64 first = blockIdx.x * arguments.slots_per_block;
    const u64 limit = first + arguments.slots_per_block;
    const u64 end = limit < arguments.volume ? limit : arguments.volume;
    for (u64 slot = first + threadIdx.x; slot < end; slot += blockDim.x) {
        Site site = {arguments, slot, {}};
        site_function(site);
        take(site.terms);
    }
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS) kernel(const Arguments arguments) {
#if SUMS == 0
    for_each_site(arguments, [](const double*) {});
#else
    static_assert(SUMS <= SUMS_PER_BLOCK, "each sum needs a spill");
    Block block(arguments.destination, 0, SUMS);

    Sum sums[SUMS];
#pragma unroll
    for (u32 k = 0; k < SUMS; ++k) sums[k] = block.start(k);
    for_each_site(arguments, [&](const double* terms) {
#pragma unroll
        for (u32 k = 0; k < SUMS; ++k) {
            const double term[] = {terms[k]};
            sums[k].add(term);
        }
    });

#pragma unroll
    for (u32 k = 0; k < SUMS; ++k) block.reduce(sums[k], k, blockDim.x);
    block.retire(SUMS);
#endif
}
