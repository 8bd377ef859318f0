//! `latsum diff A B`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use latsum::io::{Format, Reader, path_text};
use latsum::{Backend, Difference, Lattice, Ranks, logbook};
use serde::Serialize;

use crate::input::{AnyField, by_precision, with_advice};
use crate::options::{Hardware, on_backend};
use crate::output::{JsonReal, printable, warn_of, write_json_line, write_table};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Two fields in any formats, or two logs
    #[arg(id = "file", value_names = ["A", "B"], num_args = 2, required = true, action = clap::ArgAction::Set)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    hardware: Hardware,

    #[command(flatten)]
    field: AnyField,

    /// Print one JSON object on one line
    #[arg(long)]
    json: bool,
}

/// What `--json` prints. Programs rely on these keys.
#[derive(Serialize)]
struct Verdict {
    equal: bool,
    #[serde(flatten)]
    found: Option<Found>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Found {
    Shapes {
        message: String,
    },
    Numbers {
        reals: usize,
        site: Vec<usize>,
        component: usize,
        values: [JsonReal; 2],
        ulps: JsonReal,
        relative_norm: JsonReal,
    },
    Calls {
        call: u64,
        operation: String,
        step: Option<String>,
        operands: Vec<String>,
        message: String,
    },
}

/// Tells whether they are equal.
pub(crate) fn run(arguments: &Arguments, world: &Ranks, out: &mut impl Write) -> Result<bool> {
    let paths = [&*arguments.files[0], &arguments.files[1]];
    let are_logs = paths.map(logbook::is_log);
    world.agree_on("which files are logs", format_args!("{are_logs:?}"))?;
    let found = if are_logs.contains(&true) {
        of_logs(paths)?
    } else {
        of_fields(arguments, paths, world)?
    };
    let verdict = Verdict { equal: found.is_none(), found };
    match &verdict.found {
        _ if arguments.json => write_json_line(out, &verdict)?,
        None => {}
        Some(Found::Shapes { message } | Found::Calls { message, .. }) => {
            writeln!(out, "{}", printable(message))?
        }
        Some(Found::Numbers { reals, site, component, values: [a, b], ulps, relative_norm }) => {
            write_table(
                out,
                [
                    ["reals that differ".into(), reals.to_string()],
                    ["the first".into(), format!("component {component} of the site {site:?}")],
                    [format!("in {}", printable(path_text(paths[0]))), format!("{:?}", a.0)],
                    [format!("in {}", printable(path_text(paths[1]))), format!("{:?}", b.0)],
                    ["largest distance".into(), format!("{} ulp", ulps.0)],
                    ["relative norm".into(), format!("{:.3e}", relative_norm.0)],
                ],
            )?
        }
    }
    Ok(verdict.equal)
}

fn of_logs([a, b]: [&Path; 2]) -> Result<Option<Found>> {
    Ok(logbook::compare(a, b)?.map(|found| {
        let message = found.to_string();
        let logbook::Divergence { call, operation, step, operands, .. } = found;
        Found::Calls { call, operation, step, operands, message }
    }))
}

fn of_fields(arguments: &Arguments, paths: [&Path; 2], world: &Ranks) -> Result<Option<Found>> {
    let ranks = &arguments.field.input.ranks(world)?;
    let [a, b] = &ranks.agree(open(&arguments.field, paths))?;
    let shape = |reader: &Reader| {
        format!("{} sites of {} reals", reader.geometry(), reader.reals_per_site())
    };
    if (a.geometry(), a.reals_per_site()) != (b.geometry(), b.reals_per_site()) {
        let [first, second] = paths.map(path_text);
        return Ok(Some(Found::Shapes {
            message: format!("{first} has {}, and {second} has {}", shape(a), shape(b)),
        }));
    }
    let found = on_backend!(world.agree(arguments.hardware.open(ranks))?, backend => compare(a, b, backend));
    let found = found.map_err(with_advice)?;
    [a, b].into_iter().filter(|_| ranks.rank() == 0).for_each(warn_of);
    Ok(found.map(|Difference { reals, site, component, values, ulps, relative_norm, .. }| {
        Found::Numbers {
            reals,
            site,
            component,
            values: values.map(JsonReal),
            ulps: JsonReal(ulps),
            relative_norm: JsonReal(relative_norm),
        }
    }))
}

/// An array does not say which of its axes are the lattice, but a file of any other format does.
fn open(field: &AnyField, paths: [&Path; 2]) -> Result<[Reader; 2]> {
    let [a, b] = paths.map(|path| field.open_among_others(path, None));
    let stated = [&a, &b].into_iter().flatten().find(|reader| reader.format() != Format::Npy);
    let lattice: Option<Vec<_>> = stated.map(|reader| reader.geometry().stored_extents().collect());
    let [a, b] = paths.map(|path| field.open_among_others(path, lattice.as_deref()));
    Ok([a?, b?])
}

fn compare(a: &Reader, b: &Reader, backend: &impl Backend) -> latsum::Result<Option<Difference>> {
    by_precision!(a, A => {
        let a = a.read::<Vec<A>, _>(backend)?;
        by_precision!(b, B => a.difference(&b.read::<Vec<B>, _>(backend)?))
    })
}
