//! The run of numbers in a file, and their encoding.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use latsum_lattice::{Precision, Real};

use super::FileError;

/// Long enough for a parallel file system, and short enough to stay in cache while it is decoded.
pub(super) const PIECE_BYTES: usize = 256 << 10;

const MOST_TRAILING_BLANKS: u64 = 4096;

/// Whether a file has only white space from `position` on.
pub(super) fn ends_in_blanks(file: &File, position: u64) -> io::Result<bool> {
    let len = file.metadata()?.len().saturating_sub(position);
    if len > MOST_TRAILING_BLANKS {
        return Ok(false);
    }
    let mut tail = vec![0; len as usize];
    file.read_exact_at(&mut tail, position)?;
    Ok(tail.trim_ascii().is_empty())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ByteOrder {
    Big,
    Little,
}

impl ByteOrder {
    #[inline]
    pub(super) fn word(self, bytes: [u8; 4]) -> u32 {
        if self == Self::Big { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
    }

    /// Turns this order into the host's, or back.
    pub(super) fn swap<T: Real>(self, reals: &mut [T]) {
        if (self == Self::Big) == cfg!(target_endian = "big") {
            return;
        }
        if T::PRECISION == Precision::F32 {
            bytemuck::cast_slice_mut(reals).iter_mut().for_each(|w: &mut u32| *w = w.swap_bytes());
        } else {
            bytemuck::cast_slice_mut(reals).iter_mut().for_each(|w: &mut u64| *w = w.swap_bytes());
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Payload {
    pub(super) start: u64,
    pub(super) precision: Precision,
    pub(super) order: ByteOrder,
}

impl Payload {
    /// Refuses a file that does not end after just these reals, before anything is allocated.
    pub(super) fn filling(self, file: &File, reals: u128) -> Result<Self, FileError> {
        let expected = reals.saturating_mul(self.precision.bytes() as u128);
        let found = file.metadata()?.len().saturating_sub(self.start);
        if u128::from(found) != expected {
            return Err(FileError::Length { expected, found, guess: None });
        }
        Ok(self)
    }

    /// The same, but for the line end that an editor adds. It is for files with a checksum, as only
    /// that shows that the excess has not come before the data.
    pub(super) fn filling_but_for_blanks(
        self,
        file: &File,
        reals: u128,
    ) -> Result<Self, FileError> {
        match self.filling(file, reals) {
            Err(FileError::Length { expected, found, .. })
                if expected < found.into()
                    && ends_in_blanks(file, self.start + expected as u64)? =>
            {
                Ok(self)
            }
            outcome => outcome,
        }
    }

    /// Where a real lies in the file.
    pub(super) fn position(&self, real: usize) -> u64 {
        self.start + (real * self.precision.bytes()) as u64
    }

    /// Reads a range of the reals, in pieces that are multiples of `unit` long.
    pub(super) fn for_each_piece<Stored: Real>(
        &self,
        file: &File,
        reals: Range<usize>,
        unit: usize,
        mut take: impl FnMut(&[Stored]),
    ) -> io::Result<()> {
        let most = (PIECE_BYTES / size_of::<Stored>()).next_multiple_of(unit);
        let mut buffer = vec![Stored::default(); most.min(reals.len())];
        for first in reals.clone().step_by(most) {
            let piece = &mut buffer[..most.min(reals.end - first)];
            file.read_exact_at(bytemuck::cast_slice_mut(piece), self.position(first))?;
            self.order.swap(piece);
            take(piece);
        }
        Ok(())
    }
}
