//! What complex numbers can do in site arithmetic, beyond adding and multiplying.

use std::ops::Div;

use crate::{Complex, Number};

impl<N: Number> Complex<N> {
    /// `cos(angle) + i·sin(angle)`.
    #[inline(always)]
    pub fn cis(angle: N) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self::new(cos, sin)
    }

    /// The product with i, which rounds nothing.
    #[inline(always)]
    #[must_use]
    pub fn times_i(self) -> Self {
        Self::new(-self.im, self.re)
    }

    /// `self * factor + term`, by two `mul_add`s a part: first that of `self.re`.
    #[inline(always)]
    #[must_use]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self::new(
            (-self.im).mul_add(factor.im, self.re.mul_add(factor.re, term.re)),
            self.im.mul_add(factor.re, self.re.mul_add(factor.im, term.im)),
        )
    }
}

/// `self * conj(other) / (other.re² + other.im²)`, with each operation rounded and no scaling.
impl<N: Number> Div for Complex<N> {
    type Output = Self;
    #[inline(always)]
    fn div(self, other: Self) -> Self {
        self * other.conj() / (other.re * other.re + other.im * other.im)
    }
}
