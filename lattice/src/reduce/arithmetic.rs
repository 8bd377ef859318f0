//! Sums and products. An integer result is the true one, or else an overflow.

use std::marker::PhantomData;

use super::plan::{Plan, Scannable, Summable, joined};
use crate::primitives::Double;
use crate::value::{In, Value};
use crate::{Complex, Mask};

pub struct Exact<V>(PhantomData<V>);

impl<V: Summable> Plan for Exact<V> {
    type Input = V;
    type Sums = V;
    type State = ();
    type Output = V;
    const IS_ORDERED: bool = false;

    fn identity() {}

    #[inline(always)]
    fn split<N: Double>(term: In<V, N>) -> (In<V, N>, ()) {
        (term, ())
    }
    #[inline(always)]
    fn join<N: Double>((): (), (): ()) {}

    #[inline(always)]
    fn finish<N: Double>(sums: In<V, N>, (): (), _: &mut N::Mask) -> In<V, N> {
        sums
    }
}

impl Scannable for Exact<f64> {
    type Scan = RoundedSum;
}

pub struct RoundedSum;

joined! {
    impl[] RoundedSum: f64 => f64 => f64;
    is_ordered = true;
    identity = 0.0;
    state(x) = x;
    join(a, b) = a + b;
    finish(sum, _) = sum;
}

/// The plan of an integer that a body returns. Its state is the wrapped sum, and how many times 2⁶⁴ that lacks.
pub struct IntegerSum;

joined! {
    impl[] IntegerSum: i64 => (i64, i64) => i64;
    is_ordered = false;
    identity = (0, 0);
    state(k) = (k, 0.into());
    join((a, a_wraps), (b, b_wraps)) = {
        let sum = a + b;
        let wraps = ((a ^ sum) & (b ^ sum)).less_than(0);
        (sum, a_wraps + b_wraps + wraps.select_int(sum.less_than(0).select_int(1, -1), 0))
    };
    finish((sum, wraps), overflows) = {
        *overflows = *overflows | !wraps.equals(0);
        sum
    };
}

/// What can be multiplied.
pub trait Factor: Value {
    type Product: Plan<Input = Self, Output = Self>;
}

pub struct Product<V>(PhantomData<V>);

macro_rules! impl_factor {
    ($($value:ty),*) => {$(
        impl Factor for $value {
            type Product = Product<Self>;
        }
    )*};
}

impl_factor!(f64, Complex<f64>, i64);

joined! {
    impl[] Product<f64>: f64 => f64 => f64;
    is_ordered = true;
    identity = 1.0;
    state(x) = x;
    join(a, b) = a * b;
    finish(product, _) = product;
}

joined! {
    impl[] Product<Complex<f64>>: Complex<f64> => Complex<f64> => Complex<f64>;
    is_ordered = true;
    identity = Complex::new(1.0, 0.0);
    state(z) = z;
    join(a, b) = a * b;
    finish(product, _) = product;
}

// A product that wrapped is at least 2⁶⁴ from the true one, which a rounded product shows in any
// grouping. That is NaN only if a factor is zero.
joined! {
    impl[] Product<i64>: i64 => (i64, f64) => i64;
    is_ordered = false;
    identity = (1, 1.0);
    state(k) = (k, k.to_number());
    join((a, near_a), (b, near_b)) = (a * b, near_a * near_b);
    finish((product, near), overflows) = {
        *overflows = *overflows | (near - product.to_number()).abs().greater_than(i64::MAX as f64);
        product
    };
}
