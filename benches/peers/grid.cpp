// latsum beside Grid's own reductions, inside an installed Grid. docs/performance.md has the method.
//
//     ./a.out --grid 16.16.16.16 | grep ^row

#include <Grid/GridQCDcore.h>
#include <latsum_grid.h>

#include <functional>

#include "timing.h"

using namespace Grid;

using Call = std::function<void()>;

static void row(const char *precision, const char *work, Call grids, Call ours) {
    Call calls[] = {grids, ours};
    double seconds[2];
    median_seconds([](int k, void *calls) { static_cast<Call *>(calls)[k](); }, calls, seconds);
    printf("row %2d^4 %s %-14s Grid %9.1f us  latsum %9.1f us  ratio %5.2f\n", GridDefaultLatt()[0], precision, work,
           seconds[0] * 1e6, seconds[1] * 1e6, seconds[0] / seconds[1]);
}

template <class Field> void rows(const char *precision) {
    GridCartesian grid(GridDefaultLatt(), GridDefaultSimd(Nd, Field::vector_type::Nsimd()), GridDefaultMpi());
    GridParallelRNG rng(&grid);
    rng.SeedFixedIntegers({1});
    Field x(&grid), r(&grid), p(&grid), q(&grid);
    for (Field *field : {&x, &r, &p, &q}) gaussian(rng, *field);

    // The factors are fixed, so that the fields stay as large as they are.
    const RealD alpha = 1e-6, beta = 0.5;
    const auto grids_updates = [&] {
        axpy(x, alpha, p, x);
        axpy(p, beta, p, r);
    };
    row(precision, "CG's algebra",
        [&] { keep(innerProduct(p, q).real() + axpy_norm(r, -alpha, q, r)), grids_updates(); },
        [&] { keep(Latsum::innerProduct(p, q).real() + Latsum::axpy_norm(r, -alpha, q, r)), grids_updates(); });
    row(precision, "norm2", [&] { keep(norm2(r)); }, [&] { keep(Latsum::norm2(r)); });
    row(precision, "innerProduct", [&] { keep(innerProduct(p, q).real()); },
        [&] { keep(Latsum::innerProduct(p, q).real()); });
    row(precision, "axpy_norm", [&] { keep(axpy_norm(r, -alpha, q, r)); },
        [&] { keep(Latsum::axpy_norm(r, -alpha, q, r)); });
    row(precision, "sum", [&] { keep(sum(r)()(3)(2).real()); }, [&] { keep(Latsum::sum(r)()(3)(2).real()); });
    std::vector<typename Field::scalar_object> slices;
    row(precision, "sliceSum t", [&] { sliceSum(r, slices, Tp); }, [&] { Latsum::sliceSum(r, slices, Tp); });
}

int main(int argc, char **argv) {
    Grid_init(&argc, &argv);
    if (GridDefaultMpi().toVector() != std::vector<int>(Nd, 1)) {
        std::cerr << "This times one rank" << std::endl;
        return EXIT_FAILURE;
    }
    rows<LatticeFermionD>("f64");
    rows<LatticeFermionF>("f32");
    Grid_finalize();
}
