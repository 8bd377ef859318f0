//! Arithmetic on site objects.
//!
//! Contract: the order of the operations is fixed, and `docs/numerics.md` gives it. Whatever is
//! larger than a complex number goes through [`Number::enter`].

/// Runs an expression through `Number::enter`.
macro_rules! entered {
    ($N:ty, $body:expr) => {
        <$N as $crate::Number>::enter(
            #[inline(always)]
            || $body,
        )
    };
}

mod complex;
mod linear;
mod matrix;
mod multiplier;
mod spin;

pub use multiplier::{Coefficient, Multiplier};
pub use spin::{Gamma, Projector};

use crate::site::{Entry, inlined};
use crate::{Complex, FixedSite, Number, site_struct};

/// What every site object can do in site arithmetic, whatever its shape.
///
/// [`Complex`], [`Vector`](crate::Vector) and [`Matrix`](crate::Matrix) have operators as well.
pub trait Algebra<N: Number>: FixedSite<Scalar = N> {
    /// All zeros.
    #[inline(always)]
    fn zero() -> Self {
        Self::filled(N::constant(0.0))
    }

    /// `self + factor * x`, with the bits of `LatticeMut::axpy`. The factor is a number, or a
    /// [`Complex`] if every entry is complex. Unlike the operators, this works on a site of any type.
    ///
    /// ```
    /// # use latsum_lattice::*;
    /// assert_eq!([1.0, 2.0].add_scaled(0.5, [4.0, 8.0]), [3.0, 6.0]);
    /// ```
    ///
    /// ```compile_fail,E0080
    /// # use latsum_lattice::*;
    /// [1.0, 2.0].add_scaled(Complex::new(0.0, 1.0), [4.0, 8.0]);
    /// ```
    #[inline(always)]
    #[must_use]
    fn add_scaled<F: Coefficient<N>>(self, factor: F, x: Self) -> Self {
        const {
            let fits = !F::IS_COMPLEX || Self::REALS == 2 * Self::ENTRIES;
            assert!(fits, "a complex factor needs sites whose entries are all complex");
        }
        entered!(N, factor.multiplier().mul_add(x, self))
    }

    /// The sum of the squares of the reals, as `Lattice::norm2` takes it on each site.
    #[inline(always)]
    fn norm2(self) -> N {
        self.inner_product_re(self)
    }

    /// The sum of `conj(self[k]) * other[k]`, as `Lattice::inner_product` takes it on each site.
    #[inline(always)]
    fn inner_product(self, other: Self) -> Complex<N> {
        entered!(N, Chains::zero().extended(self, &other).value())
    }

    /// The real part of [`inner_product`](Self::inner_product), for half the work.
    #[inline(always)]
    fn inner_product_re(self, other: Self) -> N {
        entered!(N, Chains::zero().extended(self, &other).value().re)
    }
}

impl<N: Number, S: FixedSite<Scalar = N>> Algebra<N> for S {}

site_struct! {
    /// A site inner product on its way: four `mul_add` chains.
    pub struct Chains<N> {
        rr: N,
        ii: N,
        ri: N,
        ir: N,
    }
}

impl<N: Number> Chains<N> {
    /// Takes in the entries of two objects, in storage order.
    #[inline(always)]
    #[must_use]
    pub fn extended<S: FixedSite<Scalar = N>>(self, left: S, right: &S) -> Self {
        self.extended_with(
            left,
            right,
            #[inline(always)]
            |[re, im]| [im, re],
        )
    }

    /// The same, where it takes `swap` to exchange the parts of a complex entry.
    #[inline(always)]
    #[must_use]
    pub fn extended_with<S: FixedSite<Scalar = N>>(
        mut self,
        mut left: S,
        right: &S,
        swap: impl Fn([N; 2]) -> [N; 2],
    ) -> Self {
        left.combine(
            right,
            &mut inlined(
                #[inline(always)]
                |a: Entry<N>, b: Entry<N>| {
                    self.rr = a.re.mul_add(b.re, self.rr);
                    if let (Some(a_im), Some(b_im)) = (a.im, b.im) {
                        self.ii = a_im.mul_add(b_im, self.ii);
                        let [b_im, b_re] = swap([b.re, b_im]);
                        self.ri = a.re.mul_add(b_im, self.ri);
                        self.ir = a_im.mul_add(b_re, self.ir);
                    }
                    a
                },
            ),
        );
        self
    }

    /// Maps the chains in pairs: that of the left object's `re`, and that of its `im`.
    #[inline(always)]
    #[must_use]
    pub fn map_parts(self, map: impl Fn([N; 2]) -> [N; 2]) -> Self {
        let ([rr, ii], [ri, ir]) = (map([self.rr, self.ii]), map([self.ri, self.ir]));
        Self { rr, ii, ri, ir }
    }

    /// The inner product of all that was taken in.
    #[inline(always)]
    pub fn value(self) -> Complex<N> {
        Complex::new(self.rr + self.ii, self.ri - self.ir)
    }
}
