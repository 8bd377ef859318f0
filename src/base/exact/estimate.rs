//! Sums that are short and many, and so cannot afford a long accumulator each.
//!
//! Contract: the true sum is `high + low`, give or take twice the slack. If both ends of that round
//! to the same number, then so does the true sum. Otherwise the caller has to redo it.

use std::marker::PhantomData;

use latsum_lattice::elementary::two_sum;
use latsum_lattice::value::{In, Value};
use latsum_lattice::{Double, Mask};

use crate::base::inlined_value;

/// More than the rounding of `low ± margin` can lose, relative to `low`.
const GUARD: f64 = 1.0 / (1_u64 << 50) as f64;

/// For each of the numbers in `V`: high, low and slack.
pub(crate) type Estimate<V> = (V, V, V);

/// Arithmetic on each of the numbers in `V`.
pub(crate) struct Estimator<V, N>(PhantomData<(V, N)>);

/// Applies `$body` number by number to two `V`s, which go by the names of its parameters.
macro_rules! each {
    (|$a:ident, $b:ident| $body:expr) => {
        V::zip::<N>(
            $a,
            $b,
            &mut inlined_value!(|$a, $b| {
                let ($a, $b) = (N::from_word($a), N::from_word($b));
                N::to_word($body)
            }),
        )
    };
}

impl<V: Value, N: Double> Estimator<V, N> {
    #[inline(always)]
    fn two_sum(a: In<V, N>, b: In<V, N>) -> (In<V, N>, In<V, N>) {
        (each!(|a, b| a + b), each!(|a, b| two_sum(a, b).1))
    }

    #[inline(always)]
    fn add_small((high, low, slack): In<Estimate<V>, N>, small: In<V, N>) -> In<Estimate<V>, N> {
        let (low, lost) = Self::two_sum(low, small);
        (high, low, each!(|slack, lost| slack + lost.abs()))
    }

    #[inline(always)]
    pub(crate) fn add(
        (high, low, slack): In<Estimate<V>, N>,
        term: In<V, N>,
    ) -> In<Estimate<V>, N> {
        let (high, error) = Self::two_sum(high, term);
        Self::add_small((high, low, slack), error)
    }

    #[inline(always)]
    pub(crate) fn merge(a: In<Estimate<V>, N>, b: In<Estimate<V>, N>) -> In<Estimate<V>, N> {
        let (own, other) = (a.2, b.2);
        let slack = each!(|own, other| own + other);
        Self::add(Self::add_small((a.0, a.1, slack), b.1), b.0)
    }

    /// The rounded true sums, and NaN for those that are in doubt or not finite.
    #[inline(always)]
    pub(crate) fn rounded((high, low, slack): In<Estimate<V>, N>) -> In<V, N> {
        let margin =
            each!(|low, slack| slack.equals(0.0).select(0.0, slack * 2.0 + low.abs() * GUARD));
        let (above, below) = (each!(|low, margin| low + margin), each!(|low, margin| low - margin));
        let (up, down) = (each!(|high, above| high + above), each!(|high, below| high + below));
        each!(|up, down| (up - down).equals(0.0).select(up, f64::NAN))
    }
}
