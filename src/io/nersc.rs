//! NERSC gauge configurations. `docs/formats.md` lists the variants.

use std::fs::File;
use std::num::NonZero;

use num_complex::Complex64;

use super::FileError;
use super::nersc_header::{Header, bad_header};
use super::payload::{ByteOrder, Payload, Piece};
use super::scatter::Scatter;
use crate::field::Packing;
use crate::{Geometry, Precision, Real};

const DIRECTIONS: usize = 4;
const ROW_REALS: usize = 6;
const LINK_REALS: usize = 3 * ROW_REALS;

#[derive(Debug)]
pub(super) struct Nersc {
    geometry: Geometry,
    stored_rows: usize,
    /// `None` where the header does not say, and codes disagree on what that means.
    byte_order: Option<ByteOrder>,
    checksum: Option<u32>,
}

/// What one pass over the data found.
#[derive(Default)]
struct Survey {
    checksum: u32,
    links: usize,
    first_non_finite_link: Option<usize>,
}

impl Nersc {
    pub(super) fn open(file: File) -> Result<(Self, Payload), FileError> {
        let header = Header::read(&file)?;
        let stored_rows =
            header.required("DATATYPE", "4D_SU3_GAUGE or 4D_SU3_GAUGE_3x3", parse_datatype)?;
        let mut extents = [0; DIRECTIONS];
        for (direction, extent) in extents.iter_mut().enumerate() {
            let key = format!("DIMENSION_{}", direction + 1);
            *extent = header.required(&key, "a positive integer", parse_extent)?;
        }
        let geometry = Geometry::new(extents).map_err(|error| bad_header(error.to_string()))?;
        let formats = "IEEE32 or IEEE64, bare or with BIG or LITTLE";
        let (precision, byte_order) = (header.optional("FLOATING_POINT", formats, parse_format)?)
            .unwrap_or((Precision::F32, None));
        let checksum =
            header.optional("CHECKSUM", "a 32-bit hexadecimal number", parse_checksum)?;
        if byte_order.is_none() && checksum.is_none() {
            let problem = "FLOATING_POINT gives no byte order, and there is no CHECKSUM to tell it";
            return Err(bad_header(problem.into()));
        }

        let reals = geometry.volume() as u128 * (DIRECTIONS * stored_rows * ROW_REALS) as u128;
        let payload = Payload::new(file, header.bytes, reals, precision)?;
        Ok((Self { geometry, stored_rows, byte_order, checksum }, payload))
    }

    pub(super) fn has_checksum(&self) -> bool {
        self.checksum.is_some()
    }

    /// The lattice, and the reals on each of its sites.
    pub(super) fn sites(&self, site_axes: usize) -> Result<(Geometry, usize), FileError> {
        if site_axes != 0 {
            let problem = "a NERSC configuration, whose site is always its four links".into();
            return Err(FileError::SiteAxes { axes: site_axes, problem });
        }
        Ok((self.geometry.clone(), DIRECTIONS * LINK_REALS))
    }

    pub(super) fn read<T: Real>(
        &self,
        payload: &mut Payload,
        packing: &Packing,
        packed: &mut [T],
    ) -> Result<(), FileError> {
        let mut pass = |order| self.pass(payload, order, Scatter::site_major(packing, packed));
        let mut survey = pass(self.byte_order.unwrap_or(ByteOrder::Big))?;
        if let Some(stated) = self.checksum.filter(|&stated| stated != survey.checksum) {
            let computed = survey.checksum;
            if self.byte_order.is_none() {
                survey = pass(ByteOrder::Little)?;
            }
            if survey.checksum != stated {
                return Err(FileError::Checksum { stated, computed });
            }
        }
        survey.first_non_finite_link.map_or(Ok(()), |link| {
            let coordinates = self.geometry.split_index(link / DIRECTIONS)[..DIRECTIONS].to_vec();
            Err(FileError::NonFiniteLink { coordinates, direction: link % DIRECTIONS })
        })
    }

    fn pass<T: Real>(
        &self,
        payload: &mut Payload,
        order: ByteOrder,
        mut scatter: Scatter<'_, T>,
    ) -> Result<Survey, FileError> {
        let mut survey = Survey::default();
        payload.for_each_piece(order, self.stored_rows * ROW_REALS, |piece| match piece {
            Piece::F32(reals) => self.take_links(reals, &mut survey, &mut scatter),
            Piece::F64(reals) => self.take_links(reals, &mut survey, &mut scatter),
        })?;
        Ok(survey)
    }

    fn take_links<Stored: Real, T: Real>(
        &self,
        reals: &[Stored],
        survey: &mut Survey,
        scatter: &mut Scatter<'_, T>,
    ) {
        let words: &[u32] = bytemuck::cast_slice(reals);
        survey.checksum = words.iter().fold(survey.checksum, |sum, &word| sum.wrapping_add(word));
        for stored in reals.chunks_exact(self.stored_rows * ROW_REALS) {
            let mut link = [Stored::default(); LINK_REALS];
            link[..stored.len()].copy_from_slice(stored);
            if self.stored_rows == 2 {
                rebuild_third_row(&mut link);
            }
            if !link.iter().all(|&real| real.into().is_finite()) {
                survey.first_non_finite_link.get_or_insert(survey.links);
            }
            survey.links += 1;
            scatter.extend(&link);
        }
    }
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

fn parse_datatype(value: &str) -> Option<usize> {
    match value {
        "4D_SU3_GAUGE" => Some(2),
        "4D_SU3_GAUGE_3X3" => Some(3),
        _ => None,
    }
}

fn parse_extent(value: &str) -> Option<usize> {
    value.parse().ok().map(NonZero::get)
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

fn parse_checksum(value: &str) -> Option<u32> {
    u32::from_str_radix(value.strip_prefix("0X").unwrap_or(value), 16).ok()
}
