//! Fields: those that own their memory, views, the traits that they share, and the operations.

pub mod basis;
pub mod deferred;
#[allow(unsafe_code)]
mod device_view;
mod flat;
mod host_copies;
mod lattice;
mod lattice_mut;
mod ops;
mod partition;
mod recent;
mod references;
mod shape;
mod single_sites;
mod view;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use latsum_lattice::{Real, ShapeError, Site};

pub use self::flat::{AnyFactor, Flat, InBins, Started, Sums};
pub use self::lattice::{Lattice, Like};
pub(crate) use self::lattice::{RealOf, SiteIn, UnitOf};
pub use self::lattice_mut::LatticeMut;
pub use self::ops::block::{
    block_inner_product, exact_block_inner_product, gram_matrix, slice_block_inner_product,
};
pub use self::ops::difference::Difference;
pub use self::ops::factor::Factor;
pub use self::ops::scalars::Operator;
pub use self::ops::update::cg_update;
pub use self::partition::Partition;
pub(crate) use self::partition::{BinnedSums, By};
pub use self::shape::Shape;
pub use self::view::{View, ViewMut};
use crate::backend::Backend;
use crate::base::host_memory::HostBuffer;
use crate::call::{Stored, StoredMut};
use crate::cpu::Cpu;
use crate::error::Result;
use crate::gpu::Cuda;
use crate::work::Packing;

/// One [`Site`] object `S` on each site of a lattice, in the memory of the back end `B`.
///
/// The reductions are on the [`Lattice`] trait, and the updates on [`LatticeMut`].
///
/// ```
/// # use latsum::*;
/// let mut source = Field::<Spinor<f64>, _>::zeros(&Cpu::new(), &Geometry::new([4, 4, 4, 8])?)?;
/// let mut site = Spinor::default();
/// site[0][2] = Complex::new(3.0, 4.0);
/// source.poke([0, 0, 0, 5], &site)?;
/// assert_eq!(source.norm2()?, 25.0);
/// # Ok::<(), Error>(())
/// ```
pub struct Field<S: Site, B: Backend> {
    backend: B,
    packing: Arc<Packing>,
    buffer: B::Buffer,
    site: PhantomData<S>,
}

impl<S: Site, B: Backend> Field<S, B> {
    /// A field of zeros.
    pub fn zeros(backend: &B, shape: impl Into<Shape>) -> Result<Self> {
        Self::agreed(backend, zeroed::<S::Real, B>(backend, shape.into().resolve::<S>(backend)))
    }

    /// Lets `fill` write this rank's packed reals, which start as zeros, and then hands them over.
    pub(crate) fn packed_on_host(
        backend: &B,
        shape: Shape,
        fill: impl FnMut(&Packing, &mut [S::Real]) -> Result<()> + Send,
    ) -> Result<Self> {
        Self::agreed(backend, Self::pack_box(backend, shape, fill))
    }

    fn pack_box(
        backend: &B,
        shape: Shape,
        mut fill: impl FnMut(&Packing, &mut [S::Real]) -> Result<()> + Send,
    ) -> Result<(Packing, B::Buffer)> {
        filled(backend, shape.resolve::<S>(backend), &mut fill)
    }

    fn agreed(backend: &B, outcome: Result<(Packing, B::Buffer)>) -> Result<Self> {
        let outcome = outcome.map(|(packing, buffer)| (packing.into(), buffer));
        let (packing, buffer) = Packing::agreed::<S::Real, _>(backend.ranks(), outcome)?;
        Ok(Self { backend: backend.clone(), packing, buffer, site: PhantomData })
    }
}

// These two are compiled for each precision, and not for each type of site.

fn zeroed<T: Real, B: Backend>(
    backend: &B,
    packing: Result<Packing, ShapeError>,
) -> Result<(Packing, B::Buffer)> {
    let packing = packing?;
    backend.zeroed(packing.bytes::<T>()).map(|buffer| (packing, buffer))
}

fn filled<T: Real, B: Backend>(
    backend: &B,
    packing: Result<Packing, ShapeError>,
    fill: &mut (dyn FnMut(&Packing, &mut [T]) -> Result<()> + Send),
) -> Result<(Packing, B::Buffer)> {
    let packing = packing?;
    let host = backend.on_host(|| {
        let mut host = HostBuffer::zeroed(packing.bytes::<T>())?;
        fill(&packing, bytemuck::cast_slice_mut(&mut host)).map(|()| host)
    })?;
    Ok((packing, backend.upload(host)?))
}

impl<S: Site, B: Backend> Stored<S, B> for Field<S, B> {
    fn parts(&self) -> (&B, &Arc<Packing>, &B::Bytes) {
        (&self.backend, &self.packing, &self.buffer)
    }
}

impl<S: Site, B: Backend> StoredMut<S, B> for Field<S, B> {
    fn parts_mut(&mut self) -> (&B, &Arc<Packing>, &mut B::Bytes) {
        (&self.backend, &self.packing, &mut self.buffer)
    }
}

impl<S: Site, B: Backend> Lattice for Field<S, B> {
    type Site = S;
    type Backend = B;
}

impl<S: Site, B: Backend> LatticeMut for Field<S, B> {}

impl<S: Site> Field<S, Cpu> {
    /// This rank's memory, in [`Order::Packed`](crate::Order::Packed).
    pub fn packed(&self) -> &[S::Real] {
        bytemuck::cast_slice(&self.buffer)
    }
}

impl<S: Site> Field<S, Cuda> {
    /// Waits for the work on the field, and gives the address of its memory in the device's
    /// primary context, for kernels of your own to read. The order is that of its [`Layout`](crate::Layout).
    pub fn device_address(&self) -> Result<u64> {
        self.backend.finish_work().map(|()| self.buffer.address())
    }
}

impl<S: Site, B: Backend> fmt::Debug for Field<S, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe("Field", self, f)
    }
}

fn describe<L: Lattice>(name: &str, field: &L, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.debug_struct(name)
        .field("precision", &RealOf::<L>::PRECISION)
        .field("reals_per_site", &field.reals_per_site())
        .field("layout", field.layout())
        .field("order", &field.packing().placement.order)
        .field("backend", field.backend())
        .finish()
}
