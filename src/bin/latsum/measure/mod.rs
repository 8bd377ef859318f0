//! `latsum measure FILE...`.

mod csv_rows;
mod plot;
mod row;
mod table;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use latsum::io::Reader;
use latsum::{Backend, RankError, Ranks};

use self::row::Row;
use crate::input::{Input, with_advice};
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
        ensure!(is_svg, "the name must end in .svg");
        let folder = Path::new(".").join(&path).with_file_name(".");
        ensure!(folder.is_dir(), "its folder does not exist");
        Ok(path)
    })
}

pub(crate) fn run(arguments: &Arguments, world: &Ranks, out: &mut impl Write) -> Result<()> {
    let backends = world
        .agree(arguments.input.ranks(world).and_then(|ranks| arguments.hardware.open(&ranks)))?;
    let Outcome { rows, failures, mut printed } = match backends.gpu {
        Some(gpu) => measure_all(arguments, &gpu, out)?,
        None => measure_all(arguments, &backends.cpu.unwrap_or_default(), out)?,
    };
    if !rows.is_empty() {
        if !arguments.json && !arguments.csv {
            printed = table::write(out, &rows);
        }
        arguments.plot.iter().try_for_each(|path| plot::write(path, &rows))?;
    }
    ensure!(failures == 0, "{failures} of {} files could not be measured", arguments.files.len());
    printed
}

struct Outcome {
    rows: Vec<Row>,
    failures: usize,
    /// A closed pipe must neither hide a failure nor cost the plot.
    printed: Result<()>,
}

fn measure_all(
    arguments: &Arguments,
    backend: &impl Backend,
    out: &mut impl Write,
) -> Result<Outcome> {
    let Arguments { files, input, plot, .. } = arguments;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left  {wide_msg}")?;
    let (ranks, is_first) = (backend.ranks(), backend.ranks().rank() == 0);
    let bar = if is_first { ProgressBar::new(files.len() as u64) } else { ProgressBar::hidden() };
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    let (mut rows, mut failures, mut printed) = (Vec::new(), 0, Ok(()));
    for path in files {
        bar.set_message(printable(path.display()));
        let reader = ranks.agree(Reader::open_with(path, &input.options()).map_err(with_advice));
        match reader.and_then(|reader| Ok((Row::measure(path, &reader, backend)?, reader))) {
            // Rank 0 keeps the rows, and reports for all.
            Ok(_) if !is_first => {}
            Ok((row, reader)) => bar.suspend(|| {
                row.warn_of_doubts(path, &reader, input);
                if printed.is_ok() {
                    printed = print(arguments, &row, rows.is_empty(), out);
                }
                rows.push(row);
            }),
            Err(error) if files.len() == 1 || ends_the_job(&error) => return Err(error),
            Err(error) => {
                if is_first {
                    bar.suspend(|| report(&error));
                }
                failures += 1;
            }
        }
        if printed.is_err() && plot.is_none() {
            break;
        }
        bar.inc(1);
    }
    Ok(Outcome { rows, failures, printed })
}

/// Whether the ranks could not measure another file together.
fn ends_the_job(error: &anyhow::Error) -> bool {
    let is_final = |cause: &RankError| !matches!(cause, RankError::Failed { .. });
    matches!(error.downcast_ref(), Some(latsum::Error::Ranks(cause)) if is_final(cause))
}

/// JSON and CSV are printed as they come, so that a job that is stopped leaves what it has done.
fn print(arguments: &Arguments, row: &Row, is_first: bool, out: &mut impl Write) -> Result<()> {
    if arguments.json {
        write_json_line(out, row)?;
    } else if arguments.csv {
        csv_rows::write(out, row, is_first)?;
    }
    Ok(out.flush()?)
}
