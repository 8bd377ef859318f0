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
