// What the skeletons of loops share: the body's view of its index, and the way to the result.
//
// A team of TEAM threads serves each position. All of them run the body, and they share its inner
// reductions. The host defines the sizes, and appends the three recorded functions below.

template <int N>
struct Words {
    // C++ has no empty arrays.
    u64 at[N ? N : 1];
};

typedef Words<STATE_WORDS> State;

// A body gives the words of its sums, and then those of its state.
struct Term {
    u64 words[SUMS + STATE_WORDS + 1];

    DEVICE State state() const {
        State state = {};
#pragma unroll
        for (int k = 0; k < STATE_WORDS; ++k) state.at[k] = words[SUMS + k];
        return state;
    }
};

struct Array {
    void* data;
    u64 len;
    // They give the offset of a position's own element.
    u64 origin;
    u64 strides[RANK];
};

// In device memory, after the totals. It is all zeros between launches.
struct Scratch {
    u64 fault_code;
    u64 fault_value;
    u64 claimed_tiles;
    u64 words[1];
};

struct Arguments {
    Destination destination;
    u64 len;
    // The positions of a block, in a reduction.
    u64 share;
    // For each block, what shared memory has no room for.
    char* workspace;
#if HAS_TABLE
    Table table;
#endif
    u64 lower[RANK];
    u64 extents[RANK];
    // (2^64 - 1) / extent.
    u64 reciprocals[RANK];
    Array arrays[ARRAYS + 1];
#if INLINE_WORDS
    u64 words[INLINE_WORDS];
#else
    const u64* words;
#endif

    DEVICE Scratch& scratch() const { return *(Scratch*)destination.totals->words(EXACT_SUMS); }

    // The state that starts at one of the call's arguments.
    DEVICE State state(u32 position) const {
        State state = {};
#pragma unroll
        for (int k = 0; k < STATE_WORDS; ++k) state.at[k] = words[position + k];
        return state;
    }
};

// The last thing that went wrong in a thread. Noting it takes no branch, which would keep the next
// loads from starting.
struct Fault {
    // That of a `Cause` in src/work/range_error.rs, or this.
    static constexpr u32 IN_TEAM = ~0u;
    u32 code;
    u64 value;

    DEVICE void note(bool has_happened, u32 cause, u64 at_fault) {
        code = has_happened ? cause : code;
        value = has_happened ? at_fault : value;
    }

    DEVICE void report(Scratch& scratch) const {
        if (code == 0 || code == IN_TEAM) return;
        if (atomicCAS(&scratch.fault_code, 0ull, (u64)code) == 0) scratch.fault_value = value;
    }
};

DEVICE u64 widened(double x) { return to_bits(x); }
DEVICE u64 widened(float x) { return to_bits(x); }
DEVICE u64 widened(i64 k) { return k; }
DEVICE u64 widened(int k) { return (i64)k; }

DEVICE void narrow(double& to, u64 word) { to = from_bits(word); }
DEVICE void narrow(float& to, u64 word) { to = (float)from_bits(word); }
DEVICE void narrow(i64& to, u64 word) { to = word; }
DEVICE void narrow(int& to, u64 word) { to = (int)word; }

// What the recorded code sees of its index. What it does not use is never computed.
struct Point {
    const Arguments& arguments;
    Fault& fault;
    u64 position;
    Term term;

    DEVICE u64 argument(u32 k) const { return arguments.words[k]; }
    DEVICE u64 resident(u32 k) const { return __ldg((const u64*)argument(k)); }

    DEVICE u64 quotient(u64 rest, int axis) const { return rest / arguments.extents[axis]; }

    // The top word of (rest + 1) * reciprocal is exact, and takes two instructions.
    DEVICE u32 quotient(u32 rest, int axis) const {
        const u64 reciprocal = arguments.reciprocals[axis], next = rest + 1u;
        return (next * (u32)(reciprocal >> 32) + (next * (u32)reciprocal >> 32)) >> 32;
    }

    DEVICE Position digit(int axis) const {
        Position rest = position;
#pragma unroll
        for (int d = 0; d < axis; ++d) rest = quotient(rest, d);
        return axis + 1 < RANK ? rest - quotient(rest, axis) * (Position)arguments.extents[axis] : rest;
    }

    DEVICE u64 index(int axis) const { return arguments.lower[axis] + digit(axis); }

    // IN_A_ROW tells that the elements of all positions lie side by side.
    template <typename Element, bool IN_A_ROW>
    DEVICE Element* own(u32 array) const {
        Element* element = (Element*)arguments.arrays[array].data + arguments.arrays[array].origin;
        Position offset = 0;
#pragma unroll
        for (int d = 0; d < RANK; ++d) offset += digit(d) * (Position)arguments.arrays[array].strides[d];
        return element + (IN_A_ROW ? position : offset);
    }

    template <typename Element>
    DEVICE u64 gather(u32 array, u64 offset) const {
        Element element = 0;
        if (offset < arguments.arrays[array].len) element = __ldg((const Element*)arguments.arrays[array].data + offset);
        return widened(element);
    }

    template <typename Element>
    DEVICE void scatter(u32 array, u64 offset, u64 word) const {
        if (offset < arguments.arrays[array].len) narrow(((Element*)arguments.arrays[array].data)[offset], word);
    }

    // The others of the team may read the element before and after.
    template <typename Element>
    DEVICE void store(Element* element, u64 word) const {
        synchronize_team();
        if (team_rank() == 0) narrow(*element, word);
        synchronize_team();
    }
};

DEVICE void body(Point& point);
DEVICE State join(const State& left, const State& right);
// It tells whether an integer of the result overflows.
DEVICE bool finish(const u64* sums, const State& state, u64* result);

constexpr u32 TEAMS = THREADS / TEAM;

template <int N, typename Take>
DEVICE void visit_batch(const Arguments& arguments, Fault& fault, u64 first, u32 k, Take take) {
    Term terms[N];
#pragma unroll
    for (int b = 0; b < N; ++b) {
        Point point = {arguments, fault, first + k + b * TEAMS, {}};
        body(point);
        terms[b] = point.term;
    }
    if (team_rank() == 0) take(terms, N, k);
}

// Runs the body on `len` positions from `first` on. `take(terms, count, k)` gets the terms of the
// places k, k + TEAMS and so on, after all their loads have started. The count is BATCH or 1.
template <typename Take>
DEVICE void visit(const Arguments& arguments, Fault& fault, u64 first, u32 len, Take take) {
    u32 k = threadIdx.x / TEAM;
#pragma unroll 1
    for (; k + (BATCH - 1) * TEAMS < len && !fault.code; k += BATCH * TEAMS) visit_batch<BATCH>(arguments, fault, first, k, take);
#if BATCH > 1
#pragma unroll 1
    for (; k < len && !fault.code; k += TEAMS) visit_batch<1>(arguments, fault, first, k, take);
#endif
}

// The whole of the last block sends the result and the fault after the rounded sums, and clears the
// scratch. The state is that of the first thread.
DEVICE void conclude(const Arguments& arguments, const State& state, u64 scratch_words) {
    const Destination& destination = arguments.destination;
    u64* const result = destination.resident + EXACT_SUMS;
    Scratch& scratch = arguments.scratch();
    __syncthreads();
    if (threadIdx.x == 0) {
        const bool overflows = finish(destination.resident, state, result);
        const u64 code = *(volatile u64*)&scratch.fault_code;
        result[RESULT_WORDS] = code ? code : overflows * OVERFLOW_CODE;
        result[RESULT_WORDS + 1] = *(volatile u64*)&scratch.fault_value;
        scratch.fault_code = scratch.fault_value = scratch.claimed_tiles = 0;
    }
    __syncthreads();
    for (int k = threadIdx.x; k < RESULT_WORDS + 2; k += THREADS) {
        if (k < RESULT_WORDS && result[RESULT_WORDS] != 0) result[k] = 0x7ff8ull << 48;
        destination.send(EXACT_SUMS + k, result[k]);
    }
    u64* const words = scratch.words;
    for (u64 k = threadIdx.x; k < scratch_words; k += THREADS) words[k] = 0;
}
