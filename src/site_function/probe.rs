//! A dry run of a user's site function, which finds a wrong direction or parity before anything is
//! written. The code cannot depend on values, so one run on zeros shows all that it reads.

use std::cell::OnceCell;
use std::ops::Range;

use latsum_lattice::addressing::Shift;

use super::Context;
use crate::{FixedSite, Geometry, Real, ShapeError};

#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub(super) sites: &'a Geometry,
    pub(super) geometry_of: &'a dyn Fn(usize) -> &'a Geometry,
    pub(super) fault: &'a OnceCell<ShapeError>,
}

impl Probe<'_> {
    fn require<T>(self, outcome: Result<T, ShapeError>) {
        if let Err(error) = outcome {
            self.fault.get_or_init(|| error);
        }
    }
}

impl Context<f64> for Probe<'_> {
    type Index = usize;
    type Place = ();

    fn note_direction(self, direction: usize) {
        self.require(self.sites.extent(direction));
    }

    fn load_neighbour<T: Real, S: FixedSite<Scalar = f64>>(
        self,
        field: usize,
        shift: &Shift,
        _: usize,
    ) -> S {
        self.require(self.sites.check_shift(shift, (self.geometry_of)(field)));
        S::filled(0.0)
    }

    fn argument(self, _: usize) -> usize {
        0
    }
    fn scalar(self, _: usize) -> f64 {
        0.0
    }
    fn batch(self) -> usize {
        0
    }
    fn dimensions(self) -> usize {
        self.sites.extents().len()
    }
    fn coordinate(self, _: usize) -> f64 {
        0.0
    }
    fn parity(self) -> f64 {
        0.0
    }
    fn reals(self, _: usize) -> usize {
        0
    }
    fn place_like(self, _: usize, _: usize) {}
    fn load<T: Real, S: FixedSite<Scalar = f64>>(self, (): (), _: usize) -> S {
        S::filled(0.0)
    }
    fn store<T: Real, S>(self, (): (), _: usize, _: &S) {}
    fn contribute(self, _: usize, _: f64) {}
    fn compete(self, _: usize, _: f64) {}
    fn fold<S>(self, _: Range<usize>, start: S, mut step: impl FnMut(usize, S) -> S) -> S {
        step(0, start)
    }
}
