//! The products of the linear updates, for the built-in ones and for site functions alike.

use crate::site::{Entry, combine_reals, inlined};
use crate::{Complex, FixedSite, Number};

/// What [`add_scaled`](super::Algebra::add_scaled) multiplies by.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no factor for `add_scaled`",
    note = "give a number or a `Complex` of numbers first, and then the site object"
)]
pub trait Coefficient<N> {
    /// Whether it has an imaginary part.
    const IS_COMPLEX: bool;

    /// The same as a value.
    fn multiplier(self) -> Multiplier<N>;
}

impl<N, R: Number + Into<N>> Coefficient<N> for R {
    const IS_COMPLEX: bool = false;

    #[inline(always)]
    fn multiplier(self) -> Multiplier<N> {
        Multiplier(Entry { re: self.into(), im: None })
    }
}

impl<N> Coefficient<N> for Complex<N> {
    const IS_COMPLEX: bool = true;

    #[inline(always)]
    fn multiplier(self) -> Multiplier<N> {
        Multiplier(self.into())
    }
}

/// A real or a complex factor.
#[derive(Clone, Copy)]
pub struct Multiplier<N>(pub Entry<N>);

impl<N: Number> Multiplier<N> {
    /// `-self`.
    #[inline(always)]
    pub fn negated(self) -> Self {
        let negated = -self.0.to_complex();
        Self(Entry { re: negated.re, im: self.0.im.and(Some(negated.im)) })
    }

    /// `self * x`.
    #[inline(always)]
    pub fn times<S: FixedSite<Scalar = N>>(self, x: S) -> S {
        self.combine(
            x,
            x,
            #[inline(always)]
            |a, x, _| a * x,
            #[inline(always)]
            |a, x, _| a * x,
        )
    }

    /// `self * x + y`, fused.
    #[inline(always)]
    pub fn mul_add<S: FixedSite<Scalar = N>>(self, x: S, y: S) -> S {
        self.combine(
            x,
            y,
            #[inline(always)]
            |a, x, y| a.mul_add(x, y),
            #[inline(always)]
            |a, x, y| a.mul_add(x, y),
        )
    }

    #[inline(always)]
    fn combine<S: FixedSite<Scalar = N>>(
        self,
        mut x: S,
        y: S,
        real: impl Fn(N, N, N) -> N,
        complex: impl Fn(Complex<N>, Complex<N>, Complex<N>) -> Complex<N>,
    ) -> S {
        let a = self.0;
        if a.im.is_some() {
            x.combine(
                &y,
                &mut inlined(
                    #[inline(always)]
                    |x: Entry<N>, y: Entry<N>| {
                        complex(a.to_complex(), x.to_complex(), y.to_complex()).into()
                    },
                ),
            );
        } else {
            combine_reals(
                &mut x,
                &y,
                #[inline(always)]
                |x, y| real(a.re, x, y),
            );
        }
        x
    }
}
