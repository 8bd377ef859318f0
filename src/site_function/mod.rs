//! One body for every back end.
//!
//! A site function is generic over a [`Context`]. The CPU runs it on SIMD lanes; the GPU runs it
//! once on a recorder and compiles the record. It has no `self`, so nothing that varies between
//! calls can be baked into a cached kernel: such values arrive as arguments.

use std::ops::{Add, Mul, Range};

use crate::{Number, Real};

/// It must keep to the components that its fields have: the GPU does not check.
pub(crate) trait SiteFunction: 'static {
    /// How many exact sums the function feeds.
    const SUMS: usize;

    /// Must be `#[inline(always)]`, as must its closures: see [`Number::enter`].
    fn apply<N: Number>(site: &mut impl Context<N>);
}

/// A site function's view of its site.
pub(crate) trait Context<N: Number>: Sized {
    /// An integer that is the same on every site, such as the number of a component.
    type Index: Copy + Add<usize, Output = Self::Index> + Mul<usize, Output = Self::Index>;

    fn index(&self, value: usize) -> Self::Index;

    /// One of the call's arguments.
    fn argument(&self, position: usize) -> Self::Index;

    fn word(&self, index: Self::Index) -> N::Word;

    /// The site's global index, with x fastest.
    fn site_index(&self) -> N::Word;

    /// A component of an input, widened to f64.
    fn load<T: Real>(&self, input: usize, component: Self::Index) -> N;

    /// Rounds to `T`, and stores a component of an output.
    fn store<T: Real>(&mut self, output: usize, component: Self::Index, value: N);

    /// Gives the site's term of a sum. Call it once for each sum.
    fn contribute(&mut self, sum: usize, term: N);

    /// A loop whose length is known only at run time.
    fn fold<const K: usize>(
        &mut self,
        range: Range<Self::Index>,
        start: [N; K],
        step: impl FnMut(&mut Self, Self::Index, [N; K]) -> [N; K],
    ) -> [N; K];
}

#[cfg(test)]
mod tests;
