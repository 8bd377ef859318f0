// The TEAM neighbouring threads that serve one position of a loop: one thread, a part of a warp, a
// warp or the block. Every thread of a team must reach each function here.

DEVICE u32 team_rank() { return threadIdx.x % TEAM; }

DEVICE void synchronize_team() {
    if (TEAM > WARP_SIZE) {
        __syncthreads();
    } else if (TEAM > 1) {
        synchronize_lanes(TEAM);
    }
}

// The word of the thread whose rank differs in one bit.
DEVICE u64 exchange(u64 word, u32 bit) {
#if TEAM > WARP_SIZE
    __shared__ u64 words[TEAM];
    if (bit >= WARP_SIZE) {
        __syncthreads();
        words[threadIdx.x] = word;
        __syncthreads();
        return words[threadIdx.x ^ bit];
    }
#endif
    return to_bits(shuffle_xor(from_bits(word), bit, TEAM < WARP_SIZE ? TEAM : WARP_SIZE));
}
