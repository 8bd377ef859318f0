// The skeleton that sums each component of a field.
//
// The field is a matrix of packets with one row for each outer site. A block takes a tile of
// components over a contiguous range of rows, and so meets a narrow band of magnitudes. A thread
// keeps to one column, so it needs one pair however large a site is.
//
// The host defines Real, PACKET_REALS and LOADS_IN_FLIGHT.

// Neighbouring lanes of one component, loaded together.
struct alignas(sizeof(Real) * PACKET_REALS) Packet {
    Real lanes[PACKET_REALS];
};

struct Arguments {
    Destination destination;
    const Packet* data;
    u64 rows;
    u64 packets_per_row;
    u64 rows_per_block;
    u64 components;
    u64 packets_per_component;
    u64 tiles;
    u64 components_per_tile;
    // How many threads of a block share a component.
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

// Two blocks on a multiprocessor leave each thread the registers that it needs.
extern "C" __global__ void __launch_bounds__(MAX_THREADS, 2) kernel(const Arguments arguments) {
    const u32 team = arguments.team, width = arguments.packets_per_component;
    const u32 tiles = arguments.tiles, tile_components = arguments.components_per_tile;
    const u32 first_component = blockIdx.x % tiles * tile_components;
    const u32 remaining = (u32)arguments.components - first_component;
    const u32 components = remaining < tile_components ? remaining : tile_components;

    Block block(arguments.destination, first_component, components);

    // Threads follow memory, so that their loads coalesce.
    const u32 columns = components * width, rows_per_step = team / width;
    const u32 row_in_step = threadIdx.x / columns, column = threadIdx.x % columns;
    const u32 component = column / width;
    const bool has_work = row_in_step < rows_per_step;

    Sum sum = block.start(component);
    const u64 first_row = blockIdx.x / tiles * arguments.rows_per_block;
    const u64 rows_left = arguments.rows - first_row;
    const u32 rows = rows_left < arguments.rows_per_block ? rows_left : arguments.rows_per_block;
    if (has_work && row_in_step < rows) {
        const u64 stride = rows_per_step * arguments.packets_per_row;
        const Packet* from = arguments.data + (first_row + row_in_step) * arguments.packets_per_row +
                             first_component * width + column;
        u32 steps = (rows - row_in_step - 1) / rows_per_step + 1;
        for (; steps >= LOADS_IN_FLIGHT; steps -= LOADS_IN_FLIGHT, from += LOADS_IN_FLIGHT * stride) {
            add_packets(sum, from, stride, LOADS_IN_FLIGHT);
        }
        if (steps != 0) add_packets(sum, from, stride, steps);
    }

    // Now the threads of a component have to be neighbours.
    const u32 rank = row_in_step * width + column % width;
    const Pair pair = block.exchange(sum, has_work ? component * team + rank : threadIdx.x);
    const u32 index = threadIdx.x / team;
    block.reduce(block.start(index, pair), index, team);
    block.retire(arguments.components);
}
