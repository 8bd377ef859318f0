//! `latsum measure FILE...`.

mod chains;
mod csv_rows;
mod flow;
mod origin;
mod plot;
mod row;
mod summary;
mod table;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use latsum::io::Reader;
use latsum::{Backend, Ranks};

use self::flow::{Scales, Smoothing};
use self::row::Row;
use self::summary::Summary;
use crate::files::Files;
use crate::input::{Input, with_advice};
use crate::options::{Hardware, on_backend};
use crate::output::{printable, say, write_json_line};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Gauge configurations in any order: NERSC, ILDG, SciDAC, MILC, openQCD, HiRep or .npy
    #[arg(id = "file", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    hardware: Hardware,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    smoothing: Smoothing,

    /// Print a JSON object on a line for each file
    #[arg(long, conflicts_with = "csv")]
    json: bool,

    /// Print comma-separated values, with a row for each file
    #[arg(long)]
    csv: bool,

    /// Print only the means and errors of each ensemble, in place of the rows
    #[arg(long)]
    summary: bool,

    /// Leave the first N files of each chain out of the means and the plot, after any marked warm-up
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,

    /// Also draw the histories, and what the flow shows, in this file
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
    on_backend!(backends, backend => measure_all(arguments, backend, out))
}

fn measure_all(arguments: &Arguments, backend: &impl Backend, out: &mut impl Write) -> Result<()> {
    let Arguments { input, plot, smoothing, .. } = arguments;
    let (schedule, trace) = (smoothing.schedule()?, smoothing.trace());
    let ticks = 1 + schedule.map_or(0, |schedule| schedule.steps().len());
    let mut files = Files::new(&arguments.files, backend.ranks(), ticks as u64)?;
    // A closed pipe must neither hide a failure nor cost the plot.
    let (mut rows, mut printed) = (Vec::new(), Ok(()));
    files.for_each(
        |path| Reader::open_with(path, &input.options()).map_err(with_advice),
        |path, reader, bar| Row::measure(path, reader, backend, (schedule, trace), bar),
        |row| {
            if printed.is_ok() {
                printed = print(arguments, &row, rows.is_empty(), out);
            }
            rows.push(row);
            printed.is_ok() || plot.is_some()
        },
    )?;
    if !rows.is_empty() {
        let summaries: Vec<_> = chains::sort(&rows, arguments.skip)
            .into_iter()
            .map(|sorted| Summary::of(sorted, smoothing))
            .collect::<Result<_>>()?;
        printed = printed.and_then(|()| print_last(arguments, &rows, &summaries, out));
        plot.iter().try_for_each(|path| plot::write(path, &summaries))?;
    }
    files.check("measured").and(printed)
}

/// JSON and CSV are printed as they come, so that a job that is stopped leaves what it has done.
fn print(arguments: &Arguments, row: &Row, is_first: bool, out: &mut impl Write) -> Result<()> {
    match arguments {
        Arguments { summary: true, .. } => {}
        Arguments { json: true, .. } => write_json_line(out, row)?,
        Arguments { csv: true, .. } => csv_rows::write(out, row, is_first)?,
        _ => {}
    }
    Ok(out.flush()?)
}

/// What needs all the rows.
fn print_last(
    arguments: &Arguments,
    rows: &[Row],
    summaries: &[Summary<'_>],
    out: &mut impl Write,
) -> Result<()> {
    let &Arguments { json, csv, summary: is_summary, .. } = arguments;
    match rows {
        _ if !is_summary && (json || csv) => return Ok(()),
        [row] if !is_summary => table::write_one(out, row, &summaries[0])?,
        _ if json => summaries.iter().try_for_each(|summary| write_json_line(out, summary))?,
        _ if csv => csv_rows::write_summaries(out, summaries)?,
        _ => table::write(out, if is_summary { &[] } else { rows }, summaries)?,
    }
    out.flush()?;
    for summary in summaries {
        let doubts = summary.doubts().filter(|_| is_summary || rows.len() > 1).map(String::from);
        for doubt in doubts.chain(summary.scales.as_ref().and_then(Scales::doubt)) {
            say("note", printable(format_args!("{}: {doubt}", summary.name())));
        }
    }
    Ok(())
}
