//! The plain values of a call to a site function or a loop.

use std::hash::Hasher;

use crate::{Backend, Deferred, Result};

#[derive(Default)]
pub(crate) struct Arguments {
    pub(crate) words: Vec<u64>,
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

    pub(crate) fn pass_deferred<T, B: Backend>(&mut self, result: &Deferred<T, B>) -> Result<()> {
        let (first, pending) = (self.words.len(), &result.pending);
        let words = 0..pending.totals.sums();
        if let Some(address) = pending.ticket.as_ref().and_then(B::resident_address) {
            self.resident.extend(words.clone().map(|word| first + word));
            self.pass(words.map(|word| address + (word * size_of::<u64>()) as u64));
        } else {
            self.words.extend(pending.wait_for_copy()?.words());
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
