/* latsum: exact reductions over lattice fields. docs/c.md is the guide.
 *
 * A pointer may be null only where that is stated or its count is 0. A call that fails leaves its
 * results and its fields as they were, unless the GPU or a log has failed. The fields of a call may differ in precision. */

#ifndef LATSUM_H
#define LATSUM_H

/* cbindgen writes this file from bindings/c/src. */

#include <stddef.h>
#include <stdint.h>

// How many `uint32_t` a fingerprint takes.
//
// Add those of the boxes that tile a lattice element by element, as `MPI_Allreduce` does with
// `MPI_UINT32_T` and `MPI_SUM`, and they are those of the lattice.
#define LATSUM_FINGERPRINT_WORDS 4

// How many `char` its text takes, with the final null.
#define LATSUM_FINGERPRINT_CHARS 36

// The most directions that a lattice can have.
#define LATSUM_MAX_DIMENSIONS 6

// How many `int64_t` an unrounded sum takes.
//
// Add those of up to 2^30 sums element by element, as `MPI_Allreduce` does with `MPI_INT64_T` and
// `MPI_SUM`, and `latsum_round` gives their true sum, rounded once. All zeros are a sum of 0.
#define LATSUM_EXACT_WORDS 73

// How a call ended. Later releases may add values, so compare with `LATSUM_OK`.
typedef enum {
  // The results are written.
  LATSUM_OK = 0,
  // A null pointer, a wrong size, or fields that do not fit together.
  LATSUM_INVALID_ARGUMENT = 1,
  // The host or the GPU has too little memory. The back end stays usable.
  LATSUM_OUT_OF_MEMORY = 2,
  // The driver, NVRTC or the device is missing.
  LATSUM_NO_GPU = 3,
  // The GPU failed in the middle of the work.
  LATSUM_GPU_FAILURE = 4,
  // A fault of latsum's own.
  LATSUM_INTERNAL_ERROR = 5,
  // The run differs from the log that it replays.
  LATSUM_LOG_DIFFERS = 6,
  // A log cannot be written or read.
  LATSUM_LOG_FAILURE = 7,
  // No call gives this. It makes the type wide enough for later values.
  LATSUM_STATUS_LIMIT = 2147483647,
} latsum_status;

// The type of the entries of a site. A complex one is `re`, and then `im`.
typedef enum {
  LATSUM_FLOAT = 1,
  LATSUM_DOUBLE = 2,
  LATSUM_COMPLEX_FLOAT = 3,
  LATSUM_COMPLEX_DOUBLE = 4,
  // These two are only for the index of `latsum_indexed_sum`.
  LATSUM_INT32 = 5,
  LATSUM_INT64 = 6,
} latsum_type;

// How memory holds a field. Sites are numbered with direction 0 running fastest.
typedef enum {
  // `[site][entry]`.
  LATSUM_SITE_MAJOR = 1,
  // `[entry][site]`.
  LATSUM_COMPONENT_MAJOR = 2,
  // `[outer site][entry][lane]`, as in the Grid library. A real entry is held twice.
  LATSUM_GRID = 3,
  // `[outer site][real][lane]`, as in Grid's GPU-RRII builds.
  LATSUM_PACKED = 4,
  // `[parity][site][entry]`: the even sites of the box, and then its odd ones, as in MILC. Parity is
  // that on the whole lattice.
  LATSUM_EVEN_THEN_ODD = 5,
  // The same with the odd sites first.
  LATSUM_ODD_THEN_EVEN = 6,
} latsum_order;

// Which sites a field has. A checkerboard holds them as a lattice of half the extent in x.
typedef enum {
  // Both parities.
  LATSUM_ALL_SITES = 0,
  // Those whose coordinates have an even sum.
  LATSUM_EVEN = 1,
  // The others.
  LATSUM_ODD = 2,
} latsum_parity;

// How much a log holds.
typedef enum {
  // There is no log, or this thread has paused it.
  LATSUM_NO_LOG = 0,
  // The results of each reduction.
  LATSUM_RESULTS = 1,
  // Also the fingerprints of the fields that each call reads.
  LATSUM_OPERANDS = 2,
} latsum_detail;

// The CPU, or one stream of one GPU. Threads may share it. In a forked process, that of the CPU
// starts its threads anew, and that of a GPU gives an error.
typedef struct latsum_backend latsum_backend;

// The rounded sums of the last call that had it as its output. They can be factors of later calls on the
// same back end, and on a GPU nothing then waits. While it is one call's output, no other may use it.
typedef struct latsum_deferred latsum_deferred;

// An exact sum that a loop adds to. Start from zeros, and give each thread its own. It needs no back end
// and no freeing, and may be copied; but store and send its words, as its members may change.
typedef struct {
  // latsum's own.
  int64_t state[80];
} latsum_accumulator;

// A field in memory of your own. Start from zeros: the members after `extents` may stay so.
typedef struct {
  // It need be aligned only to a real. Only the fields that an update sets are written.
  const void *data;
  // The size of that memory, which is checked against the rest.
  size_t bytes;
  // A `latsum_type`.
  uint32_t entry_type;
  // A `latsum_order`.
  uint32_t order;
  // How many entries a site has: 12 for a spinor.
  size_t entries;
  // How many directions the lattice has, from 1 to 6.
  size_t dimensions;
  // Those of the whole lattice, with both parities and all ranks.
  size_t extents[LATSUM_MAX_DIMENSIONS];
  // Grid's `simd_layout`. Only `LATSUM_GRID` and `LATSUM_PACKED` have lanes.
  size_t lanes[LATSUM_MAX_DIMENSIONS];
  // A `latsum_parity`.
  uint32_t parity;
  // If this is not 0, direction 0 is s, which does not count in the parity, and x is direction 1.
  uint32_t has_fifth_dimension;
  // The first corner of the box that the memory holds.
  size_t box_origin[LATSUM_MAX_DIMENSIONS];
  // The extents of that box, with both parities. All zeros stand for the whole lattice.
  size_t box_extents[LATSUM_MAX_DIMENSIONS];
  // The bytes from a site to the next, for a member of an array of structs; or 0 if nothing lies between
  // them. `bytes` may then end with the last site, or count all of the last stride.
  uint64_t site_stride;
  // How many of the `bytes`, at their end, are not the field's: a halo, say.
  uint64_t tail;
  // Room for the members of later releases. These must be 0.
  uint64_t reserved[14];
} latsum_field;

// Where the real sums of a call go. One of the next four functions makes it, and sets one pointer.
typedef struct {
  // Room for `count` sums, each rounded once.
  double *sums;
  // Room for the words of `count` unrounded sums, which ranks can add.
  int64_t *words;
  // It keeps the rounded sums in the back end's memory, and the call does not wait for them.
  latsum_deferred *deferred;
  // It has a site for each bin of a partition or an index, in the back end's memory.
  const latsum_field *field;
  // How many sums there is room for. It must be how many the call gives.
  size_t count;
} latsum_output;

// Does one share of a job. It always returns.
typedef void (*latsum_work)(const void *job, size_t share);

// Threads that the program has already. `latsum_openmp.h` fills this in for OpenMP's.
typedef struct {
  // It is passed to both functions, on whichever thread calls latsum.
  void *context;
  // How many threads a broadcast from this thread would have now. It is asked on each call.
  size_t (*count)(void *context);
  // Calls `work(job, k)` for each k below `shares`, and returns when all have ended. Share k is the
  // k-th contiguous part of a field. Any order on any threads gives the same result.
  void (*broadcast)(void *context, size_t shares, latsum_work work, const void *job);
} latsum_threads;

// Sorts the sites of a field into bins. One of the next two functions makes it, and it keeps their pointer.
typedef struct {
  // The axes, or the sizes.
  const size_t *numbers;
  // How many there are.
  size_t count;
  // Not 0 for blocks.
  uint32_t is_blocks;
} latsum_partition;

// How two fields differ. If they hold the same numbers, it is all zeros.
typedef struct {
  // How many of their reals differ. All NaNs are equal, and -0 differs from +0.
  size_t reals;
  // The coordinates of the first site that has one.
  size_t site[LATSUM_MAX_DIMENSIONS];
  // The first there, counted in reals.
  size_t component;
  // What `x` and `y` have at that place.
  double values[2];
  // The largest distance in units of the last place: of a float if both hold those, and else of a double.
  double ulps;
  // The norm of the difference, over that of `x`.
  double relative_norm;
} latsum_difference_report;

// A real or complex number that the host has, or that is deferred. One of the next four functions makes it.
typedef struct {
  // The real part of one that the host has.
  double re;
  // Its imaginary part.
  double im;
  // What holds a deferred one.
  const latsum_deferred *deferred;
  // Which of those sums is the real part. Any imaginary part is the next.
  size_t sum;
  // 0 or 1. A complex factor is an error for real fields.
  uint32_t is_complex;
  // 0 or 1.
  uint32_t is_deferred;
} latsum_scalar;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's release, such as "0.1.0".
const char *latsum_version(void);

// Adds a term.
latsum_status latsum_accumulate(latsum_accumulator *accumulator, double term);

// Adds `a * b` with no rounding, as `latsum_vdot` does.
latsum_status latsum_accumulate_product(latsum_accumulator *accumulator, double a, double b);

// Gives the sums of `count` accumulators, as doubles or as words. They stay as they are.
latsum_status latsum_accumulated(const latsum_accumulator *accumulators,
                                 size_t count,
                                 latsum_output output);

// Makes a back end for host memory, with threads of its own. With 0 `threads`, it has one for each core
// that the job was given. An OpenMP program is faster with `latsum_cpu_new_openmp`.
latsum_status latsum_cpu_new(size_t threads,
                             latsum_backend **backend);

// Makes a back end for host memory, on the program's own threads. It keeps a copy of `threads`, whose
// context must outlive it.
latsum_status latsum_cpu_new_on_threads(const latsum_threads *threads,
                                        latsum_backend **backend);

// Makes a back end for the device and managed memory of an NVIDIA GPU.
//
// Its work is queued on `stream`, a `cudaStream_t` of that GPU which must outlive it. Null is the
// legacy default stream, and `cudaStreamPerThread` is refused. Each call makes the GPU current, as
// `cudaSetDevice` does. Calls are refused while the stream is being captured, and after
// `cudaDeviceReset`; a new back end then works.
latsum_status latsum_cuda_new(size_t device, void *stream, latsum_backend **backend);

// The same for an AMD GPU and a `hipStream_t`. It must not be used after `hipDeviceReset`.
//
// The first one for each GPU holds some hard sums against the CPU's, and is an error if a bit differs.
latsum_status latsum_hip_new(size_t device,
                             void *stream,
                             latsum_backend **backend);

// Frees a back end, or does nothing with null.
void latsum_backend_free(latsum_backend *backend);

// Adds `a[k] * x[k]` to `y` for each of `count` fields in one pass, with the bits of as many `latsum_axpy`. Complex
// factors are pairs of doubles.
//
// Here and in the next four, the fields of a basis need one type, order and layout.
latsum_status latsum_basis_axpy(const latsum_backend *backend,
                                const latsum_field *y,
                                const double *a,
                                uint32_t is_complex,
                                const latsum_field *x,
                                size_t count);

// Sets `basis[j]` to the sum of `q[j][k] * basis[k]` over all `count` fields, for the first `rows` of them, in place.
latsum_status latsum_basis_rotate(const latsum_backend *backend,
                                  const latsum_field *basis,
                                  size_t count,
                                  const double *q,
                                  uint32_t is_complex,
                                  size_t rows);

// Sets entry k of each site of `coarse` to the inner product of `basis[k]` with `fine` on that block. The extents of
// `coarse` give the size of a block, and its box must be the blocks of the fine one.
latsum_status latsum_basis_project(const latsum_backend *backend,
                                   const latsum_field *coarse,
                                   const latsum_field *fine,
                                   const latsum_field *basis,
                                   size_t count);

// Sets `fine` to the sum of `coarse[k] * basis[k]`, where each site takes the entries of its block.
latsum_status latsum_basis_promote(const latsum_backend *backend,
                                   const latsum_field *fine,
                                   const latsum_field *coarse,
                                   const latsum_field *basis,
                                   size_t count);

// Makes the basis orthonormal within each block, by modified Gram-Schmidt. `blocks` has a size for each direction.
// A vector whose norm on a block is zero is an error, after which those before it are done.
latsum_status latsum_basis_orthonormalize(const latsum_backend *backend,
                                          const latsum_field *basis,
                                          size_t count,
                                          const size_t *blocks);

// Keeps these axes, and sums over the others. The bins are the sites of the whole lattice of those axes, with the
// first running fastest.
latsum_partition latsum_axes(const size_t *axes,
                             size_t count);

// Blocks with this size along each direction. The bins are the blocks of the field's box, which must be made of whole ones.
latsum_partition latsum_blocks(const size_t *sizes,
                               size_t count);

// `latsum_sum_d` of each bin, as `[bin][real]`.
latsum_status latsum_sum_by(const latsum_backend *backend,
                            const latsum_field *x,
                            latsum_partition partition,
                            latsum_output output);

// `latsum_norm2` of each bin.
latsum_status latsum_norm2_by(const latsum_backend *backend,
                              const latsum_field *x,
                              latsum_partition partition,
                              latsum_output output);

// `latsum_inner_product` of each bin, as `[bin][re, im]`.
latsum_status latsum_inner_product_by(const latsum_backend *backend,
                                      const latsum_field *x,
                                      const latsum_field *y,
                                      latsum_partition partition,
                                      latsum_output output);

// `latsum_sum_d` of the sites that have each index, as `[bin][real]`. `index` has one `LATSUM_INT32` or `LATSUM_INT64` on each
// site of `x`. One that is negative, or is `bins` or more, is an error that names its site.
latsum_status latsum_indexed_sum(const latsum_backend *backend,
                                 const latsum_field *x,
                                 const latsum_field *index,
                                 size_t bins,
                                 latsum_output output);

// 128 bits that depend on the numbers in the box and on their places alone: not on the precision, the order
// of the memory or the back end. They are the same in every release.
latsum_status latsum_fingerprint(const latsum_backend *backend,
                                 const latsum_field *x,
                                 uint32_t *fingerprint);

// Writes a fingerprint as `latsum fingerprint` prints it, into `LATSUM_FINGERPRINT_CHARS` characters.
latsum_status latsum_fingerprint_text(const uint32_t *fingerprint,
                                      char *text);

// Compares two fields on the same sites, in any orders and precisions. Each has a back end of its own.
latsum_status latsum_difference(const latsum_backend *x_backend,
                                const latsum_field *x,
                                const latsum_backend *y_backend,
                                const latsum_field *y,
                                latsum_difference_report *report);

// Makes one that holds no sums yet.
latsum_status latsum_deferred_new(latsum_deferred **deferred);

// Waits for its `count` sums, but not for work that was queued after them. It keeps them.
latsum_status latsum_deferred_wait(const latsum_deferred *deferred, double *sums, size_t count);

// Frees one, or does nothing with null. Work that is queued may still need it, and is not harmed.
void latsum_deferred_free(latsum_deferred *deferred);

// The largest squared norm of a site in the box, and the `x->dimensions` coordinates of the first
// site that has it. A NaN wins. `coordinates` may be null. A lattice without sites is an error.
latsum_status latsum_max_site_norm2(const latsum_backend *backend,
                                    const latsum_field *x,
                                    double *norm2,
                                    size_t *coordinates);

// The same for the least value of a field with one real on each site.
latsum_status latsum_minimum(const latsum_backend *backend,
                             const latsum_field *x,
                             double *value,
                             size_t *coordinates);

// The same for its greatest value.
latsum_status latsum_maximum(const latsum_backend *backend,
                             const latsum_field *x,
                             double *value,
                             size_t *coordinates);

// Describes a plain array of `length` entries of a `latsum_type`, as a line of sites with one entry each.
latsum_field latsum_array(const void *data,
                          uint32_t entry_type,
                          size_t length);

// Starts to write a log, as `LATSUM_RECORD` does. `detail` is a `latsum_detail`. It is an error if the file
// exists. Under MPI all ranks call it, and rank 0 writes.
latsum_status latsum_logbook_record(const char *path,
                                    uint32_t detail);

// Starts to hold each call against a log, as `LATSUM_REPLAY` does. The first that differs, and each after it,
// does its work and gives `LATSUM_LOG_DIFFERS`.
latsum_status latsum_logbook_replay(const char *path);

// Ends the recording or the replay. It is an error if a replay has differed, or has not reached the end of its log.
latsum_status latsum_logbook_finish(void);

// The `latsum_detail` that is wanted of this thread's calls now.
uint32_t latsum_logbook_detail(void);

// Names the part of the run that starts here, such as "trajectory 12".
latsum_status latsum_logbook_step(const char *name);

// Logs a call of your own, with `count` results. `operands` has the names of the fields that it has read, with
// spaces between them, and `fingerprints` has the words of each.
latsum_status latsum_logbook_note(const char *operation,
                                  const double *results,
                                  size_t count,
                                  const char *operands,
                                  const uint32_t *fingerprints);

// Keeps this thread's calls out of the log, until as many calls of `latsum_logbook_resume`.
void latsum_logbook_pause(void);

// Ends this thread's last pause, if it has one.
void latsum_logbook_resume(void);

// To `count` doubles.
latsum_output latsum_to_doubles(double *sums, size_t count);

// To `count * LATSUM_EXACT_WORDS` words.
latsum_output latsum_to_words(int64_t *words, size_t count);

// To a deferred result, in place of what that held. It may be a factor of the same call.
latsum_output latsum_to_deferred(latsum_deferred *deferred);

// To a field of any order, for a call that has bins. A float is the double, rounded again.
latsum_output latsum_to_field(const latsum_field *field);

// The true sum of `conj(x) * y` over all entries, as two sums: `re` and `im`. No product is rounded, so
// it does not depend on how the entries are grouped into sites or ordered.
latsum_status latsum_vdot(const latsum_backend *backend,
                          const latsum_field *x,
                          const latsum_field *y,
                          latsum_output output);

// The true sum of the squares of all reals.
latsum_status latsum_vnorm2(const latsum_backend *backend,
                            const latsum_field *x,
                            latsum_output output);

// `latsum_inner_product` and the `latsum_norm2` of `x` from one pass, as three sums: `re`, `im`, norm.
latsum_status latsum_inner_product_norm2(const latsum_backend *backend,
                                         const latsum_field *x,
                                         const latsum_field *y,
                                         latsum_output output);

// `latsum_norm2` for each coordinate of the whole lattice along `axis`.
latsum_status latsum_slice_norm2(const latsum_backend *backend,
                                 const latsum_field *x,
                                 size_t axis,
                                 latsum_output output);

// `latsum_inner_product` likewise, as `[slice][re, im]`.
latsum_status latsum_slice_inner_product(const latsum_backend *backend,
                                         const latsum_field *x,
                                         const latsum_field *y,
                                         size_t axis,
                                         latsum_output output);

// The sum of `exp(-i p.x) * x` over each slice, as `[slice][momentum][entry][re, im]`. Each of the `count`
// momenta is an integer n for each direction but `axis`, and stands for p = 2 pi n / L. As in the other sums by
// slice, the slices come first; Rust and Python have the momenta first.
latsum_status latsum_slice_momentum_sums(const latsum_backend *backend,
                                         const latsum_field *x,
                                         size_t axis,
                                         const int64_t *momenta,
                                         size_t count,
                                         latsum_output output);

// `latsum_block_inner_product` on each slice, with the phase of each of `count` momenta as in
// `latsum_slice_momentum_sums`: a meson field, as `[slice][momentum][row][column][re, im]`.
latsum_status latsum_slice_block_inner_product(const latsum_backend *backend,
                                               const latsum_field *left,
                                               size_t rows,
                                               const latsum_field *right,
                                               size_t columns,
                                               size_t axis,
                                               const int64_t *momenta,
                                               size_t count,
                                               latsum_output output);

// `latsum_block_inner_product` of `count` fields with themselves, for little more than half the work.
latsum_status latsum_gram_matrix(const latsum_backend *backend,
                                 const latsum_field *fields,
                                 size_t count,
                                 latsum_output output);

// The sum of each real of a site over all sites. `count` is the reals in a site.
latsum_status latsum_sum_d(const latsum_backend *backend,
                           const latsum_field *x,
                           double *sums,
                           size_t count);

// The same for each coordinate along `axis`, as `[slice][real]`. `count` is the extent of the whole
// lattice along it, times the reals in a site. Slices outside the box get zeros.
latsum_status latsum_slice_sum(const latsum_backend *backend,
                               const latsum_field *x,
                               size_t axis,
                               double *sums,
                               size_t count);

// The squared norm: the exact sum of the sites' own, each of which is rounded.
latsum_status latsum_norm2(const latsum_backend *backend, const latsum_field *x, double *norm2);

// The sum of `conj(x) * y` likewise, as two doubles: `re` and `im`.
latsum_status latsum_inner_product(const latsum_backend *backend,
                                   const latsum_field *x,
                                   const latsum_field *y,
                                   double *product);

// The inner product of each left field with each right one, as `[row][column][re, im]`. `count` is
// `2 * rows * columns`. The fields of a side need one type.
latsum_status latsum_block_inner_product(const latsum_backend *backend,
                                         const latsum_field *left,
                                         size_t rows,
                                         const latsum_field *right,
                                         size_t columns,
                                         double *products,
                                         size_t count);

// Sets `y = a * x + y`, and gives the new squared norm of `y`. The two must not overlap, and real
// fields need an `a_im` of 0.
latsum_status latsum_axpy_norm2(const latsum_backend *backend,
                                const latsum_field *y,
                                double a_re,
                                double a_im,
                                const latsum_field *x,
                                double *norm2);

// A real number.
latsum_scalar latsum_real(double re);

// A complex number.
latsum_scalar latsum_complex(double re, double im);

// One of the sums that `deferred` holds when a call takes the scalar. The first is 0.
latsum_scalar latsum_deferred_real(const latsum_deferred *deferred, size_t sum);

// The complex number that such a sum and the next make.
latsum_scalar latsum_deferred_complex(const latsum_deferred *deferred, size_t sum);

// `a op b` for an `op` of '+', '-', '*' or '/', on the back end. It gives one sum, or two if either number
// is complex; both are then taken as complex. A zero result is +0.
latsum_status latsum_compute(const latsum_backend *backend,
                             latsum_scalar a,
                             char op,
                             latsum_scalar b,
                             latsum_output output);

// Why this thread's last failed call failed. The text lasts until the next one does.
const char *latsum_last_error(void);

// Rounds `count` unrounded sums to the nearest doubles. Words that are no such sums are an error.
latsum_status latsum_round(const int64_t *words, size_t count, double *sums);

// The same to the nearest floats. Going through a double would round twice.
latsum_status latsum_round_to_float(const int64_t *words, size_t count, float *sums);

// `latsum_sum_d` unrounded, into the words of `count` sums.
latsum_status latsum_exact_sum(const latsum_backend *backend,
                               const latsum_field *x,
                               int64_t *words,
                               size_t count);

// `latsum_slice_sum` unrounded, into the words of `count` sums.
latsum_status latsum_exact_slice_sum(const latsum_backend *backend,
                                     const latsum_field *x,
                                     size_t axis,
                                     int64_t *words,
                                     size_t count);

// `latsum_norm2` unrounded, into the words of one sum.
latsum_status latsum_exact_norm2(const latsum_backend *backend,
                                 const latsum_field *x,
                                 int64_t *words);

// `latsum_inner_product` unrounded, into the words of two sums.
latsum_status latsum_exact_inner_product(const latsum_backend *backend,
                                         const latsum_field *x,
                                         const latsum_field *y,
                                         int64_t *words);

// `latsum_block_inner_product` unrounded, into the words of `count` sums.
latsum_status latsum_exact_block_inner_product(const latsum_backend *backend,
                                               const latsum_field *left,
                                               size_t rows,
                                               const latsum_field *right,
                                               size_t columns,
                                               int64_t *words,
                                               size_t count);

// `latsum_axpy_norm2` unrounded, into the words of one sum.
latsum_status latsum_exact_axpy_norm2(const latsum_backend *backend,
                                      const latsum_field *y,
                                      double a_re,
                                      double a_im,
                                      const latsum_field *x,
                                      int64_t *words);

// Sets `y = x`. They may differ in precision and in order.
//
// In every update, a field that is set must overlap no other. On a GPU, one without sums is only queued.
latsum_status latsum_assign(const latsum_backend *backend,
                            const latsum_field *y,
                            const latsum_field *x);

// Sets `y = a * y`.
latsum_status latsum_scale(const latsum_backend *backend, const latsum_field *y, latsum_scalar a);

// Sets `y = a * x + y`.
latsum_status latsum_axpy(const latsum_backend *backend,
                          const latsum_field *y,
                          latsum_scalar a,
                          const latsum_field *x);

// Sets `y = a * x + b * y`. If `b` is complex, `a` is taken as complex too.
latsum_status latsum_axpby(const latsum_backend *backend,
                           const latsum_field *y,
                           latsum_scalar a,
                           const latsum_field *x,
                           latsum_scalar b);

// `latsum_axpy`, and the new `latsum_vnorm2` of `y` from the same pass.
latsum_status latsum_axpy_vnorm2(const latsum_backend *backend,
                                 const latsum_field *y,
                                 latsum_scalar a,
                                 const latsum_field *x,
                                 latsum_output output);

// Sets `z = a * x + b * y` as `latsum_axpby` would, and gives its `latsum_norm2`. `z` may be `y`, and must have
// its type.
latsum_status latsum_assign_axpby_norm2(const latsum_backend *backend,
                                        const latsum_field *z,
                                        latsum_scalar a,
                                        const latsum_field *x,
                                        latsum_scalar b,
                                        const latsum_field *y,
                                        latsum_output output);

// Sets `x = alpha * p + x` and `r = -alpha * q + r` in one pass, and gives the new `latsum_norm2` of `r`. `p`, `r`
// and `q` need one type.
latsum_status latsum_cg_update(const latsum_backend *backend,
                               latsum_scalar alpha,
                               const latsum_field *x,
                               const latsum_field *p,
                               const latsum_field *r,
                               const latsum_field *q,
                               latsum_output output);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LATSUM_H */
