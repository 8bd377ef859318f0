//! The reductions as the bindings need them: each gives a flat list of real sums, rounded or not,
//! and none allocates when it is warm.

use latsum_lattice::Precision;

use super::ops::factor::One;
use super::ops::inner_product::{BOTH_PARTS, WITH_NORM};
use super::ops::{self, update};
use super::{Factor, Lattice, LatticeMut, Like};
use crate::backend::Backend;
use crate::base::ExactSum;
use crate::error::Result;
use crate::work::{Pending, Totals};

/// The last index runs fastest, and `re` comes before `im`. One of the two lists is empty.
pub struct Sums(Totals);

impl Sums {
    /// Those that were not wanted exact.
    pub fn rounded(&self) -> &[f64] {
        bytemuck::cast_slice(self.0.words())
    }

    /// Those that were.
    pub fn exact(&self) -> &[ExactSum] {
        &self.0.exact
    }
}

/// How the sums are wanted. Each method is the operation of that name.
#[derive(Clone, Copy)]
pub struct Flat {
    /// Whether they are left unrounded.
    pub is_exact: bool,
}

fn sums<B: Backend>(pending: Result<Pending<B>>) -> Result<Sums> {
    pending?.wait().map(Sums)
}

#[expect(missing_docs, reason = "the public operations document them")]
impl Flat {
    fn rounding(self) -> Option<Precision> {
        (!self.is_exact).then_some(Precision::F64)
    }

    pub fn sum(self, x: &impl Lattice, axis: Option<usize>) -> Result<Sums> {
        axis.map(|axis| x.geometry().extent(axis)).transpose()?;
        sums(ops::sum::start(x, axis, self.rounding()))
    }

    pub fn norm2(self, x: &impl Lattice) -> Result<Sums> {
        sums(ops::norm::start(x, |call| call.rounded_to(self.rounding())))
    }

    pub fn inner_product<L: Lattice>(self, x: &L, y: &impl Like<L>) -> Result<Sums> {
        let rounding = self.rounding();
        sums(ops::inner_product::start::<BOTH_PARTS, _, _>(x, y, |call| call.rounded_to(rounding)))
    }

    pub fn inner_product_norm2<L: Lattice>(self, x: &L, y: &impl Like<L>) -> Result<Sums> {
        let rounding = self.rounding();
        sums(ops::inner_product::start::<WITH_NORM, _, _>(x, y, |call| call.rounded_to(rounding)))
    }

    pub fn block_inner_product<L: Lattice>(
        self,
        left: &[L],
        right: &[impl Like<L>],
    ) -> Result<Sums> {
        ops::block::products(left, right, self.rounding(), |_, _| true).map(Sums)
    }

    pub fn axpy_norm2<L: LatticeMut>(
        self,
        y: &mut L,
        a: impl Factor<L::Backend>,
        x: &impl Like<L>,
    ) -> Result<Sums> {
        sums(update::axpby::<true, _, _, _, _>(y, (&a, x, &One), self.rounding()))
    }

    /// With no `y`, it is `z` itself.
    pub fn axpby_norm2<L: LatticeMut, X: Like<L>, F: Factor<L::Backend>>(
        self,
        z: &mut L,
        (a, x): (F, &X),
        (b, y): (F, Option<&X>),
    ) -> Result<Sums> {
        sums(match y {
            Some(y) => update::assign_axpby(z, (&a, x, &b, y), self.rounding()),
            None => update::axpby::<true, _, _, _, _>(z, (&a, x, &b), self.rounding()),
        })
    }
}
