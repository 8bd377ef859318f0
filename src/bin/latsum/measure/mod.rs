//! `latsum measure FILE...`.

mod csv_rows;
mod plot;
mod row;
mod table;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use latsum::Backend;
use latsum::io::Reader;

use self::row::Row;
use crate::input::{Input, warn_of, with_advice};
use crate::options::Hardware;
use crate::output::{printable, report, write_json_line};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Gauge configurations in the order of their chain: NERSC, ILDG, SciDAC, MILC, openQCD or .npy
    #[arg(id = "file", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    hardware: Hardware,

    #[command(flatten)]
    input: Input,

    /// Print a JSON object on a line for each file
    #[arg(long, conflicts_with = "csv")]
    json: bool,

    /// Print comma-separated values, with a row for each file
    #[arg(long)]
    csv: bool,

    /// Also draw the history in this file
    #[arg(long, value_name = "OUT.svg", value_parser = svg_path())]
    plot: Option<PathBuf>,
}

/// Without this, `--plot conf.*` would overwrite the first configuration.
fn svg_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| {
        let is_svg = path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("svg"));
        if is_svg { Ok(path) } else { Err("the name must end in .svg") }
    })
}

pub(crate) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let backends = arguments.hardware.open()?;
    let rows = match backends.gpu {
        Some(gpu) => measure_all(arguments, &gpu, out)?,
        None => measure_all(arguments, &backends.cpu.unwrap_or_default(), out)?,
    };
    let files = arguments.files.len();
    if !rows.is_empty() {
        if !arguments.json && !arguments.csv {
            table::write(out, &rows)?;
        }
        arguments.plot.iter().try_for_each(|path| plot::write(path, &rows))?;
    }
    ensure!(rows.len() == files, "{} of {files} files could not be measured", files - rows.len());
    Ok(())
}

/// Prints JSON and CSV as they come, so that a job that is stopped leaves what it has done.
fn measure_all(
    arguments: &Arguments,
    backend: &impl Backend,
    out: &mut impl Write,
) -> Result<Vec<Row>> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left  {wide_msg}")?;
    let bar = ProgressBar::new(arguments.files.len() as u64).with_style(style);
    let (options, mut rows) = (arguments.input.options(), Vec::new());
    for path in bar.wrap_iter(arguments.files.iter()) {
        bar.set_message(printable(path.display()));
        let reader = Reader::open_with(path, &options).map_err(with_advice);
        let outcome = reader.and_then(|reader| Ok((Row::measure(path, &reader, backend)?, reader)));
        bar.suspend(|| -> Result<()> {
            let Ok((row, reader)) = outcome.inspect_err(report) else { return Ok(()) };
            warn_of(row.checksum, path, &reader);
            if arguments.json {
                write_json_line(out, &row)?;
            } else if arguments.csv {
                csv_rows::write(out, &row, rows.is_empty())?;
            }
            rows.push(row);
            Ok(out.flush()?)
        })?;
    }
    bar.finish_and_clear();
    Ok(rows)
}
