//! The reductions that have results in many bins.

use latsum::internal::{Flat, Started};
use latsum::{FixedSite, Partition, Real, Site};

use crate::array::{Borrower, by_entry};
use crate::{Array, Entry, Failure};

/// Each is latsum's reduction of that name.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "latsum documents them")]
pub enum Binned<'a> {
    SumBy(&'a Array, &'a Partition),
    Norm2By(&'a Array, &'a Partition),
    InnerProductBy(&'a Array, &'a Array, &'a Partition),
    /// The index holds signed integers of the size of its entries, which are real.
    IndexedSum {
        x: &'a Array,
        index: &'a Array,
        bins: usize,
    },
}

impl Binned<'_> {
    pub(crate) fn entries(self) -> [Entry; 2] {
        match self {
            Self::SumBy(x, _) | Self::Norm2By(x, _) | Self::IndexedSum { x, .. } => [x.entry; 2],
            Self::InnerProductBy(x, y, _) => [x.entry, y.entry],
        }
    }

    /// With a field to store them in, it gives no sums. That may be real, for the products of real fields.
    ///
    /// # Safety
    /// As for `Operation::run`.
    pub(crate) unsafe fn run<E, F, B: Borrower>(
        self,
        backend: &B,
        flat: Flat,
        to: Option<&Array>,
    ) -> Result<Started<B>, Failure>
    where
        E: FixedSite<Scalar: Real>,
        F: FixedSite<Scalar: Real>,
        Vec<E>: Site<Form = <Vec<F> as Site>::Form>,
    {
        // SAFETY: the caller's promise. The views that are read end before the result is written.
        unsafe {
            let first = |array: &Array| array.view::<Vec<E>, B>(backend);
            let sums = match self {
                Self::SumBy(x, partition) => flat.sum_by(&first(x)?, partition),
                Self::Norm2By(x, partition) => flat.norm2_by(&first(x)?, partition),
                Self::InnerProductBy(x, y, partition) => {
                    flat.inner_product_by(&first(x)?, &y.view::<Vec<F>, B>(backend)?, partition)
                }
                Self::IndexedSum { x, index, bins } if index.entry == Entry::F32 => {
                    flat.indexed_sum(&first(x)?, &index.view::<Vec<f32>, B>(backend)?, bins)
                }
                Self::IndexedSum { x, index, bins } => {
                    flat.indexed_sum(&first(x)?, &index.view::<Vec<f64>, B>(backend)?, bins)
                }
            }?;
            let Some(to) = to else { return Ok(sums.fetch(backend)?) };
            if matches!(self, Self::InnerProductBy(..))
                && (E::REALS, to.entry, to.entries) == (1, Entry::F64, 1)
            {
                sums.store_real_parts(&mut to.view_mut::<Vec<f64>, B>(backend)?)?;
                return Ok(flat.nothing(backend)?);
            }
            by_entry!(to.entry, Stored => sums.store(&mut to.view_mut::<Vec<Stored>, B>(backend)?))?;
            Ok(flat.nothing(backend)?)
        }
    }
}
