// The skeleton that sums each component of a field.
//
// The field is a matrix of packets with one row for each outer site. A block takes a tile of
// components over a contiguous range of rows, and so meets a narrow band of magnitudes. A thread
// keeps to one column, so it needs one pair however large a site is.
//
// For slices the rows fall into groups, which the blocks serve in turn, and each virtual node along
// the axis has a sum of its own. The sums are in the order [group][component][node].
//
// The host defines Real, PACKET_REALS, LOADS_IN_FLIGHT, SLICED, and PARTS, which is 2 if the
// columns of two components alternate, as re and im do in Grid.

// Neighbouring lanes of one component, loaded together.
struct alignas(sizeof(Real) * PACKET_REALS) Packet {
    Real lanes[PACKET_REALS];
};

struct Arguments {
    Destination destination;
    const Packet* data;
    // Those of one group. They come in runs, and are evenly spaced within each.
    u64 rows;
    u64 rows_per_run;
    u64 groups;
    // These four are in packets.
    u64 row_stride;
    u64 run_stride;
    u64 group_stride;
    u64 node_stride;
    u64 nodes;
    u64 rows_per_block;
    u64 components;
    u64 packets_per_component;
    u64 tiles;
    u64 components_per_tile;
    // How many threads of a block share a sum.
    u64 team;
};

// Loads `count` packets before it uses any, and adds them.
DEVICE void add_packets(Sum& sum, const Packet* from, u64 stride, u32 count) {
    Real values[LOADS_IN_FLIGHT * PACKET_REALS];
#pragma unroll
    for (u32 load = 0; load < LOADS_IN_FLIGHT; ++load) {
        Packet packet = {};
        if (load < count) packet = from[load * stride];
#pragma unroll
        for (u32 lane = 0; lane < PACKET_REALS; ++lane) {
            values[load * PACKET_REALS + lane] = packet.lanes[lane];
        }
    }
    sum.add(values);
}

// Adds a thread's packets from `rows` rows, which lie `row_stride` apart.
DEVICE void add_rows(Sum& sum, const Packet* from, u64 row_stride, u32 rows, u32 row_in_step, u32 rows_per_step) {
    if (row_in_step >= rows) return;
    const u64 stride = rows_per_step * row_stride;
    from += row_in_step * row_stride;
    u32 steps = (rows - row_in_step - 1) / rows_per_step + 1;
    for (; steps >= LOADS_IN_FLIGHT; steps -= LOADS_IN_FLIGHT, from += LOADS_IN_FLIGHT * stride) {
        add_packets(sum, from, stride, LOADS_IN_FLIGHT);
    }
    if (steps != 0) add_packets(sum, from, stride, steps);
}

// Two blocks on a multiprocessor leave each thread the registers that it needs.
extern "C" __global__ void LAUNCH_BOUNDS(MAX_THREADS, 2) kernel(const Arguments arguments) {
    const u32 groups = SLICED ? arguments.groups : 1, nodes = SLICED ? arguments.nodes : 1;
    const u32 team = arguments.team, width = arguments.packets_per_component;
    const u32 tiles = arguments.tiles, tile_components = arguments.components_per_tile;
    const u32 first_component = blockIdx.x % tiles * tile_components;
    const u32 remaining = (u32)arguments.components - first_component;
    const u32 components = remaining < tile_components ? remaining : tile_components;
    const u32 group = blockIdx.x / tiles % groups;

    Block block(arguments.destination, (group * (u32)arguments.components + first_component) * nodes, components * nodes);

    // Threads follow memory, so that their loads coalesce.
    const u32 columns = components * width, share = width / nodes, rows_per_step = team / share;
    const u32 row_in_step = threadIdx.x / columns, column = threadIdx.x % columns;
    const u32 packet = column / PARTS % width, node_stride = SLICED ? arguments.node_stride : 1;
    const u32 own = (column / (width * PARTS) * PARTS + column % PARTS) * nodes + packet / node_stride % nodes;
    const u32 rank = row_in_step * share + packet / (node_stride * nodes) * node_stride + packet % node_stride;
    const bool has_work = row_in_step < rows_per_step;

    Sum sum = block.start(own);
    const Packet* from = arguments.data + group * arguments.group_stride + first_component * width + column;
    u64 row = blockIdx.x / tiles / groups * arguments.rows_per_block;
    u32 rows = least(arguments.rows - row, arguments.rows_per_block);
    if (SLICED) {
        from += row / arguments.rows_per_run * arguments.run_stride;
        row %= arguments.rows_per_run;
    }
    while (has_work && rows != 0) {
        const u32 in_run = SLICED ? least(arguments.rows_per_run - row, rows) : rows;
        add_rows(sum, from + row * arguments.row_stride, arguments.row_stride, in_run, row_in_step, rows_per_step);
        from += arguments.run_stride;
        rows -= in_run;
        row = 0;
    }

    // Now the threads of a sum have to be neighbours.
    const Pair pair = block.exchange(sum, has_work ? own * team + rank : threadIdx.x);
    const u32 index = threadIdx.x / team;
    block.reduce_and_retire(block.start(index, pair), index, team, groups * (u32)arguments.components * nodes);
}
