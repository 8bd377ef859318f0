//! What `latsum sum --slices` adds.

use std::io::Write;

use anyhow::Result;
use latsum::{Lattice, Site};
use serde::Serialize;

use crate::output::{JsonReal, write_columns};

/// Programs rely on these keys.
#[derive(Serialize)]
pub(crate) struct Slices {
    slice_sum: Vec<Vec<JsonReal>>,
    slice_norm2: Vec<JsonReal>,
}

impl Slices {
    pub(crate) fn of(field: &impl Lattice, axis: usize) -> Result<Self> {
        let list = |reals: Vec<f64>| reals.into_iter().map(JsonReal).collect();
        Ok(Self {
            slice_sum: field.slice_sum(axis)?.into_iter().map(|sum| list(sum.to_reals())).collect(),
            slice_norm2: list(field.slice_norm2(axis)?),
        })
    }

    pub(crate) fn reals(&self) -> impl Iterator<Item = &JsonReal> {
        self.slice_sum.iter().flatten().chain(&self.slice_norm2)
    }

    /// `titles` name the parts of a component.
    pub(crate) fn write_text(&self, out: &mut impl Write, titles: &[&str]) -> Result<()> {
        let norms = self.slice_norm2.chunks(1).enumerate().map(|(slice, norm)| ([slice], norm));
        write_columns(out, ["slice"], &["norm2"], norms)?;
        let sums = self.slice_sum.iter().enumerate().flat_map(|(slice, sum)| {
            sum.chunks(titles.len()).enumerate().map(move |(k, parts)| ([slice, k], parts))
        });
        write_columns(out, ["slice", "component"], titles, sums)
    }
}
