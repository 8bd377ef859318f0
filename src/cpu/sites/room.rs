//! Vectors that a site function has set aside, or is lent from a field.

use std::cell::Cell;
use std::marker::PhantomData;

use crate::cpu::simd::{Floats, Isa};
use crate::work::Room;

#[derive(Clone, Copy)]
pub(crate) struct Vectors<'a, I: Isa> {
    first: *mut f64,
    len: usize,
    /// In reals.
    stride: usize,
    is_lent: bool,
    cells: PhantomData<&'a Cell<Floats<I>>>,
}

impl<'a, I: Isa> Vectors<'a, I> {
    #[inline(always)]
    pub(super) fn of(cells: &'a [Cell<Floats<I>>]) -> Self {
        let (first, len) = (cells.as_ptr().cast_mut().cast(), cells.len());
        Self { first, len, stride: I::WIDTH, is_lent: false, cells: PhantomData }
    }

    /// As many vectors as this room has, `stride` reals apart.
    ///
    /// # Safety
    /// They must be readable, and must not be written for `'a`.
    #[inline(always)]
    pub(super) unsafe fn lent(self, first: *mut f64, stride: usize) -> Self {
        Self { first, stride, is_lent: true, ..self }
    }

    #[inline(always)]
    pub(super) fn len(self) -> usize {
        self.len
    }
}

impl<I: Isa> Room<Floats<I>, usize> for Vectors<'_, I> {
    #[inline(always)]
    fn get(self, position: usize) -> Floats<I> {
        assert!(position < self.len);
        // SAFETY: each constructor vouches for that many.
        unsafe { Floats::read(self.first.add(position * self.stride)) }
    }

    #[inline(always)]
    fn set(self, position: usize, x: Floats<I>) {
        assert!(position < self.len && !self.is_lent);
        // SAFETY: as above, and these are cells.
        unsafe { x.write(self.first.add(position * I::WIDTH)) }
    }

    #[inline(always)]
    fn of_len(self, len: usize) -> Self {
        assert!(len <= self.len);
        Self { len, ..self }
    }
}
