//! NERSC gauge configurations. `docs/formats.md` lists the variants.

mod write;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};

use latsum_lattice::{Geometry, Precision};

pub(super) use self::write::write;
use super::checksum::{Rule, Stated};
use super::contents::{Arrangement, Contents};
use super::entries::Entries;
use super::gauge::{DIRECTIONS, check_colours, site_reals, starts_with_unit_row};
use super::payload::{ByteOrder, Payload};
use super::{FileError, Format, ReadOptions};

const MAX_HEADER_BYTES: usize = 1 << 20;

pub(super) fn begins(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start).to_ascii_uppercase();
    text.trim_start_matches('\u{feff}').trim_start().starts_with("BEGIN_HEADER")
}

pub(super) fn open(file: &File, options: &ReadOptions) -> Result<Contents, FileError> {
    let bytes = header_bytes(file)?;
    let header = Entries::of_lines("NERSC", "", &String::from_utf8_lossy(&bytes));
    let datatypes = "4D_SU2_GAUGE, 4D_SU3_GAUGE, or such as 4D_SU3_GAUGE_3x3";
    let (colours, rows) = header.required("DATATYPE", datatypes, parse_datatype)?;
    check_colours(colours)?;
    let extents = (1..=DIRECTIONS).map(|direction| header.count(&format!("DIMENSION_{direction}")));
    let geometry = Geometry::new(extents.collect::<Result<Vec<_>, _>>()?)
        .map_err(|error| header.fault(error.to_string()))?;
    let formats = "IEEE32 or IEEE64, bare or with BIG or LITTLE";
    let (precision, order) = (header.optional("FLOATING_POINT", formats, parse_format)?)
        .unwrap_or((Precision::F32, None));

    let start = bytes.len() as u64;
    let payload = |order| Payload { start, precision, order };
    let has_unit_row = |&order: &ByteOrder| starts_with_unit_row(file, payload(order), colours);
    let order =
        order.or_else(|| [ByteOrder::Big, ByteOrder::Little].into_iter().find(has_unit_row));
    let checksum = options.to_verify(header.word("CHECKSUM"))?;
    if order.is_none() && checksum.is_none() {
        let problem =
            "FLOATING_POINT gives no byte order, and no CHECKSUM or unitary link tells it";
        return Err(header.fault(problem.into()));
    }
    let rule = if order.is_some() { Rule::Nersc } else { Rule::NerscInEitherOrder };

    let payload = payload(order.unwrap_or(ByteOrder::Big));
    let reals = geometry.volume() as u128 * (site_reals(colours) / colours * rows) as u128;
    let filling =
        if checksum.is_some() { Payload::filling_but_for_blanks } else { Payload::filling };
    let payload = filling(payload, file, reals)?;
    Ok(Contents {
        arrangement: if rows < colours { Arrangement::WithoutLastRows } else { Arrangement::Sites },
        checksum: checksum.map(|sum| Stated { rule, words: [sum, 0] }),
        plaquette: options.to_verify(header.number("PLAQUETTE"))?,
        link_trace: options.to_verify(header.number("LINK_TRACE"))?,
        entries: header,
        ..Contents::gauge(Format::Nersc, geometry, colours, payload)
    })
}

/// All that comes before the data.
fn header_bytes(mut file: &File) -> Result<Vec<u8>, FileError> {
    file.rewind()?;
    let (mut text, mut header) = (BufReader::new(file.take(MAX_HEADER_BYTES as u64)), Vec::new());
    loop {
        let seen = header.len();
        if text.read_until(b'\n', &mut header)? == 0 {
            let problem = format!("no END_HEADER line in the first {seen} bytes");
            return Err(FileError::Header { kind: "NERSC", problem });
        }
        if header[seen..].trim_ascii().eq_ignore_ascii_case(b"END_HEADER") {
            return Ok(header);
        }
    }
}

/// The colours, and the rows that are stored.
fn parse_datatype(value: &str) -> Option<(usize, usize)> {
    let (group, matrix) = value.strip_prefix("4D_SU")?.split_once("_GAUGE")?;
    match group.parse().ok()? {
        colours @ (2 | 3) if matrix.is_empty() => Some((colours, colours - 1)),
        colours => (matrix == format!("_{colours}X{colours}")).then_some((colours, colours)),
    }
}

fn parse_format(value: &str) -> Option<(Precision, Option<ByteOrder>)> {
    let (precision, order) = match value.split_at_checked(6)? {
        ("IEEE32", order) => (Precision::F32, order),
        ("IEEE64", order) => (Precision::F64, order),
        _ => return None,
    };
    match order {
        "" => Some((precision, None)),
        "BIG" => Some((precision, Some(ByteOrder::Big))),
        "LITTLE" => Some((precision, Some(ByteOrder::Little))),
        _ => None,
    }
}
