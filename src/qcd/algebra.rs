//! The formulas of gauge theory, written once for [`ColourMatrix`] and for matrices whose size is known only at run time.

use std::f64::consts::LN_2;
use std::marker::PhantomData;
use std::ops::{Add, Mul, Sub};

use latsum_lattice::{Algebra, ColourMatrix, Complex, Links, Matrix, Number, site_helper};

use super::DIRECTIONS;
use crate::base::inlined;
use crate::site_function::Stencil;

/// The terms of the exponential's series, and the squared norm up to which those give full precision.
const SU3_SERIES: (u32, f64) = (30, 24.0);
const OTHER_SERIES: (u32, f64) = (14, 0.25);

/// These bring any finite norm down to that.
const MOST_HALVINGS: f64 = 520.0;

site_helper! {
    /// The sum of the six paths of three links from x + μ to x. Times U_μ(x), those are its plaquettes.
    ///
    /// ```
    /// # use latsum::*;
    /// # let (cpu, geometry) = (Cpu::new(), Geometry::new([4; 4])?);
    /// # let mut u = Field::from_fn(&cpu, &geometry, |_| Vector([ColourMatrix::<f64>::identity(); 4]))?;
    /// // One Euler step of the Wilson flow, for the links along x.
    /// let old = u.to_field()?;
    /// site_fn!([u = &mut u, old = Neighbours(&old)], {
    ///     let link = old.element(0).get();
    ///     let force = qcd::to_algebra(link * qcd::staples(old, 0));
    ///     u.element(0).set(qcd::exponential(force * -0.01) * link);
    /// })
    /// .run()?;
    /// # assert_eq!(qcd::plaquette(&u)?.all, 1.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn staples<N: Number, const COLOURS: usize>(
        u: impl Stencil<Links<N, COLOURS>>,
        mu: usize,
    ) -> ColourMatrix<N, COLOURS> {
        let mut sum = ColourMatrix::zero();
        for k in 1..DIRECTIONS {
            let [upper, lower] = staple_pair(OfStencil(u, PhantomData), mu, (mu + k) % DIRECTIONS);
            sum = sum + upper + lower;
        }
        sum
    }

    /// The projection onto the algebra of SU(N): (M − M†) / 2, without its trace.
    pub fn to_algebra<N: Number, const COLOURS: usize>(matrix: ColourMatrix<N, COLOURS>) -> ColourMatrix<N, COLOURS> {
        matrix.to_algebra()
    }

    /// The exponential of a traceless anti-Hermitian matrix of any size, such as [`to_algebra`] gives.
    pub fn exponential<N: Number, const COLOURS: usize>(x: ColourMatrix<N, COLOURS>) -> ColourMatrix<N, COLOURS> {
        x.exponential()
    }
}

/// A square complex matrix on each site.
pub(super) trait Square<N: Number>:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    fn colours(self) -> usize;

    fn dagger(self) -> Self;

    fn tr(self) -> Complex<N>;

    /// tr (self† other).
    fn dot(self, other: Self) -> Complex<N>;

    fn scaled(self, factor: N) -> Self;

    fn times(self, factor: Complex<N>) -> Self;

    fn plus_diagonal(self, term: Complex<N>) -> Self;

    /// As [`Number::repeated`].
    fn repeated(self, times: N, step: impl Fn(N, Self) -> Self) -> Self;

    #[inline(always)]
    fn times_dagger(self, other: Self) -> Self {
        self * other.dagger()
    }

    #[inline(always)]
    fn dagger_times(self, other: Self) -> Self {
        self.dagger() * other
    }

    /// For an anti-Hermitian matrix.
    #[inline(always)]
    fn without_trace(self) -> Self {
        self.plus_diagonal(Complex::new(N::constant(0.0), -(self.tr().im / self.colours() as f64)))
    }

    #[inline(always)]
    fn to_algebra(self) -> Self {
        (self - self.dagger()).scaled(N::constant(0.5)).without_trace()
    }

    /// exp X = exp(X / 2ⁿ) squared n times, with the least n at which the series is good.
    #[inline(always)]
    fn exponential(self) -> Self {
        let (terms, reach) = if self.colours() == 3 { SU3_SERIES } else { OTHER_SERIES };
        let excess = (self.dot(self).re * (1.0 / reach)).ln() * (0.5 / LN_2);
        let halvings = (excess + 0.5).round_ties_even().min(MOST_HALVINGS);
        let x =
            self.scaled(N::repeated(halvings, N::constant(1.0), inlined!(|_, scale| scale * 0.5)));
        let root = if self.colours() == 3 { su3_series(x, terms) } else { series(x, terms) };
        root.repeated(halvings, inlined!(|_, root| root * root))
    }
}

#[inline(always)]
pub(super) fn real<N: Number>(x: f64) -> Complex<N> {
    Complex::new(N::constant(x), N::constant(0.0))
}

/// Taylor's, by Horner's rule.
#[inline(always)]
fn series<N: Number, M: Square<N>>(x: M, terms: u32) -> M {
    let last = x.scaled(N::constant(1.0 / f64::from(terms))).plus_diagonal(real(1.0));
    last.repeated(
        N::constant((terms - 1).into()),
        inlined!(|term, rest| (x * rest).scaled(1.0 / term).plus_diagonal(real(1.0))),
    )
}

/// By Cayley and Hamilton, X³ = t X + i d with real t and d. So Horner's rule needs only the numbers of a + b X + c X².
#[inline(always)]
fn su3_series<N: Number, M: Square<N>>(x: M, terms: u32) -> M {
    let square = x * x;
    let (t, d) = (square.tr().re * 0.5, -x.dot(square).im / 3.0);
    let (mut a, mut b, mut c) = (real(1.0), Complex::zero(), Complex::<N>::zero());
    for term in (1..=terms).rev() {
        let share = 1.0 / f64::from(term);
        (a, b, c) = (real(1.0) + c.times_i() * d * share, (a + c * t) * share, b * share);
    }
    (x.times(b) + square.times(c)).plus_diagonal(a)
}

/// The links around a site.
pub(super) trait Around<N: Number>: Copy {
    type Direction: Copy;
    type Link: Square<N>;

    fn link(self, direction: Self::Direction) -> Self::Link;

    /// Those around another site.
    fn moved(self, direction: Self::Direction, steps: isize) -> Self;
}

/// The paths of three links from x + μ to x: through x + ν, and through x − ν.
#[inline(always)]
pub(super) fn staple_pair<N: Number, U: Around<N>>(
    u: U,
    mu: U::Direction,
    nu: U::Direction,
) -> [U::Link; 2] {
    let above = u.link(nu) * u.moved(nu, 1).link(mu);
    let upper = u.moved(mu, 1).link(nu).times_dagger(above);
    let u = u.moved(nu, -1);
    [upper, (u.link(mu) * u.moved(mu, 1).link(nu)).dagger_times(u.link(nu))]
}

#[derive(Clone, Copy)]
struct OfStencil<U, Site>(U, PhantomData<Site>);

impl<N: Number, const COLOURS: usize, U: Stencil<Links<N, COLOURS>>> Around<N>
    for OfStencil<U, Links<N, COLOURS>>
{
    type Direction = usize;
    type Link = ColourMatrix<N, COLOURS>;

    #[inline(always)]
    fn link(self, direction: usize) -> Self::Link {
        self.0.element(direction).get()
    }

    #[inline(always)]
    fn moved(self, direction: usize, steps: isize) -> Self {
        Self(self.0.shift(direction, steps), PhantomData)
    }
}

impl<N: Number, const COLOURS: usize> Square<N> for ColourMatrix<N, COLOURS> {
    #[inline(always)]
    fn colours(self) -> usize {
        COLOURS
    }
    #[inline(always)]
    fn dagger(self) -> Self {
        Matrix::adjoint(&self)
    }
    #[inline(always)]
    fn tr(self) -> Complex<N> {
        Matrix::trace(&self)
    }
    #[inline(always)]
    fn dot(self, other: Self) -> Complex<N> {
        self.inner_product(other)
    }
    #[inline(always)]
    fn scaled(self, factor: N) -> Self {
        self * factor
    }
    #[inline(always)]
    fn times(self, factor: Complex<N>) -> Self {
        self * factor
    }
    #[inline(always)]
    fn plus_diagonal(mut self, term: Complex<N>) -> Self {
        for k in 0..COLOURS {
            self[k][k] += term;
        }
        self
    }
    #[inline(always)]
    fn repeated(self, times: N, step: impl Fn(N, Self) -> Self) -> Self {
        N::repeated(times, self, step)
    }
}
