//! Bytes on their way to or from another rank.

use std::marker::PhantomData;

/// A borrow of memory that MPI can reach. It may be a GPU's, which the host must not touch.
pub(crate) struct Message<'a> {
    #[cfg_attr(not(feature = "mpi"), expect(dead_code, reason = "only MPI reads it"))]
    pub(crate) rank: usize,
    pub(crate) first: *mut u8,
    pub(crate) len: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> Message<'a> {
    pub(crate) fn of(rank: usize, bytes: &'a mut [u8]) -> Self {
        Self { rank, first: bytes.as_mut_ptr(), len: bytes.len(), borrow: PhantomData }
    }

    /// # Safety
    /// MPI must be able to read and write the bytes, which nothing else may use for `'a`.
    #[allow(unsafe_code)]
    pub(crate) unsafe fn at(address: u64, len: usize) -> Self {
        Self {
            rank: 0,
            first: std::ptr::with_exposed_provenance_mut(address as usize),
            len,
            borrow: PhantomData,
        }
    }

    /// Takes its first bytes for a rank.
    pub(crate) fn split_off(&mut self, rank: usize, len: usize) -> Self {
        let front = Self { rank, len, ..*self };
        self.len = self.len.checked_sub(len).expect("it has that many bytes");
        self.first = self.first.wrapping_add(len);
        front
    }
}
