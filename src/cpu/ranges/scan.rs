//! The skeleton of scans. It runs the body once, and goes through memory once.
//!
//! A thread builds the tree of a chunk in its cache, waits for the prefix of the chunks before,
//! passes on that of its own, and then writes the chunk's results.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use super::staging::RawBuffer;
use super::tree::{self, Column, Subtrees, TILE, TILE_HEIGHT};
use super::{Loop, Visit};
use crate::buffer::Kind;
use crate::cpu::simd::{self, Isa, Task};
use crate::range::{Cause, Fault, Prefixes, Scan};
use crate::{Cpu, Element};

const CHUNK_HEIGHT: usize = 4;
const CHUNK: usize = TILE << CHUNK_HEIGHT;

/// A thread whose turn does not come sooner may be in the way of the one that it waits for.
const SPINS_BEFORE_YIELDING: usize = 1 << 10;

struct Chain<'a> {
    job: &'a Loop<'a>,
    scan: Scan,
    /// Chunks are claimed in order, so a thread waits only for those that are running.
    claimed: AtomicUsize,
    passed: AtomicUsize,
    has_panicked: AtomicBool,
    links: Mutex<Links>,
}

/// What the chunks so far leave for the next.
struct Links {
    subtrees: Subtrees,
    /// The starting value, and then the prefix that ends with each subtree.
    prefixes: Vec<Vec<u64>>,
}

/// Gives the state of the total.
pub(super) fn run(cpu: &Cpu, job: &Loop<'_>, scan: Scan, start: &[u64]) -> Vec<u64> {
    let links = Mutex::new(Links { subtrees: Subtrees::default(), prefixes: vec![start.into()] });
    let chain =
        Chain { job, scan, claimed: 0.into(), passed: 0.into(), has_panicked: false.into(), links };
    let workers = cpu.workers(job.cost(), job.bounds.len.div_ceil(CHUNK));
    cpu.share(workers, &|| chain.work()).into_iter().flatten().next().unwrap_or(start.into())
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

    /// Waits for a chunk's turn, and gives the prefixes before and after it.
    fn pass(&self, chunk: usize, root: Vec<u64>) -> Option<[Vec<u64>; 2]> {
        for spins in 0.. {
            if self.has_failed() {
                return None;
            } else if self.passed.load(Ordering::Acquire) == chunk {
                break;
            } else if spins < SPINS_BEFORE_YIELDING {
                std::hint::spin_loop();
            } else {
                std::thread::yield_now();
            }
        }
        let mut links = self.links.lock().unwrap_or_else(PoisonError::into_inner);
        let (Links { subtrees, prefixes }, joins) = (&mut *links, &self.job.joins);
        let before = prefixes.last()?.clone();
        subtrees.push(joins, root);
        prefixes.truncate(subtrees.roots.len());
        let after = (joins.join)(prefixes.last()?, subtrees.roots.last()?);
        prefixes.push(after.clone());
        drop(links);
        self.passed.store(chunk + 1, Ordering::Release);
        Some([before, after])
    }

    /// The thread that has the last chunk gives the total.
    fn work(&self) -> Option<Vec<u64>> {
        let (_alarm, job) = (Alarm(&self.has_panicked), self.job);
        let (Loop { simd, joins, .. }, end) = (job, job.bounds.len);
        let (sums, state) = (job.signature.sums, job.signature.state);
        let mut visit = Visit::new(job);
        let mut trees = vec![tree::columns(sums + state); end.min(CHUNK).div_ceil(TILE)];
        let [mut roots, mut starts, mut prefixes] = [(); 3].map(|()| tree::columns(state));
        let mut results = Column([0; _]);
        loop {
            let chunk = self.claimed.fetch_add(1, Ordering::Relaxed);
            let tiles = (chunk * CHUNK..end.min((chunk + 1) * CHUNK)).step_by(TILE);
            let tiles = tiles.map(|first| (first, TILE.min(end - first))).enumerate();
            if tiles.len() == 0 || self.has_failed() {
                return None;
            }
            for (k, (first, len)) in tiles.clone() {
                visit.fill(first, len, &mut trees[k]);
                let root = joins.rise(*simd, &mut trees[k][sums..], len, TILE_HEIGHT);
                tree::set_state(&mut roots, k, &root);
            }
            let root = joins.rise(*simd, &mut roots, tiles.len(), CHUNK_HEIGHT);
            let [before, after] = self.pass(chunk, root)?;
            let top = (&roots[..], tiles.len(), CHUNK_HEIGHT);
            joins.descend(*simd, &mut starts, top, [&before, &after]);
            for (k, (first, len)) in tiles {
                let ends = [k, k + 1].map(|k| tree::state_at(&starts, k));
                let tile = (&trees[k][sums..], len, TILE_HEIGHT);
                joins.descend(*simd, &mut prefixes, tile, [&ends[0], &ends[1]]);
                self.write(first, len, &prefixes, &trees[k][0], &mut results);
                if first + len == end {
                    return Some(tree::state_at(&prefixes, len));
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
            if joins.finish(*simd, prefixes, skipped, results, len) {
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
        for (element, &word) in elements.iter_mut().zip(self.words) {
            *element = T::narrowed(word);
        }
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
                    return self
                        .words
                        .iter()
                        .find(|&&word| excess(word) != 0)
                        .map(|&word| word as i64);
                }
            }
        }
        None
    }
}
