//! `latsum fingerprint FILE...`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use latsum::io::{Reader, path_text};
use latsum::{Backend, Lattice, Ranks};
use serde::Serialize;

use crate::files::Files;
use crate::input::{AnyField, by_precision, with_advice};
use crate::options::{Hardware, on_backend};
use crate::output::{printable, write_json_line};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Fields, in any formats
    #[arg(id = "file", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    hardware: Hardware,

    #[command(flatten)]
    field: AnyField,

    /// Print a JSON object on a line for each file
    #[arg(long)]
    json: bool,
}

/// What `--json` prints. Programs rely on these keys.
#[derive(Serialize)]
struct Row {
    file: String,
    fingerprint: String,
}

pub(crate) fn run(arguments: &Arguments, world: &Ranks, out: &mut impl Write) -> Result<()> {
    let ranks = &arguments.field.input.ranks(world)?;
    let (mut files, mut printed) = (Files::new(&arguments.files, ranks, 1)?, Ok(()));
    on_backend!(world.agree(arguments.hardware.open(ranks))?, backend => files.for_each(
        |path| arguments.field.open_among_others(path, None),
        |path, reader, _| Ok(Row { file: path_text(path), fingerprint: of_file(reader, backend)? }),
        |row| {
            printed = print(&row, arguments.json, out);
            printed.is_ok()
        },
    ))?;
    files.check("read").and(printed)
}

fn of_file(reader: &Reader, backend: &impl Backend) -> Result<String> {
    let found =
        by_precision!(reader, T => reader.read::<Vec<T>, _>(backend).and_then(|x| x.fingerprint()));
    Ok(found.map_err(with_advice)?.to_string())
}

fn print(row: &Row, is_json: bool, out: &mut impl Write) -> Result<()> {
    if is_json {
        write_json_line(out, row)?;
    } else {
        writeln!(out, "{}  {}", row.fingerprint, printable(&row.file))?;
    }
    Ok(out.flush()?)
}
