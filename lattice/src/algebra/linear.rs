//! Sums of site objects, and their products with numbers. Each works entry by entry.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use crate::site::{Entry, combine_reals, inlined};
use crate::{Complex, FixedSite, Matrix, Number, Vector};

#[inline(always)]
fn map_reals<N: Number, S: FixedSite<Scalar = N>>(mut site: S, function: impl Fn(N) -> N) -> S {
    entered!(
        N,
        site.for_each_mut(&mut inlined(
            #[inline(always)]
            |real: &mut N| *real = function(*real)
        ))
    );
    site
}

/// An operator with a real on the right: one of the object's own numbers, or an `f64`.
macro_rules! impl_with_real {
    ([$($generics:tt)*] $object:ty, $Op:ident $op:ident) => {
        impl<N: Number, R: Number + Into<N>, $($generics)*> $Op<R> for $object {
            type Output = Self;
            #[inline(always)]
            fn $op(self, real: R) -> Self {
                let real: N = real.into();
                map_reals(self, #[inline(always)] |own| $Op::<N>::$op(own, real))
            }
        }
    };
}

macro_rules! impl_assign {
    ([$($generics:tt)*] $object:ty, $($Op:ident $op:ident $Assign:ident $assign:ident),*) => {
        impl_assign!(@each [$($generics)*] $object, $($Op $op $Assign $assign),*);
    };
    (@each $generics:tt $object:ty, $($Op:ident $op:ident $Assign:ident $assign:ident),*) => {
        $(impl_assign!(@one $generics $object, $Op $op $Assign $assign);)*
    };
    (@one [$($generics:tt)*] $object:ty, $Op:ident $op:ident $Assign:ident $assign:ident) => {
        impl<Right, $($generics)*> $Assign<Right> for $object
        where
            Self: Copy + $Op<Right, Output = Self>,
        {
            #[inline(always)]
            fn $assign(&mut self, right: Right) {
                *self = $Op::$op(*self, right);
            }
        }
    };
}

macro_rules! impl_for_object {
    ($bounded:tt $free:tt $object:ty) => {
        impl_with_real!($bounded $object, Mul mul);
        impl_with_real!($bounded $object, Div div);
        impl_assign!(
            $free $object,
            Add add AddAssign add_assign,
            Sub sub SubAssign sub_assign,
            Mul mul MulAssign mul_assign,
            Div div DivAssign div_assign
        );
    };
}

macro_rules! impl_for_tensor {
    ($tensor:ident) => {
        impl_for_object!(
            [E: FixedSite<Scalar = N>, const LEN: usize] [E, const LEN: usize] $tensor<E, LEN>
        );
        impl_for_tensor!($tensor, Add add);
        impl_for_tensor!($tensor, Sub sub);

        impl<N: Number, E: FixedSite<Scalar = N>, const LEN: usize> Neg for $tensor<E, LEN> {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                map_reals(self, #[inline(always)] |real| -real)
            }
        }

        impl<N: Number, E, const LEN: usize> Mul<Complex<N>> for $tensor<E, LEN>
        where
            E: FixedSite<Scalar = N, Unit = Complex<f64>>,
        {
            type Output = Self;
            #[inline(always)]
            fn mul(self, factor: Complex<N>) -> Self {
                entered!(N, times_complex(self, factor))
            }
        }

        impl<N: Number, E, const LEN: usize> Mul<$tensor<E, LEN>> for Complex<N>
        where
            E: FixedSite<Scalar = N, Unit = Complex<f64>>,
        {
            type Output = $tensor<E, LEN>;
            #[inline(always)]
            fn mul(self, tensor: Self::Output) -> Self::Output {
                tensor * self
            }
        }

        impl<N: Number, E: FixedSite<Scalar = N>, const LEN: usize> Mul<$tensor<E, LEN>> for f64 {
            type Output = $tensor<E, LEN>;
            #[inline(always)]
            fn mul(self, tensor: Self::Output) -> Self::Output {
                tensor * self
            }
        }
    };
    ($tensor:ident, $Op:ident $op:ident) => {
        impl<N: Number, E: FixedSite<Scalar = N>, const LEN: usize> $Op for $tensor<E, LEN> {
            type Output = Self;
            #[inline(always)]
            fn $op(mut self, other: Self) -> Self {
                entered!(N, combine_reals(&mut self, &other, #[inline(always)] |a, b| a.$op(b)));
                self
            }
        }
    };
}

impl_for_object!([] [N] Complex<N>);
impl_for_tensor!(Vector);
impl_for_tensor!(Matrix);

impl<N: Number> Mul<Complex<N>> for f64 {
    type Output = Complex<N>;
    #[inline(always)]
    fn mul(self, complex: Complex<N>) -> Complex<N> {
        complex * self
    }
}

#[inline(always)]
fn times_complex<N: Number, S: FixedSite<Scalar = N>>(mut site: S, factor: Complex<N>) -> S {
    let same = site;
    site.combine(
        &same,
        &mut inlined(
            #[inline(always)]
            |own: Entry<N>, _| (own.to_complex() * factor).into(),
        ),
    );
    site
}

impl<N: Number> Entry<N> {
    /// A real entry gets an imaginary part of zero.
    #[inline(always)]
    pub fn to_complex(self) -> Complex<N> {
        Complex::new(self.re, if let Some(im) = self.im { im } else { N::constant(0.0) })
    }
}

impl<N> From<Complex<N>> for Entry<N> {
    #[inline(always)]
    fn from(complex: Complex<N>) -> Self {
        Self { re: complex.re, im: Some(complex.im) }
    }
}

/// Puts a back end's number on the left of site objects. The orphan rule forbids doing that once
/// for every `Number`.
#[macro_export]
macro_rules! derive_left_products {
    ([$($generics:tt)*] $number:ty) => {
        $crate::derive_left_products!([$($generics)*] $number, $crate::Complex<Self>);
        $crate::derive_left_products!(
            [E: $crate::FixedSite<Scalar = Self>, const LEN: usize, $($generics)*] $number,
            $crate::Vector<E, LEN>
        );
        $crate::derive_left_products!(
            [E: $crate::FixedSite<Scalar = Self>, const LEN: usize, $($generics)*] $number,
            $crate::Matrix<E, LEN>
        );
    };
    ([$($generics:tt)*] $number:ty, $object:ty) => {
        impl<$($generics)*> ::std::ops::Mul<$object> for $number {
            type Output = $object;
            #[inline(always)]
            fn mul(self, object: $object) -> $object {
                object * self
            }
        }
    };
}
