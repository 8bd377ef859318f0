//! Reducers of truths and of bits, and the count behind a compaction.

use std::marker::PhantomData;

use super::plan::{Plan, joined};
use crate::Mask;
use crate::primitives::Double;
use crate::value::{In, Value};

pub struct Logic<V, const AND: bool>(PhantomData<V>);

joined! {
    impl[const AND: bool] Logic<bool, AND>: bool => bool => bool;
    is_ordered = false;
    identity = AND;
    state(holds) = holds;
    join(a, b) = if AND { a & b } else { a | b };
    finish(holds, _) = holds;
}

joined! {
    impl[const AND: bool] Logic<i64, AND>: i64 => i64 => i64;
    is_ordered = false;
    identity = -i64::from(AND);
    state(bits) = bits;
    join(a, b) = if AND { a & b } else { a | b };
    finish(bits, _) = bits;
}

/// Counts what is kept. The word of the value travels in the place of a sum.
pub struct Kept<V>(PhantomData<V>);

impl<V: Value> Plan for Kept<V> {
    type Input = Option<V>;
    type Sums = V;
    type State = i64;
    type Output = i64;
    const IS_ORDERED: bool = false;

    #[inline(always)]
    fn identity() -> i64 {
        0
    }
    #[inline(always)]
    fn split<N: Double>((is_kept, value): In<Option<V>, N>) -> (In<V, N>, In<i64, N>) {
        (value, is_kept.select_int(1, 0))
    }
    #[inline(always)]
    fn join<N: Double>(a: In<i64, N>, b: In<i64, N>) -> In<i64, N> {
        a + b
    }
    #[inline(always)]
    fn finish<N: Double>(_: In<V, N>, count: In<i64, N>, _: &mut N::Mask) -> In<i64, N> {
        count
    }
}
