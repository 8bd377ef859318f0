//! Reductions that give doubles.

use latsum::Complex64;
use latsum_erased::{Failure, Reduction};

use crate::pointers::Output;
use crate::{Backend, Field, Status, array, arrays, device, guard};

/// # Safety
/// The pointers must be valid or null, as must those of the reduction.
unsafe fn reduce(
    backend: *const Backend,
    reduction: Reduction<'_>,
    sums: Output<f64>,
) -> Result<(), Failure> {
    // SAFETY: the caller's promise.
    sums.fill(unsafe { device(backend)?.reduce(reduction, false) }?.rounded())
}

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
        reduce(backend, Reduction::Sum(&array("x", x)?), Output::new("sums", sums, count)?)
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
            Reduction::SliceSum(&array("x", x)?, axis),
            Output::new("sums", sums, count)?,
        )
    })
}

/// The squared norm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_norm2(
    backend: *const Backend,
    x: *const Field,
    norm2: *mut f64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(backend, Reduction::Norm2(&array("x", x)?), Output::new("norm2", norm2, 1)?)
    })
}

/// The sum of `conj(x) * y`, as two doubles: `re` and `im`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_inner_product(
    backend: *const Backend,
    x: *const Field,
    y: *const Field,
    product: *mut f64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(
            backend,
            Reduction::InnerProduct(&array("x", x)?, &array("y", y)?),
            Output::new("product", product, 2)?,
        )
    })
}

/// The inner product and the squared norm of `x` from one pass, as three doubles: `re`, `im`, norm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_inner_product_norm2(
    backend: *const Backend,
    x: *const Field,
    y: *const Field,
    sums: *mut f64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        reduce(
            backend,
            Reduction::InnerProductNorm2(&array("x", x)?, &array("y", y)?),
            Output::new("sums", sums, 3)?,
        )
    })
}

/// The inner product of each left field with each right one, as `[row][column][re, im]`. `count` is
/// `2 * rows * columns`.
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
        reduce(
            backend,
            Reduction::BlockInnerProduct(
                &arrays("left", left, rows)?,
                &arrays("right", right, columns)?,
            ),
            Output::new("products", products, count)?,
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
        reduce(
            backend,
            Reduction::AxpyNorm2 {
                y: &array("y", y)?,
                a: Complex64::new(a_re, a_im),
                x: &array("x", x)?,
            },
            Output::new("norm2", norm2, 1)?,
        )
    })
}

/// Sets `z = a * x + b * y`, and gives the squared norm of `z`. `z` may be `y`, and otherwise overlaps
/// neither. If either factor has an imaginary part, both are taken as complex, and so must the fields be.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_axpby_norm2(
    backend: *const Backend,
    z: *const Field,
    a_re: f64,
    a_im: f64,
    x: *const Field,
    b_re: f64,
    b_im: f64,
    y: *const Field,
    norm2: *mut f64,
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
            Output::new("norm2", norm2, 1)?,
        )
    })
}

/// The largest squared norm of a site in the box, and the `x->dimensions` coordinates of the first
/// site that has it. A NaN wins. `coordinates` may be null. A lattice without sites is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_max_site_norm2(
    backend: *const Backend,
    x: *const Field,
    norm2: *mut f64,
    coordinates: *mut usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let (x, norm2) = (array("x", x)?, Output::new("norm2", norm2, 1)?);
        let no_site = || Failure::Argument("x has no sites, and so no largest one".into());
        let largest = device(backend)?.max_site_norm2(&x)?.ok_or_else(no_site)?;
        if !coordinates.is_null() {
            let site = &largest.coordinates;
            Output::new("coordinates", coordinates, site.len())?.fill(site)?;
        }
        norm2.fill(&[largest.value])
    })
}
