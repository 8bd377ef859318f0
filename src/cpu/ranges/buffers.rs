//! A loop's buffers, and the copies that put a tile's own elements side by side.

use latsum_lattice::strides::Strides;

use crate::base::Kind;
use crate::cpu::Cpu;
use crate::work::{Bounds, BufferOperand};

/// A buffer that all threads of a loop use.
pub(super) struct RawBuffer {
    pub(super) data: *mut u8,
    pub(super) len: usize,
    pub(super) kind: Kind,
    pub(super) is_written: bool,
    /// Whether it has an element for each position.
    pub(super) is_pointwise: bool,
    /// The offset of a position's element is `origin + strides.map(position)`.
    origin: usize,
    strides: Strides,
    /// How many positions in a row have neighbouring elements.
    run: usize,
}

// SAFETY: what is written is borrowed exclusively, and one thread alone has each position.
unsafe impl Sync for RawBuffer {}

impl RawBuffer {
    pub(super) fn new(buffer: &mut BufferOperand<'_, Cpu>, bounds: &Bounds) -> Self {
        let (origin, digits) = buffer.own_elements(bounds);
        let strides = Strides::from_iter(digits);
        let first = strides.digits().first().filter(|digit| digit.stride == 1);
        Self {
            data: buffer.access.pointer(),
            len: buffer.len(),
            kind: buffer.kind,
            is_written: buffer.access.is_written(),
            is_pointwise: buffer.is_pointwise,
            origin,
            run: first.map_or(1, |digit| digit.count),
            strides,
        }
    }

    /// The elements from an offset on, which the buffer must have.
    pub(super) fn elements(&self, offset: usize, len: usize) -> *mut u8 {
        assert!(offset + len <= self.len);
        self.data.wrapping_add(offset * self.kind.bytes())
    }

    /// The element of a position, and how many of the next `len` follow it in memory.
    pub(super) fn run_from(&self, position: usize, len: usize) -> (*mut u8, usize) {
        let len = len.min(self.run - position % self.run);
        (self.elements(self.origin + self.strides.map(position), len), len)
    }

    /// Copies the elements of some positions to `copy`, or back if `WRITES`.
    ///
    /// # Safety
    /// The copy must have room for them, and no other thread may have the positions.
    pub(super) unsafe fn transfer<const WRITES: bool>(
        &self,
        first: usize,
        len: usize,
        copy: *mut u8,
    ) {
        assert!(self.is_written || !WRITES);
        let (mut done, bytes) = (0, self.kind.bytes());
        while done < len {
            let ((stored, run), staged) =
                (self.run_from(first + done, len - done), copy.wrapping_add(done * bytes));
            let (from, to) = if WRITES { (staged, stored) } else { (stored, staged) };
            // SAFETY: the caller's promise, and `elements` checked the buffer's side.
            unsafe { to.copy_from_nonoverlapping(from, run * bytes) };
            done += run;
        }
    }
}
