//! Dirac matrices. They only move entries and change signs, so they round nothing.

use std::ops::{Mul, Neg};

use crate::site::{Entry, inlined};
use crate::{Algebra, Complex, FixedSite, HalfSpinor, Matrix, Number, Spinor, Vector};

/// A Euclidean Dirac matrix, or a product of them, in the chiral basis.
///
/// | | γψ |
/// |---|---|
/// | `X` | (iψ₃, iψ₂, −iψ₁, −iψ₀) |
/// | `Y` | (−ψ₃, ψ₂, ψ₁, −ψ₀) |
/// | `Z` | (iψ₂, −iψ₃, −iψ₀, iψ₁) |
/// | `T` | (ψ₂, ψ₃, ψ₀, ψ₁) |
/// | `FIVE` | (ψ₀, ψ₁, −ψ₂, −ψ₃) |
///
/// It multiplies spinors from the left, and propagators from either side.
///
/// ```
/// # use latsum_lattice::Gamma;
/// assert_eq!(Gamma::X * Gamma::Y * Gamma::Z * Gamma::T, Gamma::FIVE);
/// assert_eq!(Gamma::X * Gamma::T, -(Gamma::T * Gamma::X));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gamma {
    /// Where each row has its one entry.
    columns: [u8; 4],
    /// That entry, as a power of i.
    powers: [u8; 4],
}

impl Gamma {
    /// The unit matrix.
    pub const IDENTITY: Self = Self { columns: [0, 1, 2, 3], powers: [0; 4] };
    /// γ along direction 0.
    pub const X: Self = Self { columns: [3, 2, 1, 0], powers: [1, 1, 3, 3] };
    /// γ along direction 1.
    pub const Y: Self = Self { columns: [3, 2, 1, 0], powers: [2, 0, 0, 2] };
    /// γ along direction 2.
    pub const Z: Self = Self { columns: [2, 3, 0, 1], powers: [1, 3, 3, 1] };
    /// γ along direction 3.
    pub const T: Self = Self { columns: [2, 3, 0, 1], powers: [0; 4] };
    /// γ₅, the product of those four.
    pub const FIVE: Self = Self { columns: [0, 1, 2, 3], powers: [0, 0, 2, 2] };
    /// `X`, `Y`, `Z` and `T`, for a loop over μ.
    pub const MU: [Self; 4] = [Self::X, Self::Y, Self::Z, Self::T];

    #[inline(always)]
    fn column(self, row: usize) -> usize {
        (self.columns[row] % 4).into()
    }
}

impl Neg for Gamma {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        let [a, b, c, d] = self.powers;
        Self { powers: [a ^ 2, b ^ 2, c ^ 2, d ^ 2], ..self }
    }
}

impl Mul for Gamma {
    type Output = Self;
    #[inline(always)]
    fn mul(mut self, right: Self) -> Self {
        for row in 0..4 {
            let inner = self.column(row);
            self.columns[row] = right.columns[inner];
            self.powers[row] = (self.powers[row] + right.powers[inner]) % 4;
        }
        self
    }
}

impl<N: Number, E: FixedSite<Scalar = N, Unit = Complex<f64>>> Mul<Vector<E, 4>> for Gamma {
    type Output = Vector<E, 4>;
    #[inline(always)]
    fn mul(self, spinor: Vector<E, 4>) -> Vector<E, 4> {
        entered!(N, {
            let mut product = spinor;
            for row in 0..4 {
                product[row] = turned(spinor[self.column(row)], self.powers[row]);
            }
            product
        })
    }
}

impl<N: Number, E: FixedSite<Scalar = N, Unit = Complex<f64>>> Mul<Matrix<E, 4>> for Gamma {
    type Output = Matrix<E, 4>;
    #[inline(always)]
    fn mul(self, matrix: Matrix<E, 4>) -> Matrix<E, 4> {
        Matrix((self * Vector(matrix.0)).0)
    }
}

impl<N: Number, E: FixedSite<Scalar = N, Unit = Complex<f64>>> Mul<Gamma> for Matrix<E, 4> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, gamma: Gamma) -> Self {
        entered!(N, {
            let mut product = self;
            for row in 0..4 {
                for k in 0..4 {
                    product[row][gamma.column(k)] = turned(self[row][k], gamma.powers[k]);
                }
            }
            product
        })
    }
}

/// The product with a power of i.
#[inline(always)]
fn turned<N: Number, S: FixedSite<Scalar = N>>(mut site: S, power: u8) -> S {
    let same = site;
    site.combine(
        &same,
        &mut inlined(
            #[inline(always)]
            |entry: Entry<N>, _| {
                let z =
                    if power & 1 == 1 { entry.to_complex().times_i() } else { entry.to_complex() };
                if power & 2 == 2 { -z } else { z }.into()
            },
        ),
    );
    site
}

/// 1 ± γ_μ. It has rank 2, so a link needs to multiply only half a spinor.
///
/// ```
/// # use latsum_lattice::*;
/// let mut psi = Spinor::<f64>::zero();
/// psi[3][0] = Complex::new(1.0, 2.0);
/// let minus = Projector::MINUS[0];
/// assert_eq!(minus.reconstruct(minus.project(psi)), psi - Gamma::X * psi);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Projector(Gamma);

impl Projector {
    /// 1 + γ_μ, for each μ.
    pub const PLUS: [Self; 4] = [Self(Gamma::X), Self(Gamma::Y), Self(Gamma::Z), Self(Gamma::T)];

    /// 1 − γ_μ, for each μ.
    pub const MINUS: [Self; 4] = {
        let (mut projectors, mut k) = (Self::PLUS, 0);
        while k < 16 {
            projectors[k / 4].0.powers[k % 4] ^= 2;
            k += 1;
        }
        projectors
    };

    /// The upper two spins of the projected spinor.
    #[inline(always)]
    pub fn project<N: Number, const C: usize>(self, psi: Spinor<N, C>) -> HalfSpinor<N, C> {
        entered!(N, {
            let mut half = HalfSpinor::zero();
            for row in 0..2 {
                half[row] = psi[row] + turned(psi[self.0.column(row)], self.0.powers[row]);
            }
            half
        })
    }

    /// The whole projected spinor, from its upper two spins.
    #[inline(always)]
    pub fn reconstruct<N: Number, const C: usize>(self, half: HalfSpinor<N, C>) -> Spinor<N, C> {
        entered!(N, {
            let mut psi = Vector([half[0], half[1], half[0], half[1]]);
            for row in 2..4 {
                psi[row] = turned(half[self.0.column(row) % 2], self.0.powers[row]);
            }
            psi
        })
    }
}
