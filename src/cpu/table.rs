//! Adds tiles of terms to the bins of a table.
//!
//! Threads either keep to bins of their own, or else each adds to a copy. The copies are merged at the end.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, OnceLock};

use latsum_lattice::{Double, Number};

use super::Cpu;
use super::columns::{COLUMNS, DOUBLE_ROWS};
use super::simd::{Floats, Isa, MAX_DOUBLES, MIN_WIDTH, Words};
use crate::base::exact::Estimator;
use crate::base::host_memory::{self, Scratch};
use crate::base::{ExactSum, inlined, unpoisoned, with_default_float_mode};
use crate::error::Result;
use crate::work::{Entries, Pair, Stray, Table, Totals};

pub(super) const TERMS_PER_TILE: usize = DOUBLE_ROWS * COLUMNS;

/// A copy must get this many terms for each entry, to be worth clearing and merging.
const TERMS_PER_COPIED_ENTRY: usize = 4;

/// What the copies may take together, unless there are only two.
const MOST_COPIED_BYTES: usize = 256 << 20;

/// A table, as the threads of a job share it. It must not outlive that.
pub(super) struct SharedTable<'a> {
    estimates: Estimates,
    /// Where the table notes a stray.
    room_for_stray: &'a mut [u8],
    wanted: &'a [usize],
    /// There are none if the threads keep to their own bins.
    copies: Vec<Mutex<Copy>>,
    pub(super) bins: usize,
    pub(super) sums: usize,
    stray: OnceLock<Stray>,
}

// SAFETY: a thread touches the estimates only while it holds their `Copy`, or in bins of its own.
unsafe impl Sync for SharedTable<'_> {}

/// The memory of a table's estimates.
#[derive(Clone, Copy)]
struct Estimates {
    pairs: *mut Pair,
    slacks: *mut f64,
    len: usize,
}

const ENTRY_BYTES: usize = size_of::<Pair>() + size_of::<f64>();

impl Estimates {
    fn new(pairs: &mut [u8], slacks: &mut [u8]) -> Self {
        let len = (pairs.len() / size_of::<Pair>()).min(slacks.len() / size_of::<f64>());
        Self { pairs: pairs.as_mut_ptr().cast(), slacks: slacks.as_mut_ptr().cast(), len }
    }

    /// A copy has both parts in one piece of memory.
    fn of_copy(memory: &mut [u8]) -> Self {
        let (pairs, slacks) = memory.split_at_mut(memory.len() / ENTRY_BYTES * size_of::<Pair>());
        Self::new(pairs, slacks)
    }

    /// Changes some estimates in a row, each of which `change` gets with no slack.
    ///
    /// # Safety
    /// The memory must be alive, and no other thread may have these entries.
    #[inline(always)]
    unsafe fn update<const COUNT: usize>(
        self,
        first: usize,
        change: impl Fn(usize, Estimate) -> Estimate,
    ) {
        assert!(first + COUNT <= self.len);
        // SAFETY: they lie in the table, and the caller has promised the rest.
        let (pairs, slacks): (&mut [Pair; COUNT], &mut [f64; COUNT]) =
            unsafe { (&mut *self.pairs.add(first).cast(), &mut *self.slacks.add(first).cast()) };
        for k in 0..COUNT {
            // Adding to −0 is no work.
            let (high, low, slack) = change(k, (pairs[k][0], pairs[k][1], -0.0));
            pairs[k] = [high, low];
            if COUNT > 1 || slack != 0.0 {
                slacks[k] += slack;
            }
        }
    }
}

type Estimate = (f64, f64, f64);
type Scalars = Estimator<f64, f64>;

enum Copy {
    Original,
    Estimated(Scratch),
    Exact(Vec<ExactSum>),
}

impl<'a> SharedTable<'a> {
    /// How many threads are worth a copy each, for so many terms in all.
    pub(super) fn most_copies(table: &Table<'_, Cpu>, terms: usize) -> usize {
        let bytes = match table.entries {
            Entries::Estimated { .. } => table.len() * ENTRY_BYTES,
            Entries::Exact(wanted) => wanted.len() * size_of::<ExactSum>(),
            Entries::Ticketed { .. } => unreachable!("only a GPU has tickets"),
        };
        let worthwhile = terms / (TERMS_PER_COPIED_ENTRY * (bytes / ENTRY_BYTES).max(1));
        worthwhile.clamp(1, (MOST_COPIED_BYTES / bytes.max(1)).max(2))
    }

    /// With no copies, no two threads may add to one bin. An exact table needs some.
    pub(super) fn new(table: &'a mut Table<'_, Cpu>, copies: usize) -> Result<Self> {
        let (len, bins, sums) = (table.len(), table.bins, table.sums);
        let (pairs, slacks, wanted): (&mut [u8], &mut [u8], &[usize]) = match &mut table.entries {
            Entries::Estimated { pairs, slacks } => (pairs, slacks, &[]),
            Entries::Exact(wanted) => (&mut [], &mut [], wanted),
            Entries::Ticketed { .. } => unreachable!("only a GPU has tickets"),
        };
        let (slacks, room_for_stray) =
            slacks.split_at_mut(slacks.len().saturating_sub(size_of::<Stray>()));
        let estimates = Estimates::new(pairs, slacks);
        let copy = |number| match number {
            _ if room_for_stray.is_empty() => {
                host_memory::filled(ExactSum::new(), wanted.len()).map(Copy::Exact)
            }
            0 => Ok(Copy::Original),
            _ => Scratch::zeroed(len * ENTRY_BYTES).map(Copy::Estimated),
        };
        let copies =
            (0..copies).map(|number| copy(number).map(Mutex::new)).collect::<Result<_>>()?;
        Ok(Self { estimates, room_for_stray, wanted, copies, bins, sums, stray: OnceLock::new() })
    }

    pub(super) fn adder(&self) -> Adder<'_> {
        let free = self.copies.iter().find_map(|copy| copy.try_lock().ok());
        let mut copy = free.or_else(|| Some(unpoisoned(self.copies.first()?.lock())));
        let estimates = match copy.as_deref_mut() {
            Some(Copy::Estimated(own)) => Estimates::of_copy(own),
            _ => self.estimates,
        };
        Adder { table: self, estimates, copy, firsts: [0; _], runs: Vec::new() }
    }

    /// Merges the copies.
    pub(super) fn finish(self, totals: &mut Totals) {
        let estimates = self.estimates;
        with_default_float_mode(|| {
            for copy in self.copies {
                match unpoisoned(copy.into_inner()) {
                    Copy::Original => {}
                    Copy::Estimated(own) => {
                        let (pairs, slacks) = own.split_at(estimates.len * size_of::<Pair>());
                        let own = bytemuck::cast_slice::<_, Pair>(pairs)
                            .iter()
                            .zip(bytemuck::cast_slice(slacks));
                        for (entry, (&[high, low], &slack)) in own.enumerate() {
                            // SAFETY: the job has ended.
                            unsafe {
                                estimates.update::<1>(entry, |_, sum| {
                                    Scalars::merge(sum, (high, low, slack))
                                })
                            };
                        }
                    }
                    Copy::Exact(own) => {
                        totals.exact.iter_mut().zip(own).for_each(|(sum, own)| *sum += own)
                    }
                }
            }
        });
        if let (Some(stray), [_, ..]) = (self.stray.into_inner(), &self.room_for_stray) {
            self.room_for_stray.copy_from_slice(bytemuck::bytes_of(&stray));
            if estimates.len > 0 {
                // SAFETY: as above.
                unsafe { estimates.update::<1>(0, |_, _| (0.0, 0.0, f64::NAN)) };
            }
        }
    }
}

/// One thread's way to the table.
pub(super) struct Adder<'a> {
    table: &'a SharedTable<'a>,
    estimates: Estimates,
    copy: Option<MutexGuard<'a, Copy>>,
    /// The first entry of each term's bin.
    firsts: [usize; TERMS_PER_TILE],
    /// Rows whose columns have the same bins. Vectors add those up before the table is touched.
    runs: Vec<(Range<usize>, Columns)>,
}

/// How the bins of a row's columns lie.
#[derive(Clone, Copy, PartialEq)]
enum Columns {
    Same,
    Adjacent,
    Scattered,
}

type Vectors<I> = (Floats<I>, Floats<I>, Floats<I>);

impl Adder<'_> {
    /// Notes an index that names no bin, and gives a stand-in.
    #[cold]
    pub(super) fn stray(&self, place: usize, index: u64) -> usize {
        self.table.stray.get_or_init(|| Stray { place: place as u64 + 1, index });
        0
    }

    /// Sets the bins for the next tiles, which have zeros after their first `len` terms.
    #[inline(always)]
    pub(super) fn aim(&mut self, bins: &[usize; TERMS_PER_TILE], len: usize) {
        for (first, bin) in self.firsts.iter_mut().zip(bins) {
            *first = bin.wrapping_mul(self.table.sums);
        }
        let last = self.firsts[len - 1];
        self.firsts[len..].fill(last);
        self.runs.clear();
        let rows = self.firsts.as_chunks::<COLUMNS>().0;
        for (number, row) in rows[..len.div_ceil(COLUMNS)].iter().enumerate() {
            let (mut unlike_last, mut unequal, mut apart) = (0, 0, 0);
            for column in 0..COLUMNS {
                unlike_last |= row[column] ^ rows[number.saturating_sub(1)][column];
                unequal |= row[column] ^ row[0];
                apart |= row[column] ^ (row[0] + column);
            }
            match self.runs.last_mut() {
                Some((run, _)) if unlike_last == 0 => run.end += 1,
                _ if unequal == 0 => self.runs.push((number..number + 1, Columns::Same)),
                _ if apart == 0 => self.runs.push((number..number + 1, Columns::Adjacent)),
                _ => self.runs.push((number..number + 1, Columns::Scattered)),
            }
        }
    }

    /// Adds each term to one sum of its bin.
    #[inline(always)]
    pub(super) fn add<I: Isa>(&mut self, sum: usize, terms: &[[f64; COLUMNS]; DOUBLE_ROWS]) {
        if sum >= self.table.sums || self.table.bins == 0 {
            return;
        }
        if let Some(Copy::Exact(sums)) = self.copy.as_deref_mut() {
            return add_wanted(
                sums,
                self.table.wanted,
                &self.firsts.map(|first| first + sum),
                terms,
            );
        }
        for (run, columns) in &self.runs {
            let (firsts, rows) =
                (&self.firsts.as_chunks::<COLUMNS>().0[run.start], &terms[run.clone()]);
            match (columns, rows) {
                (Columns::Same, _) => self.merge(firsts[0] + sum, total::<I>(rows)),
                (Columns::Adjacent, [row]) => self.add_each(firsts[0] + sum, row),
                (_, [row]) => {
                    for column in 0..COLUMNS {
                        self.add_each(firsts[column] + sum, &[row[column]]);
                    }
                }
                _ => {
                    for first in (0..COLUMNS).step_by(I::WIDTH) {
                        let [high, low, slack] = lanes(down::<I>(rows, first));
                        for lane in 0..I::WIDTH {
                            self.merge(
                                firsts[first + lane] + sum,
                                (high[lane], low[lane], slack[lane]),
                            );
                        }
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn add_each<const COUNT: usize>(&self, first: usize, terms: &[f64; COUNT]) {
        // SAFETY: the table outlives this, and the thread holds a copy or keeps to its own bins.
        unsafe {
            self.estimates.update::<COUNT>(first, inlined!(|k, sum| Scalars::add(sum, terms[k])))
        }
    }

    #[inline(always)]
    fn merge(&self, entry: usize, other: Estimate) {
        // SAFETY: as in `add_each`.
        unsafe { self.estimates.update::<1>(entry, inlined!(|_, sum| Scalars::merge(sum, other))) }
    }
}

#[inline(never)]
fn add_wanted(
    sums: &mut [ExactSum],
    wanted: &[usize],
    entries: &[usize; TERMS_PER_TILE],
    terms: &[[f64; COLUMNS]; DOUBLE_ROWS],
) {
    let span = wanted[0]..=wanted[wanted.len() - 1];
    for (entry, &term) in entries.iter().zip(terms.as_flattened()).filter(|(k, _)| span.contains(k))
    {
        if let Ok(place) = wanted.binary_search(entry) {
            sums[place] += term;
        }
    }
}

/// The sums down one vector of columns.
#[inline(always)]
fn down<I: Isa>(rows: &[[f64; COLUMNS]], first: usize) -> Vectors<I> {
    let zero = Floats::constant(0.0);
    let mut sums = (Floats::load(&rows[0][first..]), zero, zero);
    for row in &rows[1..] {
        sums = Estimator::<f64, Floats<I>>::add(sums, Floats::load(&row[first..]));
    }
    sums
}

/// The sum of all terms.
#[inline(always)]
fn total<I: Isa>(rows: &[[f64; COLUMNS]]) -> Estimate {
    let (terms, zero) = (rows.as_flattened(), Floats::constant(0.0));
    let mut sums = (Floats::<I>::load(terms), zero, zero);
    for more in terms.chunks_exact(I::WIDTH).skip(1) {
        sums = Estimator::<f64, Floats<I>>::add(sums, Floats::load(more));
    }
    for bit in [MIN_WIDTH, 2, 1] {
        if bit < I::WIDTH {
            sums = Estimator::<f64, Floats<I>>::merge(
                sums,
                each(sums, inlined!(|own| exchanged(own, bit))),
            );
        }
    }
    let [high, low, slack] = lanes(sums);
    (high[0], low[0], slack[0])
}

#[inline(always)]
fn exchanged<I: Isa>(own: Floats<I>, bit: usize) -> Floats<I> {
    Floats::from_word(Words(I::exchange(own.to_word().0, bit)))
}

#[inline(always)]
fn each<I: Isa, T>((high, low, slack): Vectors<I>, map: impl Fn(Floats<I>) -> T) -> (T, T, T) {
    (map(high), map(low), map(slack))
}

#[inline(always)]
fn lanes<I: Isa>(vectors: Vectors<I>) -> [[f64; MAX_DOUBLES]; 3] {
    each(vectors, inlined!(|own| bytemuck::cast(own.to_word().to_array()))).into()
}
