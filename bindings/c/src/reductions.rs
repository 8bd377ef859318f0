//! Reductions that take an output.

use latsum_erased::{Failure, Operation};

use crate::pointers::input;
use crate::{Backend, Field, Output, Status, array, arrays, guard, reduce};

/// The true sum of `conj(x) * y` over all entries, as two sums: `re` and `im`. No product is rounded, so
/// it does not depend on how the entries are grouped into sites or ordered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_vdot(
    backend: *const Backend,
    x: *const Field,
    y: *const Field,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(backend, Operation::Vdot(&array("x", x)?, &array("y", y)?), output.checked()?)
    })
}

/// The true sum of the squares of all reals.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_vnorm2(
    backend: *const Backend,
    x: *const Field,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { reduce(backend, Operation::Vnorm2(&array("x", x)?), output.checked()?) })
}

/// `latsum_inner_product` and the `latsum_norm2` of `x` from one pass, as three sums: `re`, `im`, norm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_inner_product_norm2(
    backend: *const Backend,
    x: *const Field,
    y: *const Field,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(
            backend,
            Operation::InnerProductNorm2(&array("x", x)?, &array("y", y)?),
            output.checked()?,
        )
    })
}

/// `latsum_norm2` for each coordinate of the whole lattice along `axis`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_slice_norm2(
    backend: *const Backend,
    x: *const Field,
    axis: usize,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(backend, Operation::Norm2(&array("x", x)?, Some(axis)), output.checked()?)
    })
}

/// `latsum_inner_product` likewise, as `[slice][re, im]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_slice_inner_product(
    backend: *const Backend,
    x: *const Field,
    y: *const Field,
    axis: usize,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(
            backend,
            Operation::InnerProduct(&array("x", x)?, &array("y", y)?, Some(axis)),
            output.checked()?,
        )
    })
}

/// The sum of `exp(-i p.x) * x` over each slice, as `[slice][momentum][entry][re, im]`. Each of the `count`
/// momenta is an integer n for each direction but `axis`, and stands for p = 2 pi n / L. As in the other sums by
/// slice, the slices come first; Rust and Python have the momenta first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_slice_momentum_sums(
    backend: *const Backend,
    x: *const Field,
    axis: usize,
    momenta: *const i64,
    count: usize,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (described, momenta) = (array("x", x)?, listed(momenta, count, (*x).dimensions)?);
        reduce(backend, Operation::SliceMomentumSums(&described, axis, &momenta), output.checked()?)
    })
}

/// # Safety
/// As for [`input`].
unsafe fn listed<'a>(
    momenta: *const i64,
    count: usize,
    dimensions: usize,
) -> Result<Vec<&'a [i64]>, Failure> {
    let len = dimensions - 1;
    // SAFETY: the caller's promise.
    let numbers = unsafe { input("momenta", momenta, count.saturating_mul(len)) }?;
    let mut momenta = latsum::internal::reserve(count)?;
    momenta.extend((0..count).map(|k| &numbers[k * len..][..len]));
    Ok(momenta)
}

/// `latsum_block_inner_product` on each slice, with the phase of each of `count` momenta as in
/// `latsum_slice_momentum_sums`: a meson field, as `[slice][momentum][row][column][re, im]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_slice_block_inner_product(
    backend: *const Backend,
    left: *const Field,
    rows: usize,
    right: *const Field,
    columns: usize,
    axis: usize,
    momenta: *const i64,
    count: usize,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let sides = [arrays("left", left, rows)?, arrays("right", right, columns)?];
        let momenta =
            if rows > 0 { listed(momenta, count, (*left).dimensions)? } else { Vec::new() };
        reduce(
            backend,
            Operation::SliceBlockInnerProduct(&sides[0], &sides[1], axis, &momenta),
            output.checked()?,
        )
    })
}

/// `latsum_block_inner_product` of `count` fields with themselves, for little more than half the work.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_gram_matrix(
    backend: *const Backend,
    fields: *const Field,
    count: usize,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(backend, Operation::GramMatrix(&arrays("fields", fields, count)?), output.checked()?)
    })
}
