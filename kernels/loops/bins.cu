// The skeleton that runs a body on every position of a range, and adds its terms to the bins that it names.

// Sums that do not fit in registers are not worth a copy of the code each.
constexpr int COPIES = SUMS <= SUMS_PER_BLOCK ? SUMS_PER_BLOCK : 1;

template <int N>
DEVICE void add_terms(const Table& table, const Adder& adder, const Term* terms, u64 position) {
    // The index is the first word of the state.
#pragma unroll
    for (int b = 0; b < N; ++b) {
        if (terms[b].words[SUMS] >= table.bins) table.note_stray(position + b * TEAMS, terms[b].words[SUMS]);
    }
#pragma unroll COPIES
    for (int sum = 0; sum < SUMS; ++sum) {
        u64 entries[N];
        double values[N];
#pragma unroll
        for (int b = 0; b < N; ++b) {
            entries[b] = terms[b].words[SUMS] * SUMS + sum;
            values[b] = terms[b].words[SUMS] < table.bins ? from_bits(terms[b].words[sum]) : 0;
        }
        adder.add(entries, values);
    }
}

extern "C" __global__ void LAUNCH_BOUNDS(BOUNDS) kernel(const Arguments arguments) {
    const Table& table = arguments.table;
    Block block(arguments.destination, 0, 0);
    Adder adder(table);
    Fault fault = {};
    const u64 first = blockIdx.x * arguments.share;
    visit(arguments, fault, first, least(arguments.len - first, arguments.share), [&](const Term* terms, int count, u32 k) {
        count == BATCH ? add_terms<BATCH>(table, adder, terms, first + k) : add_terms<1>(table, adder, terms, first + k);
    });
    adder.finish();
    fault.report(arguments.scratch());
    if (block.retire(0)) conclude(arguments, arguments.state(IDENTITY), 0);
}
