//! `--csv`.

use std::io::Write;

use anyhow::Result;

use super::origin::{PARAMETERS, Parameter};
use super::row::{LABELS, OBSERVABLES, Row};
use super::summary::{Estimate, Summary};

pub(super) fn write(out: &mut impl Write, row: &Row, is_first: bool) -> Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    if is_first {
        csv.write_record(LABELS.into_iter().chain(OBSERVABLES.map(|observable| observable.name)))?;
    }
    let values = OBSERVABLES.map(|observable| format!("{:?}", (observable.value)(row)));
    csv.write_record(row.labels(as_text(&row.file)).into_iter().chain(values))?;
    Ok(out.write_all(&csv.into_inner()?)?)
}

pub(super) fn write_summaries(out: &mut impl Write, summaries: &[Summary<'_>]) -> Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    let labels = ["files", "replicas", "dims"].into_iter().chain(PARAMETERS.map(|(name, _)| name));
    let estimates = OBSERVABLES
        .iter()
        .flat_map(|column| Estimate::NAMES.map(|part| format!("{}_{part}", column.name)));
    csv.write_record(labels.map(String::from).chain(estimates))?;
    for summary in summaries {
        let Summary { sorted, estimates } = summary;
        let labels =
            [sorted.files().to_string(), sorted.replicas.len().to_string(), summary.dims()];
        let parameters = sorted.ensemble.parameters.iter().map(|parameter| match parameter {
            Some(Parameter::Text(text)) if !is_text(text) => format!("'{text}"),
            other => other.as_ref().map_or(String::new(), Parameter::to_string),
        });
        let values = estimates.iter().flat_map(Estimate::values).map(|value| format!("{value:?}"));
        csv.write_record(labels.into_iter().chain(parameters).chain(values))?;
    }
    Ok(out.write_all(&csv.into_inner()?)?)
}

/// A spreadsheet would take `=1+1` for a formula, and `0100` or `1-2` for a number or a date.
fn is_text(cell: &str) -> bool {
    let is_plain = cell.starts_with(|first: char| first.is_alphabetic() || "/_".contains(first))
        || ["./", "../"].iter().any(|folder| cell.starts_with(folder));
    is_plain && cell.parse::<f64>().is_err() && cell.to_lowercase().parse::<bool>().is_err()
}

/// With `./` in front, any name is text and still leads to the file.
fn as_text(path: &str) -> String {
    if is_text(path) { path.into() } else { format!("./{path}") }
}
