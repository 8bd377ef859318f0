//! The plain values of a call to a site function or a loop.

use std::hash::Hasher;
use std::ops::Range;

use smallvec::SmallVec;

use super::{Memory, Pending, Ticket};
use crate::error::Result;

#[derive(Default)]
pub(crate) struct Arguments {
    pub(crate) words: SmallVec<[u64; 4]>,
    /// The words that are the address of a value on the device.
    pub(crate) resident: Vec<usize>,
    /// What the function's code depends on, besides its type.
    pub(crate) key: KeyBytes,
}

impl Arguments {
    /// Gives the position of the first word.
    pub(crate) fn pass(&mut self, words: impl IntoIterator<Item = u64>) -> usize {
        let first = self.words.len();
        self.words.extend(words);
        first
    }

    /// Passes words that lie on the device from an address on.
    pub(crate) fn pass_resident(&mut self, address: u64, words: usize) {
        let first = self.pass((0..words).map(|word| address + (word * size_of::<u64>()) as u64));
        self.resident.extend(first..first + words);
    }

    /// Passes some rounded sums of an earlier call, and waits for them only if they are not on the device.
    pub(crate) fn pass_pending<B: Memory>(
        &mut self,
        pending: &Pending<B>,
        sums: Range<usize>,
    ) -> Result<()> {
        match pending.ticket.as_ref().and_then(Ticket::resident_address) {
            Some(address) => {
                self.pass_resident(address + (sums.start * size_of::<u64>()) as u64, sums.len())
            }
            None => self.words.extend_from_slice(&pending.wait_for_copy()?.words()[sums]),
        }
        Ok(())
    }
}

/// What a kernel is filed under. It keeps every byte that `Hash` gives, so two keys never collide.
#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct KeyBytes(pub(crate) Vec<u8>);

impl Hasher for KeyBytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// Most sizes are small, and a short key is found sooner. Each byte holds seven bits.
    fn write_usize(&mut self, mut size: usize) {
        while size >= 0x80 {
            self.0.push(size as u8 | 0x80);
            size >>= 7;
        }
        self.0.push(size as u8);
    }

    fn finish(&self) -> u64 {
        0
    }
}
