//! Links of any precision and group, in the one type that the operations are compiled for.

use std::sync::Arc;

use latsum_lattice::{Geometry, Precision, Real};

use super::DIRECTIONS;
use super::matrices::room_for;
use crate::backend::Backend;
use crate::call::{Operation, SiteCall};
use crate::error::{Error, Result};
use crate::field::{Field, Lattice, RealOf, Shape, View};
use crate::work::{Access, Operand, Packing, Totals};

/// The functions of [`qcd`](super) are its methods, for the command and the bindings, which learn N from a file.
pub struct Gauge<'a, B: Backend> {
    pub(super) backend: &'a B,
    pub(super) packing: &'a Arc<Packing>,
    pub(super) memory: &'a B::Bytes,
    pub(super) precision: Precision,
    pub(super) colours: usize,
}

/// The N of a site that holds four N × N complex matrices.
pub(crate) fn colours_of(reals: usize) -> Option<usize> {
    let colours = (reals / (2 * DIRECTIONS)).isqrt();
    (2 * DIRECTIONS * colours * colours == reals).then_some(colours)
}

impl<'a, B: Backend> Gauge<'a, B> {
    /// Takes the reals of each site as links.
    pub fn of<L: Lattice<Backend = B>>(links: &'a L) -> Result<Self> {
        Self::new(links.parts(), RealOf::<L>::PRECISION)
    }

    fn new(
        (backend, packing, memory): (&'a B, &'a Arc<Packing>, &'a B::Bytes),
        precision: Precision,
    ) -> Result<Self> {
        let sites = packing.layout.part().lattice();
        let is_spacetime = sites.extents().len() == DIRECTIONS && sites.x_direction() == 0;
        if !is_spacetime || sites.parity().is_some() || sites.volume() == 0 {
            return Err(Error::GaugeLattice { geometry: sites.clone().into() });
        }
        packing.layout.part().check_not_given("a gauge observable")?;
        let colours = colours_of(packing.reals).ok_or(Error::GaugeSite { reals: packing.reals })?;
        Ok(Self { backend, packing, memory, precision, colours })
    }

    /// The N of SU(N).
    pub fn colours(&self) -> usize {
        self.colours
    }

    /// The whole lattice.
    pub fn geometry(&self) -> &'a Geometry {
        self.packing.layout.part().lattice()
    }

    /// `T` must be the precision.
    pub(super) fn reals<T: Real>(&self) -> View<'a, Vec<T>, B> {
        assert_eq!(T::PRECISION, self.precision);
        View::of((self.backend, self.packing, self.memory)).global()
    }

    pub(super) fn matrix_reals(&self) -> usize {
        2 * self.colours * self.colours
    }

    /// A field with this many matrices on each site, in lanes that suit the back end.
    pub(super) fn new_field(&self, matrices: usize) -> Result<Field<Vec<f64>, B>> {
        let shape = Shape::of_part(self.packing.layout.part());
        Field::zeros(self.backend, shape.with_site_len(matrices * self.matrix_reals()))
    }

    /// A call whose first field is the links. It counts the sites of all ranks, even if the view is local.
    pub(super) fn call(&self, name: &'static str, labels: &[&'static str]) -> SiteCall<'a, B> {
        let (mut call, access) = (SiteCall::new().named(name, labels), Access::Read(self.memory));
        let operand = match self.precision {
            Precision::F32 => Operand::new::<f32>(access, self.packing),
            _ => Operand::new::<f64>(access, self.packing),
        };
        call.add_field(self.backend, operand);
        call
    }

    /// The same, if it reads the links of other sites.
    pub(super) fn stencil(&self, name: &'static str, labels: &[&'static str]) -> SiteCall<'a, B> {
        let mut call = self.call(name, labels);
        call.reach(0);
        call
    }

    pub(super) fn start<O: Operation>(&self, call: SiteCall<'_, B>) -> Result<()> {
        call.start_stencil::<O>(room_for(self.colours)).map(drop)
    }

    pub(super) fn run<O: Operation>(&self, call: SiteCall<'_, B>) -> Result<Totals> {
        call.start_stencil::<O>(room_for(self.colours))?.wait()
    }
}
