use std::ops::{Add, Mul, Neg, Sub};

use super::{Combine, Entry};
use crate::{FixedSite, Scalar};

/// A complex entry of a colour or spin object, in storage and in site arithmetic alike.
///
/// `num_complex::Complex` demands `==` and `%` of its parts, which a [`Number`](crate::Number)
/// cannot offer. It is a site object too, and the two convert with `into` and compare with `==`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Complex<T> {
    /// The real part.
    pub re: T,
    /// The imaginary part.
    pub im: T,
}

impl<T> Complex<T> {
    /// `re + i·im`.
    #[inline(always)]
    pub const fn new(re: T, im: T) -> Self {
        Self { re, im }
    }
}

impl<T: Neg<Output = T>> Complex<T> {
    /// The complex conjugate.
    #[inline(always)]
    #[must_use]
    pub fn conj(self) -> Self {
        Self::new(self.re, -self.im)
    }
}

impl<T: Neg<Output = T>> Neg for Complex<T> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(-self.re, -self.im)
    }
}

impl<T: Add<Output = T>> Add for Complex<T> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.re + other.re, self.im + other.im)
    }
}

impl<T: Sub<Output = T>> Sub for Complex<T> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.re - other.re, self.im - other.im)
    }
}

/// `(a.re·b.re − a.im·b.im, a.re·b.im + a.im·b.re)`, with each operation rounded.
impl<T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T>> Mul for Complex<T> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::new(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)
    }
}

macro_rules! impl_complex_site {
    ($($complex:ident)::+, $($twin:ident)::+) => {
        impl<T: Scalar> FixedSite for $($complex)::+<T> {
            type Scalar = T;
            type Map<U: Scalar> = $($complex)::+<U>;
            const REALS: usize = 2;
            type Form = Complex<f64>;
            type Value<U: Scalar> = Complex<U>;
            type Unit = Complex<f64>;
            const ENTRIES: usize = 1;

            fn axes() -> Vec<usize> {
                Vec::new()
            }
            #[inline(always)]
            fn filled(value: T) -> Self {
                Self::new(value, value)
            }
            #[inline(always)]
            fn for_each(&self, visit: &mut impl FnMut(T)) {
                visit(self.re);
                visit(self.im);
            }
            #[inline(always)]
            fn for_each_mut(&mut self, visit: &mut impl FnMut(&mut T)) {
                visit(&mut self.re);
                visit(&mut self.im);
            }
            #[inline(always)]
            fn combine(&mut self, other: &Self, visit: &mut impl Combine<T>) {
                let own = Entry { re: self.re, im: Some(self.im) };
                let Entry { re, im } = visit(own, Entry { re: other.re, im: Some(other.im) });
                *self = Self::new(re, im.unwrap_or(self.im));
            }
        }

        impl<T> From<$($twin)::+<T>> for $($complex)::+<T> {
            fn from(twin: $($twin)::+<T>) -> Self {
                Self::new(twin.re, twin.im)
            }
        }
    };
}

impl_complex_site!(Complex, num_complex::Complex);
impl_complex_site!(num_complex::Complex, Complex);

impl<T: PartialEq> PartialEq<num_complex::Complex<T>> for Complex<T> {
    fn eq(&self, other: &num_complex::Complex<T>) -> bool {
        self.re == other.re && self.im == other.im
    }
}
