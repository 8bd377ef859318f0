//! How the operations reach a lattice's memory, whoever owns it.

use std::sync::Arc;

use crate::backend::{Access, Operand};
use crate::field::Packing;
use crate::{Backend, Lattice, LatticeMut, Result, Site};

pub(crate) trait Stored<S: Site, B: Backend> {
    fn parts(&self) -> (&B, &Arc<Packing>, &B::Memory);

    fn packing(&self) -> &Packing {
        self.parts().1
    }

    /// For a step of a reduction that comes before or after its roll call.
    fn noting<T>(&self, outcome: Result<T>) -> Result<T> {
        self.parts().0.ranks().unless(self.packing().is_local).noting(outcome)
    }

    fn operand(&self) -> Operand<'_, B> {
        let (_, packing, memory) = self.parts();
        Operand::new::<S>(Access::Read(memory), packing)
    }
}

pub(crate) trait StoredMut<S: Site, B: Backend> {
    fn parts_mut(&mut self) -> (&B, &Arc<Packing>, &mut B::Memory);

    fn operand_mut(&mut self) -> (&B, Operand<'_, B>) {
        let (backend, packing, memory) = self.parts_mut();
        (backend, Operand::new::<S>(Access::Write(memory), packing))
    }
}

macro_rules! impl_for_references {
    ($($reference:ty),*) => {$(
        impl<L: Lattice> Stored<L::Site, L::Backend> for $reference {
            fn parts(&self) -> (&L::Backend, &Arc<Packing>, &Memory<L>) {
                L::parts(self)
            }
        }

        impl<L: Lattice> Lattice for $reference {
            type Site = L::Site;
            type Backend = L::Backend;
        }
    )*};
}

type Memory<L> = <<L as Lattice>::Backend as crate::backend::Engine>::Memory;

impl_for_references!(&L, &mut L);

impl<L: LatticeMut> StoredMut<L::Site, L::Backend> for &mut L {
    fn parts_mut(&mut self) -> (&L::Backend, &Arc<Packing>, &mut Memory<L>) {
        L::parts_mut(self)
    }
}

impl<L: LatticeMut> LatticeMut for &mut L {}
