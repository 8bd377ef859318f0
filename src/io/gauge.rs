//! What the formats of gauge configurations share.

use std::fs::File;
use std::ops::RangeInclusive;
use std::path::Path;

use latsum_lattice::{Precision, Real};
use num_complex::Complex64;

use super::FileError;
use super::payload::Payload;
use crate::backend::Backend;
use crate::error::Result;
use crate::qcd::Gauge;

pub(super) const DIRECTIONS: usize = 4;

/// The N of the groups that files may have.
pub(super) const COLOURS: RangeInclusive<usize> = 2..=6;

pub(super) const fn link_reals(colours: usize) -> usize {
    2 * colours * colours
}

pub(super) const fn site_reals(colours: usize) -> usize {
    DIRECTIONS * link_reals(colours)
}

/// The N of a site with these axes of complex numbers, if those are links. It may be past the limit.
pub(super) fn colours_in(site_shape: &[usize]) -> Option<usize> {
    match *site_shape {
        [DIRECTIONS, rows, columns] if rows == columns && rows > 1 => Some(rows),
        _ => None,
    }
}

/// Refuses a group that is past the limit.
pub fn check_colours(colours: usize) -> Result<usize, FileError> {
    if COLOURS.contains(&colours) { Ok(colours) } else { Err(FileError::Group { colours }) }
}

pub(super) fn check_finite(path: &Path, u: &Gauge<'_, impl Backend>) -> Result<()> {
    u.first_non_finite_link()?.map_or(Ok(()), |(coordinates, direction)| {
        Err(FileError::NonFiniteLink { coordinates, direction }.at(path))
    })
}

/// It tells a good guess at what a header leaves open from a wrong one.
pub(super) fn starts_with_unit_row(file: &File, payload: Payload, colours: usize) -> bool {
    fn norm2<T: Real>(file: &File, payload: Payload, colours: usize) -> f64 {
        let mut sum = 0.0;
        let add = |row: &[T]| sum += row.iter().map(|&real| real.into() * real.into()).sum::<f64>();
        // A file that is too short is refused for that.
        _ = payload.for_each_piece(file, 0..2 * colours, 1, add);
        sum
    }
    let norm2 = if payload.precision == Precision::F32 { norm2::<f32> } else { norm2::<f64> };
    (norm2(file, payload, colours) - 1.0).abs() < 1e-4
}

/// The links of a site of SU(2) or SU(3), from all but the last row of each. Zeros follow those of SU(2).
pub(super) fn with_last_rows<T: Real>(rows: &[T], colours: usize) -> [T; site_reals(3)] {
    let (mut site, stored) = ([T::default(); _], rows.len() / DIRECTIONS);
    for (link, rows) in site.chunks_exact_mut(link_reals(colours)).zip(rows.chunks_exact(stored)) {
        link[..stored].copy_from_slice(rows);
        for (column, last) in link[stored..].as_chunks_mut().0.iter_mut().enumerate() {
            let entry = last_entry(rows, colours, column);
            *last = [entry.re, entry.im].map(T::from_f64);
        }
    }
    site
}

/// The conjugate of a cofactor. The order of operations is documented, and fixed.
#[inline]
fn last_entry<T: Real>(rows: &[T], colours: usize, column: usize) -> Complex64 {
    let entry = |at: usize| Complex64::new(rows[2 * at].into(), rows[2 * at + 1].into());
    let (i, j) = ((column + 1) % 3, (column + 2) % 3);
    match (colours, column) {
        (2, 0) => -entry(1),
        (2, _) => entry(0),
        _ => entry(i) * entry(3 + j) - entry(j) * entry(3 + i),
    }
    .conj()
}
