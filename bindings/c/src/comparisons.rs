//! Fingerprints and differences.

use std::ffi::c_char;

use latsum::Fingerprint;

use crate::pointers::{Room, input};
use crate::{Backend, Field, LATSUM_MAX_DIMENSIONS, Status, array, device, guard};

/// How many `uint32_t` a fingerprint takes.
///
/// Add those of the boxes that tile a lattice element by element, as `MPI_Allreduce` does with
/// `MPI_UINT32_T` and `MPI_SUM`, and they are those of the lattice.
pub const LATSUM_FINGERPRINT_WORDS: usize = 4;

/// How many `char` its text takes, with the final null.
pub const LATSUM_FINGERPRINT_CHARS: usize = 36;

pub(crate) type FingerprintWords = [u32; LATSUM_FINGERPRINT_WORDS];

/// 128 bits that depend on the numbers in the box and on their places alone: not on the precision, the order
/// of the memory or the back end. They are the same in every release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_fingerprint(
    backend: *const Backend,
    x: *const Field,
    fingerprint: *mut u32,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let words = Room::new("fingerprint", fingerprint, LATSUM_FINGERPRINT_WORDS)?;
        words.fill(&device(backend)?.fingerprint(&array("x", x)?)?.to_words())
    })
}

/// Writes a fingerprint as `latsum fingerprint` prints it, into `LATSUM_FINGERPRINT_CHARS` characters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_fingerprint_text(
    fingerprint: *const u32,
    text: *mut c_char,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let words = input::<FingerprintWords>("fingerprint", fingerprint.cast(), 1)?[0];
        let shown = format!("{}\0", Fingerprint::from_words(words));
        Room::new("text", text.cast(), LATSUM_FINGERPRINT_CHARS)?.fill(shown.as_bytes())
    })
}

/// How two fields differ. If they hold the same numbers, it is all zeros.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Report {
    /// How many of their reals differ. All NaNs are equal, and -0 differs from +0.
    pub reals: usize,
    /// The coordinates of the first site that has one.
    pub site: [usize; LATSUM_MAX_DIMENSIONS],
    /// The first there, counted in reals.
    pub component: usize,
    /// What `x` and `y` have at that place.
    pub values: [f64; 2],
    /// The largest distance in units of the last place: of a float if both hold those, and else of a double.
    pub ulps: f64,
    /// The norm of the difference, over that of `x`.
    pub relative_norm: f64,
}

/// Compares two fields on the same sites, in any orders and precisions. Each has a back end of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn latsum_difference(
    x_backend: *const Backend,
    x: *const Field,
    y_backend: *const Backend,
    y: *const Field,
    report: *mut Report,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let room = Room::new("report", report, 1)?;
        let found =
            device(x_backend)?.difference(&array("x", x)?, device(y_backend)?, &array("y", y)?)?;
        room.fill(&[found.map_or_else(Report::default, |found| {
            let latsum::Difference { reals, component, values, ulps, relative_norm, .. } = found;
            let site =
                std::array::from_fn(|direction| found.site.get(direction).copied().unwrap_or(0));
            Report { reals, site, component, values, ulps, relative_norm }
        })])
    })
}
