//! Copies the sites of a message out of packed memory, and into it.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::Cpu;
use crate::base::host_memory;
use crate::error::Result;
use crate::work::{Memory, Selection};

/// A smaller message is not worth waking threads for.
const LEAST_SHARED_BYTES: usize = 512 << 10;

/// `T` has the size of a real.
pub(super) fn gather<T: Pod + Send + Sync>(
    cpu: &Cpu,
    memory: &[u8],
    selection: &Selection<Cpu>,
    to: &mut [u8],
) -> Result<()> {
    let (memory, to): (&[T], &mut [T]) = (cast_slice(memory), cast_slice_mut(to));
    let Selection { offsets, components, lanes, .. } = selection;
    let offsets: &[usize] = cast_slice(offsets);
    // The lanes of an outer site are far apart in a message. In memory order, it is read only once.
    let mut sites = host_memory::reserve(offsets.len())?;
    sites.extend(offsets.iter().copied().zip(to.chunks_exact_mut(*components)));
    sites.sort_unstable_by_key(|&(offset, _)| offset);
    let copy = |(offset, site): (usize, &mut [T])| {
        site.iter_mut().enumerate().for_each(|(k, word)| *word = memory[offset + k * lanes]);
    };
    if selection.bytes() < LEAST_SHARED_BYTES || cpu.threads() == 1 {
        sites.into_iter().for_each(copy);
        return Ok(());
    }
    cpu.on_host(|| {
        sites.into_par_iter().for_each(copy);
        Ok(())
    })
}

pub(super) fn scatter<T: Pod>(memory: &mut [u8], selection: &Selection<Cpu>, from: &[u8]) {
    let (memory, from): (&mut [T], &[T]) = (cast_slice_mut(memory), cast_slice(from));
    let Selection { offsets, components, lanes, .. } = selection;
    let offsets: &[usize] = cast_slice(offsets);
    for (site, offset) in from.chunks_exact(*components).zip(offsets) {
        site.iter().enumerate().for_each(|(k, &word)| memory[offset + k * lanes] = word);
    }
}
