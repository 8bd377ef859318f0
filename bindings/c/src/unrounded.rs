//! Reductions that give words, which ranks can add.

use latsum::ExactSum;
use latsum_erased::{Factor, Failure, Operation};
use smallvec::SmallVec;

use crate::pointers::{Room, input};
use crate::{Backend, Destination, Field, Scalar, Status, array, arrays, guard, note_sums, reduce};

/// How many `int64_t` an unrounded sum takes.
///
/// Add those of up to 2^30 sums element by element, as `MPI_Allreduce` does with `MPI_INT64_T` and
/// `MPI_SUM`, and `latsum_round` gives their true sum, rounded once. All zeros are a sum of 0.
pub const LATSUM_EXACT_WORDS: usize = 73;

/// So many sums are rounded with no allocation.
const MOST_UNALLOCATED: usize = 512;

pub(crate) type Words = [i64; LATSUM_EXACT_WORDS];

/// # Safety
/// The pointers must be valid or null.
unsafe fn round<T: Copy + Into<f64>>(
    words: *const i64,
    count: usize,
    sums: *mut T,
    to_nearest: fn(&ExactSum) -> T,
) -> Result<(), Failure> {
    // SAFETY: the caller's promise.
    let (words, sums) =
        unsafe { (input::<Words>("words", words.cast(), count)?, Room::new("sums", sums, count)?) };
    // The results may lie within the words, and none is written unless all are right.
    let mut rounded = SmallVec::<[T; MOST_UNALLOCATED]>::new();
    if count > MOST_UNALLOCATED {
        rounded = SmallVec::from_vec(latsum::internal::reserve(count)?);
    }
    for words in words {
        rounded.push(to_nearest(&ExactSum::from_words(words)?));
    }
    note_sums("round", rounded.iter().map(|&sum| sum.into()))?;
    sums.fill(&rounded)
}

/// Rounds `count` unrounded sums to the nearest doubles. Words that are no such sums are an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_round(words: *const i64, count: usize, sums: *mut f64) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { round(words, count, sums, ExactSum::to_f64) })
}

/// The same to the nearest floats. Going through a double would round twice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_round_to_float(
    words: *const i64,
    count: usize,
    sums: *mut f32,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { round(words, count, sums, ExactSum::to_f32) })
}

/// `latsum_sum_d` unrounded, into the words of `count` sums.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_exact_sum(
    backend: *const Backend,
    x: *const Field,
    words: *mut i64,
    count: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(backend, Operation::Sum(&array("x", x)?, None), Destination::words(words, count)?)
    })
}

/// `latsum_slice_sum` unrounded, into the words of `count` sums.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_exact_slice_sum(
    backend: *const Backend,
    x: *const Field,
    axis: usize,
    words: *mut i64,
    count: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(
            backend,
            Operation::Sum(&array("x", x)?, Some(axis)),
            Destination::words(words, count)?,
        )
    })
}

/// `latsum_norm2` unrounded, into the words of one sum.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_exact_norm2(
    backend: *const Backend,
    x: *const Field,
    words: *mut i64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(backend, Operation::Norm2(&array("x", x)?, None), Destination::words(words, 1)?)
    })
}

/// `latsum_inner_product` unrounded, into the words of two sums.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_exact_inner_product(
    backend: *const Backend,
    x: *const Field,
    y: *const Field,
    words: *mut i64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (x, y) = (&array("x", x)?, &array("y", y)?);
        reduce(backend, Operation::InnerProduct(x, y, None), Destination::words(words, 2)?)
    })
}

/// `latsum_block_inner_product` unrounded, into the words of `count` sums.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_exact_block_inner_product(
    backend: *const Backend,
    left: *const Field,
    rows: usize,
    right: *const Field,
    columns: usize,
    words: *mut i64,
    count: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (left, right) = (arrays("left", left, rows)?, arrays("right", right, columns)?);
        reduce(
            backend,
            Operation::BlockInnerProduct(&left, &right),
            Destination::words(words, count)?,
        )
    })
}

/// `latsum_axpy_norm2` unrounded, into the words of one sum.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_exact_axpy_norm2(
    backend: *const Backend,
    y: *const Field,
    a_re: f64,
    a_im: f64,
    x: *const Field,
    words: *mut i64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (y, x) = (&array("y", y)?, &array("x", x)?);
        let (a, b) = (Scalar::of_parts(a_re, a_im).factor("a")?, Factor::ONE);
        reduce(backend, Operation::AxpbyNorm2 { z: y, a, x, b, y }, Destination::words(words, 1)?)
    })
}
