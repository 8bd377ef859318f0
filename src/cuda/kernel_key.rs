//! What a compiled kernel is filed under.

use std::any::TypeId;
use std::hash::{Hash, Hasher};

/// All that a kernel's source depends on, besides the device. It keeps every byte that `Hash` gives,
/// so two keys never collide, and a member that is added to a variant cannot be forgotten here.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct KernelKey {
    function: TypeId,
    variant: Vec<u8>,
}

impl KernelKey {
    pub(super) fn new(function: TypeId, variant: impl Hash) -> Self {
        let mut key = Self { function, variant: Vec::with_capacity(256) };
        variant.hash(&mut key);
        key
    }
}

impl Hasher for KernelKey {
    fn write(&mut self, bytes: &[u8]) {
        self.variant.extend_from_slice(bytes);
    }

    /// Most sizes are small, and a short key is found sooner. Each byte holds seven bits.
    fn write_usize(&mut self, mut size: usize) {
        while size >= 0x80 {
            self.variant.push(size as u8 | 0x80);
            size >>= 7;
        }
        self.variant.push(size as u8);
    }

    fn finish(&self) -> u64 {
        0
    }
}
