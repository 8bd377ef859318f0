//! Reductions that give words, which ranks can add.

use latsum::{Complex64, ExactSum};
use latsum_erased::{Failure, Reduction};
use smallvec::SmallVec;

use crate::pointers::{Output, input};
use crate::{Backend, Field, Status, array, arrays, device, guard};

/// How many `int64_t` an unrounded sum takes.
///
/// Add those of up to 2^30 sums element by element, as `MPI_Allreduce` does with `MPI_INT64_T` and
/// `MPI_SUM`, and `latsum_round` gives their true sum, rounded once. All zeros are a sum of 0.
pub const LATSUM_EXACT_WORDS: usize = 73;

/// So many sums are rounded with no allocation.
const MOST_UNALLOCATED: usize = 512;

type Words = [i64; LATSUM_EXACT_WORDS];

/// # Safety
/// The pointers must be valid or null, as must those of the reduction.
unsafe fn reduce(
    backend: *const Backend,
    reduction: Reduction<'_>,
    words: *mut i64,
    count: usize,
) -> Result<(), Failure> {
    // SAFETY: the caller's promise.
    let (words, device) =
        unsafe { (Output::<Words>::new("words", words.cast(), count)?, device(backend)?) };
    // SAFETY: likewise.
    words.fill_from(
        unsafe { device.reduce(reduction, true) }?.exact().iter().map(ExactSum::to_words),
    )
}

/// # Safety
/// The pointers must be valid or null.
unsafe fn round<T: Copy>(
    words: *const i64,
    count: usize,
    sums: *mut T,
    to_nearest: fn(&ExactSum) -> T,
) -> Result<(), Failure> {
    // SAFETY: the caller's promise.
    let (words, sums) = unsafe {
        (input::<Words>("words", words.cast(), count)?, Output::new("sums", sums, count)?)
    };
    // The results may lie within the words, and none is written unless all are right.
    let mut rounded = SmallVec::<[T; MOST_UNALLOCATED]>::new();
    if count > MOST_UNALLOCATED {
        rounded = SmallVec::from_vec(latsum::internal::reserve(count)?);
    }
    for words in words {
        rounded.push(to_nearest(&ExactSum::from_words(words)?));
    }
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
    guard(|| unsafe { reduce(backend, Reduction::Sum(&array("x", x)?), words, count) })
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
    guard(|| unsafe { reduce(backend, Reduction::SliceSum(&array("x", x)?, axis), words, count) })
}

/// `latsum_norm2` unrounded, into the words of one sum.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_exact_norm2(
    backend: *const Backend,
    x: *const Field,
    words: *mut i64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { reduce(backend, Reduction::Norm2(&array("x", x)?), words, 1) })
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
        reduce(backend, Reduction::InnerProduct(&array("x", x)?, &array("y", y)?), words, 2)
    })
}

/// `latsum_inner_product_norm2` unrounded, into the words of three sums.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_exact_inner_product_norm2(
    backend: *const Backend,
    x: *const Field,
    y: *const Field,
    words: *mut i64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(backend, Reduction::InnerProductNorm2(&array("x", x)?, &array("y", y)?), words, 3)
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
        reduce(
            backend,
            Reduction::BlockInnerProduct(
                &arrays("left", left, rows)?,
                &arrays("right", right, columns)?,
            ),
            words,
            count,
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
        reduce(
            backend,
            Reduction::AxpyNorm2 {
                y: &array("y", y)?,
                a: Complex64::new(a_re, a_im),
                x: &array("x", x)?,
            },
            words,
            1,
        )
    })
}

/// `latsum_axpby_norm2` unrounded, into the words of one sum.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_exact_axpby_norm2(
    backend: *const Backend,
    z: *const Field,
    a_re: f64,
    a_im: f64,
    x: *const Field,
    b_re: f64,
    b_im: f64,
    y: *const Field,
    words: *mut i64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(
            backend,
            Reduction::AxpbyNorm2 {
                z: &array("z", z)?,
                a: Complex64::new(a_re, a_im),
                x: &array("x", x)?,
                b: Complex64::new(b_re, b_im),
                y: &array("y", y)?,
            },
            words,
            1,
        )
    })
}
