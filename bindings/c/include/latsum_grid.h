/* latsum's reductions for the fields of the Grid library. docs/grid.md is the guide.
 *
 *     #include <Grid/Grid.h>
 *     #include <latsum_grid.h>
 *     LATSUM_GRID_REDUCTIONS(Grid::LatticeFermionD)
 */

#ifndef LATSUM_GRID_H
#define LATSUM_GRID_H

#include <Grid/GridCore.h>
#include <latsum.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#if defined(GRID_SYCL)
#error "latsum has no back end for a SYCL build of Grid"
#elif !defined(GRID_CUDA) && !defined(GRID_HIP) && defined(_OPENMP)
#include <latsum_openmp.h>
#endif

namespace Latsum {

// Grid's `autoView` names it without its namespace.
using Grid::ViewCloser;

// A field that latsum cannot describe, or a call that has failed on any rank.
struct Error : std::runtime_error {
    explicit Error(const std::string &cause) : std::runtime_error("latsum: " + cause) {}
};

namespace detail {

inline void check(latsum_status status) {
    if (status != LATSUM_OK) throw Error(latsum_last_error());
}

// It works on Grid's own stream, or on its own threads.
inline latsum_backend *backend() {
    static latsum_backend *const made = [] {
        latsum_backend *backend;
#if defined(GRID_CUDA)
        int device = 0;
        cudaGetDevice(&device);
        check(latsum_cuda_new(device, Grid::computeStream, &backend));
#elif defined(GRID_HIP)
        int device = 0;
        (void)hipGetDevice(&device);
        check(latsum_hip_new(device, Grid::computeStream, &backend));
#elif defined(_OPENMP)
        check(latsum_cpu_new_openmp(&backend));
#else
        check(latsum_cpu_new(1, &backend));
#endif
        return backend;
    }();
    return made;
}

#ifdef GPU_RRII
constexpr bool keeps_re_and_im_apart = true;
#else
constexpr bool keeps_re_and_im_apart = false;
#endif

// What the type of a field's outer site says of its memory.
template <class vobj> struct Site {
    using Vector = typename vobj::vector_type;
    using Entry = typename vobj::scalar_type;
    using Real = typename Grid::RealPart<Entry>::type;

    static constexpr bool is_complex = !std::is_same<Entry, Real>::value;
    static constexpr bool is_single = std::is_same<Real, float>::value;
    static constexpr size_t entries = sizeof(vobj) / sizeof(Vector);
    static constexpr size_t reals = entries * sizeof(Entry) / sizeof(Real);
    static constexpr int lanes = sizeof(Vector) / sizeof(Entry);

    static_assert(is_single || std::is_same<Real, double>::value,
                  "latsum reduces fields of float or double, and not of integers or halves");
    static_assert(!(keeps_re_and_im_apart && std::is_same<Vector, Grid::vComplexD2>::value),
                  "latsum cannot describe vComplexD2 in a GPU-RRII build: use a field of vComplexD");
};

// This rank's sites as a lattice of their own. That serves any reduction but one by slices, and any
// checkerboard, as it does not matter where a site is.
template <class vobj> latsum_field describe(const Grid::LatticeView<vobj> &view) {
    using S = Site<vobj>;
    Grid::GridBase *grid = view.getGrid();
    // On the lanes of complex numbers, Grid holds each entry of a real field twice.
    const bool is_doubled = !S::is_complex && S::lanes == 2 * grid->Nsimd();
    if (S::lanes != grid->Nsimd() && !is_doubled) {
        throw Error("a field with vectors of " + std::to_string(+S::lanes) + " lanes is on a grid of " +
                    std::to_string(grid->Nsimd()) + ": is the grid that of another precision?");
    }
    if (grid->_ndimension > LATSUM_MAX_DIMENSIONS) {
        throw Error("a grid has " + std::to_string(grid->_ndimension) + " dimensions, and the limit is " +
                    std::to_string(LATSUM_MAX_DIMENSIONS));
    }
    latsum_field field = {};
    field.data = &view[0];
    field.bytes = view.size() * sizeof(vobj);
    field.entry_type = S::is_complex ? (S::is_single ? LATSUM_COMPLEX_FLOAT : LATSUM_COMPLEX_DOUBLE)
                                     : (S::is_single ? LATSUM_FLOAT : LATSUM_DOUBLE);
    field.order = (S::is_complex ? !keeps_re_and_im_apart : is_doubled) ? LATSUM_GRID : LATSUM_PACKED;
    field.entries = S::entries;
    field.dimensions = grid->_ndimension;
    for (size_t d = 0; d < field.dimensions; ++d) {
        field.extents[d] = grid->_ldimensions[d];
        field.lanes[d] = grid->_simd_layout[d];
    }
    return field;
}

// Whether a checkerboard is halved along x, and all directions but s count in its parity, as in latsum.
inline bool has_usual_parity(Grid::GridBase *grid) {
    bool is_usual = grid->_isCheckerBoarded && grid->_checker_dim <= 1;
    for (int d = 0; is_usual && d < int(grid->_ndimension); ++d) {
        is_usual = bool(grid->_checker_dim_mask[d]) == (d >= grid->_checker_dim);
    }
    return is_usual;
}

// The same sites as a box of the whole lattice. Unless it `has_parity`, a checkerboard is a lattice of half the extent.
template <class vobj> latsum_field describe_box(const Grid::LatticeView<vobj> &view, bool has_parity) {
    latsum_field field = describe(view);
    Grid::GridBase *grid = view.getGrid();
    for (int d = 0; d < int(field.dimensions); ++d) {
        field.extents[d] = has_parity ? grid->_fdimensions[d] : grid->_gdimensions[d];
        field.box_extents[d] = field.extents[d] / grid->_processors[d];
        field.box_origin[d] = field.box_extents[d] * grid->_processor_coor[d];
    }
    if (has_parity) {
        field.parity = view.Checkerboard() == 0 ? LATSUM_EVEN : LATSUM_ODD;
        field.has_fifth_dimension = grid->_checker_dim == 1;
    }
    return field;
}

// That box with the right coordinates along `axis`.
template <class vobj> latsum_field describe_for_slices(const Grid::LatticeView<vobj> &view, int axis) {
    Grid::GridBase *grid = view.getGrid();
    const bool is_halved = grid->_isCheckerBoarded && axis == grid->_checker_dim;
    if (is_halved && !has_usual_parity(grid)) {
        throw Error("a checkerboard can be sliced along its halved direction, " + std::to_string(axis) +
                    ", only if that is x, and all directions but s count in its parity");
    }
    return describe_box(view, is_halved);
}

// Throws on all ranks if a call has failed on any.
inline void check_all(Grid::GridBase *grid, latsum_status status) {
    uint64_t failures = status != LATSUM_OK;
    grid->GlobalSum(failures);
    check(status);
    if (failures) throw Error("a call has failed on another rank");
}

template <class vobj> void take_fingerprint(const Grid::LatticeView<vobj> &view, uint32_t *words) {
    Grid::GridBase *grid = view.getGrid();
    const latsum_field box = describe_box(view, has_usual_parity(grid));
    check_all(grid, latsum_fingerprint(backend(), &box, words));
    std::vector<uint64_t> wide(words, words + LATSUM_FINGERPRINT_WORDS);
    grid->GlobalSumVector(wide.data(), LATSUM_FINGERPRINT_WORDS);
    std::copy(wide.begin(), wide.end(), words);
}

// Gives a reduction one entry in any log, in place of its steps, which depend on the ranks.
class Entry {
    const uint32_t wanted = latsum_logbook_detail();
    bool is_paused = wanted != LATSUM_NO_LOG;
    Grid::GridBase *const grid;
    std::string names;
    std::vector<uint32_t> fingerprints;

  public:
    explicit Entry(Grid::GridBase *grid) : grid(grid) {
        if (is_paused) latsum_logbook_pause();
    }
    Entry(const Entry &) = delete;
    ~Entry() {
        if (is_paused) latsum_logbook_resume();
    }

    template <class vobj> void read(const char *name, const Grid::LatticeView<vobj> &view) {
        if (wanted != LATSUM_OPERANDS) return;
        names.append(name).append(" ");
        fingerprints.resize(fingerprints.size() + LATSUM_FINGERPRINT_WORDS);
        take_fingerprint(view, &*(fingerprints.end() - LATSUM_FINGERPRINT_WORDS));
    }

    template <class Real> void end(const char *operation, const Real *sums, size_t count) {
        if (!is_paused) return;
        is_paused = false;
        latsum_logbook_resume();
        const std::vector<double> results(sums, sums + count);
        check_all(grid, latsum_logbook_note(operation, results.data(), count, names.c_str(), fingerprints.data()));
    }
};

inline void round(const int64_t *words, size_t count, double *sums) { check(latsum_round(words, count, sums)); }
inline void round(const int64_t *words, size_t count, float *sums) { check(latsum_round_to_float(words, count, sums)); }

// Adds up the unrounded sums that `exact(words)` gives on each rank, and rounds them once.
template <class Real, class Exact> void merge(Grid::GridBase *grid, Real *sums, size_t count, Exact exact) {
    // One more word counts the ranks that have failed, so that none is left waiting.
    const size_t len = count * LATSUM_EXACT_WORDS + 1;
    if (len > size_t(std::numeric_limits<int>::max())) {
        throw Error(std::to_string(count) + " sums are too many for one message");
    }
    static thread_local std::vector<int64_t> words;
    words.assign(len, 0);
    std::string failure = "a reduction has failed on another rank";
    try {
        check(exact(words.data()));
    } catch (const Error &) {
        failure = latsum_last_error();
        words.back() = 1;
    }
    // Unsigned addition wraps as signed addition would.
    if (grid->_Nprocessors > 1) grid->GlobalSumVector(reinterpret_cast<uint64_t *>(words.data()), int(len));
    if (words.back()) throw Error(failure);
    round(words.data(), count, sums);
}

// A single rank can take its doubles straight from `rounded(sums)`.
template <class Rounded, class Exact>
void reduce(Grid::GridBase *grid, double *sums, size_t count, Rounded rounded, Exact exact) {
    grid->_Nprocessors == 1 ? check(rounded(sums)) : merge(grid, sums, count, exact);
}

// The same for a call that takes an output.
template <class Call> void reduce(Grid::GridBase *grid, double *sums, size_t count, Call call) {
    reduce(
        grid, sums, count, [&](double *to) { return call(latsum_to_doubles(to, count)); },
        [&](int64_t *to) { return call(latsum_to_words(to, count)); });
}

inline latsum_scalar scalar(Grid::ComplexD a) {
    return a.imag() == 0 ? latsum_real(a.real()) : latsum_complex(a.real(), a.imag());
}

// Rounds a sum's double to the float that the sum itself rounds to, unless that cannot be told from
// it. This works on the bits, so that the program's floating-point mode does not matter.
inline bool narrow(double wide, float &sum) {
    constexpr int dropped = 52 - 23, rebias = 1023 - 127;
    constexpr uint64_t half = uint64_t(1) << (dropped - 1);
    uint64_t bits;
    std::memcpy(&bits, &wide, sizeof bits);
    const uint64_t size = bits << 1 >> 1, exponent = size >> 52;
    const bool is_normal = exponent > rebias && exponent < rebias + 255;
    const uint32_t rounded = is_normal ? uint32_t((size + half - (uint64_t(rebias) << 52)) >> dropped) : 0;
    const uint32_t narrowed = uint32_t(bits >> 63) << 31 | rounded;
    std::memcpy(&sum, &narrowed, sizeof sum);
    return size == 0 || (is_normal && size % (2 * half) != half);
}

template <class Rounded, class Exact>
void reduce(Grid::GridBase *grid, float *sums, size_t count, Rounded rounded, Exact exact) {
    if (grid->_Nprocessors == 1) {
        static thread_local std::vector<double> wide;
        wide.resize(count);
        check(rounded(wide.data()));
        size_t done = 0;
        while (done < count && narrow(wide[done], sums[done])) ++done;
        if (done == count) return;
    }
    merge(grid, sums, count, exact);
}

}  // namespace detail

// Each function has the meaning of Grid's of that name. All ranks must call it.

template <class vobj> Grid::RealD norm2(const Grid::Lattice<vobj> &x) {
    autoView(x_v, x, Grid::AcceleratorRead);
    const latsum_field x_f = detail::describe(x_v);
    detail::Entry entry(x.Grid());
    entry.read("x", x_v);
    double norm;
    detail::reduce(
        x.Grid(), &norm, 1, [&](double *to) { return latsum_norm2(detail::backend(), &x_f, to); },
        [&](int64_t *to) { return latsum_exact_norm2(detail::backend(), &x_f, to); });
    entry.end("norm2", &norm, 1);
    return norm;
}

template <class vobj> Grid::ComplexD innerProduct(const Grid::Lattice<vobj> &x, const Grid::Lattice<vobj> &y) {
    autoView(x_v, x, Grid::AcceleratorRead);
    autoView(y_v, y, Grid::AcceleratorRead);
    const latsum_field x_f = detail::describe(x_v), y_f = detail::describe(y_v);
    detail::Entry entry(x.Grid());
    entry.read("x", x_v);
    entry.read("y", y_v);
    double sums[2];
    detail::reduce(
        x.Grid(), sums, 2, [&](double *to) { return latsum_inner_product(detail::backend(), &x_f, &y_f, to); },
        [&](int64_t *to) { return latsum_exact_inner_product(detail::backend(), &x_f, &y_f, to); });
    entry.end("innerProduct", sums, 2);
    return Grid::ComplexD(sums[0], sums[1]);
}

template <class vobj>
void innerProductNorm(Grid::ComplexD &product, Grid::RealD &norm, const Grid::Lattice<vobj> &x,
                      const Grid::Lattice<vobj> &y) {
    conformable(x, y);
    autoView(x_v, x, Grid::AcceleratorRead);
    autoView(y_v, y, Grid::AcceleratorRead);
    const latsum_field x_f = detail::describe(x_v), y_f = detail::describe(y_v);
    detail::Entry entry(x.Grid());
    entry.read("x", x_v);
    entry.read("y", y_v);
    double sums[3];
    detail::reduce(x.Grid(), sums, 3,
                   [&](latsum_output to) { return latsum_inner_product_norm2(detail::backend(), &x_f, &y_f, to); });
    entry.end("innerProductNorm", sums, 3);
    product = Grid::ComplexD(sums[0], sums[1]);
    norm = sums[2];
}

// `z` may be `x` or `y`.
template <class vobj>
Grid::RealD axpby_norm(Grid::Lattice<vobj> &z, Grid::ComplexD a, Grid::ComplexD b, const Grid::Lattice<vobj> &x,
                       const Grid::Lattice<vobj> &y) {
    // latsum updates in place only the second term.
    if (&z == &x) return Latsum::axpby_norm(z, a, b, Grid::Lattice<vobj>(x), y);
    z.Checkerboard() = x.Checkerboard();
    conformable(z, x);
    conformable(x, y);
    autoView(x_v, x, Grid::AcceleratorRead);
    autoView(y_v, y, Grid::AcceleratorRead);
    autoView(z_v, z, Grid::AcceleratorWrite);
    const latsum_field x_f = detail::describe(x_v), y_f = detail::describe(y_v), z_f = detail::describe(z_v);
    const latsum_scalar a_s = detail::scalar(a), b_s = detail::scalar(b);
    detail::Entry entry(x.Grid());
    entry.read("x", x_v);
    entry.read("y", y_v);
    double norm;
    detail::reduce(x.Grid(), &norm, 1, [&](latsum_output to) {
        return latsum_assign_axpby_norm2(detail::backend(), &z_f, a_s, &x_f, b_s, &y_f, to);
    });
    entry.end("axpby_norm", &norm, 1);
    return norm;
}

template <class vobj>
Grid::RealD axpy_norm(Grid::Lattice<vobj> &z, Grid::ComplexD a, const Grid::Lattice<vobj> &x,
                      const Grid::Lattice<vobj> &y) {
    return Latsum::axpby_norm(z, a, 1.0, x, y);
}

template <class vobj> typename vobj::scalar_object sum(const Grid::Lattice<vobj> &x) {
    autoView(x_v, x, Grid::AcceleratorRead);
    const latsum_field x_f = detail::describe(x_v);
    const size_t count = detail::Site<vobj>::reals;
    detail::Entry entry(x.Grid());
    entry.read("x", x_v);
    typename vobj::scalar_object total;
    auto *reals = reinterpret_cast<typename detail::Site<vobj>::Real *>(&total);
    detail::reduce(
        x.Grid(), reals, count,
        [&](double *to) { return latsum_sum_d(detail::backend(), &x_f, to, count); },
        [&](int64_t *to) { return latsum_exact_sum(detail::backend(), &x_f, to, count); });
    entry.end("sum", reals, count);
    return total;
}

template <class vobj>
void sliceSum(const Grid::Lattice<vobj> &x, std::vector<typename vobj::scalar_object> &sums, int axis) {
    if (axis < 0 || axis >= int(x.Grid()->_ndimension)) {
        throw Error("a grid of " + std::to_string(x.Grid()->_ndimension) + " dimensions has no direction " +
                    std::to_string(axis));
    }
    autoView(x_v, x, Grid::AcceleratorRead);
    const latsum_field x_f = detail::describe_for_slices(x_v, axis);
    sums.resize(x_f.extents[axis]);
    const size_t count = sums.size() * detail::Site<vobj>::reals;
    detail::Entry entry(x.Grid());
    entry.read("x", x_v);
    auto *reals = reinterpret_cast<typename detail::Site<vobj>::Real *>(sums.data());
    detail::reduce(
        x.Grid(), reals, count,
        [&](double *to) { return latsum_slice_sum(detail::backend(), &x_f, axis, to, count); },
        [&](int64_t *to) { return latsum_exact_slice_sum(detail::backend(), &x_f, axis, to, count); });
    entry.end("sliceSum", reals, count);
}

template <class vobj> std::vector<typename vobj::scalar_object> sliceSum(const Grid::Lattice<vobj> &x, int axis) {
    std::vector<typename vobj::scalar_object> sums;
    Latsum::sliceSum(x, sums, axis);
    return sums;
}

// A NaN on any site wins.
template <class vobj> Grid::RealD maxLocalNorm2(const Grid::Lattice<vobj> &x) {
    autoView(x_v, x, Grid::AcceleratorRead);
    const latsum_field x_f = detail::describe(x_v);
    detail::Entry entry(x.Grid());
    entry.read("x", x_v);
    double largest = 0;
    detail::check_all(x.Grid(), latsum_max_site_norm2(detail::backend(), &x_f, &largest, nullptr));
    // MPI's maximum has no rule for NaN.
    uint64_t nans = std::isnan(largest);
    x.Grid()->GlobalSum(nans);
    x.Grid()->GlobalMax(largest);
    if (nans) largest = std::numeric_limits<double>::quiet_NaN();
    entry.end("maxLocalNorm2", &largest, 1);
    return largest;
}

// Grid has no such function. It is what `latsum fingerprint` prints for the field's file.
template <class vobj> std::string fingerprint(const Grid::Lattice<vobj> &x) {
    autoView(x_v, x, Grid::AcceleratorRead);
    uint32_t words[LATSUM_FINGERPRINT_WORDS];
    char text[LATSUM_FINGERPRINT_CHARS];
    detail::take_fingerprint(x_v, words);
    detail::check(latsum_fingerprint_text(words, text));
    return text;
}

}  // namespace Latsum

// Makes Grid's solvers use latsum for a type of complex field. They find these overloads by
// argument-dependent lookup, and prefer them to Grid's templates. Write it outside any namespace.
#define LATSUM_GRID_REDUCTIONS(...)                                                                            \
    static_assert(Latsum::detail::Site<__VA_ARGS__::vector_object>::is_complex,                                \
                  "Grid's norms may count a real field's sites twice, and latsum's do not: call Latsum::norm2"); \
    namespace Grid {                                                                                           \
    inline RealD norm2(const __VA_ARGS__ &x) { return Latsum::norm2(x); }                                      \
    inline ComplexD innerProduct(const __VA_ARGS__ &x, const __VA_ARGS__ &y) {                                 \
        return Latsum::innerProduct(x, y);                                                                     \
    }                                                                                                          \
    inline void innerProductNorm(ComplexD &product, RealD &norm, const __VA_ARGS__ &x, const __VA_ARGS__ &y) { \
        Latsum::innerProductNorm(product, norm, x, y);                                                         \
    }                                                                                                          \
    template <class Factor>                                                                                    \
    RealD axpy_norm(__VA_ARGS__ &z, Factor a, const __VA_ARGS__ &x, const __VA_ARGS__ &y) {                    \
        return Latsum::axpy_norm(z, ComplexD(a), x, y);                                                        \
    }                                                                                                          \
    template <class Factor>                                                                                    \
    RealD axpby_norm(__VA_ARGS__ &z, Factor a, Factor b, const __VA_ARGS__ &x, const __VA_ARGS__ &y) {         \
        return Latsum::axpby_norm(z, ComplexD(a), ComplexD(b), x, y);                                          \
    }                                                                                                          \
    }

#endif
