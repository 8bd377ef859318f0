// latsum_grid.h in an installed Grid, on any ranks. Each result is held against that of the same numbers
// as one plain array, which Grid's own `peekSite` fills. Blocks and bases are held against Grid's own.

#include <Grid/GridQCDcore.h>
#include <latsum_grid.h>

#include "expect.h"

LATSUM_GRID_REDUCTIONS(Grid::LatticeFermionD)
LATSUM_GRID_REDUCTIONS(Grid::LatticeFermionF)

using namespace Grid;

static latsum_backend *cpu;

// All sites of a field on every rank, with zeros for those of the other parity.
template <class vobj> struct Plain {
    using Site = typename vobj::scalar_object;
    using Real = typename RealPart<typename vobj::scalar_type>::type;
    static constexpr size_t reals = sizeof(Site) / sizeof(Real);

    std::vector<Site> sites;
    latsum_field field = {};

    explicit Plain(const Lattice<vobj> &x) : sites(x.Grid()->_fsites) {
        GridBase *grid = x.Grid();
        memset(static_cast<void *>(sites.data()), 0, sites.size() * sizeof(Site));
        Coordinate point;
        for (size_t index = 0; index < sites.size(); ++index) {
            Lexicographic::CoorFromIndex(point, int(index), grid->_fdimensions);
            if (grid->CheckerBoard(point) == x.Checkerboard()) peekSite(sites[index], x, point);
        }
        const bool is_complex = sizeof(typename vobj::scalar_type) > sizeof(Real);
        field.data = sites.data();
        field.bytes = sites.size() * sizeof(Site);
        field.entry_type = LATSUM_FLOAT + (sizeof(Real) == 8) + 2 * is_complex;
        field.order = LATSUM_SITE_MAJOR;
        field.entries = reals / (1 + is_complex);
        field.dimensions = grid->_ndimension;
        for (size_t d = 0; d < field.dimensions; ++d) field.extents[d] = grid->_fdimensions[d];
    }

    // Those of an axis of -1 are the plain sum.
    void expect_sums(int axis, const Site *found) const {
        const size_t count = reals * (axis < 0 ? 1 : field.extents[axis]);
        std::vector<int64_t> words(count * LATSUM_EXACT_WORDS);
        std::vector<Real> sums(count);
        SUCCEEDS(axis < 0 ? latsum_exact_sum(cpu, &field, words.data(), count)
                          : latsum_exact_slice_sum(cpu, &field, axis, words.data(), count));
        Latsum::detail::round(words.data(), count, sums.data());
        EXPECT(memcmp(sums.data(), found, count * sizeof(Real)) == 0);
    }
};

template <class Field> void check_reductions(const Field &x, const Field &y) {
    const Plain<typename Field::vector_object> plain_x(x), plain_y(y);
    const auto total = Latsum::sum(x);
    plain_x.expect_sums(-1, &total);
    for (int axis = 0; axis < x.Grid()->Nd(); ++axis) plain_x.expect_sums(axis, Latsum::sliceSum(x, axis).data());

    double sums[3], largest, norm;
    ComplexD product;
    SUCCEEDS(latsum_inner_product_norm2(cpu, &plain_x.field, &plain_y.field, latsum_to_doubles(sums, 3)));
    SUCCEEDS(latsum_max_site_norm2(cpu, &plain_x.field, &largest, nullptr));
    Latsum::innerProductNorm(product, norm, x, y);
    EXPECT(product == ComplexD(sums[0], sums[1]) && norm == sums[2] && norm > 0);
    EXPECT(Latsum::innerProduct(x, y) == product && Latsum::norm2(x) == norm && Latsum::maxLocalNorm2(x) == largest);

    uint32_t words[LATSUM_FINGERPRINT_WORDS];
    char text[LATSUM_FINGERPRINT_CHARS];
    SUCCEEDS(latsum_fingerprint(cpu, &plain_x.field, words));
    SUCCEEDS(latsum_fingerprint_text(words, text));
    // The plain copy of a checkerboard has zeros on the other sites.
    EXPECT((Latsum::fingerprint(x) == text) != bool(x.Grid()->_isCheckerBoarded));
}

// Unqualified calls, as a solver makes them.
template <class Field> void check_overloads(const Field &x, const Field &y) {
    using vobj = typename Field::vector_object;
    ComplexD product;
    RealD norm;
    innerProductNorm(product, norm, x, y);
    EXPECT(norm2(x) == Latsum::norm2(x) && norm == norm2(x) && norm2(x - y) == Latsum::norm2(Field(x - y)));
    EXPECT(innerProduct(x, y) == Latsum::innerProduct(x, y) && product == innerProduct(x, y));
    EXPECT(abs(product - Grid::innerProduct<vobj>(x, y)) < 1e-5 * norm);

    const ComplexD a(0.3, -0.2), b(0.7, 0.1);
    for (const bool has_b : {false, true}) {
        const Plain<vobj> plain_x(x), expected(y);
        SUCCEEDS(has_b ? latsum_assign_axpby_norm2(cpu, &expected.field, latsum_complex(a.real(), a.imag()), &plain_x.field,
                                            latsum_complex(b.real(), b.imag()), &expected.field, latsum_to_doubles(&norm, 1))
                       : latsum_axpy_norm2(cpu, &expected.field, -2, 0, &plain_x.field, &norm));
        const auto check = [&](Field &z, const Field &x, const Field &y) {
            EXPECT(norm == (has_b ? axpby_norm(z, a, b, x, y) : axpy_norm(z, -2, x, y)));
            EXPECT(memcmp(Plain<vobj>(z).field.data, expected.field.data, expected.field.bytes) == 0);
        };
        Field apart(x.Grid()), first = x, second = y;
        check(apart, x, y);
        check(first, first, y);
        check(second, x, second);
    }
}

template <class Field> Field noise(GridCartesian &grid, int seed) {
    GridParallelRNG rng(&grid);
    rng.SeedFixedIntegers({seed});
    Field field(&grid);
    gaussian(rng, field);
    return field;
}

template <class Field> void check_fermions(GridCartesian &grid, GridRedBlackCartesian &half) {
    const Field x = noise<Field>(grid, 1), y = noise<Field>(grid, 2);
    check_reductions(x, y);
    check_overloads(x, y);
    for (const int parity : {Even, Odd}) {
        Field half_x(&half), half_y(&half);
        pickCheckerboard(parity, half_x, x);
        pickCheckerboard(parity, half_y, y);
        check_reductions(half_x, half_y);
        check_overloads(half_x, half_y);
    }
}

// A field with its place in the whole lattice. On a CPU, the memory outlives the view.
template <class vobj> latsum_field placed(const Lattice<vobj> &x) {
    autoView(view, x, CpuRead);
    return Latsum::detail::describe_for_slices(view, x.Grid()->_isCheckerBoarded ? x.Grid()->_checker_dim : 0);
}

template <class Field> void expect_near(const char *what, const Field &ours, const Field &theirs) {
    const double difference = std::sqrt(norm2(ours - theirs) / norm2(theirs));
    std::cout << what << " differs from Grid's by " << difference << std::endl;
    EXPECT(difference < 1e-13);
}

void check_bases(GridCartesian &grid, GridBase &fine_grid, GridCartesian &coarse_grid) {
    constexpr int count = 5;
    const auto field = [&](int seed) {
        LatticeFermionD whole = noise<LatticeFermionD>(grid, seed), half(&fine_grid);
        if (!fine_grid._isCheckerBoarded) return whole;
        pickCheckerboard(Odd, half, whole);
        return half;
    };
    std::vector<LatticeFermionD> theirs, ours;
    std::vector<latsum_field> basis;
    for (int k = 0; k < count; ++k) theirs.push_back(field(k)), ours.push_back(field(k));
    for (const auto &vector : ours) basis.push_back(placed(vector));

    Lattice<iVector<vTComplexD, count>> projected(&coarse_grid), expected(&coarse_grid);
    LatticeFermionD fine = field(count), promoted = fine;
    const latsum_field coarse_f = placed(projected), fine_f = placed(fine);
    SUCCEEDS(latsum_basis_project(cpu, &coarse_f, &fine_f, basis.data(), count));
    blockProjectFast(expected, fine, theirs);
    expect_near("project", projected, expected);

    size_t blocks[LATSUM_MAX_DIMENSIONS];
    for (int d = 0; d < grid.Nd(); ++d) blocks[d] = grid._fdimensions[d] / coarse_grid._fdimensions[d];
    SUCCEEDS(latsum_basis_orthonormalize(cpu, basis.data(), count, blocks));
    LatticeComplexD scratch(&coarse_grid);
    blockOrthonormalize(scratch, theirs);
    expect_near("orthonormalize", ours.back(), theirs.back());

    SUCCEEDS(latsum_basis_project(cpu, &coarse_f, &fine_f, basis.data(), count));
    blockProject(expected, fine, theirs);
    expect_near("project on an orthonormal basis", projected, expected);

    SUCCEEDS(latsum_basis_promote(cpu, &fine_f, &coarse_f, basis.data(), count));
    blockPromote(expected, promoted, theirs);
    expect_near("promote", fine, promoted);

    Eigen::Matrix<double, count, count, Eigen::RowMajor> q = decltype(q)::Random();
    SUCCEEDS(latsum_basis_rotate(cpu, basis.data(), count, q.data(), 0, count));
    basisRotate(theirs, q, 0, count, 0, count, count);
    expect_near("rotate", ours[1], theirs[1]);
}

template <class Call> void expect_refusal(Call call, const char *cause) {
    std::string message;
    try {
        call();
    } catch (const Latsum::Error &error) {
        message = error.what();
    }
    EXPECT(message.find(cause) != std::string::npos);
}

template <class Fermion, class RealField> void check_precision() {
    const Coordinate lanes = GridDefaultSimd(Nd, Fermion::vector_type::Nsimd());
    GridCartesian grid(GridDefaultLatt(), lanes, GridDefaultMpi());
    GridRedBlackCartesian half(&grid);
    check_fermions<Fermion>(grid, half);
    check_fermions<Fermion>(*SpaceTimeGrid::makeFiveDimGrid(2, &grid), *SpaceTimeGrid::makeFiveDimRedBlackGrid(2, &grid));

    // A real field, on the lanes of complex numbers and on its own.
    GridCartesian real_grid(GridDefaultLatt(), GridDefaultSimd(Nd, RealField::vector_type::Nsimd()), GridDefaultMpi());
    for (GridCartesian *on : {&grid, &real_grid}) check_reductions(noise<RealField>(*on, 3), noise<RealField>(*on, 4));

    Fermion x = noise<Fermion>(grid, 5), on_half(&half);
    on_half = Zero();
    expect_refusal([&] { Latsum::sliceSum(x, 4); }, "no direction 4");
    expect_refusal([&] { innerProduct(x, on_half); }, "lattice");
    GridRedBlackCartesian spatial(&grid, Coordinate(std::vector<int>{1, 1, 1, 0}), 0);
    expect_refusal([&] { Latsum::sliceSum(Fermion(&spatial), 0); }, "all directions but s");

    auto site = Latsum::sum(x);
    site()(0)(0) = NAN;
    pokeSite(site, x, Coordinate(std::vector<int>{1, 0, 0, 0}));
    EXPECT(std::isnan(Latsum::maxLocalNorm2(x)) && std::isnan(norm2(x)));
}

int main(int argc, char **argv) {
    Grid_init(&argc, &argv);
    SUCCEEDS(latsum_cpu_new(1, &cpu));
    check_precision<LatticeFermionD, LatticeRealD>();
    check_precision<LatticeFermionF, LatticeRealF>();
    {
        GridCartesian grid(GridDefaultLatt(), GridDefaultSimd(Nd, vComplexD::Nsimd()), GridDefaultMpi());
        expect_refusal([&] { norm2(LatticeFermionF(&grid)); }, "another precision");

        Coordinate extents = GridDefaultLatt();
        for (int d = 0; d < Nd; ++d) extents[d] /= 2;
        GridCartesian coarse(extents, grid._simd_layout, GridDefaultMpi());
        GridCartesian &grid5 = *SpaceTimeGrid::makeFiveDimGrid(2, &grid), &coarse5 = *SpaceTimeGrid::makeFiveDimGrid(1, &coarse);
        GridRedBlackCartesian half(&grid);
        check_bases(grid, grid, coarse);
        check_bases(grid, half, coarse);
        check_bases(grid5, grid5, coarse5);
        check_bases(grid5, *SpaceTimeGrid::makeFiveDimRedBlackGrid(2, &grid), coarse5);
    }
    std::cout << "latsum_grid.h passed" << std::endl;
    Grid_finalize();
}
