//! From an address to a view.

use std::borrow::Cow;
use std::fmt;
use std::ptr::NonNull;

use latsum::{
    Backend, Cpu, Cuda, Error, Order, Real, Result, Shape, Site, View, ViewMut, internal,
};

use crate::{Failure, Started};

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

impl Entry {
    /// The size of one.
    pub fn bytes(self) -> usize {
        [4, 8, 8, 16][self as usize]
    }

    /// The one of that kind.
    pub fn new(is_complex: bool, is_double: bool) -> Self {
        [[Self::F32, Self::F64], [Self::Complex32, Self::Complex64]][usize::from(is_complex)]
            [usize::from(is_double)]
    }

    /// Whether it has two parts.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::Complex32 | Self::Complex64)
    }

    /// Whether those are `double`s.
    pub fn is_double(self) -> bool {
        matches!(self, Self::F64 | Self::Complex64)
    }
}

/// Evaluates `$body` with `$T` as the type of an entry.
macro_rules! by_entry {
    ($entry:expr, $T:ident => $body:expr) => {
        by_entry!($entry, $T => $body; F32: f32, F64: f64, Complex32: latsum::Complex<f32>, Complex64: latsum::Complex<f64>)
    };
    ($entry:expr, $T:ident => $body:expr; $($variant:ident: $type:ty),*) => {
        match $entry {
            $($crate::Entry::$variant => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(crate) use by_entry;

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["float", "double", "complex float", "complex double"][*self as usize])
    }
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
    /// How many of those a site has.
    pub entries: usize,
    /// The bytes from a site to the next, or 0 if there is nothing between them.
    pub site_stride: usize,
    /// The bytes at the end that are not the field's.
    pub tail: usize,
    /// The lattice, the lanes and the box.
    pub shape: Shape,
    /// How the memory holds the sites.
    pub order: Order,
    /// Whether its maker has seen to it that nothing overlaps an array that is written.
    pub is_apart: bool,
}

impl Array {
    fn full_shape(&self) -> Shape {
        let shape = self.shape.clone().with_site_len(self.entries).with_tail(self.tail);
        if self.site_stride == 0 { shape } else { shape.with_site_stride(self.site_stride) }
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

    /// Its sites must have the size of an `S`.
    ///
    /// # Safety
    /// The memory must be the back end's, and must not be written while the view lives.
    pub unsafe fn view<'a, S: Site, B: Borrower>(
        &self,
        backend: &'a B,
    ) -> Result<View<'a, S, B>, Failure> {
        // SAFETY: the caller's promise.
        unsafe { backend.view(self.full_shape(), self.order, self.reals()?) }
            .map_err(|error| self.named(error))
    }

    /// # Safety
    /// As for `view`, nor may anything else read the memory. Both hold only for the sites, as the
    /// back ends go through raw pointers and touch nothing between them.
    pub unsafe fn view_mut<'a, S: Site, B: Borrower>(
        &self,
        backend: &'a B,
    ) -> Result<ViewMut<'a, S, B>, Failure> {
        // SAFETY: the caller's promise.
        unsafe { backend.view_mut(self.full_shape(), self.order, self.reals()?) }
            .map_err(|error| self.named(error))
    }
}

/// The views need an aligned pointer, and the promises of [`Array::view`] or its twin.
#[expect(missing_docs, clippy::missing_safety_doc, reason = "only this crate calls its methods")]
pub trait Borrower: Backend {
    fn erased(started: internal::Started<Self>) -> Started;

    /// `None` if they are another kind of back end's.
    fn own(started: &Started) -> Option<&internal::Started<Self>>;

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
    fn erased(started: internal::Started<Self>) -> Started {
        Started::Cpu(started)
    }

    fn own(started: &Started) -> Option<&internal::Started<Self>> {
        if let Started::Cpu(own) = started { Some(own) } else { None }
    }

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
    fn erased(started: internal::Started<Self>) -> Started {
        Started::Cuda(started)
    }

    fn own(started: &Started) -> Option<&internal::Started<Self>> {
        if let Started::Cuda(own) = started { Some(own) } else { None }
    }

    unsafe fn view<S: Site>(
        &self,
        shape: Shape,
        order: Order,
        reals: *mut [S::Real],
    ) -> Result<View<'_, S, Self>> {
        // SAFETY: the caller's promise.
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
