//! From an address to a view.

use std::borrow::Cow;
use std::ptr::NonNull;

use latsum::{
    Backend, Cpu, Cuda, Error, FixedSite, Order, Real, Result, Shape, Site, View, ViewMut,
};

use crate::Failure;

/// The type of the numbers in a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// `float`.
    F32,
    /// `double`.
    F64,
    /// Two `float`s.
    Complex32,
    /// Two `double`s.
    Complex64,
}

/// A caller's memory, and the field that it holds.
#[derive(Clone)]
pub struct Array {
    /// What errors call it.
    pub name: Cow<'static, str>,
    /// Its first byte.
    pub address: usize,
    /// Its size.
    pub bytes: usize,
    /// What the sites are made of.
    pub entry: Entry,
    /// Its site length counts entries.
    pub shape: Shape,
    /// How the memory holds the sites.
    pub order: Order,
}

impl Array {
    /// Whether both are the same field in the same memory.
    pub(crate) fn is(&self, other: &Self) -> bool {
        (self.address, self.bytes, self.order, &self.shape)
            == (other.address, other.bytes, other.order, &other.shape)
    }

    /// For an array that is written.
    pub(crate) fn check_apart_from(&self, read: &Self) -> Result<(), Failure> {
        let end = |array: &Self| array.address.saturating_add(array.bytes);
        if self.address.max(read.address) >= end(self).min(end(read)) {
            return Ok(());
        }
        Err(Failure::Argument(format!(
            "{} at {:#x} is written, and overlaps {} at {:#x}",
            self.name, self.address, read.name, read.address
        )))
    }

    fn named(&self, error: Error) -> Failure {
        match error {
            Error::Shape(_) | Error::DevicePointer { .. } => {
                Failure::Argument(format!("{}, of {} bytes: {error}", self.name, self.bytes))
            }
            _ => error.into(),
        }
    }

    fn reals<T: Real>(&self) -> Result<*mut [T], Failure> {
        let Self { ref name, address, bytes, .. } = *self;
        let first = match bytes {
            0 => NonNull::dangling().as_ptr(),
            _ => std::ptr::with_exposed_provenance_mut::<T>(address),
        };
        let problem = if first.is_null() {
            "start at a null pointer"
        } else if !first.is_aligned() || !bytes.is_multiple_of(size_of::<T>()) {
            "are not whole, aligned reals"
        } else if bytes > isize::MAX as usize || address.checked_add(bytes).is_none() {
            "pass the end of the address space"
        } else {
            return Ok(std::ptr::slice_from_raw_parts_mut(first, bytes / size_of::<T>()));
        };
        Err(Failure::Argument(format!(
            "{name}: the {bytes} bytes of {} at {address:#x} {problem}",
            T::PRECISION
        )))
    }

    /// # Safety
    /// The memory must be the back end's, and must not be written while the view lives.
    pub(crate) unsafe fn view<'a, E: FixedSite<Scalar: Real>, B: Borrower>(
        &self,
        backend: &'a B,
    ) -> Result<View<'a, Vec<E>, B>, Failure> {
        // SAFETY: the caller's promise.
        unsafe { backend.view(self.shape.clone(), self.order, self.reals()?) }
            .map_err(|error| self.named(error))
    }

    /// # Safety
    /// As for `view`, nor may anything else read the memory.
    pub(crate) unsafe fn view_mut<'a, E: FixedSite<Scalar: Real>, B: Borrower>(
        &self,
        backend: &'a B,
    ) -> Result<ViewMut<'a, Vec<E>, B>, Failure> {
        // SAFETY: the caller's promise.
        unsafe { backend.view_mut(self.shape.clone(), self.order, self.reals()?) }
            .map_err(|error| self.named(error))
    }
}

/// Both methods need an aligned pointer, and the promises of [`Array::view`] or its twin.
pub(crate) trait Borrower: Backend {
    unsafe fn view<S: Site>(
        &self,
        shape: Shape,
        order: Order,
        reals: *mut [S::Real],
    ) -> Result<View<'_, S, Self>>;

    unsafe fn view_mut<S: Site>(
        &self,
        shape: Shape,
        order: Order,
        reals: *mut [S::Real],
    ) -> Result<ViewMut<'_, S, Self>>;
}

impl Borrower for Cpu {
    unsafe fn view<S: Site>(
        &self,
        shape: Shape,
        order: Order,
        reals: *mut [S::Real],
    ) -> Result<View<'_, S, Self>> {
        // SAFETY: the caller's promise.
        View::from_slice(self, shape, order, unsafe { &*reals })
    }

    unsafe fn view_mut<S: Site>(
        &self,
        shape: Shape,
        order: Order,
        reals: *mut [S::Real],
    ) -> Result<ViewMut<'_, S, Self>> {
        // SAFETY: the caller's promise.
        ViewMut::from_slice(self, shape, order, unsafe { &mut *reals })
    }
}

impl Borrower for Cuda {
    unsafe fn view<S: Site>(
        &self,
        shape: Shape,
        order: Order,
        reals: *mut [S::Real],
    ) -> Result<View<'_, S, Self>> {
        // SAFETY: the caller's promise, and every reduction waits for its result.
        unsafe { View::from_device_pointer(self, shape, order, reals.cast(), reals.len()) }
    }

    unsafe fn view_mut<S: Site>(
        &self,
        shape: Shape,
        order: Order,
        reals: *mut [S::Real],
    ) -> Result<ViewMut<'_, S, Self>> {
        // SAFETY: as in `view`.
        unsafe { ViewMut::from_device_pointer(self, shape, order, reals.cast(), reals.len()) }
    }
}
