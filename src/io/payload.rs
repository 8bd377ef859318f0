//! The run of numbers that follows a header, read a piece at a time.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use super::FileError;
use crate::{Precision, Real};

/// Small enough to stay in cache while it is decoded.
const REALS_PER_PIECE: usize = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ByteOrder {
    Big,
    Little,
}

#[derive(Debug)]
pub(super) struct Payload {
    file: File,
    start: u64,
    reals: usize,
    pub(super) precision: Precision,
}

/// Some reals in the host's byte order.
pub(super) enum Piece<'a> {
    F32(&'a [f32]),
    F64(&'a [f64]),
}

impl Payload {
    /// Refuses a file that does not end after just these reals, before anything is allocated.
    pub(super) fn new(
        file: File,
        start: u64,
        reals: u128,
        precision: Precision,
    ) -> Result<Self, FileError> {
        let expected = reals.saturating_mul(precision.bytes() as u128);
        let found = file.metadata()?.len().saturating_sub(start);
        if u128::from(found) != expected {
            return Err(FileError::Length { expected, found });
        }
        Ok(Self { file, start, reals: reals as usize, precision })
    }

    /// Reads all the reals, in pieces that are multiples of `unit` long.
    pub(super) fn for_each_piece(
        &mut self,
        order: ByteOrder,
        unit: usize,
        mut take: impl FnMut(Piece<'_>),
    ) -> Result<(), FileError> {
        if self.precision == Precision::F32 {
            self.decode(order, unit, |reals| take(Piece::F32(reals)))
        } else {
            self.decode(order, unit, |reals| take(Piece::F64(reals)))
        }
    }

    fn decode<T: Real>(
        &mut self,
        order: ByteOrder,
        unit: usize,
        mut take: impl FnMut(&[T]),
    ) -> Result<(), FileError> {
        self.file.seek(SeekFrom::Start(self.start))?;
        let mut buffer = vec![T::default(); REALS_PER_PIECE.next_multiple_of(unit)];
        for first in (0..self.reals).step_by(buffer.len()) {
            let len = buffer.len().min(self.reals - first);
            let reals = &mut buffer[..len];
            self.file.read_exact(bytemuck::cast_slice_mut(reals))?;
            if (order == ByteOrder::Big) != cfg!(target_endian = "big") {
                reals.iter_mut().for_each(|real| bytemuck::bytes_of_mut(real).reverse());
            }
            take(reals);
        }
        Ok(())
    }
}
