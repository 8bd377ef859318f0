//! A reference to a lattice is a lattice too.

use std::sync::Arc;

use super::{Lattice, LatticeMut};
use crate::call::{Stored, StoredMut};
use crate::work::{Memory, Packing};

macro_rules! impl_for_references {
    ($($reference:ty),*) => {$(
        impl<L: Lattice> Stored<L::Site, L::Backend> for $reference {
            fn parts(&self) -> (&L::Backend, &Arc<Packing>, &Bytes<L>) {
                L::parts(self)
            }
        }

        impl<L: Lattice> Lattice for $reference {
            type Site = L::Site;
            type Backend = L::Backend;
        }
    )*};
}

type Bytes<L> = <<L as Lattice>::Backend as Memory>::Bytes;

impl_for_references!(&L, &mut L);

impl<L: LatticeMut> StoredMut<L::Site, L::Backend> for &mut L {
    fn parts_mut(&mut self) -> (&L::Backend, &Arc<Packing>, &mut Bytes<L>) {
        L::parts_mut(self)
    }
}

impl<L: LatticeMut> LatticeMut for &mut L {}
