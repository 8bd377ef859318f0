//! Holds a field against its header, and links against their group.
//!
//! What is certainly wrong is an error. What the user should know, but may be as it was meant, is a
//! *doubt*: a sentence whose subject is the file.

use std::path::Path;

use latsum_lattice::{Precision, Real};

use super::contents::Contents;
use super::gauge::check_finite;
use super::{Checksum, FileError, Format};
use crate::backend::Backend;
use crate::error::Result;
use crate::field::{Lattice, View};
use crate::logbook;
use crate::qcd::{Gauge, Plaquette};

/// Those of Grid. Headers have few digits, and may have been computed in single precision.
const PLAQUETTE_TOLERANCE: f64 = 1e-5;
const LINK_TRACE_TOLERANCE: f64 = 1e-6;

/// These are relative. The first is for a field that is read into single precision.
const NORM_TOLERANCES: [f64; 2] = [1e-6, 1e-11];

pub(super) struct Verifier<'a> {
    pub(super) path: &'a Path,
    pub(super) contents: &'a Contents,
    pub(super) checksum: Checksum,
}

impl Verifier<'_> {
    /// Whether the data is less well vouched for than its format allows.
    pub(super) fn doubt_of_checksum(&self) -> Option<String> {
        let could_have_one =
            !matches!(self.contents.format, Format::Npy | Format::OpenQcd | Format::HiRep);
        let doubt = match self.checksum {
            Checksum::Unchecked => "is not verified, as that was switched off",
            Checksum::Weak => "has MILC's legacy checksum, which can miss damage",
            Checksum::Absent if could_have_one => "has no checksum, so its data is unverified",
            _ => return None,
        };
        Some(doubt.into())
    }

    pub(super) fn norm<T: Real, B: Backend>(&self, field: &View<'_, Vec<T>, B>) -> Result<()> {
        let Some(stated) = self.contents.norm2 else { return Ok(()) };
        let (computed, tolerance) =
            (field.norm2()?, NORM_TOLERANCES[usize::from(T::PRECISION == Precision::F64)]);
        self.compare("squared norm", stated, computed, tolerance * computed.min(f64::MAX))
    }

    pub(super) fn links(&self, u: &Gauge<'_, impl Backend>) -> Result<Option<String>> {
        check_finite(self.path, u)?;
        let doubt = self.contents.plaquette.map(|stated| self.plaquette(stated, u)).transpose()?;
        if let Some(stated) = self.contents.link_trace {
            self.compare("link trace", stated, u.link_trace()?, LINK_TRACE_TOLERANCE)?;
        }
        Ok(doubt.flatten())
    }

    fn plaquette(&self, stated: f64, u: &Gauge<'_, impl Backend>) -> Result<Option<String>> {
        let computed = u.plaquette()?.all;
        let Err(error) = self.compare("plaquette", stated, computed, PLAQUETTE_TOLERANCE) else {
            return Ok(None);
        };
        let doubt = match self.contents.format {
            // It is only a note there, and the checksum covers every number.
            Format::Ildg if self.checksum == Checksum::Ok => Some(format!(
                "has a good checksum and the plaquette {computed:?}, but its xlf-info says {stated:?}"
            )),
            Format::OpenQcd => schroedinger_functional(stated - computed, &u.plaquette_by_time()?),
            Format::HiRep => open_boundaries(stated, &u.plaquette_by_time()?),
            _ => None,
        };
        doubt.map(Some).ok_or(error)
    }

    fn compare(
        &self,
        quantity: &'static str,
        stated: f64,
        computed: f64,
        tolerance: f64,
    ) -> Result<()> {
        if (stated - computed).abs() <= tolerance {
            return Ok(());
        }
        let format = self.contents.format;
        Err(FileError::Disagreement { format, quantity, stated, computed }.at(self.path))
    }
}

/// Explains the `excess` of the plaquette in openQCD's header by SF boundaries, if they can.
///
/// The header then counts the spatial plaquettes at time T, which are 1. And its last temporal
/// plaquettes end on the links at time T, which the file lacks, and not on those at time 0.
fn schroedinger_functional(excess: f64, slices: &[Plaquette]) -> Option<String> {
    const WRAPS: &str =
        "has SF boundaries, and lacks the links at the last, so observables wrap to t = 0";
    let (first, last) = (slices.first()?, slices.last()?);
    // The spatial or the temporal plaquettes of one slice are this share of all.
    let share = 0.5 / slices.len() as f64;
    if (excess - share).abs() <= PLAQUETTE_TOLERANCE {
        return Some(WRAPS.into());
    }
    let true_last = last.temporal + (excess - share) / share;
    let has_boundary_field = (first.spatial - 1.0).abs() <= PLAQUETTE_TOLERANCE;
    (has_boundary_field && (-0.5..=1.0).contains(&true_last))
        .then(|| format!("{WRAPS}; its header cannot be checked, so its data is unverified"))
}

/// Explains the plaquette in HiRep's header by open boundaries, if they can. It then leaves out the temporal
/// plaquettes that wrap, and gives half weight to the spatial ones at both ends.
fn open_boundaries(stated: f64, slices: &[Plaquette]) -> Option<String> {
    let (first, last) = (slices.first()?, slices.last()?);
    let ends = 0.25 * (first.spatial + last.spatial) + 0.5 * last.temporal;
    let weighted =
        (slices.iter().map(|slice| slice.all).sum::<f64>() - ends) / (slices.len() - 1) as f64;
    ((stated - weighted).abs() <= PLAQUETTE_TOLERANCE)
        .then(|| "has open boundaries, but observables wrap to t = 0".into())
}

/// Where a format has no checksum, a link outside its group may be the only sign of damage.
pub fn doubt_of_group(u: &Gauge<'_, impl Backend>) -> Result<Option<String>> {
    let _pause = logbook::pause();
    if let Some(worst) = u.unitarity_violation()?.excess() {
        return Ok(Some(format!("has links that are not unitary: {worst}")));
    }
    Ok(u.determinant_violation()?.excess().map(|worst| {
        format!(
            "has links whose determinant is not 1, as if they held the signs of fermions: {worst}"
        )
    }))
}
