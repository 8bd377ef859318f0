// The skeletons that add the terms of a site function to a table.

// Sums that do not fit in registers are not worth a copy of the code each.
constexpr int COPIES = SUMS <= SUMS_PER_BLOCK ? SUMS_PER_BLOCK : 1;

#if WALKS

// A thread walks through some members of one bin for one batch, and adds to the table once.
extern "C" __global__ void LAUNCH_BOUNDS(BOUNDS) kernel(const Arguments arguments) {
    const Walk& walk = arguments.walk;
    const u64 thread = (u64)blockIdx.x * THREADS + threadIdx.x, run = thread >> walk.batch_shift;
    const u64 batch = run % arguments.batches;
    const u64 within = (run / arguments.batches << walk.batch_shift) + (thread - (run << walk.batch_shift));
    const Index lane = within & (walk.lanes - 1), others = within >> (31 - __clz(walk.lanes));
    const Index share = others / (Index)walk.bins;
    const bool has_work = share < walk.shares;
    const Index first = slot_of(others % (Index)walk.bins, walk.bin_digits) + (walk.has_nodes ? lane : 0);
    const Index team = walk.has_nodes ? 1 : walk.lanes, step = walk.shares * team, end = has_work ? walk.members : 0;

    Adder adder(arguments.table);
    Estimate sums[SUMS] = {};
#pragma unroll SITES_AT_ONCE
    for (Index k = share * team + (lane & (team - 1)); k < end; k += step) {
        const Index offset = HAS_ONE_DIGIT ? k * (Index)walk.member_digits[0].stride : slot_of(k, walk.member_digits);
        Site site = site_at(arguments, batch, first + offset);
        site_function(site);
#pragma unroll COPIES
        for (int sum = 0; sum < SUMS; ++sum) sums[sum].add(site.terms[sum]);
    }

    const u64 bin = arguments.blocks.bin(arguments.point(first));
    const u32 merged = walk.member_lanes % WARP_SIZE;
#pragma unroll COPIES
    for (int sum = 0; sum < SUMS; ++sum) {
#pragma unroll 1
        for (u32 bits = merged; bits != 0; bits &= bits - 1) sums[sum].merge(bits & -bits);
        const u64 place = batch * SUMS + sum;
        if (has_work && (lane & merged) == 0 && place < arguments.table.sums) {
            adder.add(bin * arguments.table.sums + place, sums[sum]);
        }
    }
    adder.finish();
}

#else

// Without blocks, the first term of each batch is the bin.
constexpr int SKIPPED = !HAS_BLOCKS;

// The site's bin, or `bins` if it names none.
DEVICE u64 bin_of(const Site& site) {
#if HAS_BLOCKS
    return site.bin();
#else
    const Table& table = site.arguments.table;
    const double index = site.terms[0];
    if (index >= 0 && index < (double)table.bins && index == rint(index)) return (u64)index;
    table.note_stray(site.index(), to_bits(index));
    return table.bins;
#endif
}

// Each term goes to the table by itself.
extern "C" __global__ void LAUNCH_BOUNDS(BOUNDS) kernel(const Arguments arguments) {
    const Table& table = arguments.table;
    if (table.wants_nothing()) return;
    const u64 end = arguments.sites_per_group, step = (u64)gridDim.x * THREADS;
    Adder adder(table);
#pragma unroll 1
    for (u64 first = (u64)blockIdx.x * THREADS + threadIdx.x; first < end; first += SITES_AT_ONCE * step) {
#pragma unroll 1
        for (u64 batch = 0; batch < arguments.batches; ++batch) {
            // With no branch among them, the loads of all these sites start at once.
            double terms[SITES_AT_ONCE][SUMS];
#pragma unroll
            for (int k = 0; k < SITES_AT_ONCE; ++k) {
                Site site = site_at(arguments, batch, least(first + k * step, end - 1));
                site_function(site);
#pragma unroll COPIES
                for (int sum = 0; sum < SUMS; ++sum) terms[k][sum] = site.terms[sum];
            }
            u64 bins[SITES_AT_ONCE];
#pragma unroll
            for (int k = 0; k < SITES_AT_ONCE; ++k) {
                Site site = site_at(arguments, batch, least(first + k * step, end - 1));
                site.terms[0] = terms[k][0];
                bins[k] = first + k * step < end ? bin_of(site) : table.bins;
            }
#pragma unroll COPIES
            for (int sum = SKIPPED; sum < SUMS; ++sum) {
                const u64 place = batch * (SUMS - SKIPPED) + sum - SKIPPED;
                u64 entries[SITES_AT_ONCE];
                double values[SITES_AT_ONCE];
#pragma unroll
                for (int k = 0; k < SITES_AT_ONCE; ++k) {
                    entries[k] = bins[k] * table.sums + place;
                    values[k] = bins[k] < table.bins && place < table.sums ? terms[k][sum] : 0;
                }
                adder.add(entries, values);
            }
        }
    }
    adder.finish();
}

#endif
