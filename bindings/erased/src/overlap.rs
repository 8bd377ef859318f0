//! Whether a field that is written shares memory with another.

use std::ops::Range;

use crate::{Array, Failure};

impl Array {
    /// Whether both are the same field in the same memory.
    pub(crate) fn is(&self, other: &Self) -> bool {
        (
            self.address,
            self.bytes,
            self.entry,
            self.order,
            self.entries,
            self.site_stride,
            self.tail,
            &self.shape,
        ) == (
            other.address,
            other.bytes,
            other.entry,
            other.order,
            other.entries,
            other.site_stride,
            other.tail,
            &other.shape,
        )
    }

    /// For an array that is written. Members of one array of structs are apart, though they interleave.
    pub(crate) fn check_apart_from(&self, other: &Self) -> Result<(), Failure> {
        let (own, theirs) = (self.own_bytes(), other.own_bytes());
        let are_apart = self.is_apart || own.start.max(theirs.start) >= own.end.min(theirs.end);
        if are_apart || self.fits_gaps_of(other) {
            return Ok(());
        }
        Err(Failure::Argument(format!(
            "{} at {:#x} is written, and overlaps {} at {:#x}",
            self.name, self.address, other.name, other.address
        )))
    }

    fn own_bytes(&self) -> Range<usize> {
        self.address..self.address.saturating_add(self.bytes.saturating_sub(self.tail))
    }

    fn fits_gaps_of(&self, other: &Self) -> bool {
        let stride = self.site_stride;
        let site_bytes = |array: &Self| array.entries.saturating_mul(array.entry.bytes());
        stride != 0 && stride == other.site_stride && {
            let distance =
                (self.address as i128 - other.address as i128).rem_euclid(stride as i128) as usize;
            distance >= site_bytes(other) && stride - distance >= site_bytes(self)
        }
    }
}
