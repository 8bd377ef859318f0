//! What a back end gives the body of a loop.

use latsum_lattice::reduce::Plan;
use latsum_lattice::value::{In, Value};
use latsum_lattice::{Double, Int};

use super::Cause;
use crate::base::Element;

/// A body's view of its index. Buffers are numbered in the order of the call, and their elements
/// come and go as the words of widened values.
pub trait RangeContext<N: Double>: Copy {
    /// One of the call's arguments.
    fn argument(self, position: usize) -> N::Word;

    /// The element of this index.
    fn load_own<T: Element>(self, buffer: usize) -> N::Word;

    /// Narrows a word into the element of this index.
    fn store_own<T: Element>(self, buffer: usize, word: N::Word);

    /// The element at an offset, or zero if there is none.
    fn gather<T: Element>(self, buffer: usize, offset: Int<N>) -> N::Word;

    /// Narrows a word into the element at an offset, where the mask holds. No other index may have that element.
    fn scatter<T: Element>(self, buffer: usize, mask: N::Mask, offset: Int<N>, word: N::Word);

    /// Makes the call fail if the mask holds. The body goes on, but its inner loops end soon.
    fn fail_where(self, mask: N::Mask, cause: Cause, value: Int<N>);

    /// Gives one word of the term.
    fn give(self, k: usize, word: N::Word);

    /// A loop from 0 to a count that is not negative.
    fn fold<V: Value>(
        self,
        count: Int<N>,
        start: In<V, N>,
        step: impl Fn(Int<N>, In<V, N>) -> In<V, N>,
    ) -> In<V, N>;

    /// Joins as many states in the tree. The result means nothing if there is none.
    fn pairwise<P: Plan>(
        self,
        count: Int<N>,
        state: impl Fn(Int<N>) -> In<P::State, N>,
    ) -> In<P::State, N>;

    /// A scan of at least one state, which a fault does not part a team in. `step` gets each number with the
    /// prefix before it, and gives its state and another. The last of those others is the result.
    fn prefixes<P: Plan>(
        self,
        count: Int<N>,
        step: impl Fn(Int<N>, In<P::State, N>) -> (In<P::State, N>, In<P::State, N>),
    ) -> In<P::State, N>;

    /// Gives `work` the size of the team of lanes that serve this index, which is a power of two,
    /// and this lane's rank in it. Within `work`, each lane is a team of its own.
    fn in_team<R>(self, work: impl FnOnce(usize, Int<N>) -> R) -> R;

    /// The word of the lane whose rank differs in one bit. The whole team must ask.
    fn exchange(self, word: N::Word, bit: usize) -> N::Word;

    /// Replaces each NaN among the sums by the exact sum of the terms of all lanes of the team.
    fn redo_nans<V: Value>(
        self,
        sums: In<V, N>,
        team: usize,
        count: Int<N>,
        term: impl Fn(Int<N>) -> In<V, N>,
    ) -> In<V, N>;
}
