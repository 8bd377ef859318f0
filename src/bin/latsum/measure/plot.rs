//! `--plot`: the history of each chain, with a panel for each observable.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use latsum::io::path_text;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::row::{OBSERVABLES, Observable, Row};
use super::summary::Summary;
use crate::output::printable;

const DRAWN: [&str; 5] =
    ["plaquette", "polyakov_loop_re", "polyakov_loop_im", "topological_charge", "energy_density"];
const WIDTH: u32 = 1000;
const PANEL_HEIGHT: u32 = 190;
const LEGEND_LINE_HEIGHT: u32 = 20;

/// The chains take these in turn.
const INKS: [RGBColor; 6] = [
    RGBColor(31, 99, 168),
    RGBColor(213, 94, 0),
    RGBColor(0, 140, 100),
    RGBColor(170, 70, 150),
    RGBColor(160, 130, 0),
    RGBColor(70, 70, 70),
];

/// Beyond this, and at NaN, the search for ticks might not end.
const LARGEST_DRAWN: f64 = 1e100;

struct Line<'a> {
    rows: &'a [&'a Row],
    ink: RGBColor,
    legend: String,
}

pub(super) fn write(path: &Path, summaries: &[Summary<'_>]) -> Result<()> {
    let chains = summaries
        .iter()
        .flat_map(|summary| summary.sorted.replicas.iter().map(move |rows| (summary, rows)));
    let lines: Vec<_> = (chains.zip(INKS.into_iter().cycle()))
        .map(|((summary, rows), ink)| {
            let [first, last] = [rows[0], rows[rows.len() - 1]]
                .map(|row| Path::new(&row.file).file_name().unwrap_or_default().display());
            let legend =
                format!("{}. Files 1 to {}: {first} to {last}", summary.name(), rows.len());
            Line { rows, ink, legend: printable(legend) }
        })
        .collect();
    let mut svg = String::new();
    let legend_height = (lines.len() as u32 + 1) * LEGEND_LINE_HEIGHT;
    let size = (WIDTH, legend_height + DRAWN.len() as u32 * PANEL_HEIGHT);
    draw(SVGBackend::with_string(&mut svg, size), &lines, legend_height)?;
    latsum::internal::replace_file(path, svg.as_bytes()).with_context(|| path_text(path))
}

fn draw(svg: SVGBackend<'_>, lines: &[Line<'_>], legend_height: u32) -> Result<()> {
    let page = svg.into_drawing_area();
    page.fill(&WHITE)?;
    let (legend, panels) = page.split_vertically(legend_height);
    for (top, line) in (10..).step_by(LEGEND_LINE_HEIGHT as usize).zip(lines) {
        let font = ("sans-serif", 16).into_font().color(&line.ink);
        legend.draw_text(&line.legend, &font, (20, top))?;
    }
    let observables = OBSERVABLES.iter().filter(|observable| DRAWN.contains(&observable.name));
    for (panel, observable) in panels.split_evenly((DRAWN.len(), 1)).iter().zip(observables) {
        draw_panel(panel, observable, lines)?;
    }
    Ok(page.present()?)
}

fn draw_panel(
    panel: &DrawingArea<SVGBackend<'_>, Shift>,
    observable: &Observable,
    lines: &[Line<'_>],
) -> Result<()> {
    let points = |line: &Line<'_>| -> Vec<_> {
        let all = (1..).zip(line.rows.iter().copied().map(observable.value));
        all.filter(|(_, value)| value.abs() < LARGEST_DRAWN).collect()
    };
    let values = span(lines.iter().flat_map(points).map(|point| point.1));
    let longest = lines.iter().map(|line| line.rows.len()).fold(2, usize::max);
    let mut chart = (ChartBuilder::on(panel).caption(observable.name, ("sans-serif", 18)))
        .margin(8)
        .margin_right(30)
        .x_label_area_size(24)
        .y_label_area_size(110)
        .build_cartesian_2d(1..longest, values.clone())?;
    // Ticks come with rounding errors, which would show most at zero.
    let is_zero = |tick: f64| tick.abs() < 1e-9 * (values.end - values.start);
    let label = |&tick: &f64| format!("{:?}", if is_zero(tick) { 0.0 } else { tick as f32 });
    // Asked for no light lines on an integer axis, plotters 0.3.7 never returns.
    (chart
        .configure_mesh()
        .max_light_lines(1)
        .light_line_style(TRANSPARENT)
        .label_style(("sans-serif", 14)))
    .y_labels(6)
    .y_label_formatter(&label)
    .draw()?;
    for line in lines {
        chart.draw_series(LineSeries::new(points(line), line.ink.filled()).point_size(2))?;
    }
    Ok(())
}

/// The values with a margin, which is never so narrow that ticks look alike.
fn span(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    let [low, high] = [f64::min, f64::max].map(|pick| values.clone().reduce(pick).unwrap_or(0.0));
    let margin = (0.05 * (high - low)).max(1e-5 * high.abs()).max(1e-12);
    low - margin..high + margin
}
