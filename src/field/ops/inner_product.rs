//! The inner product of two fields.

use std::marker::PhantomData;

use latsum_lattice::algebra::Chains;
use latsum_lattice::{Algebra, Complex, FixedSite, Number, Real};
use num_complex::Complex64;

use super::{product_of, units};
use crate::base::{ExactSum, host_memory, inlined};
use crate::call::{LocalOperation, SiteCall};
use crate::error::Result;
use crate::field::{Lattice, Like, RealOf, UnitOf};
use crate::work::{LocalContext, Pending};

/// How many are wanted of the real part, the imaginary part and the left field's squared norm.
pub(crate) const REAL_PART: usize = 1;
pub(crate) const BOTH_PARTS: usize = 2;
pub(crate) const WITH_NORM: usize = 3;

/// `adjust` says how the sums are to be taken.
pub(crate) fn start<'a, const SUMS: usize, X: Lattice, Y: Like<X>>(
    x: &'a X,
    y: &'a Y,
    adjust: impl FnOnce(SiteCall<'a, X::Backend>) -> SiteCall<'a, X::Backend>,
) -> Result<Pending<X::Backend>> {
    let mut call = adjust(SiteCall::reading(x).named("inner_product", &["x", "y"]));
    call.read(y);
    call.start::<InnerProduct<UnitOf<X>, RealOf<X>, RealOf<Y>, SUMS>>()
}

pub(crate) fn exact<L: Lattice>(x: &L, y: &impl Like<L>) -> Result<Complex<ExactSum>> {
    let mut parts = start::<BOTH_PARTS, _, _>(x, y, |call| call.rounded_to(None))?.wait()?.exact;
    Ok(Complex::new(parts.remove(0), parts.remove(0)))
}

pub(crate) fn by_slice<L: Lattice>(x: &L, y: &impl Like<L>, axis: usize) -> Result<Vec<Complex64>> {
    let totals = start::<BOTH_PARTS, _, _>(x, y, |call| call.by_slice(axis))?.wait()?;
    let products = (0..totals.sums() / 2).map(|slice| totals.complex(slice));
    x.record_failure(host_memory::collect(products))
}

pub(super) struct InnerProduct<U, X, Y, const SUMS: usize>(PhantomData<(U, X, Y)>);

impl<U: FixedSite, X: Real, Y: Real, const SUMS: usize> LocalOperation
    for InnerProduct<U, X, Y, SUMS>
{
    type Unit = U;
    const SUMS: usize = SUMS;

    /// The compilers drop the chains that no sum needs.
    #[inline(always)]
    fn apply<N: Number, C: LocalContext<N>>(site: C) {
        let (left, right, site) = (site.place(0), site.place(1), site.partwise());
        let [product, norm] = site.fold(
            units::<U, N, C>(site),
            [Chains::zero(); 2],
            inlined!(|unit, [product, norm]| {
                let x: U::Map<N> = site.load::<X, _>(left, unit * U::REALS);
                let y = site.load::<Y, _>(right, unit * U::REALS);
                let product =
                    product.extended_with(x, &y, inlined!(|parts| site.swap_parts(parts)));
                [product, norm.extended(x, &x)]
            }),
        );
        let product = product_of(site, product);
        let terms = [product.re, product.im, product_of(site, norm).re];
        for (sum, &term) in terms[..SUMS].iter().enumerate() {
            site.contribute(sum, term);
        }
    }
}
