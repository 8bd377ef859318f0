//! The observables of one file.

use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Result};
use latsum::io::{Checksum, Format, Reader, path_text};
use latsum::{Backend, Geometry, Precision, Real, qcd};
use serde::{Serialize, Serializer};

use super::origin::Origin;
use crate::input::with_advice;
use crate::output::JsonReal;

/// What `--json` prints. Programs rely on these keys.
#[derive(Serialize)]
pub(super) struct Row {
    pub(super) file: String,
    #[serde(serialize_with = "as_text")]
    format: Format,
    #[serde(serialize_with = "as_extents")]
    dims: Geometry,
    #[serde(serialize_with = "as_text")]
    checksum: Checksum,
    plaquette: JsonReal,
    plaquette_spatial: JsonReal,
    plaquette_temporal: JsonReal,
    link_trace: JsonReal,
    polyakov_loop: [JsonReal; 2],
    topological_charge: JsonReal,
    energy_density: JsonReal,
    #[serde(skip)]
    pub(super) origin: Origin,
}

fn as_text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

fn as_extents<S: Serializer>(dims: &Geometry, serializer: S) -> Result<S::Ok, S::Error> {
    dims.extents().serialize(serializer)
}

/// A number that each file has.
pub(super) struct Observable {
    /// Its heading in CSV. Programs rely on these.
    pub(super) name: &'static str,
    /// Its heading in a wide table.
    pub(super) short_name: &'static str,
    pub(super) value: fn(&Row) -> f64,
}

pub(super) const LABELS: [&str; 4] = ["file", "format", "dims", "checksum"];

pub(super) const OBSERVABLES: [Observable; 8] = [
    Observable::new("plaquette", "plaquette", |row| row.plaquette.0),
    Observable::new("plaquette_spatial", "spatial", |row| row.plaquette_spatial.0),
    Observable::new("plaquette_temporal", "temporal", |row| row.plaquette_temporal.0),
    Observable::new("link_trace", "link trace", |row| row.link_trace.0),
    Observable::new("polyakov_loop_re", "Re Polyakov", |row| row.polyakov_loop[0].0),
    Observable::new("polyakov_loop_im", "Im Polyakov", |row| row.polyakov_loop[1].0),
    Observable::new("topological_charge", "top. charge", |row| row.topological_charge.0),
    Observable::new("energy_density", "energy", |row| row.energy_density.0),
];

impl Observable {
    const fn new(name: &'static str, short_name: &'static str, value: fn(&Row) -> f64) -> Self {
        Self { name, short_name, value }
    }
}

impl Row {
    pub(super) fn measure(path: &Path, reader: &Reader, backend: &impl Backend) -> Result<Self> {
        let origin =
            backend.ranks().agree(Origin::of(path, reader).with_context(|| path_text(path)))?;
        // Arithmetic is in f64 either way, so a wider field would only take more memory.
        let row = match reader.precision() {
            Precision::F32 => Self::measure_in::<f32, _>(path, origin, reader, backend),
            _ => Self::measure_in::<f64, _>(path, origin, reader, backend),
        };
        match row {
            Err(error @ latsum::Error::File { .. }) => Err(with_advice(error)),
            other => other.with_context(|| path_text(path)),
        }
    }

    fn measure_in<T: Real, B: Backend>(
        path: &Path,
        origin: Origin,
        reader: &Reader,
        backend: &B,
    ) -> latsum::Result<Self> {
        let (u, checksum) = reader.read_links::<T, B>(backend)?;
        let (plaquette, polyakov) = (qcd::plaquette(&u)?, qcd::polyakov_loop(&u)?);
        let clover = qcd::clover(&u)?;
        Ok(Self {
            file: path_text(path),
            format: reader.format(),
            dims: reader.geometry().clone(),
            checksum,
            plaquette: JsonReal(plaquette.all),
            plaquette_spatial: JsonReal(plaquette.spatial),
            plaquette_temporal: JsonReal(plaquette.temporal),
            link_trace: JsonReal(qcd::link_trace(&u)?),
            polyakov_loop: [polyakov.re, polyakov.im].map(JsonReal),
            topological_charge: JsonReal(clover.topological_charge),
            energy_density: JsonReal(clover.energy_density),
            origin,
        })
    }

    /// The cells under [`LABELS`], with the file's name as the output needs it.
    pub(super) fn labels(&self, file: String) -> [String; 4] {
        [file, self.format.to_string(), self.dims.to_string(), self.checksum.to_string()]
    }
}
