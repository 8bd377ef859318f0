//! Operations on a basis.

use latsum_erased::{Basis, Factors, Failure, Operation};

use crate::pointers::input;
use crate::{Backend, Field, Status, array, arrays, guard, update};

/// # Safety
/// As for [`input`].
unsafe fn factors<'a>(
    name: &str,
    reals: *const f64,
    count: usize,
    is_complex: u32,
) -> Result<Factors<'a>, Failure> {
    let is_complex = is_complex != 0;
    Ok(Factors {
        // SAFETY: the caller's promise.
        reals: unsafe { input(name, reals, count.saturating_mul(1 + usize::from(is_complex))) }?,
        is_complex,
    })
}

/// Adds `a[k] * x[k]` to `y` for each of `count` fields in one pass, with the bits of as many `latsum_axpy`. Complex
/// factors are pairs of doubles.
///
/// Here and in the next four, the fields of a basis need one type, order and layout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_basis_axpy(
    backend: *const Backend,
    y: *const Field,
    a: *const f64,
    is_complex: u32,
    x: *const Field,
    count: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (y, a, x) =
            (&array("y", y)?, factors("a", a, count, is_complex)?, &arrays("x", x, count)?);
        update(backend, Operation::Basis(Basis::Axpy { y, a, x }))
    })
}

/// Sets `basis[j]` to the sum of `q[j][k] * basis[k]` over all `count` fields, for the first `rows` of them, in place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_basis_rotate(
    backend: *const Backend,
    basis: *const Field,
    count: usize,
    q: *const f64,
    is_complex: u32,
    rows: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (basis, q) = (
            &arrays("basis", basis, count)?,
            factors("q", q, rows.saturating_mul(count), is_complex)?,
        );
        update(backend, Operation::Basis(Basis::Rotate { basis, q }))
    })
}

/// Sets entry k of each site of `coarse` to the inner product of `basis[k]` with `fine` on that block. The extents of
/// `coarse` give the size of a block, and its box must be the blocks of the fine one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_basis_project(
    backend: *const Backend,
    coarse: *const Field,
    fine: *const Field,
    basis: *const Field,
    count: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (coarse, fine, basis) =
            (&array("coarse", coarse)?, &array("fine", fine)?, &arrays("basis", basis, count)?);
        update(backend, Operation::Basis(Basis::Project { coarse, fine, basis }))
    })
}

/// Sets `fine` to the sum of `coarse[k] * basis[k]`, where each site takes the entries of its block.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_basis_promote(
    backend: *const Backend,
    fine: *const Field,
    coarse: *const Field,
    basis: *const Field,
    count: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (fine, coarse, basis) =
            (&array("fine", fine)?, &array("coarse", coarse)?, &arrays("basis", basis, count)?);
        update(backend, Operation::Basis(Basis::Promote { fine, coarse, basis }))
    })
}

/// Makes the basis orthonormal within each block, by modified Gram-Schmidt. `blocks` has a size for each direction.
/// A vector whose norm on a block is zero is an error, after which those before it are done.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_basis_orthonormalize(
    backend: *const Backend,
    basis: *const Field,
    count: usize,
    blocks: *const usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let described = &arrays("basis", basis, count)?;
        let blocks = input("blocks", blocks, if count > 0 { (*basis).dimensions } else { 0 })?;
        update(backend, Operation::Basis(Basis::Orthonormalize { basis: described, blocks }))
    })
}
