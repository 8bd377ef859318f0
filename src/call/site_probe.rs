//! A dry run of a user's site function, which finds a wrong direction or parity before anything is
//! written, and tells which halos to fetch. The code cannot depend on values, so one run on zeros
//! shows all that it reads.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::ops::Range;

use latsum_lattice::addressing::Shift;
use latsum_lattice::halo::Read;
use latsum_lattice::{FixedSite, Geometry, Real, ShapeError};

use crate::work::{Context, LocalContext};

#[derive(Clone, Copy)]
pub struct SiteProbe<'a> {
    pub(crate) sites: &'a Geometry,
    pub(crate) geometry_of: &'a dyn Fn(usize) -> &'a Geometry,
    pub(crate) fault: &'a OnceCell<ShapeError>,
    /// What is read of each field, or nothing if that is not wanted.
    pub(crate) reads: &'a RefCell<Vec<Vec<Read>>>,
    /// For a log that has operands.
    pub(super) accesses: Option<&'a Accesses>,
}

/// Tells the fields whose old contents matter from those that are only set.
#[derive(Default)]
pub(super) struct Accesses {
    /// Each field with one of its components.
    stored: RefCell<HashSet<(usize, usize)>>,
    read: RefCell<HashSet<usize>>,
}

impl Accesses {
    fn load(&self, field: usize, mut components: Range<usize>) {
        if components.any(|component| !self.stored.borrow().contains(&(field, component))) {
            self.read.borrow_mut().insert(field);
        }
    }

    fn store(&self, field: usize, components: Range<usize>) {
        self.stored.borrow_mut().extend(components.map(|component| (field, component)));
    }

    pub(super) fn is_read(&self, field: usize) -> bool {
        self.read.borrow().contains(&field)
    }
}

impl SiteProbe<'_> {
    fn require<T>(self, outcome: Result<T, ShapeError>) {
        if let Err(error) = outcome {
            self.fault.get_or_init(|| error);
        }
    }
}

impl Context<f64> for SiteProbe<'_> {
    fn note_direction(self, direction: usize) {
        self.require(self.sites.extent(direction));
    }

    fn argument(self, _: usize) -> usize {
        0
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

    fn load_neighbour<T: Real, S: FixedSite<Scalar = f64>>(
        self,
        field: usize,
        shift: &Shift,
        first: usize,
    ) -> S {
        let own = (self.geometry_of)(field);
        self.require(self.sites.check_shift(shift, own));
        if let Some(reads) = self.reads.borrow_mut().get_mut(field) {
            let dropped = self.sites.x_direction() - own.x_direction();
            let shift = std::array::from_fn(|d| shift.get(d + dropped).copied().unwrap_or(0));
            let read = Read { shift, components: first..first + S::REALS };
            reads.extend((!reads.contains(&read)).then_some(read));
        }
        self.load::<T, S>(field, first)
    }
}

impl LocalContext<f64> for SiteProbe<'_> {
    type Index = usize;
    type Place = usize;

    fn scalar(self, _: usize) -> f64 {
        0.0
    }
    fn reals(self, _: usize) -> usize {
        0
    }
    fn place(self, field: usize) -> usize {
        field
    }
    fn load<T: Real, S: FixedSite<Scalar = f64>>(self, field: usize, first: usize) -> S {
        self.accesses.inspect(|accesses| accesses.load(field, first..first + S::REALS));
        S::filled(0.0)
    }
    fn store<T: Real, S: FixedSite>(self, field: usize, first: usize, _: &S) {
        self.accesses.inspect(|accesses| accesses.store(field, first..first + S::REALS));
    }
    fn contribute(self, _: usize, _: f64) {}
    fn compete(self, _: usize, _: f64) {}
    fn accumulate<const K: usize>(self, _: usize, _: [f64; K]) {}

    fn fold<S>(self, _: Range<usize>, start: S, mut step: impl FnMut(usize, S) -> S) -> S {
        step(0, start)
    }
}
