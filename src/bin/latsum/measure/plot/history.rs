//! An observable along each chain, over its ensemble's mean and error.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

use super::chart::{self, BAND, Panel, is_drawn, span};
use crate::measure::chains::trajectories;
use crate::measure::row::{FLOWED_CHARGE, Observable, Row, UNFLOWED_CHARGE};
use crate::measure::summary::Summary;
use crate::output::printable;

const ALWAYS_DRAWN: [&str; 4] =
    ["plaquette", "polyakov_loop_re", "polyakov_loop_im", "energy_density"];

/// The chains take these in turn.
const INKS: [RGBColor; 6] = [
    RGBColor(31, 99, 168),
    RGBColor(213, 94, 0),
    RGBColor(0, 140, 100),
    RGBColor(170, 70, 150),
    RGBColor(160, 130, 0),
    RGBColor(70, 70, 70),
];

/// One chain.
pub(super) struct Line<'a> {
    pub(super) summary: &'a Summary<'a>,
    /// Whether it is the first of its ensemble.
    pub(super) is_first: bool,
    pub(super) ink: RGBColor,
    pub(super) legend: String,
    rows: &'a [&'a Row],
    trajectories: Option<Vec<u128>>,
}

impl<'a> Line<'a> {
    pub(super) fn all(summaries: &'a [Summary<'a>]) -> Vec<Self> {
        let chains = summaries.iter().flat_map(|summary| {
            summary.sorted.replicas.iter().enumerate().map(move |chain| (summary, chain))
        });
        let line =
            |((summary, (number, rows)), ink): ((&'a Summary<'a>, (usize, &'a Vec<&Row>)), _)| {
                let [first, last] = [rows[0], rows[rows.len() - 1]]
                    .map(|row| Path::new(&row.file).file_name().unwrap_or_default().display());
                let legend = printable(format_args!(
                    "{}. Files 1 to {}: {first} to {last}",
                    summary.name(),
                    rows.len()
                ));
                Self {
                    summary,
                    is_first: number == 0,
                    ink,
                    legend,
                    rows,
                    trajectories: trajectories(rows),
                }
            };
        chains.zip(INKS.into_iter().cycle()).map(line).collect()
    }
}

/// The flowed charge takes the place of the unflowed one.
pub(super) fn drawn(summary: &Summary<'_>) -> Vec<&'static Observable> {
    let charge = if summary.scales.is_some() { FLOWED_CHARGE.name } else { UNFLOWED_CHARGE.name };
    let all = summary.estimates.iter().map(|&(observable, _)| observable);
    all.filter(|observable| observable.name == charge || ALWAYS_DRAWN.contains(&observable.name))
        .collect()
}

pub(super) fn draw(panel: &Panel<'_>, observable: &Observable, lines: &[Line<'_>]) -> Result<()> {
    let has_numbers = lines.iter().all(|line| line.trajectories.is_some());
    let points = |line: &Line<'_>| -> Vec<_> {
        let place = |k: usize| {
            line.trajectories
                .as_ref()
                .filter(|_| has_numbers)
                .map_or(k as f64 + 1.0, |numbers| numbers[k] as f64)
        };
        let all = line.rows.iter().enumerate().map(|(k, row)| (place(k), (observable.value)(row)));
        all.filter(|&(_, value)| is_drawn(value)).collect()
    };
    let band = |line: &Line<'_>| {
        let [mean, error, _] =
            line.summary.estimate(observable).filter(|_| line.is_first)?.values();
        Some([mean - error, mean, mean + error])
            .filter(|band| band.iter().all(|&value| is_drawn(value)))
    };
    let x = span(lines.iter().flat_map(points).flat_map(|(x, _)| [x - 0.5, x + 0.5]));
    let y = span(
        lines
            .iter()
            .flat_map(points)
            .map(|(_, y)| y)
            .chain(lines.iter().filter_map(band).flatten()),
    );
    let titles = [observable.title, if has_numbers { "trajectory" } else { "file" }];
    let mut chart = chart::new(panel, titles, [x.clone(), y], 110)?;
    for line in lines {
        chart
            .draw_series(LineSeries::new(points(line), line.ink.mix(0.8).filled()).point_size(2))?;
    }
    for (line, [low, mean, high]) in lines.iter().filter_map(|line| Some((line, band(line)?))) {
        chart.draw_series([Rectangle::new(
            [(x.start, low), (x.end, high)],
            line.ink.mix(BAND).filled(),
        )])?;
        chart.draw_series(LineSeries::new([(x.start, mean), (x.end, mean)], line.ink))?;
    }
    Ok(())
}
