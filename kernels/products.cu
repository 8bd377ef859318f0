// The inner products of many complex fields with many, on f64 tensor cores.
//
// A block has a tile of up to ROWS x COLUMNS results on one slice. It copies SITES sites of all their fields
// to a stage in shared memory, while it works on an earlier stage. A warp has 8 or 16 rows and 8 columns,
// and teams of warps that have the whole tile take the sites in turn.
//
// The host defines those sizes, STAGES, the types Left and Right, IS_PHASED, and ENTRIES: the complex numbers of
// a site. In a stage they are padded with zeros to STRIDE, and a site to LEFT_STRIDE or RIGHT_STRIDE.

struct Side {
    const char* data;
    // As in `Placement`.
    u64 outer_stride;
    u64 entry_stride;
    u64 lane_stride;
    u64 parts;
    // Where the words have each field's distance from the first, and how many fields there are.
    u64 list;
    u64 len;
};

struct Arguments {
    Destination destination;
    // A group is one batch on one slice, and a batch is one tile under one momentum.
    u64 first_group;
    u64 groups;
    u64 batches;
    u64 momenta;
    u64 rows;
    u64 columns;
    u64 sites_per_group;
    u64 lane_shift;
    const double* phases;
    Axis axis;
    // They map the number of a site in the first slice to its slot.
    Digit digits[2 * DIMENSIONS];
    Side sides[2];
    // They start with the number of momenta, and then have the first row and column of each tile.
#if INLINE_WORDS
    u64 words[INLINE_WORDS];
#else
    const u64* words;
#endif
};

template <typename Real>
struct alignas(2 * sizeof(Real)) Entry {
    Real re, im;
};

struct Stage {
    Entry<Left> left[SITES][LEFT_STRIDE];
    Entry<Right> right[SITES][RIGHT_STRIDE];
    Entry<double> phases[SITES];
};

static_assert(sizeof(Stage) == STAGE_BYTES);

constexpr u32 WARP_ROWS = ROWS < 16 ? 8 : 16, TILES = WARP_ROWS / 8, CHUNKS = (ENTRIES + 3) / 4;
constexpr u32 WARPS_PER_TEAM = ROWS / WARP_ROWS * (COLUMNS / 8), TEAMS = THREADS / 32 / WARPS_PER_TEAM;

// Each thread copies one real of one site, of every so many fields.
constexpr u32 COPIERS = SITES * 2 * ENTRIES, FIELDS_AT_ONCE = THREADS / COPIERS;

#if __CUDA_ARCH__ >= 800

template <typename Real>
DEVICE void start_copy(Real* to, const Real* from) {
    const u32 place = __cvta_generic_to_shared(to);
    asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %2;" ::"r"(place), "l"(from), "n"(sizeof(Real)) : "memory");
}
DEVICE void close_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
DEVICE void await_oldest_copies() { asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory"); }

#else

template <typename Real>
DEVICE void start_copy(Real* to, const Real* from) { *to = *from; }
DEVICE void close_copies() {}
DEVICE void await_oldest_copies() {}

#endif

// Those of one row with two neighbouring columns: the row's `re` and then its `im`, times each column's.
struct Chains {
    double by_re[4];
    double by_im[4];
};

// Lane l has row l / 4 of each tile of 8 x 8 results, and the columns from 2 * (l % 4) on.
DEVICE void extend(Chains (&chains)[TILES], const Entry<Left>* rows, const Entry<Right>* columns) {
    const u32 row = threadIdx.x % 32 / 4, quarter = threadIdx.x % 4;
#if __CUDA_ARCH__ == 900
    // On this architecture an instruction is a chain of fused multiply-adds, in the order of the entries.
    const auto multiply = [](double (&sums)[4], double re, double im, double factor) {
        asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
            : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
            : "d"(re), "d"(im), "d"(factor));
    };
#pragma unroll(CHUNKS <= 4 ? CHUNKS : 2)
    for (u32 chunk = 0; chunk < CHUNKS; ++chunk) {
        const Entry<Right> y = columns[row * STRIDE + 4 * chunk + quarter];
#pragma unroll
        for (u32 tile = 0; tile < TILES; ++tile) {
            const Entry<Left> x = rows[(8 * tile + row) * STRIDE + 4 * chunk + quarter];
            multiply(chains[tile].by_re, x.re, x.im, y.re);
            multiply(chains[tile].by_im, x.re, x.im, y.im);
        }
    }
#else
    for (u32 entry = 0; entry < 4 * CHUNKS; ++entry) {
#pragma unroll
        for (u32 k = 0; k < 4 * TILES; ++k) {
            const Entry<Left> x = rows[(k / 4 * 8 + row) * STRIDE + entry];
            const Entry<Right> y = columns[(2 * quarter + k % 2) * STRIDE + entry];
            Chains& own = chains[k / 4];
            own.by_re[k % 4] = fma((double)(k & 2 ? x.im : x.re), (double)y.re, own.by_re[k % 4]);
            own.by_im[k % 4] = fma((double)(k & 2 ? x.im : x.re), (double)y.im, own.by_im[k % 4]);
        }
    }
#endif
}

// One thread's part in copying the fields of one side.
template <typename Real>
struct Copier {
    const Side& side;
    const char* const* fields;
    u32 len, site, real;

    // Neighbouring threads take neighbouring memory.
    DEVICE Copier(const Side& side, const char* const* fields, u32 len, bool is_site_major)
        : side(side), fields(fields), len(threadIdx.x < FIELDS_AT_ONCE * COPIERS ? len : 0) {
        const u32 own = threadIdx.x % COPIERS;
        if (is_site_major) {
            site = own / (2 * ENTRIES), real = own % (2 * ENTRIES);
        } else if (side.parts == 2) {
            site = own / 2 % SITES, real = own / (2 * SITES) * 2 + own % 2;
        } else {
            site = own % SITES, real = own / SITES;
        }
    }

    DEVICE void start(Entry<Real>* staged_site, u32 slot, u32 lane_shift) const {
        const u32 outer = slot >> lane_shift, lane = slot - (outer << lane_shift), is_paired = side.parts - 1;
        const u64 offset = outer * side.outer_stride + lane * side.lane_stride + (real >> is_paired) * side.entry_stride + (real & is_paired);
#pragma unroll 4
        for (u32 field = threadIdx.x / COPIERS; field < len; field += FIELDS_AT_ONCE) {
            start_copy((Real*)(staged_site + field * STRIDE) + real, (const Real*)fields[field] + offset);
        }
    }
};

// Adds terms to pairs. A pair that cannot hold its term goes to the totals and starts again, and so follows
// data that grows or decays. `index_of` tells the sums among the block's.
template <int N, typename IndexOf>
DEVICE void add_terms(Block& block, Pair (&pairs)[N], const double (&terms)[N], IndexOf index_of) {
    Pair next[N];
    bool fits[N], all_fit = true;
#pragma unroll
    for (int k = 0; k < N; ++k) {
        double error;
        next[k].high = two_sum(pairs[k].high, terms[k], error);
        next[k].low = add_up(pairs[k].low, error);
        all_fit &= fits[k] = next[k].low == add_down(pairs[k].low, error);
    }
    if (!all_fit) {
#pragma unroll
        for (int k = 0; k < N; ++k) {
            if (fits[k]) continue;
            const int index = index_of(k);
#pragma unroll 1
            for (int part = 0; part < 2 && index >= 0; ++part) block.deposit(index, part ? pairs[k].low : pairs[k].high);
            next[k] = {terms[k], 0};
        }
    }
#pragma unroll
    for (int k = 0; k < N; ++k) pairs[k] = next[k];
}

__shared__ const char* fields[ROWS + COLUMNS];

extern "C" __global__ void LAUNCH_BOUNDS(THREADS, 1) kernel(const Arguments arguments) {
    // The blocks that serve one group are peers, and go through memory side by side.
    const u32 groups = arguments.groups, peer = blockIdx.x / groups, peers = gridDim.x / groups;
    const u64 group = arguments.first_group + blockIdx.x % groups, batch = group % arguments.batches;
    const u64 tile = batch / arguments.momenta, top = arguments.words[1 + 2 * tile], first = arguments.words[2 + 2 * tile];
    const u32 rows = least(arguments.rows, arguments.sides[0].len - top), sums = 2 * arguments.rows * arguments.columns;
    const u32 columns = least(arguments.columns, arguments.sides[1].len - first);
    const u32 sites = arguments.sites_per_group, origin = arguments.axis.offset(group / arguments.batches);

    if (threadIdx.x < rows) {
        fields[threadIdx.x] = arguments.sides[0].data + arguments.words[arguments.sides[0].list + top + threadIdx.x];
    }
    if (threadIdx.x < columns) {
        fields[ROWS + threadIdx.x] = arguments.sides[1].data + arguments.words[arguments.sides[1].list + first + threadIdx.x];
    }
    Stage* const stages = (Stage*)dynamic_shared();
    for (u32 k = threadIdx.x; k < STAGES * sizeof(Stage) / sizeof(double); k += THREADS) dynamic_shared()[k] = 0;
    Block block(arguments.destination, blockIdx.x % groups * sums, 0);

    const auto is_site_major = [&](int side) { return arguments.sides[side].entry_stride == 1; };
    const Copier<Left> left(arguments.sides[0], fields, rows, is_site_major(0));
    const Copier<Right> right(arguments.sides[1], fields + ROWS, columns, is_site_major(1));
    const auto fetch = [&](u32 turn) {
        Stage& stage = stages[turn % STAGES];
        const u32 start = (peer + turn * peers) * SITES, shift = arguments.lane_shift;
        const auto slot = [&](u32 site) { return origin + slot_of(start + site, arguments.digits); };
        if (start + left.site < sites) left.start(stage.left[left.site], slot(left.site), shift);
        if (start + right.site < sites) right.start(stage.right[right.site], slot(right.site), shift);
        if (IS_PHASED && threadIdx.x < 2 * SITES && start + threadIdx.x / 2 < sites) {
            const u32 own = slot(threadIdx.x / 2), outer = own >> shift;
            const u64 row = (outer * arguments.momenta + batch % arguments.momenta) * 2 + threadIdx.x % 2;
            start_copy((double*)stage.phases + threadIdx.x, arguments.phases + (row << shift) + (own - (outer << shift)));
        }
        close_copies();
    };

    const u32 warp = threadIdx.x / 32, team = warp / WARPS_PER_TEAM;
    const u32 warp_row = warp % WARPS_PER_TEAM / (COLUMNS / 8) * WARP_ROWS, warp_column = warp % (COLUMNS / 8) * 8;
    // A thread's sums are in the order [tile][column][re, im]. Those of padding have no index.
    const auto index_of = [&](u32 thread, int k) {
        const u32 own = thread / 32 % WARPS_PER_TEAM;
        const u32 row = own / (COLUMNS / 8) * WARP_ROWS + k / 4 * 8 + thread % 32 / 4;
        const u32 column = own % (COLUMNS / 8) * 8 + thread % 4 * 2 + k / 2 % 2;
        return row < rows && column < columns ? (int)((row * arguments.columns + column) * 2 + k % 2) : -1;
    };
    Pair pairs[4 * TILES] = {};
#pragma unroll 1
    for (u32 turn = 0; turn + 1 < STAGES; ++turn) fetch(turn);
#pragma unroll 1
    for (u32 turn = 0; (peer + turn * peers) * SITES < sites; ++turn) {
        await_oldest_copies();
        __syncthreads();
        fetch(turn + STAGES - 1);
        const Stage& stage = stages[turn % STAGES];
        const u32 live = warp_row < rows && warp_column < columns ? least(SITES, sites - (peer + turn * peers) * SITES) : 0;
#pragma unroll 1
        for (u32 site = team; site < live; site += TEAMS) {
            Chains chains[TILES] = {};
            extend(chains, stage.left[site] + warp_row * STRIDE, stage.right[site] + warp_column * STRIDE);
            double terms[4 * TILES];
#pragma unroll
            for (u32 k = 0; k < 2 * TILES; ++k) {
                const Chains& own = chains[k / 2];
                const double re = own.by_re[k % 2] + own.by_im[2 + k % 2], im = own.by_im[k % 2] - own.by_re[2 + k % 2];
                const Entry<double> phase = IS_PHASED ? stage.phases[site] : Entry<double>{};
                terms[2 * k] = IS_PHASED ? phase.re * re - phase.im * im : re;
                terms[2 * k + 1] = IS_PHASED ? phase.re * im + phase.im * re : im;
            }
            add_terms(block, pairs, terms, [&](int k) { return index_of(threadIdx.x, k); });
        }
    }

    // The stages are free now, and the teams' pairs meet there.
    Pair* const all = (Pair*)dynamic_shared();
    __syncthreads();
#pragma unroll
    for (u32 k = 0; k < 4 * TILES; ++k) all[k * THREADS + threadIdx.x] = pairs[k];
    __syncthreads();
    constexpr u32 TEAM = THREADS / TEAMS;
#pragma unroll 1
    for (u32 place = threadIdx.x; place < 4 * TILES * TEAM; place += THREADS) {
        const int index = index_of(place % TEAM, place / TEAM);
        if (index < 0) continue;
        const Pair* const own = all + place / TEAM * THREADS + place % TEAM;
        Pair total[] = {own[0]};
#pragma unroll 1
        for (u32 k = 2; k < 2 * TEAMS; ++k) {
            const double term[] = {k % 2 ? own[k / 2 * TEAM].low : own[k / 2 * TEAM].high};
            add_terms(block, total, term, [&](int) { return index; });
        }
        block.deposit(index, total[0].high);
        block.deposit(index, total[0].low);
    }
    block.retire(groups * sums);
}
