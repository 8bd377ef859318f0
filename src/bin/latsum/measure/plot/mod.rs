//! `--plot`: the history of each chain, and what the flow shows of each ensemble.

mod chart;
mod flow;
mod history;

use std::path::Path;

use anyhow::{Context, Result};
use latsum::io::path_text;
use plotters::prelude::*;

use self::history::Line;
use super::summary::Summary;

const WIDTH: u32 = 1000;
const HISTORY_HEIGHT: u32 = 200;
const FLOW_HEIGHT: u32 = 340;
const LEGEND_LINE_HEIGHT: u32 = 20;

pub(super) fn write(path: &Path, summaries: &[Summary<'_>]) -> Result<()> {
    let (lines, observables) = (Line::all(summaries), history::drawn(&summaries[0]));
    let heights = [
        (lines.len() as u32 + 1) * LEGEND_LINE_HEIGHT,
        observables.len() as u32 * HISTORY_HEIGHT,
        if summaries[0].scales.is_some() { FLOW_HEIGHT } else { 0 },
    ];
    let mut svg = String::new();
    {
        let page =
            SVGBackend::with_string(&mut svg, (WIDTH, heights.iter().sum())).into_drawing_area();
        page.fill(&WHITE)?;
        let (legend, rest) = page.split_vertically(heights[0]);
        let (histories, bottom) = rest.split_vertically(heights[1]);
        for (top, line) in (10..).step_by(LEGEND_LINE_HEIGHT as usize).zip(&lines) {
            legend.draw_text(&line.legend, &chart::font(16).color(&line.ink), (20, top))?;
        }
        for (panel, observable) in
            histories.split_evenly((observables.len(), 1)).iter().zip(observables)
        {
            history::draw(panel, observable, &lines)?;
        }
        if heights[2] > 0 {
            // An ensemble has the ink of its first chain.
            let ensembles: Vec<_> = lines
                .iter()
                .filter(|line| line.is_first)
                .map(|line| (line.summary, line.ink))
                .collect();
            let (left, right) = bottom.split_horizontally(WIDTH / 2);
            flow::draw_histogram(&left, &ensembles)?;
            flow::draw_energy(&right, &ensembles)?;
        }
        page.present()?;
    }
    latsum::internal::replace_file(path, svg.as_bytes()).with_context(|| path_text(path))
}
