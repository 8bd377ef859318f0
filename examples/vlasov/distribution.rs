//! A sparse velocity distribution in each cell of space, stored in blocks.

use latsum::{Backend, Buffer, Result};

/// A block has this many velocity cells along each axis.
pub(crate) const WIDTH: i64 = 4;

/// The distance between two velocity cells.
pub(crate) const SPACING: f64 = 0.25;

/// The blocks along each axis of the velocity mesh, on each side of zero.
const REACH: i64 = 12;

/// A block is stored if its centre is within so many thermal speeds of the drift.
const CUTOFF: f64 = 7.0;

/// Particles of unit mass.
#[derive(Clone, Copy)]
pub(crate) struct Maxwellian {
    pub(crate) density: f64,
    pub(crate) drift: [f64; 3],
    pub(crate) temperature: f64,
}

impl Maxwellian {
    /// The squared distance from the drift, in thermal speeds.
    fn distance2(&self, v: [f64; 3]) -> f64 {
        (0..3).map(|d| (v[d] - self.drift[d]).powi(2)).sum::<f64>() / self.temperature
    }

    fn at(&self, v: [f64; 3]) -> f64 {
        let norm = (std::f64::consts::TAU * self.temperature).powf(1.5);
        self.density / norm * (-0.5 * self.distance2(v)).exp()
    }

    fn corners(&self) -> impl Iterator<Item = [f64; 3]> {
        let (side, size) = (2 * REACH, WIDTH as f64 * SPACING);
        (0..side.pow(3))
            .map(move |k| [k % side, k / side % side, k / side / side])
            .map(move |block| block.map(|k| (k - REACH) as f64 * size))
            .filter(move |corner| self.distance2(corner.map(|v| v + size / 2.0)) < CUTOFF * CUTOFF)
    }
}

pub(crate) struct Distribution<B: Backend> {
    /// The phase-space density, at `[i, j, k, block]`.
    pub(crate) f: Buffer<f32, 4, B>,
    /// The velocity of a block's first cell, at `[axis, block]`.
    pub(crate) corners: Buffer<f64, 2, B>,
    /// The first block of each cell of space, and then the number of blocks.
    pub(crate) starts: Buffer<i64, 1, B>,
}

impl<B: Backend> Distribution<B> {
    pub(crate) fn new(backend: &B, cells: &[Maxwellian]) -> Result<Self> {
        let (mut blocks, mut starts) = (Vec::new(), vec![0]);
        for cell in cells {
            blocks.extend(cell.corners().map(|corner| (cell, corner)));
            starts.push(blocks.len() as i64);
        }
        let width = WIDTH as usize;
        let f = Buffer::from_fn(backend, [width, width, width, blocks.len()], |index| {
            let (cell, corner) = blocks[index[3]];
            cell.at([0, 1, 2].map(|d| corner[d] + index[d] as f64 * SPACING)) as f32
        })?;
        let corners = Buffer::from_fn(backend, [3, blocks.len()], |[d, block]| blocks[block].1[d])?;
        Ok(Self { f, corners, starts: Buffer::from_slice(backend, [starts.len()], &starts)? })
    }
}
