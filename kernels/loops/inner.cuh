// The loops within a body: the GPU's side of `RangeContext` in src/work/range_context.rs.

// Between two looks at the fault, the loop has no exit that would hold up its loads.
template <int COPIES, typename Step>
DEVICE void repeat(const Fault& fault, u64 count, Step step) {
    constexpr u32 ROUND = 1024;
#pragma unroll 1
    for (u64 first = 0; first < count && !fault.code; first += ROUND) {
        const u32 len = least(count - first, ROUND);
#pragma unroll COPIES
        for (u32 k = 0; k < len; ++k) step(first + k);
    }
}

// A team has to leave its loops together, or its barriers would never open.
DEVICE void share_fault(Fault& fault) {
    bool any = fault.code != 0;
#pragma unroll
    for (u32 bit = 1; bit < TEAM; bit *= 2) any |= exchange(any, bit) != 0;
    if (any && fault.code == 0) fault.code = Fault::IN_TEAM;
}

template <int N, typename Leaf, typename Join>
DEVICE Words<N> pairwise(const Fault& fault, u64 count, Leaf leaf, Join join) {
    Words<N> subtrees[64];
    u64 pushed = 0;
    repeat<1>(fault, count, [&](u64 k) { push_subtree(subtrees, pushed++, leaf(k), join); });
    return root_of(subtrees, pushed, join);
}

// It goes on after a fault, as `step` may have barriers.
template <int N, typename Step, typename Join>
DEVICE void prefixes(u64 count, Words<N> prefix, Step step, Join join) {
    // Whole subtrees, and the prefix before each.
    Words<N> subtrees[64], before[64];
    u32 depth = 0;
#pragma unroll 1
    for (u64 k = 0; k < count; ++k) {
        Words<N> root = step(k, prefix);
#pragma unroll 1
        for (u64 ones = k; ones & 1; ones >>= 1) {
            root = join(subtrees[--depth], root);
            prefix = before[depth];
        }
        subtrees[depth] = root;
        before[depth++] = prefix;
        prefix = join(prefix, root);
    }
}

// A long accumulator in a thread's own memory.
struct LongSum {
    u64 words[WORDS];

    DEVICE void add(double x) {
        const Digits digits(x);
        const i64 sign = digits.negative ? -1 : 1;
        words[digits.word] += sign * digits.lowest;
        if (digits.word >= LIMBS) return;
        words[digits.word + 1] += sign * (u32)digits.rest;
        words[digits.word + 2] += sign * (u32)(digits.rest >> 32);
    }

    DEVICE void carry() {
#pragma unroll 1
        for (u32 k = 0; k + 1 < LIMBS; ++k) {
            words[k + 1] += (i64)words[k] >> 32;
            words[k] &= 0xffffffff;
        }
    }
};

// One sum at a time, which keeps the stack small. SIZE is TEAM, or 1 within another reduction.
template <u32 SIZE, int N, typename Leaf>
DEVICE Words<N> redo_nans(const Fault& fault, Words<N> sums, u64 count, Leaf leaf) {
#pragma unroll 1
    for (int sum = 0; sum < N; ++sum) {
        if (from_bits(sums.at[sum]) == from_bits(sums.at[sum])) continue;
        LongSum exact = {};
        repeat<1>(fault, count, [&](u64 k) {
            exact.add(from_bits(leaf(k).at[sum]));
            // This leaves room to add up the words of a team.
            if ((k + 1) % (1 << 20) == 0) exact.carry();
        });
#pragma unroll 1
        for (u32 k = 0; k < WORDS; ++k) {
#pragma unroll 1
            for (u32 bit = 1; bit != SIZE; bit *= 2) exact.words[k] += exchange(exact.words[k], bit);
        }
        sums.at[sum] = round_words(exact.words, {WORDS, WORDS}, {52, 11, 0});
    }
    return sums;
}
