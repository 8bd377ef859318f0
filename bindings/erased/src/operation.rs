//! The operations that give sums, or none.

use latsum::internal::{Flat, Started};
use latsum::{FixedSite, LatticeMut, Real, Seed, Site};

use crate::array::Borrower;
use crate::{Array, Basis, Binned, Entry, Factor, Failure};

/// Each is latsum's operation of that name, on slices if it has an axis.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "latsum documents them")]
pub enum Operation<'a> {
    Sum(&'a Array, Option<usize>),
    SliceMomentumSums(&'a Array, usize, &'a [&'a [i64]]),
    Norm2(&'a Array, Option<usize>),
    InnerProduct(&'a Array, &'a Array, Option<usize>),
    InnerProductNorm2(&'a Array, &'a Array),
    Vdot(&'a Array, &'a Array),
    Vnorm2(&'a Array),
    BlockInnerProduct(&'a [Array], &'a [Array]),
    SliceBlockInnerProduct(&'a [Array], &'a [Array], usize, &'a [&'a [i64]]),
    GramMatrix(&'a [Array]),
    /// With the field that takes its results, if any does.
    Binned(Binned<'a>, Option<&'a Array>),
    Basis(Basis<'a>),
    Assign {
        y: &'a Array,
        x: &'a Array,
    },
    Randomise {
        y: &'a Array,
        seed: Seed,
        is_gaussian: bool,
    },
    Scale {
        y: &'a Array,
        a: Factor<'a>,
    },
    Axpby {
        y: &'a Array,
        a: Factor<'a>,
        x: &'a Array,
        b: Factor<'a>,
    },
    /// `z` may be `y`.
    AxpbyNorm2 {
        z: &'a Array,
        a: Factor<'a>,
        x: &'a Array,
        b: Factor<'a>,
        y: &'a Array,
    },
    AxpyVnorm2 {
        y: &'a Array,
        a: Factor<'a>,
        x: &'a Array,
    },
    CgUpdate {
        alpha: Factor<'a>,
        x: &'a Array,
        p: &'a Array,
        r: &'a Array,
        q: &'a Array,
    },
}

impl Operation<'_> {
    /// The types of its two sides. Each further choice of precision would double the code.
    pub(crate) fn entries(self) -> Result<[Entry; 2], Failure> {
        use Operation::*;
        let (first, second) = match self {
            Sum(x, _)
            | SliceMomentumSums(x, ..)
            | Norm2(x, _)
            | Vnorm2(x)
            | Randomise { y: x, .. }
            | Scale { y: x, .. } => (Some(x.entry), None),
            InnerProduct(first, second, _)
            | InnerProductNorm2(first, second)
            | Vdot(first, second)
            | Assign { y: first, x: second }
            | Axpby { y: first, x: second, .. }
            | AxpyVnorm2 { y: first, x: second, .. } => (Some(first.entry), Some(second.entry)),
            BlockInnerProduct(left, right) | SliceBlockInnerProduct(left, right, ..) => {
                (common_entry(left)?, common_entry(right)?)
            }
            Self::Binned(reduction, _) => return Ok(reduction.entries()),
            Self::Basis(operation) => operation.entries()?,
            GramMatrix(fields) => (common_entry(fields)?, None),
            AxpbyNorm2 { z, x, y, .. } => (common_entry([z, y])?, Some(x.entry)),
            CgUpdate { x, p, r, q, .. } => (Some(x.entry), common_entry([p, r, q])?),
        };
        let first = first.or(second).unwrap_or(Entry::F64);
        Ok([first, second.unwrap_or(first)])
    }

    /// # Safety
    /// As for `Device::start`. `E` and `F` must be the types of [`entries`](Self::entries).
    pub(crate) unsafe fn run<E, F, B: Borrower>(
        self,
        backend: &B,
        flat: Flat,
    ) -> Result<Started<B>, Failure>
    where
        E: FixedSite<Scalar: Real>,
        F: FixedSite<Scalar: Real>,
        Vec<E>: Site<Form = <Vec<F> as Site>::Form>,
    {
        // SAFETY: the caller's promise. Each arm checks that what it writes overlaps nothing else.
        let (first, second, first_mut, second_mut) = unsafe {
            (
                |array: &Array| array.view::<Vec<E>, B>(backend),
                |array: &Array| array.view::<Vec<F>, B>(backend),
                |array: &Array| array.view_mut::<Vec<E>, B>(backend),
                |array: &Array| array.view_mut::<Vec<F>, B>(backend),
            )
        };
        let firsts = |arrays: &[Array]| arrays.iter().map(first).collect::<Result<Vec<_>, _>>();
        let updated = |y: &Array, x: &Array| y.check_apart_from(x).and_then(|()| first_mut(y));
        Ok(match self {
            Self::Sum(x, axis) => flat.sum(&first(x)?, axis),
            Self::SliceMomentumSums(x, axis, momenta) => {
                flat.slice_momentum_sums(&first(x)?, axis, momenta)
            }
            Self::Norm2(x, axis) => flat.norm2(&first(x)?, axis),
            Self::InnerProduct(x, y, axis) => flat.inner_product(&first(x)?, &second(y)?, axis),
            Self::InnerProductNorm2(x, y) => flat.inner_product_norm2(&first(x)?, &second(y)?),
            Self::Vdot(x, y) => flat.vdot(&first(x)?, &second(y)?),
            Self::Vnorm2(x) => flat.vnorm2(&first(x)?),
            Self::BlockInnerProduct(left, right) => {
                let right = right.iter().map(second).collect::<Result<Vec<_>, _>>()?;
                flat.block_inner_product(backend, &firsts(left)?, &right)
            }
            Self::SliceBlockInnerProduct(left, right, axis, momenta) => {
                let right = right.iter().map(second).collect::<Result<Vec<_>, _>>()?;
                flat.slice_block_inner_product(backend, (&firsts(left)?, &right), axis, momenta)
            }
            Self::Binned(reduction, to) => {
                // SAFETY: the caller's promise.
                Ok(unsafe { reduction.run::<E, F, B>(backend, flat, to) }?)
            }
            Self::Basis(operation) => {
                // SAFETY: likewise.
                unsafe { operation.run::<E, F, B>(backend) }.map(|()| flat.nothing(backend))?
            }
            Self::GramMatrix(fields) => flat.gram_matrix(backend, &firsts(fields)?),
            Self::Assign { y, x } => {
                updated(y, x)?.assign(&second(x)?).and_then(|()| flat.nothing(backend))
            }
            Self::Randomise { y, seed, is_gaussian } => {
                flat.randomise(&mut first_mut(y)?, seed, is_gaussian)
            }
            Self::Scale { y, a } => flat.scale(&mut first_mut(y)?, &a.on()?),
            Self::Axpby { y, a, x, b } => {
                flat.axpby(&mut updated(y, x)?, &a.on()?, &second(x)?, &b.on()?)
            }
            Self::AxpbyNorm2 { z, a, x, b, y } => {
                let other_y = Some(y).filter(|y| !y.is(z));
                other_y.map(|y| z.check_apart_from(y)).transpose()?;
                let (mut z, y) = (updated(z, x)?, other_y.map(first).transpose()?);
                flat.axpby_norm2(&mut z, (&a.on()?, &second(x)?), (&b.on()?, y.as_ref()))
            }
            Self::AxpyVnorm2 { y, a, x } => {
                flat.axpy_vnorm2(&mut updated(y, x)?, &a.on()?, &second(x)?)
            }
            Self::CgUpdate { alpha, x, p, r, q } => {
                for (written, other) in [(x, r), (x, q), (r, p), (r, q)] {
                    written.check_apart_from(other)?;
                }
                let (mut x, mut r) = (updated(x, p)?, second_mut(r)?);
                flat.cg_update(&alpha.on()?, (&mut x, &second(p)?), (&mut r, &second(q)?))
            }
        }?)
    }
}

pub(crate) fn common_entry<'a>(
    arrays: impl IntoIterator<Item = &'a Array>,
) -> Result<Option<Entry>, Failure> {
    let mut arrays = arrays.into_iter();
    let Some(first) = arrays.next() else { return Ok(None) };
    match arrays.find(|other| other.entry != first.entry) {
        None => Ok(Some(first.entry)),
        Some(other) => Err(Failure::Argument(format!(
            "{} and {} need one type, but are of {} and {}",
            first.name, other.name, first.entry, other.entry
        ))),
    }
}
