//! Copies the sites of a message out of packed memory, and into it.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use latsum_lattice::Precision;
use rayon::prelude::*;

use super::Cpu;
use crate::base::host_memory;
use crate::error::Result;
use crate::work::{Memory, Selection};

/// A smaller message is not worth waking threads for.
const LEAST_SHARED_BYTES: usize = 512 << 10;

pub(super) fn gather(cpu: &Cpu, memory: &[u8], selection: &Selection, to: &mut [u8]) -> Result<()> {
    if selection.precision == Precision::F32 {
        gather_words::<u32>(cpu, cast_slice(memory), selection, cast_slice_mut(to))
    } else {
        gather_words::<u64>(cpu, cast_slice(memory), selection, cast_slice_mut(to))
    }
}

pub(super) fn scatter(memory: &mut [u8], selection: &Selection, from: &[u8]) {
    if selection.precision == Precision::F32 {
        scatter_words::<u32>(cast_slice_mut(memory), selection, cast_slice(from));
    } else {
        scatter_words::<u64>(cast_slice_mut(memory), selection, cast_slice(from));
    }
}

fn gather_words<T: Pod + Send + Sync>(
    cpu: &Cpu,
    memory: &[T],
    selection: &Selection,
    to: &mut [T],
) -> Result<()> {
    let Selection { offsets, components, lanes, .. } = selection;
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

fn scatter_words<T: Pod>(memory: &mut [T], selection: &Selection, from: &[T]) {
    let Selection { offsets, components, lanes, .. } = selection;
    for (site, offset) in from.chunks_exact(*components).zip(offsets) {
        site.iter().enumerate().for_each(|(k, &word)| memory[offset + k * lanes] = word);
    }
}
