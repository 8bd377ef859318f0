//! HiRep's gauge configurations, which [list](super::listing) all sites.

use std::fs::File;
use std::ops::RangeInclusive;

use latsum_lattice::{Geometry, Precision};

use super::contents::{Arrangement, Contents};
use super::gauge::{check_colours, site_reals};
use super::listing::{DIRECTIONS, Listing};
use super::payload::{ByteOrder, Payload};
use super::{FileError, Format};

/// There is no magic number, so the format is known by an N and four extents in this range.
const LIKELY: RangeInclusive<usize> = 2..=4096;

const PAYLOAD: Payload = Payload { start: 28, precision: Precision::F64, order: ByteOrder::Big };

pub(super) struct Header {
    colours: usize,
    geometry: Geometry,
    plaquette: f64,
}

impl Header {
    pub(super) fn of(start: &[u8]) -> Option<Self> {
        let (words, rest) = start.split_first_chunk::<20>()?;
        let word = |place: usize| u32::from_be_bytes(words.as_chunks().0[place]) as usize;
        let mut extents = [0; 4];
        (1..).zip(DIRECTIONS).for_each(|(place, direction)| extents[direction] = word(place));
        let geometry = Geometry::new(extents)
            .ok()
            .filter(|_| (0..5).all(|place| LIKELY.contains(&word(place))))?;
        Some(Self {
            colours: word(0),
            geometry,
            plaquette: f64::from_be_bytes(*rest.first_chunk()?),
        })
    }

    /// Only the length tells whether SU(2) is stored as quaternions.
    pub(super) fn open(self, file: &File) -> Result<Contents, FileError> {
        let Self { colours, geometry, plaquette } = self;
        let reals = geometry.volume() as u128 * site_reals(colours) as u128;
        let has_quaternions = colours == 2 && PAYLOAD.filling(file, reals / 2).is_ok();
        let listing = if has_quaternions { Listing::Quaternions } else { Listing::Links };
        PAYLOAD.filling(file, reals >> u32::from(has_quaternions)).map_err(
            |error| match error {
                FileError::Length { expected, found, .. } => {
                    let guess = Some(
                        "a HiRep configuration, as it starts with five small big-endian integers",
                    );
                    FileError::Length { expected, found, guess }
                }
                other => other,
            },
        )?;
        Ok(Contents {
            arrangement: Arrangement::Listed(listing),
            plaquette: Some(plaquette),
            ..Contents::gauge(Format::HiRep, geometry, check_colours(colours)?, PAYLOAD)
        })
    }
}
