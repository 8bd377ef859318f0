//! The table that people read.

use std::io::Write;

use anyhow::Result;

use super::row::{LABELS, OBSERVABLES, Row};
use super::summary::{Estimate, Summary};
use crate::output::{printable, table, write_table};

/// There is room for every digit.
pub(super) fn write_one(out: &mut impl Write, row: &Row) -> Result<()> {
    let labels = LABELS.into_iter().zip(row.labels(printable(&row.file)));
    let values = OBSERVABLES.map(|column| (column.name, format!("{:?}", (column.value)(row))));
    write_table(out, labels.chain(values).map(|(name, text)| [name.into(), text]))
}

/// The rows, if there are any, and then each summary under its heading, all in the same columns.
pub(super) fn write(out: &mut impl Write, rows: &[Row], summaries: &[Summary<'_>]) -> Result<()> {
    let shown = if rows.is_empty() { 1 } else { LABELS.len() };
    let line = |labels: [String; 4], cells: [String; 8]| {
        labels
            .into_iter()
            .take(shown)
            .chain(cells.map(|cell| format!("{cell:>11}")))
            .collect::<Vec<_>>()
    };
    let titles = LABELS.map(|title| if rows.is_empty() { "" } else { title }.into());
    let heading = line(titles, OBSERVABLES.map(|column| column.short_name.into()));
    let history = rows.iter().map(|row| {
        line(
            row.labels(printable(&row.file)),
            OBSERVABLES.map(|column| number((column.value)(row))),
        )
    });
    let estimates = summaries.iter().flat_map(|summary| {
        Estimate::NAMES.into_iter().enumerate().map(move |(k, name)| {
            let values = summary.estimates.each_ref().map(|estimate| estimate.values()[k]);
            let cell =
                |value| if name == "tau_int" { format!("{value:.2}") } else { number(value) };
            line([name, "", "", ""].map(String::from), values.map(cell))
        })
    });

    let text = table([heading].into_iter().chain(history).chain(estimates));
    let mut lines = text.lines();
    lines.by_ref().take(1 + rows.len()).try_for_each(|line| writeln!(out, "{line}"))?;
    for summary in summaries {
        writeln!(out, "\n{}", printable(summary.heading()))?;
        lines.by_ref().take(Estimate::NAMES.len()).try_for_each(|line| writeln!(out, "{line}"))?;
    }
    Ok(())
}

fn number(value: f64) -> String {
    if value == 0.0 || (1e-5..1e5).contains(&value.abs()) {
        format!("{value:.8}")
    } else {
        format!("{value:.4e}")
    }
}
