//! `--csv`.

use std::io::Write;

use anyhow::Result;

use super::row::{LABELS, OBSERVABLES, Row};

pub(super) fn write(out: &mut impl Write, row: &Row, is_first: bool) -> Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    if is_first {
        csv.write_record(LABELS.into_iter().chain(OBSERVABLES.map(|observable| observable.name)))?;
    }
    let values = OBSERVABLES.map(|observable| format!("{:?}", (observable.value)(row)));
    csv.write_record(row.labels(as_text(&row.file)).into_iter().chain(values))?;
    Ok(out.write_all(&csv.into_inner()?)?)
}

/// A spreadsheet would take `=1+1` for a formula, and `0100` or `1-2` for a number or a date. With
/// `./` in front, such a name is text and still leads to the file.
fn as_text(path: &str) -> String {
    let is_plain = path.starts_with(|first: char| first.is_alphabetic() || "/_".contains(first))
        || ["./", "../"].iter().any(|folder| path.starts_with(folder));
    let is_value = path.parse::<f64>().is_ok() || path.to_lowercase().parse::<bool>().is_ok();
    if is_plain && !is_value { path.into() } else { format!("./{path}") }
}
