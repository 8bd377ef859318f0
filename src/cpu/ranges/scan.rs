//! The skeleton of scans. It runs the body once, and goes through memory once.
//!
//! A thread builds the tree of a chunk in its cache, and leaves the root of the largest subtree
//! that ends with it. The ones in the chunk's number tell which of those roots lie before it. Then
//! it writes the chunk's results. `kernels/loops/scan.cu` does the same.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::buffers::RawBuffer;
use super::tree::{self, Column, TILE, TILE_HEIGHT};
use super::vector::fetch_ahead;
use super::{Loop, Visit};
use crate::base::threads::on_this_thread;
use crate::base::{Element, Kind, host_memory};
use crate::cpu::Cpu;
use crate::cpu::simd::{self, CACHE_LINE, Isa, Task};
use crate::error::Result;
use crate::work::{Cause, Fault, Prefixes, Scan};

const CHUNK_HEIGHT: usize = 4;
const CHUNK: usize = TILE << CHUNK_HEIGHT;

/// A thread that waits longer than this may be in the way of the one that it waits for.
const SPINS_BEFORE_YIELDING: usize = 1 << 10;

struct Chain<'a> {
    job: &'a Loop<'a>,
    scan: Scan,
    /// Chunks are claimed in order, so a thread waits only for those that are running.
    claimed: AtomicUsize,
    has_panicked: AtomicBool,
    start: &'a [u64],
    roots: Vec<OnceLock<Vec<u64>>>,
}

/// Gives the state of the total.
pub(super) fn run(cpu: &Cpu, job: &Loop<'_>, scan: Scan, start: &[u64]) -> Result<Vec<u64>> {
    let roots = host_memory::filled(OnceLock::new(), job.bounds.len.div_ceil(CHUNK))?;
    let chain = Chain { job, scan, claimed: 0.into(), has_panicked: false.into(), start, roots };
    let total = OnceLock::new();
    let work = &|_| _ = chain.work().map(|state| total.set(state));
    cpu.team(job.size(chain.roots.len())).broadcast(job.stack, work);
    // Any one thread does all the chunks, if no other does.
    if chain.claimed.load(Ordering::Relaxed) == 0 {
        on_this_thread(job.stack, work, 0)?;
    }
    Ok(total.into_inner().unwrap_or_default())
}

/// Keeps the other threads from waiting for one whose body has panicked.
struct Alarm<'a>(&'a AtomicBool);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        self.0.fetch_or(std::thread::panicking(), Ordering::Relaxed);
    }
}

impl Chain<'_> {
    fn has_failed(&self) -> bool {
        self.job.fault.get().is_some() || self.has_panicked.load(Ordering::Relaxed)
    }

    /// Waits for the root of the subtree that a one in a chunk's number stands for.
    fn root_before(&self, chunk: usize, level: u32) -> Option<&[u64]> {
        let mut spins = 0;
        loop {
            match self.roots[(chunk >> level << level) - 1].get() {
                Some(root) => return Some(root),
                None if self.has_failed() => return None,
                None if spins < SPINS_BEFORE_YIELDING => std::hint::spin_loop(),
                None => std::thread::yield_now(),
            }
            spins += 1;
        }
    }

    /// Gives the prefixes before and after a chunk.
    fn look_back(&self, chunk: usize, mut root: Vec<u64>) -> Option<[Vec<u64>; 2]> {
        let (join, own_levels) = (self.job.joins.join, chunk.trailing_ones());
        // Its own root goes out before it waits for anything further back, or all would queue.
        for level in 0..own_levels {
            root = join(self.root_before(chunk, level)?, &root);
        }
        let root = self.roots[chunk].get_or_init(|| root);
        let extend = |prefix, levels: Range<u32>| {
            let mut levels = levels.rev().filter(|level| chunk >> level & 1 == 1);
            levels.try_fold(prefix, |prefix: Vec<_>, level| {
                Some(join(&prefix, self.root_before(chunk, level)?))
            })
        };
        let shared = extend(self.start.into(), own_levels..usize::BITS)?;
        let after = join(&shared, root);
        Some([extend(shared, 0..own_levels)?, after])
    }

    /// The thread that has the last chunk gives the total.
    fn work(&self) -> Option<Vec<u64>> {
        let (_alarm, job) = (Alarm(&self.has_panicked), self.job);
        let (joins, end) = (&job.joins, job.bounds.len);
        let (sums, state) = (job.signature.sums, job.signature.state);
        let (mut visit, mut tile) = (Visit::new(job), tree::columns(sums + state));
        // For each tile, any values to compact, and the left halves of its tree.
        let mut kept = vec![tile.clone(); end.min(CHUNK).div_ceil(TILE)];
        let [mut roots, mut lefts] = [(); 2].map(|()| tree::columns(state));
        let mut results = Column([0; _]);
        loop {
            let chunk = self.claimed.fetch_add(1, Ordering::Relaxed);
            let tiles = (chunk * CHUNK..end.min((chunk + 1) * CHUNK)).step_by(TILE);
            let tiles = tiles.map(|first| (first, TILE.min(end - first))).enumerate();
            if tiles.len() == 0 || self.has_failed() {
                return None;
            }
            for (k, (first, len)) in tiles.clone() {
                visit.fill(first, len, &mut tile);
                kept[k][..sums].clone_from_slice(&tile[..sums]);
                let root = joins.rise(&mut tile[sums..], &mut kept[k][sums..], len, TILE_HEIGHT);
                tree::set_state(&mut roots, k, &root);
            }
            let root = joins.rise(&mut roots, &mut lefts, tiles.len(), CHUNK_HEIGHT);
            let (starts, prefixes) = (&mut roots, &mut tile[sums..]);
            joins.descend(starts, &lefts, tiles.len(), CHUNK_HEIGHT, self.look_back(chunk, root)?);
            for (k, (first, len)) in tiles {
                let ends = [k, k + 1].map(|k| tree::state_at(starts, k));
                joins.descend(prefixes, &kept[k][sums..], len, TILE_HEIGHT, ends);
                self.write(first, len, prefixes, &kept[k][0], &mut results);
                if first + len == end {
                    return Some(tree::state_at(prefixes, len));
                }
            }
        }
    }

    fn write(
        &self,
        first: usize,
        len: usize,
        prefixes: &[Column],
        values: &Column,
        results: &mut Column,
    ) {
        let (Loop { simd, joins, buffers, fault, .. }, Scan { buffer, .. }) = (self.job, self.scan);
        let out = &buffers[buffer];
        let (to, len) = if self.scan.prefixes == Prefixes::Compacted {
            let places = &prefixes[0].0[..=len];
            // Without a branch: what is not kept is overwritten by the next.
            for (&place, &value) in places.iter().zip(&values.0[..len]) {
                results.0[(place - places[0]) as usize] = value;
            }
            let [start, end] = [places[0], places[len]].map(|place| out.len.min(place as usize));
            (out.elements(start, end - start), end - start)
        } else {
            let skipped = usize::from(self.scan.prefixes == Prefixes::Inclusive);
            if joins.finish(prefixes, skipped, results, len) {
                fault.get_or_init(|| Fault::new(Cause::Overflow, 0));
            }
            out.run_from(first, len)
        };
        assert!(out.is_written);
        if let Some(value) = simd::dispatch(*simd, Narrowing { words: &results.0[..len], out, to })
        {
            fault.get_or_init(|| Fault::new(Cause::Narrowing { buffer }, value));
        }
    }
}

/// Writes words to as many elements of a buffer, which no other thread uses.
struct Narrowing<'a> {
    words: &'a [u64],
    out: &'a RawBuffer,
    to: *mut u8,
}

impl Narrowing<'_> {
    #[inline(always)]
    fn write<T: Element>(&self) {
        // SAFETY: the elements were checked to lie in the buffer, and belong to this thread's tile.
        let elements = unsafe { std::slice::from_raw_parts_mut(self.to.cast(), self.words.len()) };
        // Line by line, as a burst of prefetches would stall.
        let line = CACHE_LINE / size_of::<T>();
        let narrow = |elements: &mut [T], words: &[u64]| {
            fetch_ahead(elements.as_ptr().cast());
            elements.iter_mut().zip(words).for_each(|(to, &word)| *to = T::narrowed(word));
        };
        let (whole, rest) = elements.split_at_mut(self.words.len() / line * line);
        for (elements, words) in whole.chunks_exact_mut(line).zip(self.words.chunks_exact(line)) {
            narrow(elements, words);
        }
        narrow(rest, &self.words[whole.len()..]);
    }
}

impl Task for Narrowing<'_> {
    /// An integer that did not fit.
    type Output = Option<i64>;

    #[inline(always)]
    fn run<I: Isa>(self) -> Option<i64> {
        match self.out.kind {
            Kind::F32 => self.write::<f32>(),
            Kind::F64 | Kind::I64 => self.write::<i64>(),
            Kind::I32 => {
                self.write::<i32>();
                let excess = |word: u64| word.wrapping_add(1 << 31) >> 32;
                if self.words.iter().fold(0, |any, &word| any | excess(word)) != 0 {
                    let first = self.words.iter().find(|&&word| excess(word) != 0);
                    return first.map(|&word| word as i64);
                }
            }
        }
        None
    }
}
