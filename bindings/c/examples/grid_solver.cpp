// Grid's own conjugate gradients on its Wilson operator. With latsum's reductions, each step has the
// same bits on any number of threads and ranks.
//
//     $(grid-config --cxx) $(grid-config --cxxflags) grid_solver.cpp $(pkg-config --cflags --libs latsum) \
//         $(grid-config --ldflags) -lGrid $(grid-config --libs)
//     OMP_NUM_THREADS=3 mpirun -n 4 ./a.out --grid 8.8.8.16 --mpi 1.1.2.2 | grep ^step
//
// Compile with -DWITHOUT_LATSUM to see the steps differ.

#include <Grid/Grid.h>

#ifndef WITHOUT_LATSUM
#include <latsum_grid.h>
LATSUM_GRID_REDUCTIONS(Grid::LatticeFermionD)
#endif

using namespace Grid;

struct PrintingSolver : ConjugateGradient<LatticeFermionD> {
    using ConjugateGradient::ConjugateGradient;

    // b is the ratio of this step's squared residual to the last one's.
    void LogIteration(int step, RealD a, RealD b) override {
        if (CartesianCommunicator::RankWorld() == 0) printf("step %d %a %a\n", step, a, b);
    }
};

int main(int argc, char **argv) {
    Grid_init(&argc, &argv);
    {
        GridCartesian grid(GridDefaultLatt(), GridDefaultSimd(Nd, vComplexD::Nsimd()), GridDefaultMpi());
        GridRedBlackCartesian half(&grid);
        GridParallelRNG rng(&grid);
        rng.SeedFixedIntegers({1, 2, 3, 4});

        LatticeGaugeFieldD links(&grid);
        gaussian(rng, links);
        links = ProjectOnGroup(links);
        LatticeFermionD noise(&grid), source(&half), solution(&half);
        gaussian(rng, noise);
        pickCheckerboard(Odd, source, noise);
        solution = Zero();

        WilsonFermionD wilson(links, grid, half, -1.0);
        SchurDiagMooeeOperator<WilsonFermionD, LatticeFermionD> normal(wilson);
        PrintingSolver(1e-10, 1000)(normal, source, solution);
    }
    Grid_finalize();
}
