// The slots of a field's ghosts: the twin of lattice/src/halo/mod.rs.

struct Reach {
    u64 extent;
    u64 own;
    u64 near;
    u64 gap;
    u64 stride;
    u64 own_stride;
    u64 interior[2];
};

struct Halo {
    Reach reaches[DIMENSIONS];
    u64 first_slot;
    u64 last_ghost;
    void* ghosts;

    DEVICE bool is_interior(const Point& point) const {
        bool is_within = true;
#pragma unroll
        for (u32 d = 0; d < DIMENSIONS; ++d) {
            is_within &= point.coordinates[d] >= (Index)reaches[d].interior[0] && point.coordinates[d] < (Index)reaches[d].interior[1];
        }
        return is_within;
    }

    DEVICE Index slot(const Addressing& field, const Point& point, const i64 (&shift)[DIMENSIONS]) const {
        Index slot = 0, index = 0, own_before = 0;
        bool is_ghost = false;
#pragma unroll
        for (u32 d = 0; d < DIMENSIONS; ++d) {
            const Index moved = wrapped(point.coordinates[d], shift[d], reaches[d].extent);
            const Index own = reaches[d].own, own_stride = reaches[d].own_stride;
            const u32 halving = field.axes[d].is_halved;
            if (shift[d] == 0 || moved < own) {
                slot += field.axes[d].offset(moved >> halving);
                own_before += (moved >> halving) * own_stride;
            } else {
                own_before = (own >> halving) * own_stride;
                is_ghost = true;
            }
            const Index closed = shift[d] == 0 || moved < (Index)reaches[d].near ? moved : moved - (Index)reaches[d].gap;
            index += (closed >> halving) * (Index)reaches[d].stride;
        }
        const Index ghost = index - own_before;
        return is_ghost ? (Index)first_slot + (ghost < (Index)last_ghost ? ghost : (Index)last_ghost) : slot;
    }
};
