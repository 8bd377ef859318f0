// The skeleton that runs a body on every position of a range, and reduces its terms.
//
// A block takes a contiguous share, which is a subtree if the order of the joins matters. The last
// block to retire joins the blocks' states.

// Sums that do not fit in registers are not worth a copy of the code each.
constexpr int COPIES = SUMS <= SUMS_PER_BLOCK ? SUMS_PER_BLOCK : 1;

template <int N>
DEVICE void add_terms(Sum* sums, const Term* terms) {
#pragma unroll COPIES
    for (int k = 0; k < SUMS; ++k) {
        double values[N];
#pragma unroll
        for (int b = 0; b < N; ++b) values[b] = from_bits(terms[b].words[k]);
        sums[k].add(values);
    }
}

// The first thread gets the state of the block's share.
DEVICE State reduce_share(const Arguments& arguments, Fault& fault, Sum* sums) {
    const u64 first = blockIdx.x * arguments.share;
    const u32 len = least(arguments.len - first, arguments.share);
#if IS_ORDERED
    Tree& tree = tree_of_block(arguments);
    return tree.reduce(len, [&](u64 tile, u32 len) {
        visit(arguments, fault, first + tile, len, [&](const Term* terms, int count, u32 k) {
            count == BATCH ? add_terms<BATCH>(sums, terms) : add_terms<1>(sums, terms);
#pragma unroll
            for (int b = 0; b < count; ++b) tree.leaf(k + b * TEAMS) = terms[b].state();
        });
        return !__syncthreads_or(fault.code != 0);
    });
#else
    State state = arguments.state(IDENTITY);
    visit(arguments, fault, first, len, [&](const Term* terms, int count, u32) {
        count == BATCH ? add_terms<BATCH>(sums, terms) : add_terms<1>(sums, terms);
#pragma unroll
        for (int b = 0; b < count; ++b) state = join(state, terms[b].state());
    });
#if STATE_WORDS
    Tree& tree = tree_of_block(arguments);
    State own[ITEMS];
    tree.leaf(threadIdx.x) = state;
    state = tree.rise(THREADS, own);
#endif
    return state;
#endif
}

extern "C" __global__ void LAUNCH_BOUNDS(BOUNDS) kernel(const Arguments arguments) {
#if SPILLS > SUMS_PER_BLOCK
    if (threadIdx.x == 0) spills = (Spill*)(arguments.workspace + (blockIdx.x + 1ull) * WORKSPACE_BYTES) - SPILLS;
    __syncthreads();
#endif
    Block block(arguments.destination, 0, SUMS);
    Sum sums[SUMS + 1];
#pragma unroll COPIES
    for (int k = 0; k < SUMS; ++k) sums[k] = block.start(k);

    Fault fault = {};
    [[maybe_unused]] State state = reduce_share(arguments, fault, sums);
    fault.report(arguments.scratch());
#pragma unroll COPIES
    for (int k = 0; k < SUMS; ++k) {
        if (blockIdx.x == 0 && threadIdx.x == 0) block.deposit(k, from_bits(arguments.words[START + k]));
        block.reduce(sums[k], k, THREADS);
    }
    [[maybe_unused]] State* const shares = (State*)arguments.scratch().words;
    if (STATE_WORDS && threadIdx.x == 0) shares[blockIdx.x] = state;
    if (!block.retire(SUMS)) return;

#if STATE_WORDS
    Tree& tree = tree_of_block(arguments);
    state = tree.reduce(gridDim.x, [&](u64 first, u32 len) {
        for (u32 k = threadIdx.x; k < len; k += THREADS) tree.leaf(k) = shares[first + k];
        return true;
    });
    state = join(arguments.state(START + SUMS), state);
#endif
    conclude(arguments, state, (u64)gridDim.x * STATE_WORDS);
}
