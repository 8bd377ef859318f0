//! The axes that all panels have.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

pub(super) type Panel<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Chart<'p, 'a> =
    ChartContext<'p, SVGBackend<'a>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// How much of its ink an error band has.
pub(super) const BAND: f64 = 0.25;

pub(super) fn font(size: u32) -> FontDesc<'static> {
    ("sans-serif", size).into_font()
}

/// Beyond this, and at NaN, the search for ticks might not end.
pub(super) fn is_drawn(value: f64) -> bool {
    value.abs() < 1e100
}

/// The values with a margin, which is never so narrow that ticks look alike.
pub(super) fn span(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    let [low, high] = [f64::min, f64::max]
        .map(|pick| values.clone().filter(|&value| is_drawn(value)).reduce(pick).unwrap_or(0.0));
    let margin = (0.05 * (high - low)).max(1e-5 * high.abs()).max(1e-12);
    low - margin..high + margin
}

/// `label_width` is the room for the numbers along y.
pub(super) fn new<'p, 'a>(
    panel: &'p Panel<'a>,
    [title, x_title]: [&str; 2],
    [x, y]: [Range<f64>; 2],
    label_width: u32,
) -> Result<Chart<'p, 'a>> {
    let mut chart = (ChartBuilder::on(panel).caption(title, font(18)))
        .margin(8)
        .margin_right(30)
        .x_label_area_size(40)
        .y_label_area_size(label_width)
        .build_cartesian_2d(x.clone(), y.clone())?;
    // Ticks come with rounding errors, which would show most at zero.
    let label = |tick: f64, axis: &Range<f64>| match tick {
        _ if tick.abs() < 1e-9 * (axis.end - axis.start) => "0".into(),
        _ if tick.abs() < 1e15 && (tick - tick.round()).abs() < 1e-9 * (axis.end - axis.start) => {
            format!("{tick:.0}")
        }
        _ => format!("{:?}", tick as f32),
    };
    (chart
        .configure_mesh()
        .max_light_lines(1)
        .light_line_style(TRANSPARENT)
        .bold_line_style(BLACK.mix(0.1)))
    .label_style(font(14))
    .x_desc(x_title)
    .x_labels(8)
    .y_labels(6)
    .x_label_formatter(&|&tick| label(tick, &x))
    .y_label_formatter(&|&tick| label(tick, &y))
    .draw()?;
    Ok(chart)
}
