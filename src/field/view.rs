//! Fields that borrow their memory.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use super::Packing;
use crate::lattice::{Stored, StoredMut};
use crate::{Backend, Cpu, Lattice, LatticeMut, Result, Shape, Site};

/// A [`Lattice`] in memory that something else owns.
///
/// ```
/// # use latsum::*;
/// // In one lane, packed memory is site after site.
/// let shape = Shape::from(Geometry::new([3])?).with_lanes(Lanes::Count(1));
/// let (cpu, reals) = (Cpu::new(), [1.0, 10.0, 2.0, 20.0, 3.0, 30.0]);
/// assert_eq!(View::<[f64; 2], _>::from_packed(&cpu, shape, &reals)?.sum_d()?, [6.0, 60.0]);
/// # Ok::<(), Error>(())
/// ```
pub struct View<'a, S: Site, B: Backend> {
    backend: &'a B,
    packing: Cow<'a, Packing>,
    memory: &'a B::Memory,
    site: PhantomData<S>,
}

/// A [`LatticeMut`] in memory that something else owns.
pub struct ViewMut<'a, S: Site, B: Backend> {
    backend: &'a B,
    packing: Cow<'a, Packing>,
    memory: &'a mut B::Memory,
    site: PhantomData<S>,
}

impl<'a, S: Site, B: Backend> View<'a, S, B> {
    pub(crate) fn of((backend, packing, memory): (&'a B, &'a Packing, &'a B::Memory)) -> Self {
        Self { backend, packing: Cow::Borrowed(packing), memory, site: PhantomData }
    }

    pub(crate) fn with_packing(self, packing: Packing) -> Self {
        Self { packing: Cow::Owned(packing), ..self }
    }

    /// Counts the sites of all ranks, even if this view is local.
    pub(crate) fn global(self) -> Self {
        if !self.packing.is_local {
            return self;
        }
        let packing = Packing { is_local: false, ..self.packing().clone() };
        self.with_packing(packing)
    }

    /// This rank's box as a lattice of its own, on a clone of the back end that has no other ranks.
    pub(crate) fn detached(self, backend: &'a B) -> Self {
        let packing = Packing { layout: self.layout().detached(), ..self.packing().clone() };
        Self { backend, ..self.with_packing(packing) }
    }
}

impl<'a, S: Site, B: Backend> ViewMut<'a, S, B> {
    pub(crate) fn of((backend, packing, memory): (&'a B, &'a Packing, &'a mut B::Memory)) -> Self {
        Self { backend, packing: Cow::Borrowed(packing), memory, site: PhantomData }
    }
}

impl<'a, S: Site> View<'a, S, Cpu> {
    /// Borrows reals in the order that [`Layout`](crate::Layout) describes, with zeros in any
    /// padding. Give the shape its lanes: what `Lanes::Auto` chooses may change.
    ///
    /// Across ranks, the reals are those of this rank's box.
    pub fn from_packed(
        cpu: &'a Cpu,
        shape: impl Into<Shape>,
        reals: &'a [S::Real],
    ) -> Result<Self> {
        let packing = Cow::Owned(borrowed::<S>(cpu, shape.into(), reals)?);
        Ok(Self { backend: cpu, packing, memory: bytemuck::cast_slice(reals), site: PhantomData })
    }
}

impl<'a, S: Site> ViewMut<'a, S, Cpu> {
    /// Borrows reals as [`View::from_packed`] does.
    pub fn from_packed(
        cpu: &'a Cpu,
        shape: impl Into<Shape>,
        reals: &'a mut [S::Real],
    ) -> Result<Self> {
        let packing = Cow::Owned(borrowed::<S>(cpu, shape.into(), reals)?);
        let memory = bytemuck::cast_slice_mut(reals);
        Ok(Self { backend: cpu, packing, memory, site: PhantomData })
    }
}

impl<S: Site, B: Backend> Clone for View<'_, S, B> {
    fn clone(&self) -> Self {
        Self { packing: self.packing.clone(), ..*self }
    }
}

fn borrowed<S: Site>(cpu: &Cpu, shape: Shape, reals: &[S::Real]) -> Result<Packing> {
    let packing = shape.resolve::<S>(cpu).and_then(|packing| packing.checked_against(reals));
    let outcome = packing.map(|packing| (packing, ())).map_err(Into::into);
    Ok(Packing::agreed::<S, _>(cpu.ranks(), outcome)?.0)
}

macro_rules! impl_lattice {
    ($($view:ident),*) => {$(
        impl<S: Site, B: Backend> Stored<S, B> for $view<'_, S, B> {
            fn parts(&self) -> (&B, &Packing, &B::Memory) {
                (self.backend, &self.packing, self.memory)
            }
        }

        impl<S: Site, B: Backend> Lattice for $view<'_, S, B> {
            type Site = S;
            type Backend = B;
        }

        impl<S: Site, B: Backend> fmt::Debug for $view<'_, S, B> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                super::describe(stringify!($view), self, f)
            }
        }
    )*};
}

impl_lattice!(View, ViewMut);

impl<S: Site, B: Backend> StoredMut<S, B> for ViewMut<'_, S, B> {
    fn parts_mut(&mut self) -> (&B, &Packing, &mut B::Memory) {
        (self.backend, &self.packing, self.memory)
    }
}

impl<S: Site, B: Backend> LatticeMut for ViewMut<'_, S, B> {}
