//! The reductions that give sums.

use latsum::{
    Complex, Complex64, ExactSum, Factor, FixedSite, Lattice, LatticeMut, Like, Real,
    block_inner_product, exact_block_inner_product,
};

use latsum::internal::reserve;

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
    BlockInnerProduct(&'a [Array], &'a [Array]),
    AxpyNorm2 { y: &'a Array, a: Complex64, x: &'a Array },
}

/// Real sums, with the last index fastest and `re` before `im`.
pub enum Sums {
    /// Rounded to f64.
    Rounded(Vec<f64>),
    /// Not rounded.
    Exact(Vec<ExactSum>),
}

impl<'a> Reduction<'a> {
    fn arrays(self) -> impl Iterator<Item = &'a Array> {
        let one = std::slice::from_ref;
        let (left, right) = match self {
            Self::Sum(x) | Self::SliceSum(x, _) | Self::Norm2(x) => (one(x), &[][..]),
            Self::InnerProduct(x, y) | Self::AxpyNorm2 { y, x, .. } => (one(x), one(y)),
            Self::BlockInnerProduct(left, right) => (left, right),
        };
        left.iter().chain(right)
    }

    pub(crate) fn entry(self) -> Entry {
        self.arrays().next().map_or(Entry::F64, |array| array.entry)
    }

    /// # Safety
    /// As for `Device::reduce`. `E` must be the type of [`entry`](Self::entry).
    pub(crate) unsafe fn run<E: FixedSite<Scalar: Real>, B: Borrower>(
        self,
        backend: &B,
        exact: bool,
    ) -> Result<Sums, Failure> {
        if let Some(other) = self.arrays().find(|array| array.entry != self.entry()) {
            let (first, other) = (self.entry(), other.entry);
            return Err(Failure::Argument(format!(
                "one call cannot mix {first:?} and {other:?} fields"
            )));
        }
        // SAFETY: the caller's promise; the one array that is written overlaps no other.
        let view = |array: &Array| unsafe { array.view::<E, B>(backend) };
        let views = |arrays: &[Array]| arrays.iter().map(view).collect::<Result<Vec<_>, _>>();
        Ok(match self {
            Self::Sum(x) if exact => Sums::Exact(view(x)?.exact_sum()?),
            Self::Sum(x) => Sums::Rounded(reals(&[view(x)?.sum_d()?])?),
            Self::SliceSum(x, axis) if exact => {
                Sums::Exact(flattened(view(x)?.exact_slice_sum(axis)?, |sum| [sum])?)
            }
            Self::SliceSum(x, axis) => Sums::Rounded(reals(&view(x)?.slice_sum(axis)?)?),
            Self::Norm2(x) if exact => Sums::Exact(vec![view(x)?.exact_norm2()?]),
            Self::Norm2(x) => Sums::Rounded(vec![view(x)?.norm2()?]),
            Self::InnerProduct(x, y) if exact => {
                Sums::Exact(parts(view(x)?.exact_inner_product(&view(y)?)?).into())
            }
            Self::InnerProduct(x, y) => {
                Sums::Rounded(parts(view(x)?.inner_product(&view(y)?)?).into())
            }
            Self::BlockInnerProduct(left, right) if exact => Sums::Exact(flattened(
                exact_block_inner_product(&views(left)?, &views(right)?)?,
                parts,
            )?),
            Self::BlockInnerProduct(left, right) => Sums::Rounded(flattened(
                block_inner_product(&views(left)?, &views(right)?)?,
                parts,
            )?),
            Self::AxpyNorm2 { y, x, .. } if y.overlaps(x) => {
                let (y, x) = (y.address, x.address);
                return Err(Failure::Argument(format!(
                    "y at {y:#x} is written, and overlaps x at {x:#x}"
                )));
            }
            Self::AxpyNorm2 { y, a, x } => {
                // SAFETY: the caller's promise, and x lies elsewhere.
                let (mut y, x) = (unsafe { y.view_mut::<E, B>(backend) }?, view(x)?);
                // A comparison of floats would take a subnormal for zero in some hosts' modes.
                match a.im.abs().to_bits() {
                    0 => axpy_norm2(&mut y, a.re, &x, exact)?,
                    _ if E::REALS == 1 => {
                        return Err(Failure::Argument(format!(
                            "the complex factor {a} cannot multiply real fields"
                        )));
                    }
                    _ => axpy_norm2(&mut y, a, &x, exact)?,
                }
            }
        })
    }
}

fn axpy_norm2<L: LatticeMut>(
    y: &mut L,
    a: impl Factor<L::Backend>,
    x: &impl Like<L>,
    exact: bool,
) -> latsum::Result<Sums> {
    Ok(if exact {
        Sums::Exact(vec![y.exact_axpy_norm2(a, x)?])
    } else {
        Sums::Rounded(vec![y.axpy_norm2(a, x)?])
    })
}

fn parts<T>(number: impl Into<Complex<T>>) -> [T; 2] {
    let Complex { re, im } = number.into();
    [re, im]
}

fn flattened<Entry, T, const PARTS: usize>(
    rows: Vec<Vec<Entry>>,
    parts: impl Fn(Entry) -> [T; PARTS],
) -> latsum::Result<Vec<T>> {
    let mut all = reserve(rows.iter().map(Vec::len).sum::<usize>() * PARTS)?;
    all.extend(rows.into_iter().flatten().flat_map(parts));
    Ok(all)
}

fn reals<E: FixedSite<Scalar = f64>>(sites: &[Vec<E>]) -> latsum::Result<Vec<f64>> {
    let mut all = reserve(sites.iter().map(Vec::len).sum::<usize>() * E::REALS)?;
    sites.iter().flatten().for_each(|entry| entry.for_each(&mut |real| all.push(real)));
    Ok(all)
}
