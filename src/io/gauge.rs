//! What the formats of SU(3) configurations share.

use std::path::Path;

use latsum_lattice::{Links, Real};
use num_complex::Complex64;

use super::FileError;
use crate::backend::Backend;
use crate::error::Result;
use crate::field::View;
use crate::qcd;

pub(super) const DIRECTIONS: usize = 4;
pub(super) const ROW_REALS: usize = 6;
pub(super) const LINK_REALS: usize = 3 * ROW_REALS;
pub(super) const SITE_REALS: usize = DIRECTIONS * LINK_REALS;
pub(super) const LINKS_SHAPE: [usize; 3] = [DIRECTIONS, 3, 3];

pub(super) fn check_finite<T: Real, B: Backend>(
    path: &Path,
    u: &View<'_, Links<T>, B>,
) -> Result<()> {
    qcd::first_non_finite_link(u)?.map_or(Ok(()), |(coordinates, direction)| {
        Err(FileError::NonFiniteLink { coordinates, direction }.at(path))
    })
}

/// The links of a site, from two rows of each.
pub(super) fn with_third_rows<T: Real>(rows: &[T]) -> [T; SITE_REALS] {
    let mut site = [T::default(); SITE_REALS];
    for (link, rows) in site.as_chunks_mut().0.iter_mut().zip(rows.chunks_exact(2 * ROW_REALS)) {
        link[..2 * ROW_REALS].copy_from_slice(rows);
        rebuild_third_row(link);
    }
    site
}

/// Row 2 is the conjugate of row 0 × row 1. The order of operations is documented, and fixed.
fn rebuild_third_row<T: Real>(link: &mut [T; LINK_REALS]) {
    for column in 0..3 {
        let entry = |row: usize, column: usize| {
            let at = row * ROW_REALS + 2 * (column % 3);
            Complex64::new(link[at].into(), link[at + 1].into())
        };
        let (i, j) = (column + 1, column + 2);
        let rebuilt = (entry(0, i) * entry(1, j) - entry(0, j) * entry(1, i)).conj();
        link[2 * ROW_REALS + 2 * column] = T::from_f64(rebuilt.re);
        link[2 * ROW_REALS + 2 * column + 1] = T::from_f64(rebuilt.im);
    }
}
