// The skeleton of scans. It runs the body once, and goes through memory once.
//
// Blocks claim tiles in order, so a tile waits only for those that are running or done. Each leaves
// the root of the largest subtree that ends with it, and the ones in its number tell which of those
// roots lie before it. The host defines Stored, OUT, and one of INCLUSIVE, EXCLUSIVE and COMPACTS.

// Each half of a word goes in one store with a flag, so the reader needs no fence to trust it.
struct Link {
    volatile u64 halves[2 * STATE_WORDS];

    DEVICE void send(const State& state) {
#pragma unroll
        for (int k = 0; k < 2 * STATE_WORDS; ++k) halves[k] = 1ull << 32 | (u32)(state.at[k / 2] >> k % 2 * 32);
    }

    DEVICE State receive() const {
        for (;;) {
            State state = {};
            bool is_whole = true;
#pragma unroll
            for (int k = 0; k < 2 * STATE_WORDS; ++k) {
                const u64 half = halves[k];
                state.at[k / 2] |= (half & 0xffffffff) << k % 2 * 32;
                is_whole &= half >> 32;
            }
            if (is_whole) return state;
        }
    }
};

// Fetches the roots before a tile whose levels are among `levels`.
DEVICE void fetch_subtrees(Tree& tree, const Link* links, u64 tile, u64 levels) {
    const u32 level = threadIdx.x;
    if (level < 63 && (tile & levels) >> level & 1) tree.subtrees[level] = links[(tile >> level << level) - 1].receive();
    __syncthreads();
}

// Gives the prefix before a tile, and puts the one after it behind the leaves.
DEVICE State look_back(const Arguments& arguments, Tree& tree, Link* links, u64 tile, State root) {
    // The tile's own root goes out before it waits for anything further back, or all would queue.
    const u64 own_levels = tile & ~(tile + 1);
    if (own_levels != 0) fetch_subtrees(tree, links, tile, own_levels);
    if (threadIdx.x == 0) {
#pragma unroll 1
        for (u32 level = 0; own_levels >> level != 0; ++level) root = join(tree.subtrees[level], root);
        links[tile].send(root);
    }
    fetch_subtrees(tree, links, tile, ~own_levels);
    if (threadIdx.x == 0) {
        State prefix = arguments.state(START + SUMS);
        u32 height = 0;
        while ((tile + 1) >> height != 0) ++height;
#pragma unroll 1
        for (u32 level = height; level-- > 0;) {
            if (own_levels + 1 == 1ull << level) tree.leaf(TILE) = join(prefix, root);
            if (tile >> level & 1) prefix = join(prefix, tree.subtrees[level]);
        }
        tree.subtrees[63] = prefix;
    }
    __syncthreads();
    return tree.subtrees[63];
}

DEVICE void store(Fault& fault, Stored* element, u64 word) {
    narrow(*element, word);
    if (NARROWING_CODE != 0) fault.note((i64)word != (int)word, NARROWING_CODE, word);
}

extern "C" __global__ void LAUNCH_BOUNDS(THREADS, SCANNING_BLOCKS) kernel(const Arguments arguments) {
    __shared__ u64 claimed;
#if COMPACTS
    __shared__ u64 values[TILE];
#endif
    Block block(arguments.destination, 0, 0);
    Tree& tree = tree_of_block(arguments);
    Scratch& scratch = arguments.scratch();
    State* const total = (State*)scratch.words;
    Link* const links = (Link*)(total + 1);
    const Array& out = arguments.arrays[OUT];
    const u64 tiles = (arguments.len + TILE - 1) / TILE;

    Fault fault = {};
    for (;;) {
        // After a fault no more tiles are handed out, but those that were have to leave their roots.
        if (fault.code != 0) atomicMax(&scratch.claimed_tiles, tiles);
        if (threadIdx.x == 0) claimed = atomicAdd(&scratch.claimed_tiles, 1ull);
        __syncthreads();
        const u64 tile = claimed, first = tile * TILE;
        if (tile >= tiles) break;
        const u32 len = least(arguments.len - first, TILE);
        visit(arguments, fault, first, len, [&](const Term* terms, int count, u32 k) {
#pragma unroll
            for (int b = 0; b < count; ++b) {
                tree.leaf(k + b * TEAMS) = terms[b].state();
#if COMPACTS
                values[k + b * TEAMS] = terms[b].words[0];
#endif
            }
        });
        State own[ITEMS];
        const State root = tree.rise(len, own);
        tree.descend(look_back(arguments, tree, links, tile, root), own);

#pragma unroll 4
        for (u32 k = threadIdx.x; k < len; k += THREADS) {
#if COMPACTS
            const u64 place = tree.leaf(k).at[0];
            if (tree.leaf(k + 1).at[0] != place && place < out.len) store(fault, (Stored*)out.data + place, values[k]);
#else
            u64 word;
            fault.note(finish(nullptr, tree.leaf(k + INCLUSIVE), &word), OVERFLOW_CODE, 0);
            store(fault, (Stored*)out.data + out.origin + first + k, word);
#endif
        }
        if (threadIdx.x == 0 && tile + 1 == tiles) *total = tree.leaf(len);
    }
    fault.report(scratch);
    if (block.retire(0)) conclude(arguments, *total, (1 + 2 * tiles) * STATE_WORDS);
}
