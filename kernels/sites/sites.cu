// The skeleton that applies a site function to every site, one site to a thread.
//
// A group is one batch on one slice, and has results of its own. A block has TEAMS teams, for as
// many groups that read the same memory, and the blocks serve the launch's groups in turn. The host
// defines the sizes below, and appends the recorded body of `site_function`.

struct Field {
    void* data;
    u64 reals;
    // These two are read only for an order other than the packed one. See `Placement`.
    u64 outer_stride;
    u64 entry_stride;
    // Those of a site, or 0 if the field's memory does not follow the visited slots.
    u64 streamed_bytes;
};

struct Digit {
    u64 count;
    u64 stride;
};

// Some arrays have a spare element, because C++ has no empty ones.
struct Arguments {
    Destination destination;
    u64 first_group;
    u64 groups;
    u64 batches;
    // Groups are in the order [slice within a virtual node][batch][node]. This may be 1.
    u64 nodes;
    // How many neighbouring threads are in one team.
    u64 team_run;
    u64 sites_per_group;
    // The bits of a slot below its outer coordinates.
    u64 outer_shift;
    u64 parity;
    // Room for the blocks' spills, if shared memory has too little.
    Spill* spills;
#if SLICED
    Axis axis;
    u64 direction;
    // They map the number of a site in the first slice to its slot.
    Digit digits[2 * DIMENSIONS];
#endif
    // The first is that of the visited sites.
    Addressing layouts[LAYOUTS];
    Part part;
#if HALOS
    Halo halos[HALOS];
#endif
#if HAS_HALVES
    Halves halves[FIELDS];
#endif
    Field fields[FIELDS + 1];
#if INLINE_WORDS
    u64 words[INLINE_WORDS];
#else
    const u64* words;
#endif
};

// What the recorded code sees of its site. What it does not use is never computed.
struct Site {
    const Arguments& arguments;
    u64 batch;
    Index slot;
    Point point;
    double terms[SUMS + 1];
    double candidates[MAXIMA + 1];
    Sum* streams;

    template <int N>
    DEVICE void accumulate(u32 stream, const double (&values)[N]) {
        streams[stream].add(values);
    }

    DEVICE u64 argument(u64 position) const { return arguments.words[position]; }
    DEVICE double resident(u64 position) const { return __ldg((const double*)argument(position)); }
    DEVICE u64 reals(u32 field) const { return arguments.fields[field].reals; }
    DEVICE Point global() const { return arguments.part.global(point); }
    DEVICE u32 parity() const { return arguments.layouts[0].parity_of(global()); }
    DEVICE u64 index() const { return arguments.part.global_index(point); }

    DEVICE Index slot_in(u32 layout, const i64 (&shift)[DIMENSIONS]) const {
        return arguments.layouts[layout].slot(point, shift);
    }

#if HAS_HALVES
    DEVICE Index slot_in_halves(u32 field, u32 layout, const i64 (&shift)[DIMENSIONS]) const {
        const Addressing& own = arguments.layouts[layout];
        Point moved;
#pragma unroll
        for (u32 d = 0; d < DIMENSIONS; ++d) moved.coordinates[d] = wrapped(point.coordinates[d], shift[d], own.axes[d].extent);
        return arguments.halves[field].slot(own.slot(point, shift), own.parity_of(moved));
    }
#endif

    // The other components follow LANES apart.
    template <typename Real, u32 LANES>
    DEVICE Real* address(u64 field, Index at, u64 reals, u64 component) const {
        Real* data = (Real*)arguments.fields[field].data;
        // Teams are short of registers, and keep only the site's own address. Others schedule better without.
        if (TEAMS > 1) return data + (at / LANES * reals * LANES + at % LANES) + component * LANES;
        return data + (at / LANES * reals + component) * LANES + at % LANES;
    }

    DEVICE u64 entry_stride(u64 field) const { return arguments.fields[field].entry_stride; }

    // The first component, in any order.
    template <typename Real, u32 LANES, u32 LANE_STRIDE>
    DEVICE Real* first(u64 field, Index at) const {
        const Field& own = arguments.fields[field];
        return (Real*)own.data + at / LANES * own.outer_stride + at % LANES * LANE_STRIDE;
    }

#if HALOS
    DEVICE Index slot_near(u32 halo, u32 layout, const i64 (&shift)[DIMENSIONS]) const {
        return arguments.halos[halo].slot(arguments.layouts[layout], point, shift);
    }

    // The same for a slot that may be a ghost's.
    template <typename Real, u32 LANES>
    DEVICE Real* address(u32 halo, u64 field, Index at, u64 reals, u64 component) const {
        const Index first = arguments.halos[halo].first_slot, within = at < first ? at : at - first;
        Real* data = (Real*)(at < first ? arguments.fields[field].data : arguments.halos[halo].ghosts);
        return data + (within / LANES * reals + component) * LANES + within % LANES;
    }
#endif
};

template <typename Real>
DEVICE Real load(const Real* place) {
    return *place;
}

DEVICE void site_function(Site& site);

constexpr u32 TEAM = THREADS / TEAMS;

// Which work a thread has.
struct Role {
    u32 team, rank;
    // The first that its block serves, within the launch.
    u32 first_group;
    // The blocks that serve the same groups are peers.
    u32 peer, peers;

    DEVICE explicit Role(const Arguments& arguments) {
        const u32 run = TEAMS > 1 ? arguments.team_run : 1, turns = ((u32)arguments.groups + TEAMS - 1) / TEAMS;
        team = threadIdx.x / run % TEAMS;
        rank = threadIdx.x / (run * TEAMS) * run + threadIdx.x % run;
        first_group = blockIdx.x % turns * TEAMS;
        peer = blockIdx.x / turns;
        peers = gridDim.x / turns;
    }
};

#if PREFETCHES
// The teams of a block wait for the same loads, which leaves too few in flight. So they share out
// the fields, and ask for the whole of these sites before they start on them.
DEVICE void prefetch_sites(const Arguments& arguments, const Role& role, Index first) {
    if (first + TEAM > arguments.sites_per_group) return;
    for (u32 field = role.team; field < FIELDS; field += TEAMS) {
        const u32 bytes = arguments.fields[field].streamed_bytes;
        const char* sites = (const char*)arguments.fields[field].data + (u64)first * bytes;
#pragma unroll 1
        for (u32 k = role.rank * CACHE_LINE; k < TEAM * bytes; k += TEAM * CACHE_LINE) prefetch(sites + k);
    }
}
#endif

// Applies the function to each of this thread's sites, and then calls `take`.
template <typename Take>
DEVICE void for_each_site(const Arguments& arguments, const Role& role, Sum* streams, Take take) {
    if (TEAMS > 1 && role.first_group + role.team >= arguments.groups) return;
    const u64 group = arguments.first_group + role.first_group + role.team;
    const u64 nodes = SLICED ? arguments.nodes : 1, batch = group / nodes % arguments.batches;
    // Peers go through memory side by side, which is faster than a stretch for each.
    const Index end = arguments.sites_per_group, step = (Index)role.peers * TEAM;
#pragma unroll 1
    for (Index k = (Index)role.peer * TEAM + role.rank; k < end; k += step) {
#if SLICED
        const Index slice = group % nodes * arguments.axis.block + group / nodes / arguments.batches;
        Index slot = arguments.axis.offset(slice >> arguments.axis.is_halved), rest = k;
#pragma unroll
        for (u32 digit = 0; digit < 2 * DIMENSIONS; ++digit) {
            const Index count = arguments.digits[digit].count;
            if (count == 0) continue;
            slot += rest % count * (Index)arguments.digits[digit].stride;
            rest /= count;
        }
#else
        const Index slot = k;
#endif
#if PREFETCHES
        prefetch_sites(arguments, role, k - role.rank);
#endif
        const Point point = arguments.layouts[0].point(slot, slot >> arguments.outer_shift, arguments.parity);
#if SLICED
        // Two slices share each stored coordinate of a halved direction: x, after any s.
        if (arguments.axis.is_halved && slice != (arguments.direction ? point.coordinates[1] : point.coordinates[0])) continue;
#endif
        Site site = {arguments, batch, slot, point, {}, {}, streams};
        site_function(site);
        take(site);
    }
}

#if SUMS + MAXIMA == 0

extern "C" __global__ void LAUNCH_BOUNDS(BOUNDS) kernel(const Arguments arguments) {
    for_each_site(arguments, Role(arguments), nullptr, [](const Site&) {});
}

#else

// Sums that do not fit in registers are not worth a copy of the code each.
constexpr int COPIES = SUMS <= SUMS_PER_BLOCK ? SUMS_PER_BLOCK : 1;

// A thread has a pair for each sum, or for each of the streams that feed the sums in turn.
constexpr int PAIRS = STREAMS ? STREAMS : SUMS;
DEVICE u32 sum_of(u32 pair) { return STREAMS ? pair % (SUMS + !SUMS) : pair; }

extern "C" __global__ void LAUNCH_BOUNDS(BOUNDS) kernel(const Arguments arguments) {
#if SPILLS > SUMS_PER_BLOCK
    if (threadIdx.x == 0) spills = arguments.spills + (u64)blockIdx.x * SPILLS;
    __syncthreads();
#endif
    const Role role(arguments);
    const u32 groups = arguments.groups, teams = TEAMS > 1 ? least(TEAMS, groups - role.first_group) : 1;
    Block block(arguments.destination, role.first_group * SUMS, teams * SUMS);

    Sum sums[PAIRS + 1];
    Candidate leaders[MAXIMA + 1] = {};
#pragma unroll COPIES
    for (int k = 0; k < PAIRS; ++k) sums[k] = block.start(role.team * SUMS + sum_of(k));
    for_each_site(arguments, role, sums, [&](const Site& site) {
#pragma unroll COPIES
        for (int k = 0; k < (STREAMS ? 0 : SUMS); ++k) {
            const double term[] = {site.terms[k]};
            sums[k].add(term);
        }
#pragma unroll
        for (int k = 0; k < MAXIMA; ++k) {
            const u64 rank = Candidate::rank_of(site.candidates[k]);
            if (rank >= leaders[k].rank) leaders[k].compete({rank, ~site.index()});
        }
    });

    const Contest contest = {(Candidate*)arguments.destination.totals->words(groups * SUMS), groups, MAXIMA};
#pragma unroll COPIES
    for (int k = 0; k < PAIRS; ++k) {
        const u32 index = TEAMS > 1 ? threadIdx.x / TEAM * SUMS + k : sum_of(k);
        if (TEAMS > 1) {
            __syncthreads();
            sums[k] = block.start(index, block.exchange(sums[k], role.team * TEAM + role.rank));
        }
        block.reduce(sums[k], index, TEAM);
    }
#pragma unroll
    for (int k = 0; k < MAXIMA; ++k) contest.enter(k, leaders[k]);
    if (block.retire(groups * SUMS) && MAXIMA != 0) {
        contest.publish(arguments.destination, arguments.destination.positions(groups * SUMS));
    }
}

#endif
