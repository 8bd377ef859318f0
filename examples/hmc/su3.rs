//! Between the group SU(3) and its algebra, the traceless anti-Hermitian matrices.

use latsum::{Algebra, ColourMatrix, Complex, Number, site_helper};

/// Enough for full precision at eigenvalues up to 3, which is far beyond any useful step.
const TERMS: u32 = 30;

site_helper! {
    /// The traceless anti-Hermitian part.
    pub(crate) fn to_algebra<N: Number>(matrix: ColourMatrix<N>) -> ColourMatrix<N> {
        let mut part = (matrix - matrix.adjoint()) * 0.5;
        let mean = part.trace().im / 3.0;
        for k in 0..3 {
            part[k][k].im -= mean;
        }
        part
    }

    /// The Taylor series of an element of the algebra. By Cayley-Hamilton, X³ = t X + i d with real
    /// t and d, so Horner's rule needs only the three numbers of a + b X + c X².
    pub(crate) fn exponential<N: Number>(x: ColourMatrix<N>) -> ColourMatrix<N> {
        let square = x * x;
        let (t, d) = (square.trace().re * 0.5, -x.inner_product(square).im / 3.0);
        let one = Complex::new(N::constant(1.0), N::constant(0.0));
        let (mut a, mut b, mut c) = (one, Complex::zero(), Complex::<N>::zero());
        for term in (1..=TERMS).rev() {
            let share = 1.0 / f64::from(term);
            (a, b, c) = (one + c.times_i() * d * share, (a + c * t) * share, b * share);
        }
        let mut sum = x * b + square * c;
        for k in 0..3 {
            sum[k][k] += a;
        }
        sum
    }
}
