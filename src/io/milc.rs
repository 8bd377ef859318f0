//! MILC's gauge configurations, version 5.

use std::fs::File;

use latsum_lattice::{Geometry, Precision};

use super::checksum::{Rule, Stated};
use super::contents::Contents;
use super::gauge::site_reals;
use super::payload::{ByteOrder, Payload};
use super::{FileError, Format};

const MAGIC: u32 = 20103;
const HEADER_BYTES: usize = 96;

/// The places of the header's parts, in words.
const EXTENTS: usize = 1;
const SITE_LIST: usize = 21;
const CHECKSUM: usize = 22;

/// That of the whole file, if it starts with the magic number.
pub(super) fn byte_order(start: &[u8]) -> Option<ByteOrder> {
    let magic = *start.first_chunk()?;
    [ByteOrder::Big, ByteOrder::Little].into_iter().find(|order| order.word(magic) == MAGIC)
}

pub(super) fn open(file: &File, start: &[u8], order: ByteOrder) -> Result<Contents, FileError> {
    let bad_header = |problem| FileError::Header { kind: "MILC", problem };
    if start.len() < HEADER_BYTES {
        return Err(bad_header(format!("the file ends within it, after {} bytes", start.len())));
    }
    let word = |place: usize| order.word(start.as_chunks().0[place]);
    let extents: [_; 4] = std::array::from_fn(|direction| word(EXTENTS + direction).cast_signed());
    if extents.iter().any(|&extent| extent < 1) {
        return Err(bad_header(format!("the extents {extents:?} are not all positive")));
    }
    if let flag @ 1.. = word(SITE_LIST) {
        return Err(bad_header(format!("its order is {flag}, and site lists are not supported")));
    }
    let geometry = Geometry::new(extents.map(|extent| extent as usize))
        .map_err(|error| bad_header(error.to_string()))?;

    let payload = Payload { start: HEADER_BYTES as u64, precision: Precision::F32, order };
    let payload =
        payload.filling_but_for_blanks(file, geometry.volume() as u128 * site_reals(3) as u128)?;
    let checksum = Stated { rule: Rule::Milc, words: [word(CHECKSUM), word(CHECKSUM + 1)] };
    Ok(Contents { checksum: Some(checksum), ..Contents::gauge(Format::Milc, geometry, 3, payload) })
}
