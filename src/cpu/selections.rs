//! Copies the sites of a message out of packed memory, and into it.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::Cpu;
use crate::Precision;
use crate::backend::Engine;
use crate::ranks::Selection;

/// Reading one lane of an outer site costs about as much as reading this many.
const LANE_COST: usize = 8;

pub(super) fn gather(cpu: &Cpu, memory: &[u8], selection: &Selection, to: &mut [u8]) {
    if selection.precision == Precision::F32 {
        gather_words::<u32>(cpu, cast_slice(memory), selection, cast_slice_mut(to));
    } else {
        gather_words::<u64>(cpu, cast_slice(memory), selection, cast_slice_mut(to));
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
) {
    let Selection { offsets, components, lanes, .. } = selection;
    let copy = |(site, &offset): (&mut [T], &usize)| {
        site.iter_mut().enumerate().for_each(|(k, word)| *word = memory[offset + k * lanes]);
    };
    match cpu.workers(selection.bytes() * LANE_COST, offsets.len()) {
        1 => to.chunks_exact_mut(*components).zip(offsets).for_each(copy),
        _ => cpu.on_host(|| to.par_chunks_exact_mut(*components).zip(offsets).for_each(copy)),
    }
}

fn scatter_words<T: Pod>(memory: &mut [T], selection: &Selection, from: &[T]) {
    let Selection { offsets, components, lanes, .. } = selection;
    for (site, offset) in from.chunks_exact(*components).zip(offsets) {
        site.iter().enumerate().for_each(|(k, &word)| memory[offset + k * lanes] = word);
    }
}
