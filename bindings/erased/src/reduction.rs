//! The reductions that give sums.

use latsum::internal::{Flat, Sums};
use latsum::{Complex64, FixedSite, Real};

use crate::array::Borrower;
use crate::{Array, Entry, Failure};

/// Each is latsum's operation of that name. All arrays must have one type.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "latsum documents them")]
pub enum Reduction<'a> {
    Sum(&'a Array),
    SliceSum(&'a Array, usize),
    Norm2(&'a Array),
    InnerProduct(&'a Array, &'a Array),
    InnerProductNorm2(&'a Array, &'a Array),
    BlockInnerProduct(&'a [Array], &'a [Array]),
    AxpyNorm2 {
        y: &'a Array,
        a: Complex64,
        x: &'a Array,
    },
    /// `z` may be `y`.
    AxpbyNorm2 {
        z: &'a Array,
        a: Complex64,
        x: &'a Array,
        b: Complex64,
        y: &'a Array,
    },
}

impl<'a> Reduction<'a> {
    fn arrays(self) -> impl Iterator<Item = &'a Array> {
        let one = std::slice::from_ref;
        let lists: [&[Array]; 3] = match self {
            Self::Sum(x) | Self::SliceSum(x, _) | Self::Norm2(x) => [one(x), &[], &[]],
            Self::InnerProduct(x, y)
            | Self::InnerProductNorm2(x, y)
            | Self::AxpyNorm2 { y, x, .. } => [one(x), one(y), &[]],
            Self::BlockInnerProduct(left, right) => [left, right, &[]],
            Self::AxpbyNorm2 { z, x, y, .. } => [one(x), one(y), one(z)],
        };
        lists.into_iter().flatten()
    }

    pub(crate) fn entry(self) -> Entry {
        self.arrays().next().map_or(Entry::F64, |array| array.entry)
    }

    /// # Safety
    /// As for `Device::reduce`. `E` must be the type of [`entry`](Self::entry).
    pub(crate) unsafe fn run<E: FixedSite<Scalar: Real>, B: Borrower>(
        self,
        backend: &B,
        flat: Flat,
    ) -> Result<Sums, Failure> {
        if let Some(other) = self.arrays().find(|array| array.entry != self.entry()) {
            let (first, other) = (self.entry(), other.entry);
            return Err(Failure::Argument(format!(
                "one call cannot mix {first:?} and {other:?} fields"
            )));
        }
        // SAFETY: the caller's promise; the one array that is written overlaps no other.
        let view = |array: &Array| unsafe { array.view::<E, B>(backend) };
        // SAFETY: likewise.
        let view_mut = |array: &Array| unsafe { array.view_mut::<E, B>(backend) };
        let views = |arrays: &[Array]| arrays.iter().map(view).collect::<Result<Vec<_>, _>>();
        Ok(match self {
            Self::Sum(x) => flat.sum(&view(x)?, None),
            Self::SliceSum(x, axis) => flat.sum(&view(x)?, Some(axis)),
            Self::Norm2(x) => flat.norm2(&view(x)?),
            Self::InnerProduct(x, y) => flat.inner_product(&view(x)?, &view(y)?),
            Self::InnerProductNorm2(x, y) => flat.inner_product_norm2(&view(x)?, &view(y)?),
            Self::BlockInnerProduct(left, right) => {
                flat.block_inner_product(&views(left)?, &views(right)?)
            }
            Self::AxpyNorm2 { y, a, x } => {
                y.check_apart_from(x)?;
                let (mut y, x) = (view_mut(y)?, view(x)?);
                if is_complex::<E>(&[a])? && E::REALS == 2 {
                    flat.axpy_norm2(&mut y, a, &x)
                } else {
                    flat.axpy_norm2(&mut y, a.re, &x)
                }
            }
            Self::AxpbyNorm2 { z, a, x, b, y } => {
                let other_y = Some(y).filter(|y| !y.is(z));
                [x].into_iter().chain(other_y).try_for_each(|read| z.check_apart_from(read))?;
                let (mut z, x, y) = (view_mut(z)?, view(x)?, other_y.map(view).transpose()?);
                if is_complex::<E>(&[a, b])? && E::REALS == 2 {
                    flat.axpby_norm2(&mut z, (a, &x), (b, y.as_ref()))
                } else {
                    flat.axpby_norm2(&mut z, (a.re, &x), (b.re, y.as_ref()))
                }
            }
        }?)
    }
}

/// Whether any factor is, which is an error for real entries `E`.
fn is_complex<E: FixedSite>(factors: &[Complex64]) -> Result<bool, Failure> {
    // A comparison of floats would take a subnormal for zero in some hosts' modes.
    match factors.iter().find(|factor| factor.im.abs().to_bits() != 0) {
        Some(factor) if E::REALS == 1 => Err(Failure::Argument(format!(
            "the complex factor {factor} cannot multiply real fields"
        ))),
        found => Ok(found.is_some()),
    }
}
