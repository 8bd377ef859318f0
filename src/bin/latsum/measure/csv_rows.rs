//! `--csv`.

use std::io::Write;

use anyhow::Result;

use super::flow::Scales;
use super::origin::{PARAMETERS, Parameter};
use super::row::{LABELS, Row};
use super::summary::{Estimate, Summary};

pub(super) fn write(out: &mut impl Write, row: &Row, is_first: bool) -> Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    if is_first {
        csv.write_record(
            LABELS.into_iter().chain(row.observables().iter().map(|observable| observable.name)),
        )?;
    }
    let values =
        row.observables().iter().map(|observable| format!("{:?}", (observable.value)(row)));
    csv.write_record(row.labels(as_text(&row.file)).into_iter().chain(values))?;
    Ok(out.write_all(&csv.into_inner()?)?)
}

pub(super) fn write_summaries(out: &mut impl Write, summaries: &[Summary<'_>]) -> Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    let labels = ["files", "replicas", "dims", "colours"]
        .into_iter()
        .chain(PARAMETERS.map(|(name, _)| name));
    let names = columns(&summaries[0])
        .flat_map(|(name, _)| Estimate::NAMES.map(|part| format!("{name}_{part}")));
    csv.write_record(labels.map(String::from).chain(names))?;
    for summary @ Summary { sorted, .. } in summaries {
        let labels = [
            sorted.files().to_string(),
            sorted.replicas.len().to_string(),
            summary.dims(),
            sorted.ensemble.colours.to_string(),
        ];
        let parameters = sorted.ensemble.parameters.iter().map(|parameter| match parameter {
            Some(Parameter::Text(text)) if !is_text(text) => format!("'{text}"),
            other => other.as_ref().map_or(String::new(), Parameter::to_string),
        });
        let values = columns(summary)
            .flat_map(|(_, estimate)| estimate.values())
            .map(|value| format!("{value:?}"));
        csv.write_record(labels.into_iter().chain(parameters).chain(values))?;
    }
    Ok(out.write_all(&csv.into_inner()?)?)
}

fn columns(summary: &Summary<'_>) -> impl Iterator<Item = (&'static str, Estimate)> {
    let scales =
        summary.scales.iter().flat_map(|scales| Scales::NAMES.into_iter().zip(scales.found));
    let scales = scales.map(|(name, found)| (name, found.unwrap_or(Estimate::of_mean(f64::NAN))));
    summary
        .estimates
        .iter()
        .map(|(observable, estimate)| (observable.name, *estimate))
        .chain(scales)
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
