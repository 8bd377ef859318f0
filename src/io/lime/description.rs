//! The shape of a field in a LIME file, which several records state between them.

use std::fmt::Debug;
use std::fs::File;

use latsum_lattice::{FixedSite, Geometry, Parity, Precision, ShapeError, Spinor};

use super::bad_header;
use super::notes::Own;
use super::records::Record;
use crate::io::checksum::Rule;
use crate::io::contents::Contents;
use crate::io::entries::{Entries, parse_count};
use crate::io::gauge::{COLOURS, DIRECTIONS, check_colours, link_reals, starts_with_unit_row};
use crate::io::payload::{ByteOrder, Payload};
use crate::io::{FileError, Format, ReadOptions};
use crate::qcd::colours_of;

#[derive(Default)]
pub(super) struct Description {
    extents: Option<Vec<usize>>,
    precision: Option<Precision>,
    /// The bytes in each of a site's objects, and how many of those it has.
    objects: Option<(usize, usize)>,
    has_ildg_format: bool,
    /// Grid has written it, so it may hold one parity, and a fifth direction is s.
    is_from_grid: bool,
    is_real: bool,
    has_spinors: bool,
    /// Those of ILDG's record, or else of SciDAC's.
    colours: Option<usize>,
    /// Only latsum states these two.
    parity: Option<Parity>,
    x_direction: Option<usize>,
}

/// A way to read the data that accounts for all its bytes.
struct Fit {
    lattice: Geometry,
    precision: Precision,
    /// The bytes in each of a site's objects, and how many of those it has.
    objects: (usize, usize),
    has_one_parity: bool,
}

impl Description {
    pub(super) fn new(own: &Own) -> Self {
        Self { parity: own.parity, x_direction: own.x_direction, ..Self::default() }
    }

    /// ILDG's record, or ETMC's for fermions.
    pub(super) fn take_format(&mut self, format: &Entries, is_ildg: bool) -> Result<(), FileError> {
        if is_ildg {
            let group = |field: &str| parse_count(field.strip_prefix("SU")?.strip_suffix("GAUGE")?);
            self.colours = format
                .optional("field", "one of su2gauge to su6gauge", group)?
                .map(check_colours)
                .transpose()?;
            let rows = self.colours.unwrap_or(3).to_string();
            format.optional("rows", &rows, |stated| (stated == rows).then_some(()))?;
        }
        self.has_ildg_format = is_ildg;
        self.has_spinors =
            format.values("field").any(|name| name.eq_ignore_ascii_case("diracFermion"));
        let extents = ["lx", "ly", "lz", "lt"].into_iter().map(|key| format.count(key));
        self.extents = Some(extents.collect::<Result<_, _>>()?);
        self.precision = format.optional("precision", "32 or 64", parse_precision)?;
        Ok(())
    }

    /// Grid's own record, which counts only where the others above are missing.
    pub(super) fn take_grid(&mut self, grid: &Entries) {
        let extents: Option<Vec<_>> = grid.values("dimension").map(parse_count).collect();
        if self.extents.is_none() {
            self.extents = extents.filter(|extents| !extents.is_empty());
            self.is_from_grid = self.extents.is_some();
        }
    }

    pub(super) fn take_file(&mut self, file: &Entries) -> Result<(), FileError> {
        let whole = "that of a single file: join the parts first";
        file.optional("volfmt", &format!("0, {whole}"), |value| (value == "0").then_some(()))?;
        file.optional("multifile", &format!("1, {whole}"), |value| (value == "1").then_some(()))?;
        let parse = |dims: &str| dims.split_whitespace().map(parse_count).collect();
        let extents = file.optional("dims", "positive integers", parse)?;
        // In a file of Grid's, each field has a lattice of its own.
        agree("extents", &mut self.extents, extents.filter(|_| !self.is_from_grid))
    }

    pub(super) fn take_record(&mut self, record: &Entries) -> Result<(), FileError> {
        let is_supported = |kind: &str| (kind != "2").then_some(());
        record.optional("recordtype", "that of a field on the whole lattice", is_supported)?;
        self.objects = Some((record.count("typesize")?, record.count("datacount")?));
        let mut types = record.values("datatype");
        self.is_real = types.any(|name| name.to_ascii_lowercase().contains("real"));
        // No group has 0 colours, so that counts as not stated.
        self.colours = self
            .colours
            .or(record.values("colors").find_map(parse_count).filter(|_| !self.has_ildg_format));
        let precision = record.optional("precision", "F or D", parse_precision)?;
        agree("precisions", &mut self.precision, precision)
    }

    /// `is_ildg` tells the type of the record, which Grid uses for every kind of field. It also gives
    /// the rule of any checksum.
    pub(super) fn contents(
        self,
        (file, data): (&File, &Record),
        is_ildg: bool,
        options: &ReadOptions,
    ) -> Result<(Contents, Rule), FileError> {
        let undescribed = |missing| Err(FileError::Undescribed { missing });
        let extents = self.extents.as_ref().or(options.extents.as_ref());
        let (extents, precision) = match (extents, self.precision.or(options.precision)) {
            (Some(extents), Some(precision)) => (extents, precision),
            (None, Some(_)) => return undescribed("dimensions"),
            (Some(_), None) => return undescribed("precision"),
            (None, None) => return undescribed("dimensions and precision"),
        };
        let says_links = self.has_ildg_format || (is_ildg && self.objects.is_none());
        let mut doubts = Vec::new();
        // The options correct a header that cannot be right.
        let fit = self.fit((file, data), says_links, extents, precision).or_else(|misfit| {
            let (extents, precision) = (
                options.extents.as_ref().unwrap_or(extents),
                options.precision.unwrap_or(precision),
            );
            let fit = self.fit((file, data), says_links, extents, precision).map_err(|_| misfit)?;
            doubts.push(format!(
                "has a header that does not fit its data, and is read as {} in {precision}",
                fit.lattice
            ));
            Ok::<_, FileError>(fit)
        })?;

        let Fit { lattice, precision, objects: (object, count), has_one_parity } = fit;
        let (reals, object_reals) =
            (object * count / precision.bytes(), object / precision.bytes());
        let is_spacetime =
            lattice.extents().len() == DIRECTIONS && lattice.x_direction() == 0 && !has_one_parity;
        let colours = colours_of(reals).filter(|&colours| {
            let is_meant = says_links || (!self.is_real && self.colours.unwrap_or(3) == colours);
            is_spacetime
                && is_meant
                && COLOURS.contains(&colours)
                && object_reals % link_reals(colours) == 0
        });
        let format = if is_ildg && colours.is_some() { Format::Ildg } else { Format::Scidac };
        let mut contents = Contents {
            doubts,
            ..Contents::gauge(format, lattice, colours.unwrap_or(0), payload(data, precision))
        };
        let mut rule = Rule::Scidac;
        if has_one_parity {
            rule = Rule::of_one_parity(&contents.geometry);
            if let Some((own, given)) =
                self.parity.zip(options.parity).filter(|(own, given)| own != given)
            {
                return Err(bad_header(format!(
                    "its sites have the parity {own:?}, and not {given:?}"
                )));
            }
            let parity = self.parity.or(options.parity);
            contents.geometry =
                half(&contents.geometry, parity).map_err(|error| bad_header(error.to_string()))?;
        }
        if colours.is_some() {
            return Ok((contents, rule));
        }
        let is_complex = object_reals % 2 == 0 && !self.is_real;
        Ok((contents.of_other_field(reals, is_complex), rule))
    }

    fn fit(
        &self,
        (file, data): (&File, &Record),
        says_links: bool,
        extents: &[usize],
        precision: Precision,
    ) -> Result<Fit, FileError> {
        let has_s = self
            .x_direction
            .map_or(self.is_from_grid && extents.len() == DIRECTIONS + 1, |x| x > 0);
        let lattice = match extents {
            [s, spacetime @ ..] if has_s => {
                Geometry::new(spacetime).and_then(|sites| sites.with_fifth_dimension(*s))
            }
            _ => Geometry::new(extents),
        };
        let lattice = lattice.map_err(|error| bad_header(error.to_string()))?;
        let (real, volume) = (precision.bytes(), lattice.volume());
        // Wrong extents may fit another group by chance, but then its first row has another length.
        let by_length = (data.len as usize / real).checked_div(volume).and_then(colours_of).filter(
            |&colours| {
                says_links
                    && self.colours.is_none()
                    && colours > 1
                    && starts_with_unit_row(file, payload(data, precision), colours)
            },
        );
        let colours =
            if says_links { check_colours(self.colours.or(by_length).unwrap_or(3))? } else { 0 };
        let objects @ (object, count) = match self.objects {
            _ if says_links => (link_reals(colours) * real, DIRECTIONS),
            _ if self.has_spinors => (Spinor::<f64>::REALS * real, 1),
            Some(objects) => objects,
            None => ((data.len as usize).checked_div(volume).unwrap_or(0), 1),
        };
        let site_bytes = object.saturating_mul(count);
        let (whole, len) = (site_bytes as u128 * volume as u128, u128::from(data.len));
        let has_one_parity =
            self.is_from_grid && whole == 2 * len && lattice.checkerboard(Parity::Even).is_ok();
        let fits = (whole == len || has_one_parity) && object % real == 0 && len > 0;
        if fits && (!says_links || extents.len() == DIRECTIONS) {
            return Ok(Fit { lattice, precision, objects, has_one_parity });
        }
        let site = if says_links {
            format!("four SU({colours}) links")
        } else {
            format!("{site_bytes} bytes")
        };
        let advice = if self.extents.is_some() {
            "; if its writer was at fault, give the true dims"
        } else {
            ""
        };
        Err(bad_header(format!(
            "{} has {len} bytes, which are not {lattice} sites of {site} in {precision}{advice}",
            data.kind
        )))
    }
}

fn payload(data: &Record, precision: Precision) -> Payload {
    Payload { start: data.start, precision, order: ByteOrder::Big }
}

/// The sites of one parity. Grid does not record which, and without that they have no coordinate x.
fn half(lattice: &Geometry, parity: Option<Parity>) -> Result<Geometry, ShapeError> {
    if let Some(parity) = parity {
        return lattice.checkerboard(parity);
    }
    Geometry::new(lattice.checkerboard(Parity::Even)?.stored_extents().collect::<Vec<_>>())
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
