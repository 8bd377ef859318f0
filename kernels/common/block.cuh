// From the sums of a block's threads to the result on the host, within one launch.
//
// Every thread of a block must reach each method here, because they hold barriers and shuffles.

__shared__ Pair shared_pairs[MAX_THREADS];
__shared__ Window shared_window;

// Merges each run of `width` lanes, a power of two up to the warp size, into its first lane.
DEVICE void merge_lanes(Sum& sum, u32 width) {
    const u32 rank = threadIdx.x & (width - 1);
#pragma unroll 1
    for (u32 distance = width / 2; distance > 0; distance /= 2) {
        const Pair other = {shuffle_down(sum.pair.high, distance),
                            shuffle_down(sum.pair.low, distance)};
        if (rank < distance) sum.add(other);
    }
}

// A block's part in the `sums` sums that start at `first_sum`.
class Block {
  public:
    DEVICE Block(const Destination& destination, u32 first_sum, u32 sums)
        : destination(destination), deposits{destination.totals, {0, 0}}, first_sum(first_sum),
          sums(sums), stripes(sums ? SPILLS / sums : 0), spilled(false) {
        // A kernel without sums then spends no shared memory on spills.
        const u32 words = sums ? SPILLS * sizeof(Spill) / 4 : 0;
        for (u32 k = threadIdx.x; k < words; k += blockDim.x) ((u32*)spills)[k] = 0;
        if (threadIdx.x == 0) shared_window = {0, 0};
        __syncthreads();
    }

    // This thread's share of a sum. Spare spills are striped over the threads, to collide less.
    DEVICE Sum start(u32 index, Pair pair = {0, 0}) const {
        return {pair, index * stripes + threadIdx.x % stripes, false};
    }

    // Adds one thread's number straight to the totals.
    DEVICE void deposit(u32 index, double x) { deposits.add(first_sum + index, x); }

    // Hands a share to the thread `receiver`. No two threads may name the same one.
    DEVICE Pair exchange(const Sum& sum, u32 receiver) {
        spilled |= sum.spilled;
        shared_pairs[receiver] = sum.pair;
        __syncthreads();
        return shared_pairs[threadIdx.x];
    }

    // Merges the shares of each run of `team` threads, a power of two, into that of its first.
    DEVICE Pair merge(Sum sum, u32 team) {
        const u32 rank = threadIdx.x & (team - 1);
        merge_lanes(sum, team < WARP_SIZE ? team : WARP_SIZE);
        if (team > WARP_SIZE) {
            const u32 warp = threadIdx.x / WARP_SIZE, warps = team / WARP_SIZE;
            __syncthreads();
            if (threadIdx.x % WARP_SIZE == 0) shared_pairs[warp] = sum.pair;
            __syncthreads();
            if (rank < WARP_SIZE) {
                sum.pair = rank < warps ? shared_pairs[warp + rank] : Pair{0, 0};
                merge_lanes(sum, warps);
            }
        }
        spilled |= sum.spilled;
        return sum.pair;
    }

    // Adds the shares to the totals. Each team has one `index`; threads whose index is past the
    // block's sums hold zeros.
    DEVICE void reduce(Sum sum, u32 index, u32 team) { deposit(index, merge(sum, team), team); }

    // The same and `retire`, for a block that has nothing else to add. If it is alone and has spilled
    // nothing, then each pair is a whole sum, which one addition rounds.
    DEVICE void reduce_and_retire(Sum sum, u32 index, u32 team, u32 launch_sums) {
        const Pair pair = merge(sum, team);
        if (gridDim.x == 1 && destination.rounded_bytes == 8 && !__syncthreads_or(spilled)) {
            const u64 rounded = to_bits(pair.high + pair.low + 0.0);
            if (leads(index, team)) destination.send(index, destination.resident[index] = rounded);
        } else {
            deposit(index, pair, team);
            retire(launch_sums);
        }
    }

    // The last block to get here sends all the launch's sums to the host, and gets true.
    DEVICE bool retire(u32 launch_sums) {
        if (__syncthreads_or(spilled)) deposit_spills();
        if (deposits.window.end != 0) shared_window.include_atomically(deposits.window);
        __syncthreads();
        const bool alone = gridDim.x == 1;
        const bool last = alone || __syncthreads_or(threadIdx.x == 0 && retires_last());
        if (last) destination.publish(launch_sums, shared_window);
        return last;
    }

  private:
    DEVICE bool leads(u32 index, u32 team) const { return (threadIdx.x & (team - 1)) == 0 && index < sums; }

    DEVICE void deposit(u32 index, Pair pair, u32 team) {
        if (!leads(index, team)) return;
        deposit(index, pair.high);
        deposit(index, pair.low);
    }

    DEVICE void deposit_spills() {
        for (u32 k = threadIdx.x; k < sums * WORDS; k += blockDim.x) {
            const u32 sum = k / WORDS, word = k % WORDS;
            i64 count = 0;
#pragma unroll 1
            for (u32 stripe = 0; stripe < stripes; ++stripe) {
                count += spills[sum * stripes + stripe].word(word);
            }
            deposits.add_word(first_sum + sum, word, count);
        }
    }

    // Takes a ticket. With the last one, the block's window becomes that of the whole launch.
    DEVICE bool retires_last() {
        Totals* const totals = destination.totals;
        totals->window.include_atomically(shared_window);
        // Between barriers, one thread's fences order the accesses of its whole block.
        __threadfence();
        if (atomicAdd(&totals->retired_blocks, 1u) != gridDim.x - 1) return false;
        __threadfence();
        shared_window = totals->window;
        *totals = {};
        return true;
    }

    const Destination destination;
    Deposits deposits;
    const u32 first_sum, sums, stripes;
    bool spilled;
};
