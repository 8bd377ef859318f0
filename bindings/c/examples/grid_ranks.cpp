// Spinors in Grid's layout, split along t over MPI ranks. Any number of ranks prints the same bits.

#include <array>
#include <cmath>
#include <complex>
#include <cstdio>
#include <vector>

#include <mpi.h>

#include <latsum.h>

namespace {

constexpr size_t SPACE = 4, TIME = 24, ENTRIES = 12;

// As in a build of Grid for AVX-512: z and t are each cut into two virtual nodes.
constexpr size_t LANES = 4;
using OuterSite = std::array<std::array<std::complex<double>, LANES>, ENTRIES>;

void check(latsum_status status) {
    if (status != LATSUM_OK) {
        std::fprintf(stderr, "%s\n", latsum_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

// Its numbers span so many decades that ordinary sums would depend on the ranks.
std::complex<double> entry_at(size_t global_site, size_t entry) {
    const double phase = global_site * ENTRIES + entry;
    return std::polar(std::exp(20 * std::sin(0.7 * phase)), phase);
}

std::vector<OuterSite> spinors(size_t first_time, size_t times) {
    constexpr size_t PLANE = SPACE * SPACE, PLANES = SPACE / 2;
    std::vector<OuterSite> field(PLANE * PLANES * (times / 2));
    for (size_t outer = 0; outer < field.size(); ++outer) {
        for (size_t lane = 0; lane < LANES; ++lane) {
            const size_t z = outer / PLANE % PLANES + lane % 2 * PLANES;
            const size_t t = outer / PLANE / PLANES + lane / 2 * (times / 2) + first_time;
            for (size_t entry = 0; entry < ENTRIES; ++entry) {
                field[outer][entry][lane] = entry_at((t * SPACE + z) * PLANE + outer % PLANE, entry);
            }
        }
    }
    return field;
}

}  // namespace

int main(int argc, char** argv) {
    int threading, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (TIME % (2 * ranks) != 0) {
        std::fprintf(stderr, "%d ranks cannot share %zu pairs of time slices\n", ranks, TIME / 2);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    const size_t times = TIME / ranks;
    const std::vector<OuterSite> memory = spinors(rank * times, times);

    latsum_field psi = {};
    psi.data = memory.data();
    psi.bytes = memory.size() * sizeof(OuterSite);
    psi.entry_type = LATSUM_COMPLEX_DOUBLE;
    psi.order = LATSUM_GRID;
    psi.entries = ENTRIES;
    psi.dimensions = 4;
    for (size_t direction = 0; direction < 4; ++direction) {
        psi.extents[direction] = direction < 3 ? SPACE : TIME;
        psi.box_extents[direction] = direction < 3 ? SPACE : times;
        psi.lanes[direction] = direction < 2 ? 1 : 2;
    }
    psi.box_origin[3] = rank * times;

    latsum_backend* cpu;
    check(latsum_cpu_new(1, &cpu));

    // The norm, and then the slices. One all-reduce serves them all.
    constexpr size_t SLICE_SUMS = TIME * 2 * ENTRIES, SUMS = 1 + SLICE_SUMS;
    std::vector<int64_t> words(SUMS * LATSUM_EXACT_WORDS);
    check(latsum_exact_norm2(cpu, &psi, &words[0]));
    check(latsum_exact_slice_sum(cpu, &psi, 3, &words[LATSUM_EXACT_WORDS], SLICE_SUMS));
    MPI_Allreduce(MPI_IN_PLACE, words.data(), words.size(), MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    std::vector<double> sums(SUMS);
    check(latsum_round(words.data(), SUMS, sums.data()));

    if (rank == 0) {
        std::printf("norm2 %a\n", sums[0]);
        for (size_t t = 0; t < TIME; ++t) std::printf("t = %2zu  %a\n", t, sums[1 + t * 2 * ENTRIES]);
    }
    latsum_backend_free(cpu);
    MPI_Finalize();
}
