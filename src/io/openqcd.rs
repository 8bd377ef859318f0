//! The configurations and the spinor fields that openQCD exports.
//!
//! A configuration [lists](super::listing) only the odd sites. A spinor field has all sites, or the even ones.

use std::fs::File;
use std::ops::RangeInclusive;

use latsum_lattice::{FixedSite, Geometry, Parity, Precision, Spinor};

use super::contents::{Arrangement, Contents};
use super::gauge::site_reals;
use super::listing::{DIRECTIONS, Listing};
use super::payload::{ByteOrder, Payload};
use super::{FileError, Format};

const EXTENTS_BYTES: usize = 16;
const SPINOR_REALS: usize = Spinor::<f64>::REALS;

/// There is no magic number, so the format is known by four even extents in this range.
const EXTENTS: RangeInclusive<usize> = 2..=4096;

pub(super) struct Header {
    geometry: Geometry,
    /// What follows the extents: a plaquette, or else a flag for even sites and a norm.
    rest: [u8; 12],
}

impl Header {
    pub(super) fn of(start: &[u8]) -> Option<Self> {
        let (words, rest) = start.split_at_checked(EXTENTS_BYTES)?;
        let mut extents = [0; 4];
        for (direction, &word) in DIRECTIONS.into_iter().zip(words.as_chunks().0) {
            extents[direction] = u32::from_le_bytes(word) as usize;
        }
        let is_likely = extents.iter().all(|extent| EXTENTS.contains(extent) && extent % 2 == 0);
        let geometry = Geometry::new(extents).ok().filter(|_| is_likely)?;
        Some(Self { geometry, rest: *rest.first_chunk()? })
    }

    /// Only the length tells the two kinds apart.
    pub(super) fn open(self, file: &File) -> Result<Contents, FileError> {
        match self.as_configuration(file) {
            Err(FileError::Length { expected, found, .. }) => self.as_spinors(file).ok_or(FileError::Length {
                expected,
                found,
                guess: Some("an openQCD configuration, as it starts with four even extents; no spinor field has that length either"),
            }),
            outcome => outcome,
        }
    }

    fn as_configuration(&self, file: &File) -> Result<Contents, FileError> {
        let payload = payload(8).filling(file, (self.geometry.volume() * site_reals(3)) as u128)?;
        let trace = f64::from_le_bytes(self.rest.as_chunks().0[0]);
        Ok(Contents {
            plaquette: Some(trace / 3.0),
            ..contents(self.geometry.clone(), Listing::LinksOfOddSites, payload)
        })
    }

    fn as_spinors(&self, file: &File) -> Option<Contents> {
        let (flag, norm2) = self.rest.split_last_chunk()?;
        let geometry = match flag {
            [0, 0, 0, 0] => self.geometry.clone(),
            [1, 0, 0, 0] => self.geometry.checkerboard(Parity::Even).ok()?,
            _ => return None,
        };
        let reals = (geometry.volume() * SPINOR_REALS) as u128;
        let payload = payload(self.rest.len()).filling(file, reals).ok()?;
        let spinors =
            contents(geometry, Listing::Sites, payload).of_other_field(SPINOR_REALS, true);
        Some(Contents { norm2: Some(f64::from_le_bytes(*norm2)), ..spinors })
    }
}

/// The data that starts so many bytes after the extents.
fn payload(after_extents: usize) -> Payload {
    let start = (EXTENTS_BYTES + after_extents) as u64;
    Payload { start, precision: Precision::F64, order: ByteOrder::Little }
}

fn contents(geometry: Geometry, listing: Listing, payload: Payload) -> Contents {
    Contents {
        arrangement: Arrangement::Listed(listing),
        ..Contents::gauge(Format::OpenQcd, geometry, 3, payload)
    }
}
