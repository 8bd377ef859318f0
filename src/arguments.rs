//! The plain values of a call to a site function or a loop.

use std::hash::Hasher;

use smallvec::SmallVec;

use crate::{Backend, Deferred, Result};

#[derive(Default)]
pub(crate) struct Arguments {
    pub(crate) words: SmallVec<[u64; 4]>,
    /// The words that are the address of a value on the device.
    pub(crate) resident: Vec<usize>,
    /// What the function's code depends on, besides its type.
    pub(crate) key: Vec<u8>,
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

    pub(crate) fn pass_deferred<T, B: Backend>(&mut self, result: &Deferred<T, B>) -> Result<()> {
        let pending = &result.pending;
        match pending.ticket.as_ref().and_then(B::resident_address) {
            Some(address) => self.pass_resident(address, pending.totals.sums()),
            None => self.words.extend_from_slice(pending.wait_for_copy()?.words()),
        }
        Ok(())
    }
}

/// Keeps every byte in the key, so that no two keys collide.
impl Hasher for Arguments {
    fn write(&mut self, bytes: &[u8]) {
        self.key.extend(bytes);
    }

    fn finish(&self) -> u64 {
        0
    }
}
