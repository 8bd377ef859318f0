//! `latsum sum FILE`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use latsum::io::{Checksum, Reader, path_text};
use latsum::{Backend, Complex32, Complex64, Lattice, Precision, Ranks, Site};
use serde::Serialize;

use crate::demo;
use crate::input::{AnyField, with_advice};
use crate::options::{Hardware, on_backend};
use crate::output::{JsonReal, printable, warn_of, write_columns, write_json_line, write_table};
use crate::slices::Slices;

#[derive(Args)]
pub(crate) struct Arguments {
    /// A NERSC, ILDG, SciDAC, MILC, openQCD or NumPy .npy file, recognised by content
    file: Option<PathBuf>,

    #[command(flatten)]
    hardware: Hardware,

    #[command(flatten)]
    field: AnyField,

    /// Also sum each slice along this axis: x, y, z, t, or a number from 0
    #[arg(long, value_name = "AXIS", value_parser = axis)]
    slices: Option<Axis>,

    /// Print one JSON object on one line
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy)]
struct Axis {
    direction: usize,
    is_named: bool,
}

fn axis(text: &str) -> Result<Axis, &'static str> {
    let named = ["x", "y", "z", "t"].iter().position(|name| name.eq_ignore_ascii_case(text));
    let direction =
        named.or(text.parse().ok()).ok_or("an axis is x, y, z, t, or a number from 0")?;
    Ok(Axis { direction, is_named: named.is_some() })
}

/// What `--json` prints. Programs rely on these keys.
#[derive(Serialize)]
pub(crate) struct Sums {
    dims: Vec<usize>,
    pub(crate) backend: &'static str,
    pub(crate) norm2: JsonReal,
    pub(crate) sum: Vec<JsonReal>,
    #[serde(flatten)]
    pub(crate) slices: Option<Slices>,
}

impl Sums {
    pub(crate) fn of(field: &impl Lattice, axis: Option<usize>) -> Result<Self> {
        Ok(Self {
            dims: field.geometry().extents().to_vec(),
            backend: field.backend().name(),
            norm2: JsonReal(field.norm2()?),
            sum: field.sum_d()?.to_reals().into_iter().map(JsonReal).collect(),
            slices: axis.map(|axis| Slices::of(field, axis)).transpose()?,
        })
    }
}

pub(crate) fn run(arguments: &Arguments, world: &Ranks, out: &mut impl Write) -> Result<()> {
    let Arguments { hardware, field: field @ AnyField { input, .. }, json, .. } = arguments;
    let slices = arguments.slices.map(|axis| axis.direction);
    let ranks = &input.ranks(world)?;
    let Some(path) = &arguments.file else {
        return demo::run(&hardware.open(ranks)?, input.lanes(), slices, *json, out);
    };
    let reader = ranks.agree(field.open(path))?;
    let lattice = reader.geometry();
    ensure!(
        lattice.extents().len() <= 4 || !arguments.slices.is_some_and(|axis| axis.is_named),
        "the directions of a {lattice} lattice have no names: give --slices a number from 0"
    );
    ensure!(
        slices.is_none_or(|axis| lattice.extents().get(axis) == reader.extents().get(axis)),
        "{} holds one parity and does not say which, so slices along x need --parity",
        path_text(path)
    );
    let (mut sums, checksum) =
        on_backend!(hardware.open(ranks)?, backend => sum_file(&reader, backend, slices))?;
    sums.dims = reader.extents().into();
    if ranks.rank() == 0 {
        warn_of(&reader);
    }
    if *json {
        write_json_line(out, &sums)
    } else {
        write_text(out, path, &reader, checksum, &sums)
    }
}

fn sum_file<B: Backend>(
    reader: &Reader,
    backend: &B,
    axis: Option<usize>,
) -> Result<(Sums, Checksum)> {
    let sum = match (reader.precision(), reader.is_complex()) {
        (Precision::F32, false) => sum_as::<Vec<f32>, B>,
        (Precision::F32, true) => sum_as::<Vec<Complex32>, B>,
        (_, false) => sum_as::<Vec<f64>, B>,
        (_, true) => sum_as::<Vec<Complex64>, B>,
    };
    sum(reader, backend, axis)
}

fn sum_as<S: Site, B: Backend>(
    reader: &Reader,
    backend: &B,
    axis: Option<usize>,
) -> Result<(Sums, Checksum)> {
    let (field, checksum) = reader.read_with_checksum::<S, B>(backend).map_err(with_advice)?;
    Ok((Sums::of(&field, axis)?, checksum))
}

fn write_text(
    out: &mut impl Write,
    path: &Path,
    reader: &Reader,
    checksum: Checksum,
    sums: &Sums,
) -> Result<()> {
    let (kind, titles): (_, &[_]) =
        if reader.is_complex() { ("complex", &["re", "im"]) } else { ("real", &["sum"]) };
    let parts = titles.len();
    let lattice = match reader.geometry() {
        whole if whole.extents() == reader.extents() => whole.to_string(),
        half => format!("one parity, stored as {half}"),
    };
    write_table(
        out,
        [
            ["file", &printable(path_text(path))],
            ["format", &reader.format().to_string()],
            ["checksum", &checksum.to_string()],
            ["lattice", &lattice],
            ["site", &format!("{} {kind}, {}", sums.sum.len() / parts, reader.precision())],
            ["backend", sums.backend],
            ["norm2", &format!("{:?}", sums.norm2.0)],
        ],
    )?;

    let components = sums.sum.chunks(parts).enumerate().map(|(k, parts)| ([k], parts));
    write_columns(out, ["component"], titles, components)?;
    sums.slices.as_ref().map_or(Ok(()), |slices| slices.write_text(out, titles))
}
