//! How the operations reach a lattice's memory, whoever owns it.

use std::sync::Arc;

use latsum_lattice::Site;

use crate::backend::Backend;
use crate::error::Result;
use crate::work::{Access, Operand, Packing};

pub(crate) trait Stored<S: Site, B: Backend> {
    fn parts(&self) -> (&B, &Arc<Packing>, &B::Bytes);

    fn packing(&self) -> &Packing {
        self.parts().1
    }

    /// For a step of a reduction that comes before or after its roll call.
    fn record_failure<T>(&self, outcome: Result<T>) -> Result<T> {
        self.parts().0.ranks().participants(self.packing().is_local).record_failure(outcome)
    }

    fn operand(&self) -> Operand<'_, B> {
        let (_, packing, memory) = self.parts();
        Operand::new::<S>(Access::Read(memory), packing)
    }
}

pub(crate) trait StoredMut<S: Site, B: Backend> {
    fn parts_mut(&mut self) -> (&B, &Arc<Packing>, &mut B::Bytes);

    fn operand_mut(&mut self) -> (&B, Operand<'_, B>) {
        let (backend, packing, memory) = self.parts_mut();
        (backend, Operand::new::<S>(Access::Write(memory), packing))
    }
}
