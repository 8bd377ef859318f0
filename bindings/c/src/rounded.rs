//! Reductions that give doubles.

use latsum_erased::{Factor, Operation};

use crate::{Backend, Destination, Field, Scalar, Status, array, arrays, guard, reduce};

/// The sum of each real of a site over all sites. `count` is the reals in a site.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_sum_d(
    backend: *const Backend,
    x: *const Field,
    sums: *mut f64,
    count: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(
            backend,
            Operation::Sum(&array("x", x)?, None),
            Destination::doubles("sums", sums, count)?,
        )
    })
}

/// The same for each coordinate along `axis`, as `[slice][real]`. `count` is the extent of the whole
/// lattice along it, times the reals in a site. Slices outside the box get zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_slice_sum(
    backend: *const Backend,
    x: *const Field,
    axis: usize,
    sums: *mut f64,
    count: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(
            backend,
            Operation::Sum(&array("x", x)?, Some(axis)),
            Destination::doubles("sums", sums, count)?,
        )
    })
}

/// The squared norm: the exact sum of the sites' own, each of which is rounded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_norm2(
    backend: *const Backend,
    x: *const Field,
    norm2: *mut f64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(
            backend,
            Operation::Norm2(&array("x", x)?, None),
            Destination::doubles("norm2", norm2, 1)?,
        )
    })
}

/// The sum of `conj(x) * y` likewise, as two doubles: `re` and `im`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_inner_product(
    backend: *const Backend,
    x: *const Field,
    y: *const Field,
    product: *mut f64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (x, y) = (&array("x", x)?, &array("y", y)?);
        reduce(
            backend,
            Operation::InnerProduct(x, y, None),
            Destination::doubles("product", product, 2)?,
        )
    })
}

/// The inner product of each left field with each right one, as `[row][column][re, im]`. `count` is
/// `2 * rows * columns`. The fields of a side need one type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_block_inner_product(
    backend: *const Backend,
    left: *const Field,
    rows: usize,
    right: *const Field,
    columns: usize,
    products: *mut f64,
    count: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (left, right) = (arrays("left", left, rows)?, arrays("right", right, columns)?);
        reduce(
            backend,
            Operation::BlockInnerProduct(&left, &right),
            Destination::doubles("products", products, count)?,
        )
    })
}

/// Sets `y = a * x + y`, and gives the new squared norm of `y`. The two must not overlap, and real
/// fields need an `a_im` of 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_axpy_norm2(
    backend: *const Backend,
    y: *const Field,
    a_re: f64,
    a_im: f64,
    x: *const Field,
    norm2: *mut f64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (y, x) = (&array("y", y)?, &array("x", x)?);
        let (a, b) = (Scalar::of_parts(a_re, a_im).factor("a")?, Factor::ONE);
        reduce(
            backend,
            Operation::AxpbyNorm2 { z: y, a, x, b, y },
            Destination::doubles("norm2", norm2, 1)?,
        )
    })
}
