//! Plain arrays for loops to read and write.

mod pinned;

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;

use bytemuck::{cast_slice, cast_slice_mut};
use latsum_lattice::strides::Strides;
use latsum_lattice::{Geometry, ShapeError};

pub use self::pinned::Pinned;
use crate::backend::Backend;
use crate::base::host_memory::{self, HostBuffer};
use crate::base::{Element, parallel};
use crate::cpu::Cpu;
use crate::error::Result;
use crate::gpu::Cuda;
use crate::work::RangeError;

/// A dense array of rank `D`, from 1 to 6, in the memory of the back end `B`. Indices start at 0,
/// and the first runs fastest.
///
/// [`range_fn!`](crate::range_fn) reads and writes it. On a GPU its memory comes from the driver's
/// pool in the order of the stream, so dropping it waits for nothing.
///
/// ```
/// # use latsum::*;
/// let x = Buffer::from_fn(&Cpu::new(), [3, 2], |[i, j]| (10 * j + i) as i32)?;
/// assert_eq!(x.to_vec()?, [0, 1, 2, 10, 11, 12]);
/// if let Ok(gpu) = Cuda::new(0) {
///     assert_eq!(x.to(&gpu)?.to_vec()?, x.as_slice());
/// }
/// # Ok::<(), Error>(())
/// ```
pub struct Buffer<T: Element, const D: usize, B: Backend> {
    pub(crate) backend: B,
    extents: [usize; D],
    pub(crate) memory: B::Buffer,
    element: PhantomData<T>,
}

const ELEMENTS_PER_TASK: usize = 1 << 12;

/// The size of an array, unless that overflows.
fn bytes_of<T, const D: usize>(extents: [usize; D]) -> Result<usize> {
    const { assert!(D >= 1 && D <= Geometry::MAX_DIMENSIONS, "a buffer has rank 1 to 6") };
    let geometry = Geometry::new(extents)?;
    let bytes = geometry.volume().checked_mul(size_of::<T>());
    let bytes = bytes.filter(|&bytes| isize::try_from(bytes).is_ok());
    Ok(bytes.ok_or_else(|| ShapeError::size_overflow(&geometry, 1))?)
}

impl<T: Element, const D: usize, B: Backend> Buffer<T, D, B> {
    pub(crate) fn holding(backend: &B, extents: [usize; D], memory: B::Buffer) -> Self {
        Self { backend: backend.clone(), extents, memory, element: PhantomData }
    }

    /// A buffer of zeros.
    pub fn zeros(backend: &B, extents: [usize; D]) -> Result<Self> {
        Ok(Self::holding(backend, extents, backend.zeroed(bytes_of::<T, D>(extents)?)?))
    }

    /// Copies elements that are in the buffer's order.
    pub fn from_slice(backend: &B, extents: [usize; D], elements: &[T]) -> Result<Self> {
        let len = bytes_of::<T, D>(extents)? / size_of::<T>();
        ShapeError::check_length("elements", len, elements.len())?;
        let mut buffer = Self::zeros(backend, extents)?;
        backend.overwrite(&mut buffer.memory, 0, cast_slice(elements))?;
        Ok(buffer)
    }

    /// Computes each element from its indices, on the host's threads.
    pub fn from_fn(
        backend: &B,
        extents: [usize; D],
        element: impl Fn([usize; D]) -> T + Sync,
    ) -> Result<Self> {
        let bytes = bytes_of::<T, D>(extents)?;
        let fill = |(task, places): (usize, &mut [T])| {
            for (position, place) in (task * ELEMENTS_PER_TASK..).zip(places) {
                *place = element(Strides::digits_of(position, &extents));
            }
        };
        let host = backend.on_host(|| {
            let mut host = HostBuffer::zeroed(bytes)?;
            let tasks = cast_slice_mut(&mut host).chunks_mut(ELEMENTS_PER_TASK);
            parallel::for_each(tasks.enumerate(), fill);
            Ok(host)
        })?;
        Ok(Self::holding(backend, extents, backend.upload(host)?))
    }

    /// The back end that holds it.
    pub fn backend(&self) -> &B {
        &self.backend
    }

    /// How many indices each axis has.
    pub fn extents(&self) -> [usize; D] {
        self.extents
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        B::bytes(&self.memory) / size_of::<T>()
    }

    /// Whether some extent is 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn inspect<R>(&self, look: impl FnOnce(&[u8]) -> R) -> Result<R> {
        self.backend.inspect(&self.memory, 0..B::bytes(&self.memory), look)
    }

    /// Copies the elements to the host, in order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut elements = host_memory::reserve(self.len())?;
        self.inspect(|bytes| elements.extend_from_slice(cast_slice(bytes)))?;
        Ok(elements)
    }

    /// A copy on any back end.
    pub fn to<To: Backend>(&self, backend: &To) -> Result<Buffer<T, D, To>> {
        let mut copy = Buffer::zeros(backend, self.extents)?;
        copy.copy_from(self).map(|()| copy)
    }

    /// Copies a buffer of the same extents from any back end. Within one stream of a GPU that is
    /// only queued; between two it goes through the host.
    pub fn copy_from(&mut self, source: &Buffer<T, D, impl Backend>) -> Result<()> {
        if self.extents != source.extents {
            let (expected, found) = (self.extents.into(), source.extents.into());
            return Err(RangeError::Extents { expected, found }.into());
        }
        match (source as &dyn Any).downcast_ref::<Self>() {
            Some(source) if self.backend.check_shares_memory(&source.backend).is_ok() => {
                self.backend.copy(&mut self.memory, &source.memory)
            }
            _ => source.inspect(|bytes| self.backend.overwrite(&mut self.memory, 0, bytes))?,
        }
    }
}

impl<T: Element, const D: usize> Buffer<T, D, Cpu> {
    /// The elements, in order.
    pub fn as_slice(&self) -> &[T] {
        cast_slice(&self.memory)
    }

    /// The same, to change.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        cast_slice_mut(&mut self.memory)
    }
}

impl<T: Element, const D: usize> Buffer<T, D, Cuda> {
    /// Waits for the work on the buffer, and gives the address of its memory in the device's
    /// primary context, for kernels of your own.
    pub fn device_address(&self) -> Result<u64> {
        self.backend.finish_work().map(|()| self.memory.address())
    }
}

impl<T: Element, const D: usize, B: Backend> fmt::Debug for Buffer<T, D, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer")
            .field("element", &std::any::type_name::<T>())
            .field("extents", &self.extents)
            .field("backend", &self.backend)
            .finish()
    }
}
