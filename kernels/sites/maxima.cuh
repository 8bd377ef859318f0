// Maxima with their sites.
//
// A candidate is 128 bits, and atomics take 64. So each warp raises the winning rank and leaves its
// candidate behind, and the last block looks among those of that rank for the first site.

// The twin of `Candidate` in src/work/totals.rs. Zeroed memory is no candidate.
struct Candidate {
    u64 rank;
    u64 priority;

    static DEVICE u64 rank_of(double value) {
        const u64 bits = value != value ? 0x7ff8ull << 48 : to_bits(value);
        return bits >> 63 ? ~bits : bits | 1ull << 63;
    }

    DEVICE void compete(const Candidate& other) {
        if (other.rank > rank || (other.rank == rank && other.priority > priority)) *this = other;
    }
};

// Scratch memory that is all zeros between launches. Each block serves one of `groups` groups in
// turn, and a group has `maxima` maxima.
struct Contest {
    // One for each maximum of each group, and then those that the warps leave.
    Candidate* winners;
    u32 groups;
    u32 maxima;

    DEVICE u32 warps() const { return blockDim.x / WARP_SIZE; }

    // Every thread of a warp must get here.
    DEVICE void enter(u32 maximum, Candidate own) const {
#pragma unroll 1
        for (u32 distance = WARP_SIZE / 2; distance > 0; distance /= 2) {
            own.compete({to_bits(shuffle_down(from_bits(own.rank), distance)),
                         to_bits(shuffle_down(from_bits(own.priority), distance))});
        }
        if (threadIdx.x % WARP_SIZE != 0) return;
        const u32 warp = blockIdx.x * warps() + threadIdx.x / WARP_SIZE;
        winners[(groups + warp) * maxima + maximum] = own;
        atomicMax(&winners[blockIdx.x % groups * maxima + maximum].rank, own.rank);
    }

    // The whole of the last block sends the winners, from a position in the mailbox on.
    DEVICE void publish(const Destination& destination, u64 position) const {
        for (u32 k = threadIdx.x; k < gridDim.x * warps() * maxima; k += blockDim.x) {
            Candidate& left = winners[groups * maxima + k];
            Candidate& winner = winners[k / maxima / warps() % groups * maxima + k % maxima];
            if (left.rank == winner.rank) atomicMax(&winner.priority, left.priority);
            left = {};
        }
        __syncthreads();
        for (u32 k = threadIdx.x; k < groups * maxima; k += blockDim.x) {
            destination.send(position + 2 * k, atomicExch(&winners[k].rank, 0ull));
            destination.send(position + 2 * k + 1, atomicExch(&winners[k].priority, 0ull));
        }
    }
};
