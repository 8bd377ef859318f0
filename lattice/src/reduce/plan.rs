//! How the terms of a loop become its result, for any nesting of reducers.

use std::marker::PhantomData;

use super::arithmetic::{Exact, IntegerSum};
use crate::primitives::Double;
use crate::value::{Form, In, Value, for_each_tuple};
use crate::{Complex, Int, Matrix, Vector};

/// A term splits into numbers that are summed exactly, and a state that is joined with others.
pub trait Plan: 'static {
    /// A term as the body gives it, or a starting value.
    type Input: Value;
    /// It holds only `f64`.
    type Sums: Value;
    /// What `join` works on.
    type State: Value;
    /// The result.
    type Output: Value;

    /// Whether the grouping of the joins can change a bit. If not, a back end groups as it likes.
    const IS_ORDERED: bool;

    /// The state of no terms.
    fn identity() -> Self::State;

    /// What one term adds.
    fn split<N: Double>(term: In<Self::Input, N>) -> (In<Self::Sums, N>, In<Self::State, N>);

    /// The state of two stretches, of which `left` comes first.
    fn join<N: Double>(left: In<Self::State, N>, right: In<Self::State, N>) -> In<Self::State, N>;

    /// Adds to `overflows` where an integer of the result does not fit.
    fn finish<N: Double>(
        sums: In<Self::Sums, N>,
        state: In<Self::State, N>,
        overflows: &mut N::Mask,
    ) -> In<Self::Output, N>;
}

/// A plan whose prefixes can be stored.
#[diagnostic::on_unimplemented(
    message = "these terms cannot be scanned",
    note = "return one number, one integer, or the term of one reducer"
)]
pub trait Scannable: Plan {
    /// The plan of the scan. Its states are the words of this one's terms, and it has no sums.
    type Scan: Plan<Input = Self::Input, Output = Self::Output>;
}

impl<P: Plan<Sums = ()>> Scannable for P {
    type Scan = Self;
}

/// What one index gives to a reducer. A body returns it.
#[must_use = "a term counts only if the body returns it"]
pub struct Term<P: Plan, N: Double>(In<P::Input, N>, PhantomData<P>);

impl<P: Plan, N: Double> Term<P, N> {
    #[inline(always)]
    pub(super) fn new(input: In<P::Input, N>) -> Self {
        Self(input, PhantomData)
    }
}

impl<P: Plan, N: Double> Clone for Term<P, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: Plan, N: Double> Copy for Term<P, N> {}

/// What the body of a loop may return.
#[diagnostic::on_unimplemented(
    message = "a loop cannot return `{Self}`",
    note = "return `()`, a number or an integer to sum, a term from `latsum::reduce`, or an array \
            or a tuple of these",
    note = "a literal needs `Number::constant(1.0)` or `Int::from(1)`"
)]
pub trait Reduction<N: Double>: Copy {
    /// How it is reduced.
    type Plan: Plan;

    /// The term, as the plan takes it.
    fn input(self) -> In<<Self::Plan as Plan>::Input, N>;
}

impl<P: Plan, N: Double> Reduction<N> for Term<P, N> {
    type Plan = P;

    #[inline(always)]
    fn input(self) -> In<P::Input, N> {
        self.0
    }
}

/// What is made of floating-point numbers alone.
pub trait Summable: Value {}
impl Summable for f64 {}
impl Summable for Complex<f64> {}
impl<V: Summable, const K: usize> Summable for Vector<V, K> {}
impl<V: Summable, const K: usize> Summable for Matrix<V, K> {}

macro_rules! impl_summed {
    ($([$($generics:tt)*] $term:ty => $plan:ty;)*) => {$(
        impl<N: Double, $($generics)*> Reduction<N> for $term {
            type Plan = $plan;

            #[inline(always)]
            fn input(self) -> Self {
                self
            }
        }
    )*};
}

impl_summed! {
    [] N => Exact<f64>;
    [] Int<N> => IntegerSum;
    [] Complex<N> => Exact<Complex<f64>>;
    [F: Form<N, Value: Summable>, const K: usize] Vector<F, K> => Exact<Vector<F::Value, K>>;
    [F: Form<N, Value: Summable>, const K: usize] Matrix<F, K> => Exact<Matrix<F::Value, K>>;
}

impl<N: Double, R: Reduction<N>, const K: usize> Reduction<N> for [R; K] {
    type Plan = [R::Plan; K];

    #[inline(always)]
    fn input(self) -> In<<Self::Plan as Plan>::Input, N> {
        let mut inputs = <Self::Plan as Plan>::Input::BLANK.splat::<N>();
        for k in 0..K {
            inputs[k] = self[k].input();
        }
        inputs
    }
}

impl<P: Plan, const K: usize> Plan for [P; K] {
    type Input = [P::Input; K];
    type Sums = [P::Sums; K];
    type State = [P::State; K];
    type Output = [P::Output; K];
    const IS_ORDERED: bool = P::IS_ORDERED;

    #[inline(always)]
    fn identity() -> Self::State {
        [P::identity(); K]
    }

    #[inline(always)]
    fn split<N: Double>(terms: In<Self::Input, N>) -> (In<Self::Sums, N>, In<Self::State, N>) {
        let (mut sums, mut states) = (Self::Sums::BLANK.splat(), Self::State::BLANK.splat());
        for k in 0..K {
            (sums[k], states[k]) = P::split(terms[k]);
        }
        (sums, states)
    }

    #[inline(always)]
    fn join<N: Double>(
        mut left: In<Self::State, N>,
        right: In<Self::State, N>,
    ) -> In<Self::State, N> {
        for k in 0..K {
            left[k] = P::join(left[k], right[k]);
        }
        left
    }

    #[inline(always)]
    fn finish<N: Double>(
        sums: In<Self::Sums, N>,
        states: In<Self::State, N>,
        overflows: &mut N::Mask,
    ) -> In<Self::Output, N> {
        let mut outputs = Self::Output::BLANK.splat();
        for k in 0..K {
            outputs[k] = P::finish(sums[k], states[k], overflows);
        }
        outputs
    }
}

macro_rules! impl_for_tuple {
    ($($P:ident $k:tt),*) => {
        #[allow(clippy::unused_unit, reason = "one of the tuples is empty")]
        impl<N: Double, $($P: Reduction<N>),*> Reduction<N> for ($($P,)*) {
            type Plan = ($($P::Plan,)*);

            #[inline(always)]
            fn input(self) -> In<<Self::Plan as Plan>::Input, N> {
                ($(self.$k.input(),)*)
            }
        }

        #[allow(unused_variables, clippy::unused_unit, reason = "one of the tuples is empty")]
        impl<$($P: Plan),*> Plan for ($($P,)*) {
            type Input = ($($P::Input,)*);
            type Sums = ($($P::Sums,)*);
            type State = ($($P::State,)*);
            type Output = ($($P::Output,)*);
            const IS_ORDERED: bool = false $(|| $P::IS_ORDERED)*;

            #[inline(always)]
            fn identity() -> Self::State {
                ($($P::identity(),)*)
            }

            #[inline(always)]
            fn split<N: Double>(
                terms: In<Self::Input, N>,
            ) -> (In<Self::Sums, N>, In<Self::State, N>) {
                let parts = ($($P::split::<N>(terms.$k),)*);
                (($(parts.$k.0,)*), ($(parts.$k.1,)*))
            }

            #[inline(always)]
            fn join<N: Double>(
                left: In<Self::State, N>,
                right: In<Self::State, N>,
            ) -> In<Self::State, N> {
                ($($P::join(left.$k, right.$k),)*)
            }

            #[inline(always)]
            fn finish<N: Double>(
                sums: In<Self::Sums, N>,
                states: In<Self::State, N>,
                overflows: &mut N::Mask,
            ) -> In<Self::Output, N> {
                ($($P::finish(sums.$k, states.$k, overflows),)*)
            }
        }
    };
}

for_each_tuple!(impl_for_tuple);

/// Writes a plan that has a state and no sums.
macro_rules! joined {
    (
        impl[$($generics:tt)*] $plan:ty: $Input:ty => $State:ty => $Output:ty;
        is_ordered = $is_ordered:expr;
        identity = $identity:expr;
        state($term:pat) = $state:expr;
        join($left:pat, $right:pat) = $join:expr;
        finish($total:pat, $overflows:pat) = $finish:expr;
    ) => {
        impl<$($generics)*> Plan for $plan {
            type Input = $Input;
            type Sums = ();
            type State = $State;
            type Output = $Output;
            const IS_ORDERED: bool = $is_ordered;

            #[inline(always)]
            fn identity() -> $State {
                $identity
            }
            #[inline(always)]
            fn split<N: Double>($term: In<$Input, N>) -> ((), In<$State, N>) {
                ((), $state)
            }
            #[inline(always)]
            fn join<N: Double>($left: In<$State, N>, $right: In<$State, N>) -> In<$State, N> {
                $join
            }
            #[inline(always)]
            fn finish<N: Double>(
                (): (),
                $total: In<$State, N>,
                $overflows: &mut N::Mask,
            ) -> In<$Output, N> {
                $finish
            }
        }
    };
}
pub(super) use joined;
