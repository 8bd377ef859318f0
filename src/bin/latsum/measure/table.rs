//! The table that people read.

use std::io::Write;

use anyhow::Result;

use super::flow::Scales;
use super::row::{CHARGE_SQUARED, LABELS, Row};
use super::summary::{Estimate, Summary};
use crate::output::{printable, table, write_table};

/// There is room for every digit.
pub(super) fn write_one(out: &mut impl Write, row: &Row, summary: &Summary<'_>) -> Result<()> {
    let labels = LABELS.into_iter().zip(row.labels(printable(&row.file)));
    let values = row.observables().iter().map(|column| {
        (if column.has_time() { column.name } else { "unflowed_charge" }, (column.value)(row))
    });
    let scales = summary.scales.iter().flat_map(|scales| {
        let found = Scales::NAMES
            .into_iter()
            .zip(scales.found)
            .filter_map(|(name, scale)| Some((name, scale?.values()[0])));
        [("flow_time", scales.time)].into_iter().chain(found)
    });
    let numbers = values.chain(scales).map(|(name, value)| (name, format!("{value:?}")));
    write_table(out, labels.chain(numbers).map(|(name, text)| [name.into(), text]))
}

/// The rows, if there are any, and then each summary under its heading, all in the same columns.
pub(super) fn write(out: &mut impl Write, rows: &[Row], summaries: &[Summary<'_>]) -> Result<()> {
    let columns: Vec<_> = summaries[0].estimates.iter().map(|(column, _)| column).collect();
    let shown = if rows.is_empty() { 1 } else { LABELS.len() };
    let line = |labels: [String; 4], cell: &dyn Fn(usize) -> String| {
        let cells = (0..columns.len())
            .map(|k| format!("{:>1$}", cell(k), columns[k].title.chars().count().max(11)));
        labels.into_iter().take(shown).chain(cells).collect::<Vec<_>>()
    };
    let titles = LABELS.map(|title| if rows.is_empty() { "" } else { title }.into());
    let heading = line(titles, &|k| columns[k].title.into());
    let history = rows
        .iter()
        .map(|row| line(row.labels(printable(&row.file)), &|k| number((columns[k].value)(row))));
    let estimates = summaries.iter().flat_map(|summary| {
        Estimate::NAMES.into_iter().enumerate().map(move |(part, name)| {
            line([name, "", "", ""].map(String::from), &|k| match (summary.estimates[k], name) {
                ((column, _), "tau_int") if !column.has_time() => "-".into(),
                ((_, estimate), "tau_int") => format!("{:.2}", estimate.values()[part]),
                ((_, estimate), _) => number(estimate.values()[part]),
            })
        })
    });

    let text = table([heading].into_iter().chain(history).chain(estimates));
    let mut lines = text.lines();
    lines.by_ref().take(1 + rows.len()).try_for_each(|line| writeln!(out, "{line}"))?;
    for summary in summaries {
        writeln!(out, "\n{}", printable(summary.heading()))?;
        lines.by_ref().take(Estimate::NAMES.len()).try_for_each(|line| writeln!(out, "{line}"))?;
        write_scales(out, summary)?;
    }
    Ok(())
}

fn write_scales(out: &mut impl Write, summary: &Summary<'_>) -> Result<()> {
    let Some(Scales { time, found: [t0, w0], .. }) = summary.scales else { return Ok(()) };
    let charge = (format!("<Q²> at t = {time:?}"), summary.estimate(&CHARGE_SQUARED));
    let rows =
        [("t0/a²".into(), t0), ("w0/a".into(), w0), charge].map(|(name, estimate)| match estimate
            .map(|own| own.values())
        {
            Some([mean, error, tau]) => {
                [name, format!("{} ± {}, tau_int {tau:.2}", number(mean), number(error))]
            }
            None => [name, "not found".into()],
        });
    write_table(out, rows)
}

fn number(value: f64) -> String {
    if value == 0.0 || (1e-5..1e5).contains(&value.abs()) {
        format!("{value:.8}")
    } else {
        format!("{value:.4e}")
    }
}
