//! Views of device memory that the caller owns.

use latsum_lattice::{Order, Site};

use super::{Shape, View, ViewMut};
use crate::error::Result;
use crate::gpu::Cuda;

impl<'a, S: Site> View<'a, S, Cuda> {
    /// Borrows `len` reals of device or managed memory, as [`View::from_slice`] does on the host.
    ///
    /// They need be aligned only to a real. Host memory, or that of another GPU, is an error.
    ///
    /// # Safety
    /// The reals must lie in one allocation. Work on the view is queued on the back end's stream,
    /// and may outlast the view. Until it is done, they must not be freed or written, except in the
    /// order of that stream.
    pub unsafe fn from_device_pointer(
        gpu: &'a Cuda,
        shape: impl Into<Shape>,
        order: Order,
        reals: *const S::Real,
        len: usize,
    ) -> Result<Self> {
        let shape = shape.into();
        let own = shape.before_tail::<S::Real>(len).and_then(|len| gpu.borrow(reals, len));
        Self::borrowing(gpu, shape, order, own.map(|bytes| &*bytes))
    }
}

impl<'a, S: Site> ViewMut<'a, S, Cuda> {
    /// Borrows reals as [`View::from_device_pointer`] does.
    ///
    /// # Safety
    /// As there. Nor may they be read out of the stream's order, or by another field of a call that
    /// writes this one.
    pub unsafe fn from_device_pointer(
        gpu: &'a Cuda,
        shape: impl Into<Shape>,
        order: Order,
        reals: *mut S::Real,
        len: usize,
    ) -> Result<Self> {
        let shape = shape.into();
        let own = shape.before_tail::<S::Real>(len).and_then(|len| gpu.borrow(reals, len));
        Self::borrowing(gpu, shape, order, own)
    }
}
