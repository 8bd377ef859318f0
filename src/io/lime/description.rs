//! The shape of a field in a LIME file, which up to three records state between them.

use std::fmt::Debug;

use super::bad_header;
use super::records::Record;
use crate::io::contents::Contents;
use crate::io::entries::{Entries, parse_count};
use crate::io::gauge::{DIRECTIONS, LINK_REALS, SITE_REALS};
use crate::io::payload::{ByteOrder, Payload};
use crate::io::{FileError, Format, ReadOptions};
use crate::{FixedSite, Geometry, Precision, Spinor};

#[derive(Default)]
pub(super) struct Description {
    extents: Option<Vec<usize>>,
    precision: Option<Precision>,
    /// The bytes in each of a site's objects, and how many of those it has.
    objects: Option<(usize, usize)>,
    is_real: bool,
    has_spinors: bool,
    has_other_colours: bool,
}

impl Description {
    /// ILDG's record, or ETMC's for fermions.
    pub(super) fn take_format(&mut self, format: &Entries, is_ildg: bool) -> Result<(), FileError> {
        if is_ildg {
            format.optional("field", "su3gauge", |field| (field == "SU3GAUGE").then_some(()))?;
            format.optional("rows", "3", |rows| (rows == "3").then_some(()))?;
        }
        self.has_spinors =
            format.values("field").any(|name| name.eq_ignore_ascii_case("diracFermion"));
        let extents = ["lx", "ly", "lz", "lt"].into_iter().map(|key| format.count(key));
        self.extents = Some(extents.collect::<Result<_, _>>()?);
        self.precision = format.optional("precision", "32 or 64", parse_precision)?;
        Ok(())
    }

    pub(super) fn take_file(&mut self, file: &Entries) -> Result<(), FileError> {
        let whole = "that of a single file: join the parts first";
        file.optional("volfmt", &format!("0, {whole}"), |value| (value == "0").then_some(()))?;
        file.optional("multifile", &format!("1, {whole}"), |value| (value == "1").then_some(()))?;
        let parse = |dims: &str| dims.split_whitespace().map(parse_count).collect();
        agree("extents", &mut self.extents, file.optional("dims", "positive integers", parse)?)
    }

    pub(super) fn take_record(&mut self, record: &Entries) -> Result<(), FileError> {
        let is_supported = |kind: &str| (kind != "2").then_some(());
        record.optional("recordtype", "that of a field on the whole lattice", is_supported)?;
        self.objects = Some((record.count("typesize")?, record.count("datacount")?));
        let mut types = record.values("datatype");
        self.is_real = types.any(|name| name.to_ascii_lowercase().contains("real"));
        // No group has 0 colours, so that counts as not stated.
        self.has_other_colours = record.values("colors").any(|n| !["0", "3"].contains(&n));
        let precision = record.optional("precision", "F or D", parse_precision)?;
        agree("precisions", &mut self.precision, precision)
    }

    pub(super) fn contents(
        self,
        data: &Record,
        is_ildg: bool,
        options: &ReadOptions,
    ) -> Result<Contents, FileError> {
        let undescribed = |missing| Err(FileError::Undescribed { missing });
        let extents = self.extents.as_ref().or(options.extents.as_ref());
        let (extents, precision) = match (extents, self.precision.or(options.precision)) {
            (Some(extents), Some(precision)) => (extents, precision),
            (None, Some(_)) => return undescribed("dimensions"),
            (Some(_), None) => return undescribed("precision"),
            (None, None) => return undescribed("dimensions and precision"),
        };
        let geometry = Geometry::new(extents).map_err(|error| bad_header(error.to_string()))?;
        let (real, volume) = (precision.bytes(), geometry.volume());
        let (object, count) = match self.objects {
            _ if is_ildg => (LINK_REALS * real, DIRECTIONS),
            _ if self.has_spinors => (Spinor::<f64>::REALS * real, 1),
            Some(objects) => objects,
            None => ((data.len as usize).checked_div(volume).unwrap_or(0), 1),
        };
        let site_bytes = object.saturating_mul(count);
        let fits = site_bytes as u128 * volume as u128 == data.len.into() && object % real == 0;
        if !fits || data.len == 0 || (is_ildg && extents.len() != DIRECTIONS) {
            let Record { kind, len, .. } = data;
            let site =
                if is_ildg { "four SU(3) links".into() } else { format!("{site_bytes} bytes") };
            return Err(bad_header(format!(
                "{kind} has {len} bytes, which are not {geometry} sites of {site} in {precision}"
            )));
        }

        let (reals, object_reals) = (site_bytes / real, object / real);
        let has_links = reals == SITE_REALS && object_reals % LINK_REALS == 0 && !self.is_real;
        let format = if is_ildg { Format::Ildg } else { Format::Scidac };
        let payload = Payload { start: data.start, precision, order: ByteOrder::Big };
        Ok(Contents {
            reals,
            is_complex: object_reals % 2 == 0 && !self.is_real,
            is_gauge: (is_ildg || has_links && !self.has_other_colours)
                && extents.len() == DIRECTIONS,
            ..Contents::gauge(format, geometry, payload)
        })
    }
}

fn agree<T: PartialEq + Debug>(
    what: &str,
    known: &mut Option<T>,
    stated: Option<T>,
) -> Result<(), FileError> {
    match (&known, stated) {
        (Some(known), Some(stated)) if *known != stated => {
            return Err(bad_header(format!(
                "two records give the {what} {known:?} and {stated:?}"
            )));
        }
        (None, stated) => *known = stated,
        _ => {}
    }
    Ok(())
}

fn parse_precision(value: &str) -> Option<Precision> {
    match value {
        "32" | "F" => Some(Precision::F32),
        "64" | "D" => Some(Precision::F64),
        _ => None,
    }
}
