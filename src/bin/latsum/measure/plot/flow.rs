//! The histogram of the flowed charge, and t²E.

use std::collections::BTreeMap;

use anyhow::Result;
use plotters::prelude::*;

use super::chart::{self, BAND, Panel, font, is_drawn, span};
use crate::measure::row::FLOWED_CHARGE;
use crate::measure::summary::{Estimate, Summary};

/// No more than this many points of a curve, or bins, can be told apart.
const MOST_POINTS: usize = 200;
const MOST_BINS: f64 = 80.0;

pub(super) type Ensemble<'a> = (&'a Summary<'a>, RGBColor);

pub(super) fn draw_histogram(panel: &Panel<'_>, ensembles: &[Ensemble<'_>]) -> Result<()> {
    let charges = |summary: &Summary<'_>| {
        summary
            .sorted
            .series(FLOWED_CHARGE.value)
            .concat()
            .into_iter()
            .filter(|&charge| is_drawn(charge))
    };
    let widest = ensembles
        .iter()
        .flat_map(|(summary, _)| charges(summary))
        .fold(1.0, |widest, charge| charge.abs().max(widest));
    // Bins are centred on the integers. Narrow ones show whether the charges gather there.
    let width = if widest < MOST_BINS / 10.0 { 0.2 } else { (2.0 * widest / MOST_BINS).ceil() };
    let counts = |summary| {
        let mut counts = BTreeMap::new();
        charges(summary).for_each(|charge| {
            *counts.entry((charge / width).round() as i64).or_insert(0.0) += 1.0
        });
        counts
    };
    let tallest =
        ensembles.iter().flat_map(|(summary, _)| counts(summary).into_values()).fold(5.0, f64::max);
    let axes = [span([-widest - width, widest + width].into_iter()), 0.0..1.05 * tallest];
    let mut chart = chart::new(panel, ["files by flowed charge", "Q"], axes, 60)?;
    for (summary, ink) in ensembles {
        let bar = |(bin, count)| {
            Rectangle::new(
                [((bin as f64 - 0.5) * width, 0.0), ((bin as f64 + 0.5) * width, count)],
                ink.mix(0.6).filled(),
            )
        };
        chart.draw_series(counts(summary).into_iter().map(bar))?;
    }
    Ok(())
}

pub(super) fn draw_energy(panel: &Panel<'_>, ensembles: &[Ensemble<'_>]) -> Result<()> {
    let curves: Vec<_> = ensembles.iter().map(|(summary, _)| curve(summary)).collect();
    let references = ensembles.iter().filter_map(|(summary, _)| summary.scales.as_ref()?.reference);
    let x = 0.0..span(curves.iter().flatten().map(|[time, ..]| *time)).end;
    let y =
        0.0..span(curves.iter().flatten().map(|[_, mean, error]| mean + error).chain(references))
            .end;
    let mut chart = chart::new(panel, ["t²E", "flow time t/a²"], [x.clone(), y.clone()], 60)?;
    for ((summary, ink), (number, curve)) in ensembles.iter().zip(curves.iter().enumerate()) {
        let edge =
            |sign: f64| curve.iter().map(move |&[time, mean, error]| (time, mean + sign * error));
        chart.draw_series([Polygon::new(
            edge(1.0).chain(edge(-1.0).rev()).collect::<Vec<_>>(),
            ink.mix(BAND),
        )])?;
        chart.draw_series(LineSeries::new(edge(0.0), ink))?;

        let Some((scales, reference)) =
            summary.scales.as_ref().and_then(|own| Some((own, own.reference?)))
        else {
            continue;
        };
        chart.draw_series(DashedLineSeries::new(
            [(0.0, reference), (x.end, reference)],
            4,
            4,
            BLACK.mix(0.5).into(),
        ))?;
        let Some([t0, error, _]) =
            scales.found[0].map(|t0| t0.values()).filter(|t0| is_drawn(t0[0]))
        else {
            continue;
        };
        let label = if error.is_nan() {
            format!("t0 = {t0:.4}")
        } else {
            format!("t0 = {t0:.4} ± {error:.4}")
        };
        chart.draw_series(DashedLineSeries::new([(t0, 0.0), (t0, reference)], 4, 4, ink.into()))?;
        chart.draw_series([Circle::new((t0, reference), 4, ink.filled())])?;
        let corner = EmptyElement::at((0.55 * x.end, 0.0));
        chart.draw_series([
            corner + Text::new(label, (0, -22 - 18 * number as i32), font(15).color(ink))
        ])?;
    }
    Ok(())
}

/// Times from 0 on, each with the mean and its error. The error of one file is drawn as 0.
fn curve(summary: &Summary<'_>) -> Vec<[f64; 3]> {
    let points = &summary.sorted.replicas[0][0].flow;
    let steps = (0..points.len()).rev().step_by(points.len().div_ceil(MOST_POINTS)).rev();
    let curve = steps.map(|step| {
        let [mean, error, _] =
            Estimate::of(&summary.sorted, |row| row.flow[step].t2_energy.0).values();
        [points[step].time, mean, if error.is_nan() { 0.0 } else { error }]
    });
    [[0.0; 3]]
        .into_iter()
        .chain(curve.filter(|point| point.iter().all(|&value| is_drawn(value))))
        .collect()
}
