//! Tables, JSON and errors.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use comfy_table::{Table, presets};
use latsum::io::Reader;
use serde::{Serialize, Serializer};

/// A number in shortest round-trip form. JSON has no NaN or infinity, so those become strings.
#[derive(Clone, Copy)]
pub(crate) struct JsonReal(pub(crate) f64);

impl Serialize for JsonReal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            f64::INFINITY => serializer.serialize_str("Infinity"),
            f64::NEG_INFINITY => serializer.serialize_str("-Infinity"),
            value if value.is_nan() => serializer.serialize_str("NaN"),
            value => serializer.serialize_f64(value),
        }
    }
}

/// Escapes what would act on a terminal, or has no place in XML.
pub(crate) fn printable(text: impl Display) -> String {
    let escaped = |c: char| match c {
        '\0'..' ' | '\x7f'..'\u{a0}' | '\u{fffe}' | '\u{ffff}' => c.escape_default().to_string(),
        _ => c.to_string(),
    };
    text.to_string().chars().map(escaped).collect()
}

pub(crate) fn report(error: &anyhow::Error) {
    // A compiler's log has lines of its own.
    let lines: Vec<_> = format!("{error:#}").split('\n').map(printable).collect();
    say("error", lines.join("\n"));
}

/// Writes to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub(crate) fn say(kind: &str, message: impl Display) {
    _ = writeln!(io::stderr(), "{kind}: {message}");
}

pub(crate) fn warn_of(reader: &Reader) {
    reader.warnings().iter().for_each(|warning| say("warning", printable(warning)));
}

pub(crate) fn write_json_line(out: &mut impl Write, object: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, object).map_err(io::Error::from)?;
    Ok(writeln!(out)?)
}

pub(crate) fn write_table(
    out: &mut impl Write,
    rows: impl IntoIterator<Item = impl Into<comfy_table::Row>>,
) -> Result<()> {
    Ok(writeln!(out, "{}", table(rows))?)
}

pub(crate) fn table(rows: impl IntoIterator<Item = impl Into<comfy_table::Row>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// An empty line, and then rows of indices and numbers. There may be too many to hold as text.
pub(crate) fn write_columns<'a, const INDICES: usize>(
    out: &mut impl Write,
    index_titles: [&str; INDICES],
    titles: &[&str],
    rows: impl Iterator<Item = ([usize; INDICES], &'a [JsonReal])>,
) -> Result<()> {
    write!(out, "\n{}", index_titles.map(|title| format!("{title:>9}")).join("  "))?;
    titles.iter().try_for_each(|title| write!(out, "  {title:>24}"))?;
    for (indices, numbers) in rows {
        write!(out, "\n{}", indices.map(|index| format!("{index:>9}")).join("  "))?;
        numbers.iter().try_for_each(|number| write!(out, "  {:>24?}", number.0))?;
    }
    Ok(writeln!(out)?)
}
