//! The context of a loop's body on SIMD lanes.

use std::marker::PhantomData;

use latsum_lattice::primitives::Word;
use latsum_lattice::reduce::Plan;
use latsum_lattice::value::{self, In, Value};
use latsum_lattice::{Double, Int, Mask, Number};

use super::Visit;
use super::tree::Column;
use super::visit::Own;
use crate::base::{Element, ExactSum, Kind, inlined, inlined_value};
use crate::cpu::simd::{Floats, Isa, MAX_DOUBLES, Words, instructions, prefetch};
use crate::work::{Cause, Fault, RangeContext};

/// How far ahead other elements than a position's own are prefetched, in bytes.
const AHEAD: usize = 4 << 10;

#[inline(always)]
pub(super) fn fetch_ahead(stream: *const u8) {
    prefetch(stream.wrapping_add(AHEAD));
}

const RANKS: [u64; MAX_DOUBLES] = [0, 1, 2, 3, 4, 5, 6, 7];

/// As many positions as fill a vector. It has copies of what it needs of the visit, which the
/// compiler need not load again after each store.
#[derive(Clone, Copy)]
pub struct IndexVector<'a, I> {
    visit: &'a Visit<'a>,
    own: &'a [Own],
    terms: *mut u64,
    columns: usize,
    /// The place of its first lane among the visit's.
    first: usize,
    /// The lanes from this place on have no position.
    end: usize,
    tier: PhantomData<I>,
}

type Integers<I> = Int<Floats<I>>;
type LaneMask<I> = <Floats<I> as Number>::Mask;

impl<'a, I: Isa> IndexVector<'a, I> {
    /// # Safety
    /// Each of `own`, and each column from `terms` on, must have a whole vector at `first`.
    #[inline(always)]
    pub(super) unsafe fn new(
        visit: &'a Visit<'a>,
        own: &'a [Own],
        terms: *mut u64,
        columns: usize,
        first: usize,
        end: usize,
    ) -> Self {
        Self { visit, own, terms, columns, first, end, tier: PhantomData }
    }

    #[inline(always)]
    fn own<T>(self, buffer: usize) -> *mut T {
        let Own { elements, ahead } = self.own[buffer];
        ahead.prefetch(self.first * size_of::<T>());
        elements.cast::<T>().wrapping_add(self.first)
    }

    #[inline(always)]
    fn ranks() -> Integers<I> {
        Int::from_word(Words::load(&RANKS))
    }

    /// The lanes that have a position, and are in the present inner loop.
    #[inline(always)]
    fn active(self) -> LaneMask<I> {
        let active = Integers::<I>::from_word(Words::load(&self.visit.active.get()));
        active.equals(1) & Self::ranks().less_than((self.end - self.first) as i64)
    }

    /// Gives `step` each number below the greatest count, and the lanes whose count is above it.
    #[inline(always)]
    fn repeat(self, count: Integers<I>, mut step: impl FnMut(i64, LaneMask<I>)) {
        let (outer, count) = (self.visit.active.get(), self.active().select_int(count, 0));
        for k in 0.. {
            let lanes = count.greater_than(k);
            if !lanes.any() || self.visit.job.fault.get().is_some() {
                break;
            }
            self.visit.active.set(lanes.select_int(1, 0).to_word().to_array());
            step(k, lanes);
        }
        self.visit.active.set(outer);
    }
}

/// Reads a vector of elements, and widens them.
///
/// # Safety
/// They must be readable.
#[inline(always)]
unsafe fn read<T: Element, I: Isa>(from: *const T) -> Words<I> {
    // SAFETY: the caller's promise.
    unsafe {
        match T::KIND {
            Kind::F32 => Floats::<I>::read(from.cast::<f32>()).to_word(),
            Kind::I32 => Words::from_fn(inlined!(|lane| from.add(lane).read().widened())),
            Kind::F64 | Kind::I64 => Floats::<I>::read(from.cast::<f64>()).to_word(),
        }
    }
}

impl<I: Isa> RangeContext<Floats<I>> for IndexVector<'_, I> {
    instructions! {
        argument(self, position: usize) -> Words<I> = Words::splat(self.visit.job.arguments[position]);
        exchange(self, word: Words<I>, bit: usize) -> Words<I> = Words(I::exchange(word.0, bit));
    }

    #[inline(always)]
    fn load_own<T: Element>(self, buffer: usize) -> Words<I> {
        // SAFETY: the promise of `new`. Only a buffer's own binding names it, with its type.
        unsafe { read(self.own::<T>(buffer)) }
    }

    #[inline(always)]
    fn store_own<T: Element>(self, buffer: usize, word: Words<I>) {
        // SAFETY: as in `load_own`, and only the binding of a `&mut` buffer writes.
        unsafe {
            let to = self.own::<T>(buffer);
            match T::KIND {
                Kind::F32 => Floats::<I>::from_word(word).write(to.cast::<f32>()),
                Kind::I32 => (0..I::WIDTH)
                    .for_each(|lane| to.add(lane).write(T::narrowed(word.to_array()[lane]))),
                Kind::F64 | Kind::I64 => Floats::<I>::from_word(word).write(to.cast::<f64>()),
            }
        }
    }

    #[inline(always)]
    fn gather<T: Element>(self, buffer: usize, offset: Integers<I>) -> Words<I> {
        let buffer = &self.visit.job.buffers[buffer];
        let (data, len, offsets) =
            (buffer.data.cast::<T>(), buffer.len, offset.to_word().to_array());
        let first = offsets[0] as usize;
        let are_in_a_row = !(!offset.equals(Self::ranks() + first as i64)).any();
        if are_in_a_row && first < len && len - first >= I::WIDTH {
            fetch_ahead(data.wrapping_add(first).cast());
            // SAFETY: they lie in the buffer, which nothing writes.
            return unsafe { read(data.add(first)) };
        }
        Words::from_fn(inlined!(|lane| {
            let offset = offsets[lane] as usize;
            // SAFETY: likewise.
            if offset < len { unsafe { data.add(offset).read() }.widened() } else { 0 }
        }))
    }

    #[inline(always)]
    fn scatter<T: Element>(
        self,
        buffer: usize,
        mask: LaneMask<I>,
        offset: Integers<I>,
        word: Words<I>,
    ) {
        let buffer = &self.visit.job.buffers[buffer];
        let offsets = (mask & self.active()).select_int(offset, -1).to_word().to_array();
        for (&offset, word) in offsets[..I::WIDTH].iter().zip(word.to_array()) {
            if (offset as usize) < buffer.len {
                // SAFETY: it lies in a row of this position's, in a buffer that is borrowed to be written.
                unsafe { buffer.data.cast::<T>().add(offset as usize).write(T::narrowed(word)) };
            }
        }
    }

    #[inline(always)]
    fn fail_where(self, mask: LaneMask<I>, cause: Cause, value: Integers<I>) {
        if mask.any() {
            std::hint::cold_path();
            let lanes = (mask & self.active()).select_int(1, 0).to_word();
            if !lanes.is_zero() {
                fail(self.visit, cause.code(), lanes.to_array(), value.to_word().to_array());
            }
        }
    }

    #[inline(always)]
    fn give(self, k: usize, word: Words<I>) {
        assert!(k < self.columns);
        let to = self.terms.cast::<Column>().wrapping_add(k).cast::<f64>().wrapping_add(self.first);
        // SAFETY: the promise of `new`.
        unsafe { Floats::<I>::from_word(word).write(to) };
    }

    #[inline(always)]
    fn fold<V: Value>(
        self,
        count: Integers<I>,
        mut state: In<V, Floats<I>>,
        step: impl Fn(Integers<I>, In<V, Floats<I>>) -> In<V, Floats<I>>,
    ) -> In<V, Floats<I>> {
        self.repeat(
            count,
            inlined!(|k, lanes| state =
                value::select::<V, Floats<I>>(lanes, step(k.into(), state), state)),
        );
        state
    }

    #[inline(always)]
    fn pairwise<P: Plan>(
        self,
        count: Integers<I>,
        state: impl Fn(Integers<I>) -> In<P::State, Floats<I>>,
    ) -> In<P::State, Floats<I>> {
        /// Whole subtrees, each with the lanes that have any term in it.
        type Subtrees<S, I> = Vec<(In<S, Floats<I>>, LaneMask<I>)>;
        let mut subtrees = Vec::new();
        let join_last_two = inlined_value!(|subtrees: &mut Subtrees<P::State, I>| {
            if let (Some((right, lanes)), Some((left, _))) = (subtrees.pop(), subtrees.last_mut()) {
                *left = value::select::<P::State, Floats<I>>(lanes, P::join(*left, right), *left);
            }
        });
        self.repeat(
            count,
            inlined!(|k, lanes| {
                subtrees.push((state(k.into()), lanes));
                for _ in 0..k.trailing_ones() {
                    join_last_two(&mut subtrees);
                }
            }),
        );
        while subtrees.len() > 1 {
            join_last_two(&mut subtrees);
        }
        if let Some((root, _)) = subtrees.pop() { root } else { P::identity().splat() }
    }

    #[inline(always)]
    fn prefixes<P: Plan>(
        self,
        count: Integers<I>,
        step: impl Fn(
            Integers<I>,
            In<P::State, Floats<I>>,
        ) -> (In<P::State, Floats<I>>, In<P::State, Floats<I>>),
    ) -> In<P::State, Floats<I>> {
        // Whole subtrees, each after the prefix before it.
        let (mut subtrees, mut prefix) = (Vec::new(), P::identity().splat());
        let mut last = prefix;
        self.repeat(
            count,
            inlined!(|k, lanes| {
                let (mut root, other) = step(k.into(), prefix);
                last = value::select::<P::State, Floats<I>>(lanes, other, last);
                for _ in 0..k.trailing_ones() {
                    if let Some((before, left)) = subtrees.pop() {
                        (prefix, root) = (before, P::join(left, root));
                    }
                }
                subtrees.push((prefix, root));
                prefix = P::join(prefix, root);
            }),
        );
        last
    }

    #[inline(always)]
    fn in_team<R>(self, work: impl FnOnce(usize, Integers<I>) -> R) -> R {
        let is_team = self.visit.is_team.replace(false);
        let (size, rank) = if is_team { (I::WIDTH, Self::ranks()) } else { (1, 0.into()) };
        let result = work(size, rank);
        self.visit.is_team.set(is_team);
        result
    }

    #[inline(always)]
    fn redo_nans<V: Value>(
        self,
        sums: In<V, Floats<I>>,
        team: usize,
        count: Integers<I>,
        term: impl Fn(Integers<I>) -> In<V, Floats<I>>,
    ) -> In<V, Floats<I>> {
        let mut lanes = false.splat::<Floats<I>>();
        value::write::<V, Floats<I>>(
            sums,
            inlined!(
                |_, sum| lanes = lanes | !Floats::from_word(sum).equals(Floats::from_word(sum))
            ),
        );
        if !lanes.any() {
            return sums;
        }
        std::hint::cold_path();
        let mut exact = LaneSums::new(V::WORDS, I::WIDTH, team);
        self.repeat(
            lanes.select_int(count, 0),
            inlined!(|k, lanes| {
                value::write::<V, Floats<I>>(
                    value::select::<V, Floats<I>>(lanes, term(k.into()), V::BLANK.splat()),
                    inlined!(|sum, terms| exact.add(sum, terms.to_array())),
                );
            }),
        );
        let redone = value::read::<V, Floats<I>>(inlined!(|sum| Words::load(&exact.rounded(sum))));
        value::select::<V, Floats<I>>(lanes, redone, sums)
    }
}

#[inline(never)]
fn fail(visit: &Visit<'_>, code: u64, lanes: [u64; MAX_DOUBLES], values: [u64; MAX_DOUBLES]) {
    let lane = lanes.iter().position(|&lane| lane != 0).unwrap_or(0);
    visit.job.fault.get_or_init(|| Fault { code, value: values[lane] as i64 });
}

/// Long accumulators for some sums, of each team in a vector.
struct LaneSums {
    sums: Vec<ExactSum>,
    width: usize,
    team: usize,
}

impl LaneSums {
    #[inline(never)]
    fn new(sums: usize, width: usize, team: usize) -> Self {
        Self { sums: vec![ExactSum::new(); sums * width / team], width, team }
    }

    fn place(&self, sum: usize, lane: usize) -> usize {
        (sum * self.width + lane) >> self.team.ilog2()
    }

    #[inline(never)]
    fn add(&mut self, sum: usize, terms: [u64; MAX_DOUBLES]) {
        for (lane, &term) in terms[..self.width].iter().enumerate() {
            let place = self.place(sum, lane);
            self.sums[place] += f64::from_bits(term);
        }
    }

    #[inline(never)]
    fn rounded(&self, sum: usize) -> [f64; MAX_DOUBLES] {
        std::array::from_fn(|lane| self.sums[self.place(sum, lane % self.width)].to_f64())
    }
}
