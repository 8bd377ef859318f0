// Memory that Grid has dumped gives Grid's own results. The argument is the folder of the dumps.
//
// Built with nvcc as CUDA, it checks them in device and in managed memory, on a stream of its own.

#include "expect.h"

enum { TIME = 8, REALS = 24, MOST_BYTES = 1 << 17 };

typedef struct {
    const char *name;
    latsum_type type;
    latsum_parity parity;
    size_t fifth, z_lanes;
    double norm2, first_reals[TIME];
} Dump;

static const Dump DUMPS[] = {
    {"full_f64", LATSUM_COMPLEX_DOUBLE, LATSUM_ALL_SITES, 0, 1, 5223170, {3, 12, 21, -71, 39, 48, -44, -35}},
    {"full_f32", LATSUM_COMPLEX_FLOAT, LATSUM_ALL_SITES, 0, 2, 5223170, {3, 12, 21, -71, 39, 48, -44, -35}},
    {"odd_f32", LATSUM_COMPLEX_FLOAT, LATSUM_ODD, 0, 2, 2614615, {52, 6, -40, -86, 70, 125, -22, -68}},
    {"even_5d_f64", LATSUM_COMPLEX_DOUBLE, LATSUM_EVEN, 3, 1, 7834128, {18, 8, -2, -12, -22, -32, 59, 49}},
};

static latsum_field describe(const Dump *dump, const void *data, size_t bytes) {
    const size_t extents[] = {dump->fifth, 4, 2, 4, TIME}, lanes[] = {1, 1, 1, dump->z_lanes, 2};
    const size_t first = dump->fifth == 0;
    latsum_field field;
    memset(&field, 0, sizeof field);
    field.data = data, field.bytes = bytes;
    field.entry_type = dump->type, field.order = LATSUM_GRID, field.entries = REALS / 2;
    field.dimensions = 5 - first, field.has_fifth_dimension = !first, field.parity = dump->parity;
    memcpy(field.extents, extents + first, field.dimensions * sizeof(size_t));
    memcpy(field.lanes, lanes + first, field.dimensions * sizeof(size_t));
    return field;
}

// The dumps hold a known function of the site, which tells every slice.
static void expect_slices(const latsum_backend *backend, const latsum_field *field, size_t axis) {
    double found[TIME][REALS], expected[TIME][REALS] = {{0}};
    size_t volume = 1;
    for (size_t d = 0; d < field->dimensions; ++d) volume *= field->extents[d];
    for (size_t site = 0; site < volume; ++site) {
        size_t rest = site, slice = 0, sum = 0;
        for (size_t d = 0; d < field->dimensions; rest /= field->extents[d++]) {
            if (d == axis) slice = rest % field->extents[d];
            if (d >= field->has_fifth_dimension) sum += rest % field->extents[d];
        }
        if (field->parity == (sum % 2 ? LATSUM_EVEN : LATSUM_ODD)) continue;
        for (size_t k = 0; k < REALS; ++k) expected[slice][k] += (int)((REALS * site + k) * 37 % 101) - 50;
    }
    SUCCEEDS(latsum_slice_sum(backend, field, axis, found[0], field->extents[axis] * REALS));
    EXPECT(memcmp(found, expected, field->extents[axis] * sizeof found[0]) == 0);
}

static void check(const latsum_backend *backend, const Dump *dump, const void *data, size_t bytes) {
    const latsum_field field = describe(dump, data, bytes);
    double norm2, slices[TIME][REALS];
    SUCCEEDS(latsum_norm2(backend, &field, &norm2));
    EXPECT(norm2 == dump->norm2);
    SUCCEEDS(latsum_slice_sum(backend, &field, field.dimensions - 1, slices[0], TIME * REALS));
    for (size_t t = 0; t < TIME; ++t) EXPECT(slices[t][0] == dump->first_reals[t]);
    for (size_t axis = 0; axis < field.dimensions; ++axis) expect_slices(backend, &field, axis);
}

#ifdef __CUDACC__

// Work that did not wait for the stream would find zeros.
__global__ void copy_late(char *to, const char *from, size_t bytes) {
    for (const long long start = clock64(); clock64() - start < 50000000;) {}
    for (size_t k = threadIdx.x; k < bytes; k += blockDim.x) to[k] = from[k];
}

static void check_on_a_gpu(const Dump *dump, const void *data, size_t bytes) {
    cudaStream_t stream;
    latsum_backend *gpu;
    char *managed, *device;
    EXPECT(!cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    EXPECT(!cudaMallocManaged(&managed, bytes) && !cudaMalloc(&device, bytes + 8));
    SUCCEEDS(latsum_cuda_new(0, stream, &gpu));
    memcpy(managed, data, bytes);
    check(gpu, dump, managed, bytes);
    for (size_t offset = 0; offset <= 8; offset += 8) {
        EXPECT(!cudaMemsetAsync(device, 0, bytes + 8, stream));
        copy_late<<<1, 256, 0, stream>>>(device + offset, managed, bytes);
        check(gpu, dump, device + offset, bytes);
    }
    const latsum_field on_host = describe(dump, data, bytes);
    double norm2;
    REFUSES(latsum_norm2(gpu, &on_host, &norm2), "not device or managed memory");
    latsum_backend_free(gpu);
    EXPECT(!cudaFree(managed) && !cudaFree(device) && !cudaStreamDestroy(stream));
}

#endif

int main(int argc, char **argv) {
    static double data[MOST_BYTES / sizeof(double)];
    latsum_backend *cpu;
    EXPECT(argc == 2);
    SUCCEEDS(latsum_cpu_new(0, &cpu));
    for (const Dump *dump = DUMPS; dump < DUMPS + sizeof DUMPS / sizeof *DUMPS; ++dump) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%s.bin", argv[1], dump->name);
        FILE *file = fopen(path, "rb");
        EXPECT(file);
        const size_t bytes = fread(data, 1, sizeof data, file);
        fclose(file);
        check(cpu, dump, data, bytes);
#ifdef __CUDACC__
        check_on_a_gpu(dump, data, bytes);
#endif
        printf("%s gives Grid's results\n", dump->name);
    }
    latsum_backend_free(cpu);
    return EXIT_SUCCESS;
}
