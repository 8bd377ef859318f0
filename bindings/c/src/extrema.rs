//! Minima and maxima, with their sites.

use latsum_erased::{Failure, Sought};

use crate::pointers::Room;
use crate::{Backend, Field, Status, array, device, guard};

/// # Safety
/// The pointers must be valid or null.
unsafe fn find(
    backend: *const Backend,
    (sought, x): (Sought, *const Field),
    value: Room<f64>,
    coordinates: *mut usize,
) -> Result<(), Failure> {
    let no_site = || Failure::Argument("x has no sites, and so no extremum".into());
    // SAFETY: the caller's promise.
    let found =
        unsafe { device(backend)?.extremum(sought, &array("x", x)?) }?.ok_or_else(no_site)?;
    if !coordinates.is_null() {
        // SAFETY: likewise.
        unsafe { Room::new("coordinates", coordinates, found.coordinates.len()) }?
            .fill(&found.coordinates)?;
    }
    value.fill(&[found.value])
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
        find(backend, (Sought::MaxSiteNorm2, x), Room::new("norm2", norm2, 1)?, coordinates)
    })
}

/// The same for the least value of a field with one real on each site.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_minimum(
    backend: *const Backend,
    x: *const Field,
    value: *mut f64,
    coordinates: *mut usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        find(backend, (Sought::Minimum, x), Room::new("value", value, 1)?, coordinates)
    })
}

/// The same for its greatest value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_maximum(
    backend: *const Backend,
    x: *const Field,
    value: *mut f64,
    coordinates: *mut usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        find(backend, (Sought::Maximum, x), Room::new("value", value, 1)?, coordinates)
    })
}
