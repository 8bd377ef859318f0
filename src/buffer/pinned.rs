//! Host memory for copies that do not wait.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::{cast_slice, cast_slice_mut};
use latsum_lattice::ShapeError;

use super::{Buffer, bytes_of};
use crate::backend::Backend;
use crate::base::Element;
use crate::error::Result;
use crate::work::PinnedBytes;

/// Host memory that a GPU copies to and from while the host goes on. For the CPU it is plain
/// memory, so that generic code runs on both.
///
/// Looking at the elements, or dropping them, waits for the copies that use them.
///
/// ```
/// # use latsum::*;
/// # let backend = Cpu::new();
/// let mut host = Pinned::<f32, _>::zeros(&backend, 4)?;
/// host.as_mut_slice()?.fill(1.5);
///
/// let mut x = Buffer::zeros(&backend, [4])?;
/// x.upload(&host)?;
/// let doubling = range_fn!(&backend, [_ in 0..4], [x = &mut x], x.set(2.0 * x.get())).defer()?;
/// x.download(&mut host)?;
///
/// // Nothing has waited so far.
/// doubling.wait()?;
/// assert_eq!(host.as_slice()?, [3.0; 4]);
/// # Ok::<(), Error>(())
/// ```
pub struct Pinned<T: Element, B: Backend> {
    memory: B::Pinned,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element, B: Backend> Pinned<T, B> {
    /// `len` zeros. Pinning is slow, so keep the memory for many copies.
    pub fn zeros(backend: &B, len: usize) -> Result<Self> {
        Ok(Self { memory: backend.pinned(bytes_of::<T, 1>([len])?)?, len, element: PhantomData })
    }

    /// Waits for the copies, and shows the elements.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.memory.settled().map(cast_slice)
    }

    /// The same, to change.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.memory.settled_mut().map(cast_slice_mut)
    }
}

impl<T: Element, const D: usize, B: Backend> Buffer<T, D, B> {
    /// Queues a copy from host memory that has as many elements.
    pub fn upload(&mut self, host: &Pinned<T, B>) -> Result<()> {
        ShapeError::check_length("elements", self.len(), host.len)?;
        self.backend.copy_from_pinned(&mut self.memory, &host.memory)
    }

    /// Queues a copy to host memory that has as many elements.
    pub fn download(&self, host: &mut Pinned<T, B>) -> Result<()> {
        ShapeError::check_length("elements", self.len(), host.len)?;
        self.backend.copy_to_pinned(&mut host.memory, &self.memory)
    }
}

impl<T: Element, B: Backend> fmt::Debug for Pinned<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pinned").field("len", &self.len).finish_non_exhaustive()
    }
}
