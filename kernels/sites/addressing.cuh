// From coordinates to slots and back: the twin of lattice/src/addressing.rs.
//
// The host defines DIMENSIONS, HAS_LANES if any field has several, and Index as a type that holds twice any slot.

struct Axis {
    u64 extent;
    u64 block;
    u64 stride;
    u64 lane_stride;
    // The bits of a slot that tell the virtual node, and the place of the lowest.
    u32 node_bits;
    u32 node_shift;
    // Each of these is 0 or 1.
    u32 is_halved;
    u32 counts_in_parity;

    // The part of the slot that a stored coordinate gives.
    DEVICE Index offset(Index stored) const {
        if (!HAS_LANES) return stored * (Index)stride;
        return stored % (Index)block * (Index)stride + stored / (Index)block * (Index)lane_stride;
    }
};

struct Digit {
    u64 count;
    u64 stride;
};

// The twin of `Strides::map`. Spare digits are zeros.
DEVICE Index slot_of(Index rest, const Digit (&digits)[2 * DIMENSIONS]) {
    Index slot = 0;
#pragma unroll
    for (u32 k = 0; k < 2 * DIMENSIONS; ++k) {
        if (k + 1 == 2 * DIMENSIONS || digits[k + 1].count == 0) return slot + rest * (Index)digits[k].stride;
        slot += rest % (Index)digits[k].count * (Index)digits[k].stride;
        rest /= (Index)digits[k].count;
    }
    return slot;
}

struct Point {
    Index coordinates[DIMENSIONS];
};

// The steps are constants, so only one case is left of this.
DEVICE Index wrapped(Index coordinate, i64 steps, Index extent) {
    if (steps == 0) return coordinate;
    if (steps == 1) return coordinate + 1 == extent ? 0 : coordinate + 1;
    if (steps == -1) return (coordinate == 0 ? extent : coordinate) - 1;
    const Index distance = (steps < 0 ? -(u64)steps : (u64)steps) % extent;
    const Index moved = coordinate + (steps < 0 ? extent - distance : distance);
    return moved < extent ? moved : moved - extent;
}

struct Addressing {
    Axis axes[DIMENSIONS];
    u64 origin;

    DEVICE Index slot(const Point& point, const i64 (&shift)[DIMENSIONS]) const {
        Index slot = origin;
#pragma unroll
        for (u32 d = 0; d < DIMENSIONS; ++d) {
            const Index coordinate = wrapped(point.coordinates[d], shift[d], axes[d].extent);
            slot += axes[d].offset(coordinate >> axes[d].is_halved);
        }
        return slot;
    }

    // `parity` matters only on a checkerboard.
    DEVICE Point point(Index slot, Index outer, u32 parity) const {
        Point point;
#pragma unroll
        for (u32 d = 0; d < DIMENSIONS; ++d) {
            const Index block = axes[d].block, node = HAS_LANES ? (slot & axes[d].node_bits) >> axes[d].node_shift : 0;
            const Index within = HAS_LANES || d + 1 < DIMENSIONS ? outer % block : outer;
            point.coordinates[d] = (within + node * block) << axes[d].is_halved;
            outer /= block;
        }
        const u32 x_is_odd = parity ^ parity_of(point);
#pragma unroll
        for (u32 d = 0; d < DIMENSIONS; ++d) point.coordinates[d] += x_is_odd & axes[d].is_halved;
        return point;
    }

    DEVICE u32 parity_of(const Point& point) const {
        u32 parity = 0;
#pragma unroll
        for (u32 d = 0; d < DIMENSIONS; ++d) parity ^= point.coordinates[d] & axes[d].counts_in_parity;
        return parity;
    }
};

// The twin of `Halves` in lattice/src/order.rs.
struct Halves {
    u64 run;
    u64 first_parity;
    u64 first_len;

    DEVICE Index slot(Index index, u32 parity) const {
        return index / (Index)run / 2 * (Index)run + index % (Index)run + (parity == first_parity ? 0 : (Index)first_len);
    }
};

// The twin of lattice/src/blocks.rs. A digit's count is the size of a block.
struct Blocks {
    Digit directions[DIMENSIONS];
    u64 first;

    DEVICE u64 bin(const Point& point) const {
        u64 bin = first;
#pragma unroll
        for (u32 d = 0; d < DIMENSIONS; ++d) bin += point.coordinates[d] / (Index)directions[d].count * directions[d].stride;
        return bin;
    }
};

// The box that this rank has of the lattice.
struct Part {
    u64 origin[DIMENSIONS];
    u64 extents[DIMENSIONS];

    DEVICE Point global(Point point) const {
#pragma unroll
        for (u32 d = 0; d < DIMENSIONS; ++d) point.coordinates[d] += (Index)origin[d];
        return point;
    }

    DEVICE u64 global_index(const Point& point) const {
        u64 index = 0;
#pragma unroll
        for (int d = DIMENSIONS - 1; d >= 0; --d) index = index * extents[d] + global(point).coordinates[d];
        return index;
    }
};
