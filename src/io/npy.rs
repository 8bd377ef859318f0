//! NumPy's `.npy` arrays.

use std::fs::File;
use std::io::Read;

use ndarray_npy::npy::header::Header;

use super::FileError;
use super::error::quoted;
use super::payload::{ByteOrder, Payload, Piece};
use super::scatter::Scatter;
use crate::field::Packing;
use crate::{Geometry, Precision, Real};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;

/// A plain array's header has two, and the parser's time multiplies with each that is nested.
const MAX_BRACKETS: usize = 3;

/// An empty array has no data to bound its site, whose sum is still that many zeros.
const MAX_EMPTY_SITE_REALS: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Npy {
    shape: Vec<usize>,
    fortran_order: bool,
    byte_order: ByteOrder,
    pub(super) is_complex: bool,
}

fn bad_header(problem: String) -> FileError {
    FileError::Header { format: ".npy", problem }
}

impl Npy {
    pub(super) fn open(mut file: File) -> Result<(Self, Payload), FileError> {
        let mut start = Vec::new();
        file.by_ref().take(MAX_HEADER_BYTES as u64 + 12).read_to_end(&mut start)?;
        let bytes = header_bytes(&start).map_err(bad_header)?;
        let header = Header::from_reader(&mut &*bytes).map_err(|error| {
            let text = quoted(&String::from_utf8_lossy(&bytes[10..]));
            let problem: String =
                error.to_string().lines().take(1).flat_map(str::chars).take(120).collect();
            bad_header(format!("{problem}, in {text}"))
        })?;

        let dtype = header.type_descriptor.to_string();
        let (byte_order, precision, is_complex) = parse_dtype(&dtype).ok_or_else(|| {
            let supported = "float32, float64, complex64 or complex128";
            bad_header(format!("the dtype is {}, not {supported}", quoted(&dtype)))
        })?;
        let Header { shape, layout, .. } = header;
        let npy = Self { shape, fortran_order: layout.is_fortran(), byte_order, is_complex };

        let span = npy.shape.iter().try_fold(npy.parts(), |n, &axis| n.checked_mul(axis.max(1)));
        let span =
            span.ok_or_else(|| bad_header(format!("the shape {:?} overflows", npy.shape)))?;
        let reals = if npy.shape.contains(&0) { 0 } else { span as u128 };
        Ok((npy, Payload::new(file, bytes.len() as u64, reals, precision)?))
    }

    fn parts(&self) -> usize {
        if self.is_complex { 2 } else { 1 }
    }

    /// The lattice, and the reals on each of its sites.
    pub(super) fn sites(&self, site_axes: usize) -> Result<(Geometry, usize), FileError> {
        let misfit = |problem: &str| FileError::SiteAxes {
            axes: site_axes,
            problem: format!("the shape {:?}: {problem}", self.shape),
        };
        let (lattice, site) = self.shape.split_at(self.shape.len().saturating_sub(site_axes));
        let extents: Vec<_> = lattice.iter().rev().copied().collect();
        let geometry = Geometry::new(extents).map_err(|error| misfit(&error.to_string()))?;
        let reals = site.iter().product::<usize>() * self.parts();
        if geometry.volume() == 0 && reals > MAX_EMPTY_SITE_REALS {
            return Err(misfit(&format!(
                "an empty array's site is over {MAX_EMPTY_SITE_REALS} reals"
            )));
        }
        Ok((geometry, reals))
    }

    pub(super) fn read<T: Real>(
        &self,
        payload: &mut Payload,
        packing: &Packing,
        packed: &mut [T],
    ) -> Result<(), FileError> {
        let mut scatter = if self.fortran_order {
            let site_shape = &self.shape[packing.layout.geometry().extents().len()..];
            Scatter::transposed(packing, packed, site_shape, self.parts())
        } else {
            Scatter::site_major(packing, packed)
        };
        payload.for_each_piece(self.byte_order, 1, |piece| match piece {
            Piece::F32(reals) => scatter.extend(reals),
            Piece::F64(reals) => scatter.extend(reals),
        })
    }
}

/// The bytes before the data, once they are known to be cheap to parse.
fn header_bytes(start: &[u8]) -> Result<&[u8], String> {
    let cut_short = || format!("the file ends within it, after {} bytes", start.len());
    let (prefix, len) = match start[MAGIC.len()..] {
        [1, _, a, b, ..] => (10, u16::from_le_bytes([a, b]) as usize),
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
