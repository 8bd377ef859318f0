//! NumPy's `.npy` arrays.

mod shape;
mod write;

use std::fs::File;
use std::io::{Read, Seek};

use latsum_lattice::Precision;
use ndarray_npy::npy::header::Header;

use self::shape::{Array, Reading};
pub(super) use self::write::write;
use super::contents::Contents;
use super::error::quoted;
use super::payload::{ByteOrder, Payload};
use super::{FileError, Format, ReadOptions};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

/// The magic, the version, and the length of the header in version 1.
const LEAST_PREFIX_BYTES: usize = 10;

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;

/// A plain array's header has two, and the parser's time multiplies with each that is nested.
const MAX_BRACKETS: usize = 3;

fn bad_header(problem: String) -> FileError {
    FileError::Header { kind: ".npy", problem }
}

pub(super) fn open(mut file: &File, options: &ReadOptions) -> Result<Contents, FileError> {
    let mut start = Vec::new();
    file.rewind()?;
    file.take(MAX_HEADER_BYTES as u64 + 12).read_to_end(&mut start)?;
    let bytes = header_bytes(&start).map_err(bad_header)?;
    let Header { shape, layout, type_descriptor } = parse_header(bytes).map_err(bad_header)?;

    let dtype = type_descriptor.to_string();
    let (order, precision, is_complex) = parse_dtype(&dtype).ok_or_else(|| {
        let supported = "float32, float64, complex64 or complex128";
        bad_header(format!("the dtype is {}, not {supported}", quoted(&dtype)))
    })?;
    let parts = 1 + usize::from(is_complex);
    let span = shape.iter().try_fold(parts, |span, &axis| span.checked_mul(axis.max(1)));
    let span = span.ok_or_else(|| bad_header(format!("the shape {shape:?} overflows")))?;
    let payload = Payload { start: bytes.len() as u64, precision, order };
    let payload = payload.filling(file, if shape.contains(&0) { 0 } else { span as u128 })?;

    let array = Array { shape: &shape, parts, is_fortran: layout.is_fortran() };
    let Reading { geometry, site_shape, arrangement, colours } = array.reading(options)?;
    Ok(Contents {
        reals: site_shape.iter().product::<usize>() * parts,
        site_shape,
        is_complex,
        colours,
        arrangement,
        ..Contents::gauge(Format::Npy, geometry, 0, payload)
    })
}

fn parse_header(bytes: &[u8]) -> Result<Header, String> {
    Header::from_reader(&mut &*without_python_2(bytes)).map_err(|error| {
        let problem: String =
            error.to_string().lines().take(1).flat_map(str::chars).take(120).collect();
        format!("{problem}, in {}", quoted(&String::from_utf8_lossy(&bytes[LEAST_PREFIX_BYTES..])))
    })
}

/// Python 2 wrote `10L` for a long integer and `u'<f8'` for Unicode text. Spaces keep the length.
fn without_python_2(header: &[u8]) -> Vec<u8> {
    let mut bytes = header.to_vec();
    for (k, window) in header.array_windows().enumerate().skip(LEAST_PREFIX_BYTES) {
        if let [b'0'..=b'9', b'L', b',' | b')' | b' '] | [b' ' | b'{' | b':', b'u', b'\''] = window
        {
            bytes[k + 1] = b' ';
        }
    }
    bytes
}

/// The bytes before the data, once they are known to be cheap to parse.
fn header_bytes(start: &[u8]) -> Result<&[u8], String> {
    let cut_short = || format!("the file ends within it, after {} bytes", start.len());
    let (prefix, len) = match start[MAGIC.len()..] {
        [1, _, a, b, ..] => (LEAST_PREFIX_BYTES, u16::from_le_bytes([a, b]) as usize),
        [_, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => return Err(cut_short()),
    };
    if len > MAX_HEADER_BYTES {
        return Err(format!("it claims {len} bytes, and the limit is {MAX_HEADER_BYTES}"));
    }
    let bytes = start.get(..prefix + len).ok_or_else(cut_short)?;
    if bytes[prefix..].iter().filter(|byte| b"([{".contains(byte)).count() > MAX_BRACKETS {
        let text = quoted(&String::from_utf8_lossy(&bytes[prefix..]));
        return Err(format!("structured dtypes are not supported, and it reads {text}"));
    }
    Ok(bytes)
}

fn parse_dtype(dtype: &str) -> Option<(ByteOrder, Precision, bool)> {
    let (order, kind) = dtype.trim_matches('\'').split_at_checked(1)?;
    let order = match order {
        "<" => ByteOrder::Little,
        ">" => ByteOrder::Big,
        _ => return None,
    };
    match kind {
        "f4" => Some((order, Precision::F32, false)),
        "f8" => Some((order, Precision::F64, false)),
        "c8" => Some((order, Precision::F32, true)),
        "c16" => Some((order, Precision::F64, true)),
        _ => None,
    }
}
