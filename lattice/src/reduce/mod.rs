//! The reducers of loops. Each is written once, over the number trait.

mod arithmetic;
mod logic;
mod plan;
mod search;

use std::marker::PhantomData;

use self::arithmetic::Factor;
pub use self::arithmetic::IntegerSum;
pub use self::logic::Kept;
use self::logic::Logic;
use self::plan::joined;
pub use self::plan::{Plan, Reduction, Scannable, Term};
use self::search::{Extreme, Located, Occurrence, Ordered};
use crate::primitives::Double;
use crate::value::{Form, In, Value};
use crate::{Int, Mask};

/// A reducer of your own: an identity, a join and a finishing step.
///
/// Terms are joined in their order, in one fixed tree. So the join need not commute, and gives the
/// same bits everywhere even if it does not associate. Mark the methods `#[inline(always)]`, or
/// they are many times slower on the CPU.
///
/// ```
/// # use latsum_lattice::{*, reduce::*};
/// /// The length of a vector whose squares would overflow.
/// struct Length;
///
/// impl Reducer for Length {
///     /// The greatest size, and the sum of squares in units of its square.
///     type State = (f64, f64);
///     type Output = f64;
///     const IDENTITY: (f64, f64) = (0.0, 0.0);
///
///     #[inline(always)]
///     fn join<N: Double>(left: (N, N), right: (N, N)) -> (N, N) {
///         let unit = left.0.max(right.0).max(f64::MIN_POSITIVE);
///         let (a, b) = (left.0 / unit, right.0 / unit);
///         (unit, a * a * left.1 + b * b * right.1)
///     }
///
///     #[inline(always)]
///     fn finish<N: Double>((unit, squares): (N, N)) -> N {
///         unit * squares.sqrt()
///     }
/// }
/// // A body returns `Length::of((x.abs(), Number::constant(1.0)))`.
/// assert_eq!(Length::finish(Length::join((3e300, 1.0), (4e300, 1.0))), 5e300);
/// ```
pub trait Reducer: Sized + 'static {
    /// A term, and the join of any number of terms.
    type State: Value;

    /// The result.
    type Output: Value;

    /// The state of no terms.
    const IDENTITY: Self::State;

    /// The state of two stretches of terms, of which `left` comes first.
    fn join<N: Double>(left: In<Self::State, N>, right: In<Self::State, N>) -> In<Self::State, N>;

    /// Makes the result of the state of all terms.
    fn finish<N: Double>(state: In<Self::State, N>) -> In<Self::Output, N>;

    /// One index's term, for the body to return.
    #[inline(always)]
    fn of<N: Double>(term: In<Self::State, N>) -> Term<Custom<Self>, N> {
        Term::new(term)
    }
}

/// The plan of a [`Reducer`].
pub struct Custom<R>(PhantomData<R>);

joined! {
    impl[R: Reducer] Custom<R>: R::State => R::State => R::Output;
    is_ordered = true;
    identity = R::IDENTITY;
    state(term) = term;
    join(left, right) = R::join(left, right);
    finish(state, _) = R::finish(state);
}

/// The product of numbers, complex numbers or integers. That of no terms is 1.
#[inline(always)]
pub fn product<N: Double, F: Form<N, Value: Factor>>(
    factor: F,
) -> Term<<F::Value as Factor>::Product, N> {
    Term::new(factor)
}

macro_rules! extrema {
    ($($(#[$doc:meta])* $plain:ident, $(#[$located_doc:meta])* $located:ident, $least:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $plain<N: Double, F: Form<N, Value: Ordered>>(
            value: F,
        ) -> Term<Extreme<F::Value, $least>, N> {
            Term::new(value)
        }

        $(#[$located_doc])*
        #[inline(always)]
        pub fn $located<N: Double, F: Form<N, Value: Ordered>, const D: usize>(
            value: F,
            location: [Int<N>; D],
        ) -> Term<Located<F::Value, D, $least>, N> {
            const { assert!(D > 0, "a location needs an index") };
            Term::new((value, location))
        }
    )*};
}

extrema! {
    /// The least number or integer. A NaN beats every number, and −0 is below +0. That of no terms
    /// is +∞ or `i64::MAX`.
    min,
    /// [`min`] with its location, as `Option<(value, [i64; D])>`. Of equal values the lowest
    /// location wins, with its first index running fastest.
    min_at,
    true;

    /// The greatest number or integer. A NaN beats every number, and +0 is above −0. That of no
    /// terms is −∞ or `i64::MIN`.
    max,
    /// [`max`] with its location, as for [`min_at`].
    max_at,
    false;
}

type Both<Least, Greatest, N> = (Term<Least, N>, Term<Greatest, N>);

/// The pair of [`min`] and [`max`].
#[inline(always)]
pub fn min_max<N: Double, F: Form<N, Value: Ordered>>(
    value: F,
) -> Both<Extreme<F::Value, true>, Extreme<F::Value, false>, N> {
    (min(value), max(value))
}

/// The pair of [`min_at`] and [`max_at`].
#[inline(always)]
pub fn min_max_at<N: Double, F: Form<N, Value: Ordered>, const D: usize>(
    value: F,
    location: [Int<N>; D],
) -> Both<Located<F::Value, D, true>, Located<F::Value, D, false>, N> {
    (min_at(value, location), max_at(value, location))
}

/// The lowest location at which a condition holds, as `Option<[i64; D]>`. Its first index runs
/// fastest.
#[inline(always)]
pub fn first<N: Double, const D: usize>(
    holds: N::Mask,
    location: [Int<N>; D],
) -> Term<Occurrence<D, false>, N> {
    const { assert!(D > 0, "a location needs an index") };
    Term::new((holds, location))
}

/// The highest location at which a condition holds, as for [`first`].
#[inline(always)]
pub fn last<N: Double, const D: usize>(
    holds: N::Mask,
    location: [Int<N>; D],
) -> Term<Occurrence<D, true>, N> {
    const { assert!(D > 0, "a location needs an index") };
    Term::new((holds, location))
}

/// Whether a condition holds everywhere.
#[inline(always)]
pub fn all<N: Double<Mask = M>, M: Mask<N>>(holds: M) -> Term<Logic<bool, true>, N> {
    Term::new(holds)
}

/// Whether a condition holds anywhere.
#[inline(always)]
pub fn any<N: Double<Mask = M>, M: Mask<N>>(holds: M) -> Term<Logic<bool, false>, N> {
    Term::new(holds)
}

/// The bits that all the integers have.
#[inline(always)]
pub fn bit_and<N: Double>(bits: Int<N>) -> Term<Logic<i64, true>, N> {
    Term::new(bits)
}

/// The bits that any of the integers has.
#[inline(always)]
pub fn bit_or<N: Double>(bits: Int<N>) -> Term<Logic<i64, false>, N> {
    Term::new(bits)
}

/// Offers a number or an integer to `compact`, which keeps it if the condition holds. The result
/// is how many are kept.
#[inline(always)]
pub fn keep<N: Double, F: Form<N, Value: Ordered>>(
    holds: N::Mask,
    value: F,
) -> Term<Kept<F::Value>, N> {
    Term::new((holds, value))
}
