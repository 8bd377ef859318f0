// What the skeletons of site functions share: their arguments, and the function's view of its site.
//
// The host defines the sizes, and appends the recorded body of `site_function`.

struct Field {
    void* data;
    u64 reals;
    // These two are read only for an order other than the packed one. See `Placement`.
    u64 outer_stride;
    u64 entry_stride;
    // Where the words have the distances of a list's members. Any offsets of components come just before.
    u64 list;
};

// How threads go through regular bins. See src/gpu/launch/walk.rs.
struct Walk {
    // So many neighbouring threads take the lanes of outer sites, or else neighbouring members.
    u64 lanes;
    u64 has_nodes;
    // The bits in which those of one bin differ.
    u64 member_lanes;
    // Each run of 2^batch_shift threads has the next batch.
    u64 batch_shift;
    // These two do not count virtual nodes.
    u64 bins;
    u64 members;
    // The threads or teams that take a bin's members in turn.
    u64 shares;
    Digit bin_digits[2 * DIMENSIONS];
    Digit member_digits[2 * DIMENSIONS];
};

// Some arrays have a spare element, because C++ has no empty ones.
struct Arguments {
    Destination destination;
    u64 first_group;
    u64 groups;
    u64 batches;
    // Groups are in the order [slice within a virtual node][batch][node]. This may be 1.
    u64 nodes;
    // How many neighbouring threads are in one team.
    u64 team_run;
    u64 sites_per_group;
    // The bits of a slot below its outer coordinates.
    u64 outer_shift;
    u64 parity;
    // Room for the blocks' spills, if shared memory has too little.
    Spill* spills;
    // Room for what the threads set aside.
    double* kept;
#if HAS_TABLE
    Table table;
#endif
#if WALKS
    Walk walk;
#endif
#if SLICED
    Axis axis;
    u64 direction;
    // They map the number of a site in the first slice to its slot.
    Digit digits[2 * DIMENSIONS];
#endif
#if HAS_BLOCKS
    Blocks blocks;
#endif
    // The first is that of the visited sites.
    Addressing layouts[LAYOUTS];
    Part part;
#if HALOS
    Halo halos[HALOS];
    // See `Zone`.
    u64 zone;
#endif
#if HAS_HALVES
    Halves halves[FIELDS];
#endif
    Field fields[FIELDS + 1];
#if INLINE_WORDS
    u64 words[INLINE_WORDS];
#else
    const u64* words;
#endif

    DEVICE Point point(Index slot) const { return layouts[0].point(slot, slot >> outer_shift, parity); }

#if HALOS
    DEVICE bool is_in_zone(const Point& point) const {
        bool is_interior = true;
#pragma unroll
        for (int k = 0; k < HALOS; ++k) is_interior &= halos[k].is_interior(point);
        return zone != (is_interior ? 2 : 1);
    }
#endif
};

// What the recorded code sees of its site. What it does not use is never computed.
struct Site {
    const Arguments& arguments;
    u64 batch;
    Index slot;
    Point point;
    double terms[SUMS + 1];
    double candidates[MAXIMA + 1];
    Sum* streams;

    template <int N>
    DEVICE void accumulate(u32 stream, const double (&values)[N]) {
        streams[stream].add(values);
    }

    DEVICE u64 argument(u64 position) const { return arguments.words[position]; }
    DEVICE double resident(u64 position) const { return __ldg((const double*)argument(position)); }
    DEVICE u64 reals(u32 field) const { return arguments.fields[field].reals; }
    DEVICE Point global() const { return arguments.part.global(point); }
    DEVICE u32 parity() const { return arguments.layouts[0].parity_of(global()); }
    DEVICE u64 index() const { return arguments.part.global_index(point); }
    DEVICE u64 distance(u32 list, u64 member) const { return argument(arguments.fields[list].list + member); }
    DEVICE u64 offset(u32 field, u64 component) const { return distance(field, component - reals(field)); }
    DEVICE double& kept(u64 position) const { return arguments.kept[(position * gridDim.x + blockIdx.x) * THREADS + threadIdx.x]; }
#if HAS_BLOCKS
    DEVICE u64 bin() const { return arguments.blocks.bin(point); }
#endif

    DEVICE Index slot_in(u32 layout, const i64 (&shift)[DIMENSIONS]) const {
        return arguments.layouts[layout].slot(point, shift);
    }

#if HAS_HALVES
    DEVICE Index slot_in_halves(u32 field, u32 layout, const i64 (&shift)[DIMENSIONS]) const {
        const Addressing& own = arguments.layouts[layout];
        Point moved;
#pragma unroll
        for (u32 d = 0; d < DIMENSIONS; ++d) moved.coordinates[d] = wrapped(point.coordinates[d], shift[d], own.axes[d].extent);
        return arguments.halves[field].slot(own.slot(point, shift), own.parity_of(moved));
    }
#endif

    // The other components follow LANES apart.
    template <typename Real, u32 LANES>
    DEVICE Real* address(u64 field, Index at, u64 reals, u64 component) const {
        Real* data = (Real*)arguments.fields[field].data;
        // Teams are short of registers, and keep only the site's own address. Others schedule better without.
        if (TEAMS > 1) return data + (at / LANES * reals * LANES + at % LANES) + component * LANES;
        return data + (at / LANES * reals + component) * LANES + at % LANES;
    }

    DEVICE u64 entry_stride(u64 field) const { return arguments.fields[field].entry_stride; }

    // The first component, in any order.
    template <typename Real, u32 LANES, u32 LANE_STRIDE>
    DEVICE Real* first(u64 field, Index at) const {
        const Field& own = arguments.fields[field];
        return (Real*)own.data + at / LANES * own.outer_stride + at % LANES * LANE_STRIDE;
    }

#if HALOS
    DEVICE Index slot_near(u32 halo, u32 layout, const i64 (&shift)[DIMENSIONS]) const {
        return arguments.halos[halo].slot(arguments.layouts[layout], point, shift);
    }

    // The same for a slot that may be a ghost's.
    template <typename Real, u32 LANES>
    DEVICE Real* address(u32 halo, u64 field, Index at, u64 reals, u64 component) const {
        const Index first = arguments.halos[halo].first_slot, within = at < first ? at : at - first;
        Real* data = (Real*)(at < first ? arguments.fields[field].data : arguments.halos[halo].ghosts);
        return data + (within / LANES * reals + component) * LANES + within % LANES;
    }
#endif
};

template <typename Real>
DEVICE Real load(const Real* place) {
    return *place;
}

template <typename Real>
struct alignas(2 * sizeof(Real)) BothParts {
    Real parts[2];
};

template <typename Real>
DEVICE BothParts<Real> load_both(const Real* place) {
    return *(const BothParts<Real>*)place;
}

template <typename Real>
DEVICE Real* moved(Real* place, u64 bytes) {
    return (Real*)((char*)place + (i64)bytes);
}

DEVICE Site site_at(const Arguments& arguments, u64 batch, Index slot) {
    return {arguments, batch, slot, arguments.point(slot), {}, {}, nullptr};
}

DEVICE void site_function(Site& site);
