//! `latsum sum FILE`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use latsum::io::Reader;
use latsum::{Backend, Complex32, Complex64, Field, Lanes, Lattice, Precision, Site};
use serde::Serialize;

use crate::demo;
use crate::options::Hardware;
use crate::output::{JsonReal, write_columns, write_json_line, write_table};
use crate::slices::Slices;

#[derive(Args)]
pub(crate) struct Arguments {
    /// A NERSC gauge configuration or a NumPy .npy array, recognised by content
    file: Option<PathBuf>,

    #[command(flatten)]
    hardware: Hardware,

    /// SIMD lanes of the layout: a power of two up to 64 [default: what suits the back end]
    #[arg(long, value_name = "N")]
    lanes: Option<usize>,

    /// How many of an array's last axes make the site object; the axis before them is x
    #[arg(long, value_name = "K", default_value_t = 0, requires = "file")]
    site_axes: usize,

    /// Also sum each slice along this axis: x, y, z, t, or a number from 0
    #[arg(long, value_name = "AXIS", value_parser = axis)]
    slices: Option<usize>,

    /// Print one JSON object on one line
    #[arg(long)]
    json: bool,
}

fn axis(text: &str) -> Result<usize, &'static str> {
    let named = ["x", "y", "z", "t"].iter().position(|name| name.eq_ignore_ascii_case(text));
    named.or(text.parse().ok()).ok_or("an axis is x, y, z, t, or a number from 0")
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

pub(crate) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let lanes = arguments.lanes.map_or(Lanes::Auto, Lanes::Count);
    let Some(path) = &arguments.file else {
        return demo::run(
            &arguments.hardware.open()?,
            lanes,
            arguments.slices,
            arguments.json,
            out,
        );
    };
    let reader = Reader::open(path)?.with_site_axes(arguments.site_axes).with_lanes(lanes);
    let source = Source::of(path, &reader);
    if reader.format() == "nersc" && !reader.has_checksum() {
        eprintln!("warning: {} has no checksum, so its data is not verified", path.display());
    }
    let backends = arguments.hardware.open()?;
    let sums = match backends.gpu {
        Some(gpu) => sum_file(reader, &gpu, arguments.slices)?,
        None => sum_file(reader, &backends.cpu.unwrap_or_default(), arguments.slices)?,
    };
    if arguments.json { write_json_line(out, &sums) } else { write_text(out, &source, &sums) }
}

fn sum_file<B: Backend>(reader: Reader, backend: &B, axis: Option<usize>) -> Result<Sums> {
    fn sum_as<S: Site, B: Backend>(
        reader: Reader,
        backend: &B,
        axis: Option<usize>,
    ) -> Result<Sums> {
        let field: Field<S, B> = reader.read(backend)?;
        Sums::of(&field, axis)
    }

    match (reader.precision(), reader.is_complex()) {
        (Precision::F32, false) => sum_as::<Vec<f32>, B>(reader, backend, axis),
        (Precision::F32, true) => sum_as::<Vec<Complex32>, B>(reader, backend, axis),
        (_, false) => sum_as::<Vec<f64>, B>(reader, backend, axis),
        (_, true) => sum_as::<Vec<Complex64>, B>(reader, backend, axis),
    }
}

/// What the text output says of the file.
struct Source<'a> {
    path: &'a Path,
    precision: Precision,
    is_complex: bool,
    has_checksum: bool,
}

impl<'a> Source<'a> {
    fn of(path: &'a Path, reader: &Reader) -> Self {
        let (is_complex, has_checksum) = (reader.is_complex(), reader.has_checksum());
        Self { path, precision: reader.precision(), is_complex, has_checksum }
    }
}

fn write_text(out: &mut impl Write, source: &Source<'_>, sums: &Sums) -> Result<()> {
    let (kind, parts) = if source.is_complex { ("complex", 2) } else { ("real", 1) };
    let dims: Vec<_> = sums.dims.iter().map(usize::to_string).collect();
    let checksum = if source.has_checksum { "verified" } else { "none in the file" };
    write_table(
        out,
        [
            ["file", &source.path.to_string_lossy()],
            ["checksum", checksum],
            ["lattice", &dims.join("x")],
            ["site", &format!("{} {kind}, {}", sums.sum.len() / parts, source.precision)],
            ["backend", sums.backend],
            ["norm2", &format!("{:?}", sums.norm2.0)],
        ],
    )?;

    let titles: &[&str] = if source.is_complex { &["re", "im"] } else { &["sum"] };
    let components = sums.sum.chunks(parts).enumerate().map(|(k, parts)| ([k], parts));
    write_columns(out, ["component"], titles, components)?;
    sums.slices.as_ref().map_or(Ok(()), |slices| slices.write_text(out, titles))
}
