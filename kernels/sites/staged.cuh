// A whole site in registers, for memory in which a thread's reals lie side by side.
//
// There a warp's loads do not coalesce, so each should be as wide as it can: PACKET reals.

template <typename Real, u32 REALS, u32 PACKET>
struct Staged {
    struct alignas(sizeof(Real) * PACKET) Packet {
        Real reals[PACKET];
    };

    Packet* const first;
    // In packets.
    const u64 stride;
    Real reals[REALS];

    DEVICE Staged(Real* site, u64 stride) : first((Packet*)site), stride(stride) {
#pragma unroll
        for (u32 k = 0; k < REALS / PACKET; ++k) {
            const Packet packet = first[k * stride];
#pragma unroll
            for (u32 real = 0; real < PACKET; ++real) reals[k * PACKET + real] = packet.reals[real];
        }
    }

    DEVICE void store() const {
#pragma unroll
        for (u32 k = 0; k < REALS / PACKET; ++k) {
            Packet packet;
#pragma unroll
            for (u32 real = 0; real < PACKET; ++real) packet.reals[real] = reals[k * PACKET + real];
            first[k * stride] = packet;
        }
    }
};

// The same for a dense array of f64 sites, all of whose warps are whole. Two neighbouring threads take 32 bytes of
// one site at a time, and then trade halves. So each access touches half as many cache lines, and fills its sectors.
template <u32 REALS>
struct StagedInPairs {
    struct alignas(16) Packet {
        double reals[2];
    };

    const bool is_odd = threadIdx.x % 2;
    // This thread's first packet in the even thread's site.
    Packet* const first;
    double reals[REALS];

    DEVICE explicit StagedInPairs(double* site) : first((Packet*)(is_odd ? site - REALS + 2 : site)) {
#pragma unroll
        for (u32 k = 0; k < REALS; k += 4) {
            const Packet even = first[k / 2], odd = first[(REALS + k) / 2];
#pragma unroll
            for (u32 r = 0; r < 2; ++r) trade(even.reals[r], odd.reals[r], reals[k + r], reals[k + 2 + r]);
        }
    }

    DEVICE void store() const {
#pragma unroll
        for (u32 k = 0; k < REALS; k += 4) {
            Packet even, odd;
#pragma unroll
            for (u32 r = 0; r < 2; ++r) trade(reals[k + r], reals[k + 2 + r], even.reals[r], odd.reals[r]);
            first[k / 2] = even, first[(REALS + k) / 2] = odd;
        }
    }

    // The even thread's second number and the odd thread's first change places.
    DEVICE void trade(double a, double b, double& new_a, double& new_b) const {
        const double theirs = shuffle_xor(is_odd ? a : b, 1, WARP_SIZE);
        new_a = is_odd ? theirs : a, new_b = is_odd ? b : theirs;
    }
};
