//! Updates, alone or with the norm of what they store.

use latsum::internal::Flat;
use latsum_erased::{Factor, Failure, Operation};

use crate::{Backend, Field, Output, Scalar, Status, array, device, guard, reduce};

/// # Safety
/// As for [`reduce`].
pub(crate) unsafe fn update(
    backend: *const Backend,
    operation: Operation<'_>,
) -> Result<(), Failure> {
    // SAFETY: the caller's promise.
    unsafe { device(backend)?.start(operation, Flat::default()) }.map(drop)
}

/// Sets `y = x`. They may differ in precision and in order.
///
/// In every update, a field that is set must overlap no other. On a GPU, one without sums is only queued.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_assign(
    backend: *const Backend,
    y: *const Field,
    x: *const Field,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        update(backend, Operation::Assign { y: &array("y", y)?, x: &array("x", x)? })
    })
}

/// Sets `y = a * y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_scale(
    backend: *const Backend,
    y: *const Field,
    a: Scalar,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { update(backend, Operation::Scale { y: &array("y", y)?, a: a.factor("a")? }) })
}

/// Sets `y = a * x + y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_axpy(
    backend: *const Backend,
    y: *const Field,
    a: Scalar,
    x: *const Field,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (y, x) = (&array("y", y)?, &array("x", x)?);
        update(backend, Operation::Axpby { y, a: a.factor("a")?, x, b: Factor::ONE })
    })
}

/// Sets `y = a * x + b * y`. If `b` is complex, `a` is taken as complex too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_axpby(
    backend: *const Backend,
    y: *const Field,
    a: Scalar,
    x: *const Field,
    b: Scalar,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (y, x) = (&array("y", y)?, &array("x", x)?);
        update(backend, Operation::Axpby { y, a: a.factor("a")?, x, b: b.factor("b")? })
    })
}

/// `latsum_axpy`, and the new `latsum_vnorm2` of `y` from the same pass.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_axpy_vnorm2(
    backend: *const Backend,
    y: *const Field,
    a: Scalar,
    x: *const Field,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (y, a, x) = (&array("y", y)?, a.factor("a")?, &array("x", x)?);
        reduce(backend, Operation::AxpyVnorm2 { y, a, x }, output.checked()?.for_one_sum()?)
    })
}

/// Sets `z = a * x + b * y` as `latsum_axpby` would, and gives its `latsum_norm2`. `z` may be `y`, and must have
/// its type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_assign_axpby_norm2(
    backend: *const Backend,
    z: *const Field,
    a: Scalar,
    x: *const Field,
    b: Scalar,
    y: *const Field,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (z, x, y) = (&array("z", z)?, &array("x", x)?, &array("y", y)?);
        let (a, b) = (a.factor("a")?, b.factor("b")?);
        reduce(backend, Operation::AxpbyNorm2 { z, a, x, b, y }, output.checked()?.for_one_sum()?)
    })
}

/// Sets `x = alpha * p + x` and `r = -alpha * q + r` in one pass, and gives the new `latsum_norm2` of `r`. `p`, `r`
/// and `q` need one type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_cg_update(
    backend: *const Backend,
    alpha: Scalar,
    x: *const Field,
    p: *const Field,
    r: *const Field,
    q: *const Field,
    output: Output,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (alpha, x, p) = (alpha.factor("alpha")?, &array("x", x)?, &array("p", p)?);
        let (r, q) = (&array("r", r)?, &array("q", q)?);
        reduce(backend, Operation::CgUpdate { alpha, x, p, r, q }, output.checked()?.for_one_sum()?)
    })
}
