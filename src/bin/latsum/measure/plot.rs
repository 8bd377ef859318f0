//! `--plot`: the history, with a panel for each observable.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use plotters::coord::Shift;
use plotters::prelude::*;

use super::row::{OBSERVABLES, Observable, Row};
use crate::output::printable;

const DRAWN: [&str; 5] =
    ["plaquette", "polyakov_loop_re", "polyakov_loop_im", "topological_charge", "energy_density"];
const WIDTH: u32 = 1000;
const PANEL_HEIGHT: u32 = 190;
const INK: RGBColor = RGBColor(31, 99, 168);

/// Beyond this, and at NaN, the search for ticks might not end.
const LARGEST_DRAWN: f64 = 1e100;

pub(super) fn write(path: &Path, rows: &[Row]) -> Result<()> {
    let mut svg = String::new();
    draw(SVGBackend::with_string(&mut svg, (WIDTH, DRAWN.len() as u32 * PANEL_HEIGHT)), rows)?;
    fs::write(path, svg).with_context(|| path.display().to_string())
}

fn draw(svg: SVGBackend<'_>, rows: &[Row]) -> Result<()> {
    let page = svg.into_drawing_area();
    page.fill(&WHITE)?;
    let [first, last] = [&rows[0], &rows[rows.len() - 1]]
        .map(|row| printable(Path::new(&row.file).file_name().unwrap_or_default().display()));
    let title = format!("Files 1 to {}: {first} to {last}", rows.len());
    let page = page.margin(8, 0, 0, 0).titled(&title, ("sans-serif", 18))?;
    let observables = OBSERVABLES.iter().filter(|observable| DRAWN.contains(&observable.name));
    for (panel, observable) in page.split_evenly((DRAWN.len(), 1)).iter().zip(observables) {
        draw_panel(panel, observable, rows)?;
    }
    Ok(page.present()?)
}

fn draw_panel(
    panel: &DrawingArea<SVGBackend<'_>, Shift>,
    observable: &Observable,
    rows: &[Row],
) -> Result<()> {
    let points: Vec<_> = ((1..).zip(rows.iter().map(observable.value)))
        .filter(|(_, value)| value.abs() < LARGEST_DRAWN)
        .collect();
    let values = span(points.iter().map(|point| point.1));
    let mut chart = (ChartBuilder::on(panel).caption(observable.name, ("sans-serif", 18)))
        .margin(8)
        .margin_right(30)
        .x_label_area_size(24)
        .y_label_area_size(110)
        .build_cartesian_2d(1..rows.len().max(2), values.clone())?;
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
    chart.draw_series(LineSeries::new(points, INK.filled()).point_size(2))?;
    Ok(())
}

/// The values with a margin, which is never so narrow that ticks look alike.
fn span(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    let [low, high] = [f64::min, f64::max].map(|pick| values.clone().reduce(pick).unwrap_or(0.0));
    let margin = (0.05 * (high - low)).max(1e-5 * high.abs()).max(1e-12);
    low - margin..high + margin
}
