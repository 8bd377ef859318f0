//! The table that people read.

use std::io::Write;

use anyhow::Result;
use latsum::qcd::{Average, average};

use super::row::{LABELS, OBSERVABLES, Row};
use crate::output::{printable, say, write_table};

/// In a shorter chain, counted in autocorrelation times, errors are likely to be too small.
const LONG_CHAIN: f64 = 40.0;

pub(super) fn write(out: &mut impl Write, rows: &[Row]) -> Result<()> {
    if let [row] = rows { write_one(out, row) } else { write_history(out, rows) }
}

/// There is room for every digit.
fn write_one(out: &mut impl Write, row: &Row) -> Result<()> {
    let labels = LABELS.into_iter().zip(row.labels(printable(&row.file)));
    let values = OBSERVABLES.map(|column| (column.name, format!("{:?}", (column.value)(row))));
    write_table(out, labels.chain(values).map(|(name, text)| [name.into(), text]))
}

fn write_history(out: &mut impl Write, rows: &[Row]) -> Result<()> {
    let line = |labels: [String; 4], cells: [String; 8]| {
        labels.into_iter().chain(cells.map(|cell| format!("{cell:>11}"))).collect::<Vec<_>>()
    };
    let heading =
        line(LABELS.map(String::from), OBSERVABLES.map(|column| column.short_name.into()));
    let history = rows.iter().map(|row| {
        line(
            row.labels(printable(&row.file)),
            OBSERVABLES.map(|column| number((column.value)(row))),
        )
    });

    let series = OBSERVABLES.map(|column| rows.iter().map(column.value).collect::<Vec<_>>());
    let averages = series.iter().map(|series| average(series)).collect::<Result<Vec<_>, _>>()?;
    let summary = |title: &str, cell: fn(&Average) -> String| {
        line([title, "", "", ""].map(String::from), std::array::from_fn(|k| cell(&averages[k])))
    };
    let summaries = [
        summary("mean", |average| number(average.mean)),
        summary("error", |average| number(average.error)),
        summary("tau_int", |average| format!("{:.2}", average.autocorrelation_time)),
    ];
    write_table(out, [heading].into_iter().chain(history).chain(summaries))?;

    out.flush()?;
    doubts(rows, &averages).for_each(|doubt| say("note", doubt));
    Ok(())
}

fn number(value: f64) -> String {
    if value == 0.0 || (1e-5..1e5).contains(&value.abs()) {
        format!("{value:.8}")
    } else {
        format!("{value:.4e}")
    }
}

/// Reasons not to trust the last lines.
fn doubts(rows: &[Row], averages: &[Average]) -> impl Iterator<Item = &'static str> {
    let is_slow = |average: &Average| LONG_CHAIN * average.autocorrelation_time > rows.len() as f64;
    [
        (rows.iter().any(|row| row.dims != rows[0].dims), "the means mix different lattices"),
        (averages.iter().any(is_slow), "with so few independent files, the errors are rough"),
        (
            is_in_alphabetical_disorder(rows),
            "the files' numbers are out of order, which hides autocorrelation; try $(ls -v ...)",
        ),
    ]
    .into_iter()
    .filter_map(|(applies, doubt)| applies.then_some(doubt))
}

/// A shell puts conf.100 before conf.20.
fn is_in_alphabetical_disorder(rows: &[Row]) -> bool {
    let without_digits = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    rows.array_windows().any(|[Row { file: a, .. }, Row { file: b, .. }]| {
        a < b && a.len() > b.len() && without_digits(a) == without_digits(b)
    })
}
