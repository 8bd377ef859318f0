//! Matrix algebra. An entry of a product is one `mul_add` chain from zero, in index order.

use std::ops::{Add, Mul};

use crate::{Algebra, ColourMatrix, ColourVector, Complex, FixedSite, Matrix, Number, Vector};

/// What a matrix can be made of: reals, complex numbers, or matrices of those.
pub trait MatrixEntry<N: Number>: FixedSite<Scalar = N> + Add<Output = Self> {
    /// A real or a complex number.
    type Trace: FixedSite<Scalar = N> + Add<Output = Self::Trace>;

    /// The unit.
    fn one() -> Self;
    /// The conjugate, transposed if it is a matrix.
    fn entry_adjoint(&self) -> Self;
    /// A number itself, or the trace of a matrix.
    fn entry_trace(&self) -> Self::Trace;
}

/// A product that has the type of its right factor.
pub trait ActsOn<Right> {
    /// Continues the chains in `sum` with the product's terms.
    fn accumulate(&self, right: &Right, sum: &mut Right);
}

impl<N: Number> MatrixEntry<N> for N {
    type Trace = N;

    #[inline(always)]
    fn one() -> N {
        N::constant(1.0)
    }
    #[inline(always)]
    fn entry_adjoint(&self) -> N {
        *self
    }
    #[inline(always)]
    fn entry_trace(&self) -> N {
        *self
    }
}

impl<N: Number> MatrixEntry<N> for Complex<N> {
    type Trace = Self;

    #[inline(always)]
    fn one() -> Self {
        Self::new(N::constant(1.0), N::constant(0.0))
    }
    #[inline(always)]
    fn entry_adjoint(&self) -> Self {
        self.conj()
    }
    #[inline(always)]
    fn entry_trace(&self) -> Self {
        *self
    }
}

impl<N: Number, E: MatrixEntry<N>, const LEN: usize> MatrixEntry<N> for Matrix<E, LEN> {
    type Trace = E::Trace;

    #[inline(always)]
    fn one() -> Self {
        Self::identity()
    }
    #[inline(always)]
    fn entry_adjoint(&self) -> Self {
        self.adjoint()
    }
    #[inline(always)]
    fn entry_trace(&self) -> E::Trace {
        self.trace()
    }
}

impl<N: Number, E: MatrixEntry<N> + FixedSite<Scalar = N>, const LEN: usize> Matrix<E, LEN> {
    /// The unit matrix.
    #[inline(always)]
    pub fn identity() -> Self {
        let mut unit = Self::zero();
        for k in 0..LEN {
            unit[k][k] = E::one();
        }
        unit
    }

    /// The conjugate transpose, in spin and colour alike.
    #[inline(always)]
    #[must_use]
    pub fn adjoint(&self) -> Self {
        entered!(N, {
            let mut adjoint = *self;
            for row in 0..LEN {
                for column in 0..LEN {
                    adjoint[row][column] = self[column][row].entry_adjoint();
                }
            }
            adjoint
        })
    }

    /// The trace, over spin and colour alike.
    #[inline(always)]
    pub fn trace(&self) -> E::Trace {
        entered!(N, {
            let mut trace = E::Trace::zero();
            for k in 0..LEN {
                trace = trace + self[k][k].entry_trace();
            }
            trace
        })
    }
}

impl<N: Number, const LEN: usize> ColourVector<N, LEN> {
    /// The matrix of `self[row] * conj(other[column])`.
    #[inline(always)]
    pub fn outer_product(&self, other: Self) -> ColourMatrix<N, LEN> {
        entered!(N, {
            let mut product = ColourMatrix::zero();
            for row in 0..LEN {
                for column in 0..LEN {
                    product[row][column] = self[row] * other[column].conj();
                }
            }
            product
        })
    }
}

impl<N: Number> ActsOn<N> for N {
    #[inline(always)]
    fn accumulate(&self, right: &N, sum: &mut N) {
        *sum = self.mul_add(*right, *sum);
    }
}

impl<N: Number> ActsOn<Self> for Complex<N> {
    #[inline(always)]
    fn accumulate(&self, right: &Self, sum: &mut Self) {
        *sum = self.mul_add(*right, *sum);
    }
}

impl<N: Number, E, F, const LEN: usize> ActsOn<Vector<F, LEN>> for Matrix<E, LEN>
where
    E: FixedSite<Scalar = N> + ActsOn<F>,
{
    #[inline(always)]
    fn accumulate(&self, right: &Vector<F, LEN>, sum: &mut Vector<F, LEN>) {
        for row in 0..LEN {
            for k in 0..LEN {
                self[row][k].accumulate(&right[k], &mut sum[row]);
            }
        }
    }
}

impl<N: Number, E, const LEN: usize> ActsOn<Self> for Matrix<E, LEN>
where
    E: FixedSite<Scalar = N> + ActsOn<E>,
{
    #[inline(always)]
    fn accumulate(&self, right: &Self, sum: &mut Self) {
        for row in 0..LEN {
            for column in 0..LEN {
                // In a local, the chain stays in registers.
                let mut chain = sum[row][column];
                for k in 0..LEN {
                    self[row][k].accumulate(&right[k][column], &mut chain);
                }
                sum[row][column] = chain;
            }
        }
    }
}

#[inline(always)]
fn product<N: Number, Right: FixedSite<Scalar = N>>(
    left: &impl ActsOn<Right>,
    right: &Right,
) -> Right {
    entered!(N, {
        let mut sum = Right::zero();
        left.accumulate(right, &mut sum);
        sum
    })
}

impl<N: Number, E, F, const LEN: usize> Mul<Vector<F, LEN>> for Matrix<E, LEN>
where
    E: FixedSite<Scalar = N> + ActsOn<F>,
    F: FixedSite<Scalar = N>,
{
    type Output = Vector<F, LEN>;
    #[inline(always)]
    fn mul(self, vector: Self::Output) -> Self::Output {
        product(&self, &vector)
    }
}

impl<N: Number, E: FixedSite<Scalar = N> + ActsOn<E>, const LEN: usize> Mul for Matrix<E, LEN> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        product(&self, &other)
    }
}

/// A colour matrix acts on each spin of a spinor.
impl<N: Number, const COLOURS: usize, const SPINS: usize>
    Mul<Vector<ColourVector<N, COLOURS>, SPINS>> for ColourMatrix<N, COLOURS>
{
    type Output = Vector<ColourVector<N, COLOURS>, SPINS>;
    #[inline(always)]
    fn mul(self, mut spinor: Self::Output) -> Self::Output {
        for spin in 0..SPINS {
            spinor[spin] = product(&self, &spinor[spin]);
        }
        spinor
    }
}

/// A colour matrix acts on each spin block of a propagator.
impl<N: Number, const COLOURS: usize, const SPINS: usize>
    Mul<Matrix<ColourMatrix<N, COLOURS>, SPINS>> for ColourMatrix<N, COLOURS>
{
    type Output = Matrix<ColourMatrix<N, COLOURS>, SPINS>;
    #[inline(always)]
    fn mul(self, mut propagator: Self::Output) -> Self::Output {
        for block in propagator.as_flattened_mut() {
            *block = product(&self, block);
        }
        propagator
    }
}

/// The same from the right.
impl<N: Number, const COLOURS: usize, const SPINS: usize> Mul<ColourMatrix<N, COLOURS>>
    for Matrix<ColourMatrix<N, COLOURS>, SPINS>
{
    type Output = Self;
    #[inline(always)]
    fn mul(mut self, matrix: ColourMatrix<N, COLOURS>) -> Self {
        for block in self.as_flattened_mut() {
            *block = product(block, &matrix);
        }
        self
    }
}
