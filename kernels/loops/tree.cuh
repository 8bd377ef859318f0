// The one tree in which states are joined: the twin of src/cpu/ranges/tree.rs.
//
// A block takes a tile of ITEMS states for each thread. A subtree's root is kept in the place of
// its last state, so the roots that a prefix needs are never overwritten.

// `subtrees[level]` waits for its partner while that bit of the count of pushes is set.
template <typename T, typename Join>
DEVICE void push_subtree(T* subtrees, u64 pushed, T root, Join join) {
    u32 level = 0;
#pragma unroll 1
    for (; pushed >> level & 1; ++level) root = join(subtrees[level], root);
    subtrees[level] = root;
}

template <typename T, typename Join>
DEVICE T root_of(const T* subtrees, u64 pushed, Join join) {
    T root = {};
    bool is_first = true;
#pragma unroll 1
    for (u32 level = 0; pushed >> level != 0; ++level) {
        if (!(pushed >> level & 1)) continue;
        root = is_first ? subtrees[level] : join(subtrees[level], root);
        is_first = false;
    }
    return root;
}

constexpr u32 TILE = THREADS * ITEMS;

// Every thread of a block must reach each method, because they hold barriers.
struct Tree {
    // Padded, so that the threads' stretches start in different banks.
    State padded[TILE + THREADS + 1];
    State roots[THREADS];
    // One for each level above the tiles.
    State subtrees[64];

    DEVICE State& leaf(u32 k) { return padded[ITEMS > 1 ? k + k / ITEMS : k]; }

    // Gives the root of the first `len` leaves, and leaves each thread its part of the tree.
    DEVICE State rise(u32 len, State (&own)[ITEMS]) {
        const u32 thread = threadIdx.x, first = thread * ITEMS;
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < ITEMS; ++k) own[k] = leaf(first + k);
#pragma unroll
        for (u32 half = 1; half < ITEMS; half *= 2) {
#pragma unroll
            for (u32 k = 0; k < ITEMS; ++k) {
                if ((k + 1) % (2 * half) == 0) own[k] = first + k + 1 - half < len ? join(own[k - half], own[k]) : own[k - half];
            }
        }
        roots[thread] = own[ITEMS - 1];
#pragma unroll 1
        for (u32 half = 1; half < THREADS; half *= 2) {
            __syncthreads();
            if (((thread + 1) & (2 * half - 1)) != 0) continue;
            const State left = roots[thread - half];
            roots[thread] = (thread + 1 - half) * ITEMS < len ? join(left, roots[thread]) : left;
        }
        __syncthreads();
        return roots[THREADS - 1];
    }

    // Replaces each leaf by the prefix before it.
    DEVICE void descend(const State& before, const State (&own)[ITEMS]) {
        State prefixes[ITEMS] = {before};
#pragma unroll 1
        for (u32 bit = THREADS / 2; bit > 0; bit /= 2) {
            if (threadIdx.x & bit) prefixes[0] = join(prefixes[0], roots[(threadIdx.x & -bit) - 1]);
        }
#pragma unroll
        for (u32 k = 0; k < ITEMS; ++k) {
            if (k > 0) prefixes[k] = join(prefixes[k & (k - 1)], own[k - 1]);
            leaf(threadIdx.x * ITEMS + k) = prefixes[k];
        }
        __syncthreads();
    }

    // The first thread gets the root of `len` states. `fill(first, len)` sets the leaves of a tile,
    // and tells the whole block whether to go on.
    template <typename Fill>
    DEVICE State reduce(u64 len, Fill fill) {
        const auto joined = [](const State& left, const State& right) { return join(left, right); };
        u64 tiles = 0;
#pragma unroll 1
        for (; tiles * TILE < len && fill(tiles * TILE, (u32)least(len - tiles * TILE, TILE)); ++tiles) {
            State own[ITEMS];
            const State root = rise(least(len - tiles * TILE, TILE), own);
            if (threadIdx.x == 0) push_subtree(subtrees, tiles, root, joined);
        }
        return threadIdx.x == 0 ? root_of(subtrees, tiles, joined) : State{};
    }
};

DEVICE Tree& tree_of_block([[maybe_unused]] const Arguments& arguments) {
    static_assert(STATE_WORDS == 0 || sizeof(Tree) == TREE_BYTES, "the host has another size");
#if TREE_IS_SHARED
    __shared__ Tree tree;
    return tree;
#else
    return *(Tree*)(arguments.workspace + (u64)blockIdx.x * WORKSPACE_BYTES);
#endif
}
