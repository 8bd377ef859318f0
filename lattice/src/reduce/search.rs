//! Minima, maxima and first occurrences. Each is the greatest of some integer keys.

use std::marker::PhantomData;

use super::plan::{Plan, joined};
use crate::primitives::Double;
use crate::value::{self, In, Value};
use crate::{Int, Mask};

/// What has a minimum and a maximum.
pub trait Ordered: Value {
    /// The least key that a value can have.
    const LEAST_KEY: i64;

    /// Greater for a better candidate.
    fn key<N: Double, const LEAST: bool>(value: In<Self, N>) -> Int<N>;

    fn from_key<N: Double, const LEAST: bool>(key: Int<N>) -> In<Self, N>;
}

impl Ordered for i64 {
    const LEAST_KEY: i64 = i64::MIN;

    #[inline(always)]
    fn key<N: Double, const LEAST: bool>(value: Int<N>) -> Int<N> {
        if LEAST { !value } else { value }
    }
    #[inline(always)]
    fn from_key<N: Double, const LEAST: bool>(key: Int<N>) -> Int<N> {
        Self::key::<N, LEAST>(key)
    }
}

/// Makes the bits of negative numbers count the other way. It is its own inverse.
#[inline(always)]
fn in_order<N: Double>(bits: Int<N>) -> Int<N> {
    bits.less_than(0).select_int(bits ^ i64::MAX, bits)
}

/// The keys order −∞ < −0 < +0 < +∞ < NaN, of the negated values for a minimum.
impl Ordered for f64 {
    const LEAST_KEY: i64 = f64::NEG_INFINITY.to_bits() as i64 ^ i64::MAX;

    #[inline(always)]
    fn key<N: Double, const LEAST: bool>(value: N) -> Int<N> {
        let bits = Int::from_word(if LEAST { -value } else { value }.to_word());
        value.equals(value).select_int(in_order(bits), i64::MAX)
    }
    #[inline(always)]
    fn from_key<N: Double, const LEAST: bool>(key: Int<N>) -> N {
        let value = N::from_word(in_order(key).to_word());
        if LEAST { -value } else { value }
    }
}

pub struct Extreme<V, const LEAST: bool>(PhantomData<V>);

joined! {
    impl[V: Ordered, const LEAST: bool] Extreme<V, LEAST>: V => i64 => V;
    is_ordered = false;
    identity = V::LEAST_KEY;
    state(value) = V::key::<N, LEAST>(value);
    join(a, b) = a.max(b);
    finish(key, _) = V::from_key::<N, LEAST>(key);
}

/// A key and its location.
type Candidate<const D: usize> = (i64, [i64; D]);

/// No index can be this, as a range excludes its upper bound.
const NOWHERE: i64 = i64::MAX;

/// The one with the greater key, or else the earlier location. The first axis runs fastest.
#[inline(always)]
fn better<N: Double, const D: usize>(
    a: In<Candidate<D>, N>,
    b: In<Candidate<D>, N>,
) -> In<Candidate<D>, N> {
    let mut is_earlier = b.1[0].less_than(a.1[0]);
    for axis in 1..D {
        is_earlier = b.1[axis].less_than(a.1[axis]) | (b.1[axis].equals(a.1[axis]) & is_earlier);
    }
    value::select::<Candidate<D>, N>(b.0.greater_than(a.0) | (b.0.equals(a.0) & is_earlier), b, a)
}

pub struct Located<V, const D: usize, const LEAST: bool>(PhantomData<V>);

joined! {
    impl[V: Ordered, const D: usize, const LEAST: bool] Located<V, D, LEAST>:
        (V, [i64; D]) => Candidate<D> => Option<(V, [i64; D])>;
    is_ordered = false;
    identity = (V::LEAST_KEY, [NOWHERE; D]);
    state((value, location)) = (V::key::<N, LEAST>(value), location);
    join(a, b) = better(a, b);
    finish((key, location), _) = {
        let is_found = key.greater_than(V::LEAST_KEY) | !location[D - 1].equals(NOWHERE);
        (is_found, (V::from_key::<N, LEAST>(key), location))
    };
}

/// The last location is the first of their complements.
#[inline(always)]
fn mirrored<N: Double, const D: usize>(mut location: [Int<N>; D], is_last: bool) -> [Int<N>; D] {
    for index in &mut location {
        *index ^= -i64::from(is_last);
    }
    location
}

pub struct Occurrence<const D: usize, const LAST: bool>;

joined! {
    impl[const D: usize, const LAST: bool] Occurrence<D, LAST>:
        Option<[i64; D]> => Candidate<D> => Option<[i64; D]>;
    is_ordered = false;
    identity = (0, [NOWHERE; D]);
    state((holds, location)) = (holds.select_int(1, 0), mirrored(location, LAST));
    join(a, b) = better(a, b);
    finish((holds, location), _) = (holds.equals(1), mirrored(location, LAST));
}
