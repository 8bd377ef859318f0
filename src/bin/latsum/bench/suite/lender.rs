//! Memory that a caller owns, on either back end. The tests use this too.

use latsum::{
    Backend, Cpu, Cuda, Field, Geometry, Lanes, Lattice, Order, Real, Result, Shape, Site, ViewMut,
};

pub(crate) trait Lender: Backend {
    type Array<T: Real>;

    fn array<T: Real>(&self, reals: &[T]) -> Result<Self::Array<T>>;

    /// A view of all but the first `skipped` reals.
    fn lend<'a, S: Site>(
        &'a self,
        array: &'a mut Self::Array<S::Real>,
        skipped: usize,
        shape: Shape,
        order: Order,
    ) -> Result<ViewMut<'a, S, Self>>;
}

impl Lender for Cpu {
    type Array<T: Real> = Vec<T>;

    fn array<T: Real>(&self, reals: &[T]) -> Result<Vec<T>> {
        Ok(reals.into())
    }

    fn lend<'a, S: Site>(
        &'a self,
        array: &'a mut Vec<S::Real>,
        skipped: usize,
        shape: Shape,
        order: Order,
    ) -> Result<ViewMut<'a, S, Self>> {
        ViewMut::from_slice(self, shape, order, &mut array[skipped..])
    }
}

impl Lender for Cuda {
    type Array<T: Real> = Field<T, Self>;

    fn array<T: Real>(&self, reals: &[T]) -> Result<Field<T, Self>> {
        let line = Shape::from(Geometry::new([reals.len()])?).with_lanes(Lanes::Count(1));
        Field::from_reals(self, line, reals)
    }

    fn lend<'a, S: Site>(
        &'a self,
        array: &'a mut Field<S::Real, Self>,
        skipped: usize,
        shape: Shape,
        order: Order,
    ) -> Result<ViewMut<'a, S, Self>> {
        let first = (array.device_address()? as *mut S::Real).wrapping_add(skipped);
        let len = array.geometry().volume() - skipped;
        // SAFETY: the view borrows the array, which is freed in the order of the same stream.
        unsafe { ViewMut::from_device_pointer(self, shape, order, first, len) }
    }
}
