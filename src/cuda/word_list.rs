//! The way of a call's arguments to its kernel: in the launch, or through device memory.

use std::sync::Arc;

use cudarc::driver::CudaStream;

use super::memory::DeviceBuffer;
use crate::Result;

/// A launch takes 4 KiB of arguments. A longer list than this goes through device memory.
const MOST_INLINE_WORDS: usize = 128;
const LEAST_INLINE_WORDS: usize = 4;

/// The room that the launch has for a list of this length, or 0.
pub(super) fn inline_words(len: usize) -> usize {
    let words = len.next_power_of_two().max(LEAST_INLINE_WORDS);
    if words <= MOST_INLINE_WORDS { words } else { 0 }
}

pub(super) struct WordList {
    /// The member `words` of a kernel's `Arguments`.
    pub(super) in_launch: Vec<u64>,
    _table: Option<DeviceBuffer>,
}

impl WordList {
    pub(super) fn new(stream: &Arc<CudaStream>, words: &[u64]) -> Result<Self> {
        let room = inline_words(words.len());
        if room == 0 {
            let table = DeviceBuffer::copy_of(stream, bytemuck::cast_slice(words))?;
            return Ok(Self { in_launch: vec![table.address()], _table: Some(table) });
        }
        let in_launch = words.iter().copied().chain(std::iter::repeat(0)).take(room).collect();
        Ok(Self { in_launch, _table: None })
    }
}
