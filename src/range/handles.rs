//! What the body of a loop sees of its buffers.

use std::marker::PhantomData;

use latsum_lattice::primitives::Sealed;
use latsum_lattice::value::{self, In, Value};
use latsum_lattice::{Double, Int};

use crate::base::{Element, Kind, inlined};
use crate::work::{Cause, RangeContext};

/// A buffer of rank `D` that a loop reads: what `&buffer` becomes in the body.
pub trait Source<N: Double, const D: usize>: Copy + Sealed {
    /// `N` or [`Int<N>`].
    type Element;

    /// Reads an element. If there is none, the loop fails, even if a `select` drops the value.
    ///
    /// It is fastest with the loop's own indices, in their order.
    fn at(self, indices: [impl Into<Int<N>> + Copy; D]) -> Self::Element;

    /// Reads an element, or gives `otherwise` if there is none.
    fn at_or(
        self,
        indices: [impl Into<Int<N>> + Copy; D],
        otherwise: impl Into<Self::Element>,
    ) -> Self::Element;

    /// How many indices each axis has.
    fn extents(self) -> [Int<N>; D];
}

/// The element of a loop's own index, in a buffer that it writes: what `&mut buffer` becomes in
/// the body. No other element can be reached, so loops cannot race.
pub trait Target<N: Double>: Sealed {
    /// `N` or [`Int<N>`].
    type Element;

    /// Reads the element as it is stored now: after [`set`](Self::set), the rounded value.
    fn get(&self) -> Self::Element;

    /// Writes the element. An inner loop cannot do this.
    fn set(&mut self, value: impl Into<Self::Element>);
}

impl<T, const D: usize, C> Sealed for Reading<T, D, C> {}
impl<T, C> Sealed for Writing<T, C> {}

#[derive(Clone, Copy)]
pub struct Reading<T, const D: usize, C> {
    pub(super) context: C,
    pub(super) buffer: usize,
    /// Their position among the arguments.
    pub(super) extents: usize,
    /// That of the loop.
    pub(super) rank: usize,
    pub(super) element: PhantomData<T>,
}

#[inline(always)]
fn element<T: Element, N: Double>(word: N::Word) -> In<T::Value, N> {
    value::read::<T::Value, N>(inlined!(|_| word))
}

impl<T: Element, const D: usize, C: Copy> Reading<T, D, C> {
    /// Tells `check` of each axis, and where its index is outside the buffer.
    #[inline(always)]
    fn gather<N: Double>(
        self,
        indices: [impl Into<Int<N>> + Copy; D],
        mut check: impl FnMut(usize, N::Mask),
    ) -> In<T::Value, N>
    where
        C: RangeContext<N>,
    {
        let (extents, mut offset) = (self.extents(), Int::from(0));
        for axis in (0..D).rev() {
            let index = indices[axis].into();
            check(axis, !index.lies_below(extents[axis]));
            offset = if axis == D - 1 { index } else { offset * extents[axis] + index };
        }
        element::<T, N>(self.context.gather::<T>(self.buffer, offset))
    }
}

impl<T: Element, const D: usize, N: Double, C: RangeContext<N>> Source<N, D> for Reading<T, D, C> {
    type Element = In<T::Value, N>;

    #[inline(always)]
    fn at(self, indices: [impl Into<Int<N>> + Copy; D]) -> Self::Element {
        let mut are_own = D == self.rank;
        for (axis, &index) in indices.iter().enumerate() {
            are_own &= index.into().is_index_of(axis);
        }
        if are_own {
            return element::<T, N>(self.context.load_own::<T>(self.buffer));
        }
        self.gather(
            indices,
            inlined!(|axis, is_outside| {
                let cause = Cause::OutOfBounds { buffer: self.buffer, axis };
                self.context.fail_where(is_outside, cause, indices[axis].into());
            }),
        )
    }

    #[inline(always)]
    fn at_or(
        self,
        indices: [impl Into<Int<N>> + Copy; D],
        otherwise: impl Into<Self::Element>,
    ) -> Self::Element {
        let mut is_missing = false.splat::<N>();
        let found =
            self.gather(indices, inlined!(|_, is_outside| is_missing = is_missing | is_outside));
        value::select::<T::Value, N>(is_missing, otherwise.into(), found)
    }

    #[inline(always)]
    fn extents(self) -> [Int<N>; D] {
        value::read::<[i64; D], N>(inlined!(|axis| self.context.argument(self.extents + axis)))
    }
}

/// It is not `Copy`, so that the `Fn` of an inner loop cannot write.
pub struct Writing<T, C> {
    pub(super) context: C,
    pub(super) buffer: usize,
    pub(super) element: PhantomData<T>,
}

impl<T: Element, N: Double, C: RangeContext<N>> Target<N> for Writing<T, C> {
    type Element = In<T::Value, N>;

    #[inline(always)]
    fn get(&self) -> Self::Element {
        element::<T, N>(self.context.load_own::<T>(self.buffer))
    }

    #[inline(always)]
    fn set(&mut self, value: impl Into<Self::Element>) {
        let &mut Self { context, buffer, .. } = self;
        value::write::<T::Value, N>(
            value.into(),
            inlined!(|_, word| {
                check_narrowing::<T, N>(context, (buffer, true.splat::<N>()), word);
                context.store_own::<T>(buffer, word);
            }),
        );
    }
}

/// Makes the loop fail where a word that is to be stored does not fit its buffer.
#[inline(always)]
pub(super) fn check_narrowing<T: Element, N: Double>(
    context: impl RangeContext<N>,
    (buffer, is_stored): (usize, N::Mask),
    word: N::Word,
) {
    if T::KIND == Kind::I32 {
        let value = Int::<N>::from_word(word);
        let fits = (value - i64::from(i32::MIN)).lies_below((1 << 32).into());
        context.fail_where(is_stored & !fits, Cause::Narrowing { buffer }, value);
    }
}
