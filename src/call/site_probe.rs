//! A dry run of a site function, which finds a wrong direction or parity before anything is
//! written, and tells which halos to fetch. The code cannot depend on values, so one run on zeros
//! shows all that it reads.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::ops::Range;

use latsum_lattice::addressing::Shift;
use latsum_lattice::halo::Read;
use latsum_lattice::{FixedSite, Geometry, Real, ShapeError};

use crate::work::{Context, LocalContext, Room, Steps, WordContext, moved};

#[derive(Clone, Copy)]
pub struct SiteProbe<'a> {
    pub(crate) sites: &'a Geometry,
    pub(crate) geometry_of: &'a dyn Fn(usize) -> &'a Geometry,
    pub(super) reals_of: &'a dyn Fn(usize) -> usize,
    pub(super) arguments: &'a [u64],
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

    fn note_read(self, field: usize, shift: &Shift, components: Range<usize>) {
        let own = (self.geometry_of)(field);
        self.require(self.sites.check_shift(shift, own));
        self.accesses.inspect(|accesses| accesses.load(field, components.clone()));
        if let Some(reads) = self.reads.borrow_mut().get_mut(field) {
            let dropped = self.sites.x_direction() - own.x_direction();
            let shift = std::array::from_fn(|d| shift.get(d + dropped).copied().unwrap_or(0));
            let read = Read { shift, components };
            reads.extend((!reads.contains(&read)).then_some(read));
        }
    }
}

impl Context<f64> for SiteProbe<'_> {
    fn note_direction(self, direction: usize) {
        self.require(self.sites.extent(direction));
    }

    fn argument(self, position: usize) -> usize {
        self.arguments[position] as usize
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
        self.note_read(field, shift, first..first + S::REALS);
        S::filled(0.0)
    }
}

/// Only the length of a room matters here.
#[derive(Clone, Copy)]
pub(crate) struct Blank(usize);

impl Room<f64, usize> for Blank {
    fn get(self, _: usize) -> f64 {
        0.0
    }
    fn set(self, _: usize, _: f64) {}
}

impl WordContext<f64> for SiteProbe<'_> {
    type Room = Blank;

    fn word(self, index: usize) -> u64 {
        index as u64
    }
    fn site_index(self) -> u64 {
        0
    }
    fn place_in(self, list: usize, _: usize) -> usize {
        list
    }
    fn load_integer<T: Real>(self, field: usize) -> f64 {
        self.load::<T, f64>(field, 0)
    }
    fn rounded_to<T: Real>(self, x: f64) -> f64 {
        x
    }
    fn fixed_reals(self, field: usize) -> usize {
        self.reals(field)
    }
    fn kept(self) -> Blank {
        Blank(0)
    }
    fn room(self, _: usize, len: usize) -> Blank {
        Blank(len)
    }
    fn moved(self, shift: Steps<usize>, direction: usize, steps: isize) -> Steps<usize> {
        moved(shift, direction, steps)
    }
    fn load_room(
        self,
        field: usize,
        shift: &Steps<usize>,
        first: usize,
        Blank(len): Blank,
    ) -> Blank {
        self.note_read(field, bytemuck::cast_ref(shift), first..first + len);
        Blank(len)
    }
    fn store_room(self, field: usize, first: usize, Blank(len): Blank) {
        self.accesses.inspect(|accesses| accesses.store(field, first..first + len));
    }
}

impl LocalContext<f64> for SiteProbe<'_> {
    type Index = usize;
    type Place = usize;

    fn scalar(self, _: usize) -> f64 {
        0.0
    }
    fn reals(self, field: usize) -> usize {
        (self.reals_of)(field)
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

    fn fold<S>(self, range: Range<usize>, start: S, mut step: impl FnMut(usize, S) -> S) -> S {
        range.fold(start, |state, index| step(index, state))
    }
}
