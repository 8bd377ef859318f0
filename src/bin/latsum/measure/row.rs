//! The observables of one file.

use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use latsum::io::{Checksum, Format, Reader, path_text};
use latsum::qcd::{Flow, FlowPoint, Gauge, Schedule, Trace};
use latsum::{Backend, Geometry};
use serde::{Serialize, Serializer};

use super::origin::Origin;
use crate::input::{by_precision, with_advice};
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
    colours: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) flow: Vec<Point>,
    #[serde(skip)]
    pub(super) origin: Origin,
}

/// What it prints for each step of the flow.
#[derive(Serialize)]
pub(super) struct Point {
    pub(super) time: f64,
    plaquette: JsonReal,
    pub(super) t2_energy: JsonReal,
    topological_charge: JsonReal,
}

impl From<FlowPoint> for Point {
    fn from(point: FlowPoint) -> Self {
        let [plaquette, t2_energy, topological_charge] =
            [point.plaquette, point.t2_energy, point.topological_charge].map(JsonReal);
        Self { time: point.time, plaquette, t2_energy, topological_charge }
    }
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
    /// What people read.
    pub(super) title: &'static str,
    pub(super) value: fn(&Row) -> f64,
}

pub(super) const LABELS: [&str; 4] = ["file", "format", "dims", "checksum"];

/// Its autocorrelation time is short however slowly the topology moves, and so would mislead.
pub(super) const UNFLOWED_CHARGE: Observable =
    Observable::new("topological_charge", "unflowed charge", |row| row.topological_charge.0);

pub(super) const FLOWED_CHARGE: Observable =
    Observable::new("flowed_charge", "flowed charge", |row| {
        row.flowed(|point| point.topological_charge)
    });

pub(super) const CHARGE_SQUARED: Observable =
    Observable::new("flowed_charge_squared", "flowed Q²", |row| {
        let charge = (FLOWED_CHARGE.value)(row);
        charge * charge
    });

/// Those of the flow's end come last.
static OBSERVABLES: [Observable; 11] = [
    Observable::new("plaquette", "plaquette", |row| row.plaquette.0),
    Observable::new("plaquette_spatial", "spatial", |row| row.plaquette_spatial.0),
    Observable::new("plaquette_temporal", "temporal", |row| row.plaquette_temporal.0),
    Observable::new("link_trace", "link trace", |row| row.link_trace.0),
    Observable::new("polyakov_loop_re", "Re Polyakov", |row| row.polyakov_loop[0].0),
    Observable::new("polyakov_loop_im", "Im Polyakov", |row| row.polyakov_loop[1].0),
    UNFLOWED_CHARGE,
    Observable::new("energy_density", "energy", |row| row.energy_density.0),
    Observable::new("flowed_t2_energy", "flowed t²E", |row| row.flowed(|point| point.t2_energy)),
    FLOWED_CHARGE,
    CHARGE_SQUARED,
];

pub(super) fn observables(has_flow: bool) -> &'static [Observable] {
    &OBSERVABLES[..if has_flow { OBSERVABLES.len() } else { 8 }]
}

impl Observable {
    const fn new(name: &'static str, title: &'static str, value: fn(&Row) -> f64) -> Self {
        Self { name, title, value }
    }

    /// Whether people are shown its autocorrelation time.
    pub(super) fn has_time(&self) -> bool {
        self.name != UNFLOWED_CHARGE.name
    }
}

impl Row {
    /// The bar gets a tick for each step of the flow.
    pub(super) fn measure(
        path: &Path,
        reader: &Reader,
        backend: &impl Backend,
        (schedule, trace): (Option<Schedule>, Trace),
        bar: &ProgressBar,
    ) -> Result<Self> {
        let origin =
            backend.ranks().agree(Origin::of(path, reader).with_context(|| path_text(path)))?;
        // Arithmetic is in f64 either way, so a wider field would only take more memory.
        let unflowed = by_precision!(reader, T => reader.read_links::<Vec<T>, _>(backend).and_then(|(u, checksum)| {
            let u = &Gauge::of(&u)?;
            let flow = schedule.map(|_| Flow::<Vec<f64>, _>::of(u)).transpose()?;
            Ok((Self::of_links(u, trace, (path, reader.format(), checksum), origin)?, flow))
        }));
        let flowed = unflowed.and_then(|(mut row, flow)| {
            if let Some((mut flow, schedule)) = flow.zip(schedule) {
                for point in flow.history(schedule, trace) {
                    row.flow.push(point?.into());
                    bar.inc(1);
                }
            }
            Ok(row)
        });
        match flowed {
            Err(error @ latsum::Error::File { .. }) => Err(with_advice(error)),
            other => other.with_context(|| path_text(path)),
        }
    }

    fn of_links(
        u: &Gauge<'_, impl Backend>,
        trace: Trace,
        (path, format, checksum): (&Path, Format, Checksum),
        origin: Origin,
    ) -> latsum::Result<Self> {
        let (plaquette, polyakov, clover) = (u.plaquette()?, u.polyakov_loop()?, u.clover(trace)?);
        Ok(Self {
            file: path_text(path),
            format,
            dims: u.geometry().clone(),
            checksum,
            plaquette: JsonReal(plaquette.all),
            plaquette_spatial: JsonReal(plaquette.spatial),
            plaquette_temporal: JsonReal(plaquette.temporal),
            link_trace: JsonReal(u.link_trace()?),
            polyakov_loop: [polyakov.re, polyakov.im].map(JsonReal),
            topological_charge: JsonReal(clover.topological_charge),
            energy_density: JsonReal(clover.energy_density),
            colours: u.colours(),
            flow: Vec::new(),
            origin,
        })
    }

    fn flowed(&self, value: fn(&Point) -> JsonReal) -> f64 {
        self.flow.last().map_or(f64::NAN, |point| value(point).0)
    }

    pub(super) fn observables(&self) -> &'static [Observable] {
        observables(!self.flow.is_empty())
    }

    /// The cells under [`LABELS`], with the file's name as the output needs it.
    pub(super) fn labels(&self, file: String) -> [String; 4] {
        [file, self.format.to_string(), self.dims.to_string(), self.checksum.to_string()]
    }
}
