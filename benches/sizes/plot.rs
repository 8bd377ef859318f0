//! Bandwidth against size, with a panel for each back end.

use anyhow::Result;
use plotters::prelude::*;

/// latsum has the strong colours, and its peers the pale ones.
const SERIES: [(&str, RGBColor); 4] = [
    ("sum_d, exact", RGBColor(31, 99, 168)),
    ("fastest plain sum", RGBColor(140, 185, 230)),
    ("inner_product, exact", RGBColor(200, 80, 20)),
    ("cuBLAS dotc", RGBColor(240, 175, 125)),
];
pub(crate) const SUM: usize = 0;
pub(crate) const PLAIN_SUM: usize = 1;
pub(crate) const PRODUCT: usize = 2;
pub(crate) const CUBLAS: usize = 3;

const PANEL_SIZE: (u32, u32) = (520, 400);
const FONT: (&str, u32) = ("sans-serif", 16);

pub(crate) struct Panel {
    title: String,
    /// In MB and GB/s.
    points: [Vec<(f64, f64)>; SERIES.len()],
}

impl Panel {
    pub(crate) fn new(title: String) -> Self {
        Self { title, points: Default::default() }
    }

    pub(crate) fn add(&mut self, series: usize, bytes: usize, seconds: f64) {
        self.points[series].push((bytes as f64 / 1e6, bytes as f64 / seconds / 1e9));
    }
}

pub(crate) fn write(path: &str, panels: &[Panel]) -> Result<()> {
    let size = (PANEL_SIZE.0 * panels.len() as u32, PANEL_SIZE.1);
    let page = SVGBackend::new(path, size).into_drawing_area();
    page.fill(&WHITE)?;
    for (area, panel) in page.split_evenly((1, panels.len())).iter().zip(panels) {
        let fastest = panel.points.iter().flatten().map(|point| point.1).fold(1.0, f64::max);
        let mut chart = (ChartBuilder::on(area).caption(&panel.title, (FONT.0, 20)).margin(14))
            .x_label_area_size(44)
            .y_label_area_size(60)
            .build_cartesian_2d((0.03..9e3).log_scale(), 0.0..1.4 * fastest)?;
        (chart.configure_mesh().max_light_lines(1).light_line_style(TRANSPARENT))
            .x_desc("MB read")
            .y_desc("GB/s")
            .x_label_formatter(&|size| format!("{}", *size as f32))
            .y_label_formatter(&|speed| format!("{speed:.0}"))
            .label_style(FONT)
            .draw()?;
        for (points, (name, colour)) in panel.points.iter().zip(SERIES) {
            let style = colour.filled().stroke_width(2);
            if !points.is_empty() {
                (chart.draw_series(LineSeries::new(points.clone(), style).point_size(3))?)
                    .label(name)
                    .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
            }
        }
        (chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft))
            .background_style(WHITE)
            .label_font(FONT)
            .draw()?;
    }
    Ok(page.present()?)
}
