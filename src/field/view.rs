//! Fields that borrow their memory.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use latsum_lattice::{Order, Real, Site};

use super::{Lattice, LatticeMut, Shape, recent};
use crate::backend::Backend;
use crate::call::{Stored, StoredMut};
use crate::cpu::Cpu;
use crate::error::Result;
use crate::work::Packing;

/// A [`Lattice`] in memory that something else owns, in any [`Order`]. Nothing is copied.
///
/// ```
/// # use latsum::*;
/// let (cpu, reals) = (Cpu::new(), [1.0, 10.0, 2.0, 20.0, 3.0, 30.0]);
/// let view = |order| View::<[f64; 2], _>::from_slice(&cpu, Geometry::new([3])?, order, &reals);
/// assert_eq!(view(Order::SiteMajor)?.sum_d()?, [6.0, 60.0]);
/// assert_eq!(view(Order::ComponentMajor)?.sum_d()?, [13.0, 53.0]);
/// # Ok::<(), Error>(())
/// ```
///
#[doc = include_str!("../../docs/views.md")]
pub struct View<'a, S: Site, B: Backend> {
    backend: &'a B,
    packing: Cow<'a, Arc<Packing>>,
    memory: &'a B::Bytes,
    site: PhantomData<S>,
}

/// A [`LatticeMut`] in memory that something else owns.
pub struct ViewMut<'a, S: Site, B: Backend> {
    backend: &'a B,
    packing: Cow<'a, Arc<Packing>>,
    memory: &'a mut B::Bytes,
    site: PhantomData<S>,
}

impl<'a, T: Real, B: Backend> View<'a, Vec<T>, B> {
    /// Any field, in the one type that serves all sites.
    pub(crate) fn of_reals(field: &'a impl Lattice<Backend = B, Site: Site<Real = T>>) -> Self {
        let packing = field.packing();
        Self::of(field.parts()).with_packing(Packing { site_len: packing.reals, ..packing.clone() })
    }
}

impl<'a, S: Site, B: Backend> View<'a, S, B> {
    pub(crate) fn with_packing(self, packing: Packing) -> Self {
        Self { packing: Cow::Owned(packing.into()), ..self }
    }

    /// Counts the sites of all ranks, even if this view is local.
    pub(crate) fn global(self) -> Self {
        if !self.packing.is_local {
            return self;
        }
        let packing = Packing { is_local: false, ..self.packing().clone() };
        self.with_packing(packing)
    }
}

fn settle<S: Site, B: Backend, Loan: Deref<Target = B::Bytes>>(
    backend: &B,
    shape: Shape,
    order: Order,
    memory: Result<Loan>,
) -> Result<(Arc<Packing>, Loan)> {
    let outcome = memory.and_then(|memory| {
        let len = B::bytes(&memory) / size_of::<S::Real>();
        let packing = recent::resolve::<S>(shape, backend, order, len)?;
        if order == Order::Grid {
            backend.ranks().check_placed(packing.layout.part())?;
        }
        packing.check_padding::<S::Real, B>(backend, &memory).map(|()| (packing, memory))
    });
    Packing::agreed::<S::Real, _>(backend.ranks(), outcome)
}

impl<'a, S: Site> View<'a, S, Cpu> {
    /// Borrows reals in host memory. Where the field holds only a box, they are those of the box.
    pub fn from_slice(
        cpu: &'a Cpu,
        shape: impl Into<Shape>,
        order: Order,
        reals: &'a [S::Real],
    ) -> Result<Self> {
        let shape = shape.into();
        let own = shape.before_tail::<S::Real>(reals.len()).map(|len| &reals[..len]);
        Self::borrowing(cpu, shape, order, own.map(bytemuck::cast_slice))
    }
}

impl<'a, S: Site> ViewMut<'a, S, Cpu> {
    /// Borrows reals as [`View::from_slice`] does.
    pub fn from_slice(
        cpu: &'a Cpu,
        shape: impl Into<Shape>,
        order: Order,
        reals: &'a mut [S::Real],
    ) -> Result<Self> {
        let shape = shape.into();
        let own = shape.before_tail::<S::Real>(reals.len()).map(|len| &mut reals[..len]);
        Self::borrowing(cpu, shape, order, own.map(bytemuck::cast_slice_mut))
    }
}

impl<S: Site, B: Backend> Clone for View<'_, S, B> {
    fn clone(&self) -> Self {
        Self { packing: self.packing.clone(), ..*self }
    }
}

macro_rules! impl_lattice {
    ($($view:ident of $Memory:ty),*) => {$(
        impl<'a, S: Site, B: Backend> $view<'a, S, B> {
            pub(crate) fn of((backend, packing, memory): (&'a B, &'a Arc<Packing>, $Memory)) -> Self {
                Self { backend, packing: Cow::Borrowed(packing), memory, site: PhantomData }
            }

            /// An error in `memory` is that of all ranks.
            pub(crate) fn borrowing(backend: &'a B, shape: Shape, order: Order, memory: Result<$Memory>) -> Result<Self> {
                let (packing, memory) = settle::<S, B, _>(backend, shape, order, memory)?;
                Ok(Self { backend, packing: Cow::Owned(packing), memory, site: PhantomData })
            }
        }

        impl<S: Site, B: Backend> Stored<S, B> for $view<'_, S, B> {
            fn parts(&self) -> (&B, &Arc<Packing>, &B::Bytes) {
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

impl_lattice!(View of &'a B::Bytes, ViewMut of &'a mut B::Bytes);

impl<S: Site, B: Backend> StoredMut<S, B> for ViewMut<'_, S, B> {
    fn parts_mut(&mut self) -> (&B, &Arc<Packing>, &mut B::Bytes) {
        (self.backend, &self.packing, self.memory)
    }
}

impl<S: Site, B: Backend> LatticeMut for ViewMut<'_, S, B> {}
