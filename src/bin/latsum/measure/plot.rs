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
    let points: Vec<_> = (rows.iter().map(observable.value).enumerate())
        .filter(|(_, value)| value.abs() < LARGEST_DRAWN)
        .collect();
    let mut chart = (ChartBuilder::on(panel).caption(observable.name, ("sans-serif", 18)))
        .margin(8)
        .margin_right(110)
        .x_label_area_size(24)
        .y_label_area_size(110)
        .build_cartesian_2d(0..rows.len().max(2) - 1, span(points.iter().map(|point| point.1)))?;
    let file_name = |&place: &usize| {
        let name = rows.get(place).and_then(|row| Path::new(&row.file).file_name());
        printable(name.unwrap_or_default().display())
    };
    // Asked for no light lines on an integer axis, plotters 0.3.7 never returns.
    (chart.configure_mesh().max_light_lines(1).label_style(("sans-serif", 14)))
        .x_labels(5)
        .y_labels(5)
        .x_label_formatter(&file_name)
        // Through f32, so that a tick shows no rounding error.
        .y_label_formatter(&|&value| format!("{:?}", value as f32))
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
