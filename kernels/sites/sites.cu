// The skeleton that applies a site function to every site, one site to a thread.
//
// A group is one batch on one slice, and has results of its own. A block has TEAMS teams, for as
// many groups that read the same memory, and the blocks serve the launch's groups in turn.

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

// Applies the function to each of this thread's sites, and then calls `take`.
template <typename Take>
DEVICE void for_each_site(const Arguments& arguments, const Role& role, Sum* streams, Take take) {
    if (TEAMS > 1 && role.first_group + role.team >= arguments.groups) return;
    const u64 group = arguments.first_group + role.first_group + role.team;
    const u64 nodes = SLICED ? arguments.nodes : 1, batch = group / nodes % arguments.batches;
    // Peers go through memory side by side, which is faster than a stretch for each.
    const Index end = arguments.sites_per_group, step = (Index)role.peers * TEAM;
    Index k = (Index)role.peer * TEAM + role.rank;
#if SITES_AT_ONCE == 4
    // With no branch among them, the loads of all these sites start at once.
#pragma unroll 1
    for (; k + 3 * (u64)step < end; k += 4 * step) {
        const auto site = [&](u32 turn) { return site_at(arguments, batch, k + turn * step); };
        Site sites[] = {site(0), site(1), site(2), site(3)};
#pragma unroll
        for (int turn = 0; turn < 4; ++turn) site_function(sites[turn]);
#pragma unroll
        for (int turn = 0; turn < 4; ++turn) take(sites[turn]);
    }
#endif
#pragma unroll 1
    for (; k < end; k += step) {
#if SLICED
        const Index slice = group % nodes * arguments.axis.block + group / nodes / arguments.batches;
        const Index slot = arguments.axis.offset(slice >> arguments.axis.is_halved) + slot_of(k, arguments.digits);
#else
        const Index slot = k;
#endif
        const Point point = arguments.point(slot);
#if SLICED
        // Two slices share each stored coordinate of a halved direction: x, after any s.
        if (arguments.axis.is_halved && slice != (arguments.direction ? point.coordinates[1] : point.coordinates[0])) continue;
#endif
#if HALOS
        if (!arguments.is_in_zone(point)) continue;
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
