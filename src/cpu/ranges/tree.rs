//! The one tree in which states are joined, on vectors within a tile and one by one above.
//!
//! Contract: neighbours are joined in pairs, level by level, and a last one without a partner moves
//! up as it is. A prefix joins the largest whole subtrees before it, from the left.

use std::marker::PhantomData;
use std::ops::Range;

use latsum_lattice::Mask;
use latsum_lattice::reduce::Plan;
use latsum_lattice::value::{self, In, Value};

use crate::base::{inlined, inlined_value};
use crate::cpu::Simd;
use crate::cpu::simd::{self, Floats, Isa, MAX_DOUBLES, Task, Words};

pub(super) const TILE_HEIGHT: usize = 9;

/// The positions that a body is run on at a time. Their terms stay in the first-level cache.
pub(super) const TILE: usize = 1 << TILE_HEIGHT;

/// Where each level starts in a column. Each has room for two whole vectors.
const LEVELS: [usize; TILE_HEIGHT + 2] = {
    let (mut starts, mut level) = ([0; _], 0);
    while level <= TILE_HEIGHT {
        let len = TILE >> level;
        starts[level + 1] =
            starts[level] + if len > 2 * MAX_DOUBLES { len } else { 2 * MAX_DOUBLES };
        level += 1;
    }
    starts
};

/// One word of the terms of a tile, and then of each level of the tree above them.
#[derive(Clone)]
#[repr(C, align(64))]
pub(super) struct Column(pub(super) [u64; LEVELS[TILE_HEIGHT + 1]]);

pub(super) fn columns(count: usize) -> Vec<Column> {
    vec![Column([0; _]); count]
}

/// The words of one state.
pub(super) fn state_at(columns: &[Column], place: usize) -> Vec<u64> {
    columns.iter().map(|column| column.0[place]).collect()
}

pub(super) fn set_state(columns: &mut [Column], place: usize, state: &[u64]) {
    columns.iter_mut().zip(state).for_each(|(column, &word)| column.0[place] = word);
}

/// A pass over the columns of `len` states.
enum Pass<'a> {
    /// Joins each term onto the state at its place.
    Accumulate { states: &'a mut [Column], terms: &'a [Column] },
    /// Keeps the left one of each pair in `lefts`, at the place of their join, unless that is empty.
    Rise { tree: &'a mut [Column], lefts: &'a mut [Column], height: usize },
    /// The prefix of the root is in place.
    Descend { prefixes: &'a mut [Column], lefts: &'a [Column], height: usize },
    /// Gives the results of the states from `first` on.
    Finish { states: &'a [Column], first: usize, results: &'a mut [u64], overflows: &'a mut bool },
}

/// What is compiled for a plan.
pub(super) struct Joins {
    identity: Vec<u64>,
    pub(super) join: fn(&[u64], &[u64]) -> Vec<u64>,
    simd: Simd,
    pass: fn(Simd, Pass<'_>, usize),
}

impl Joins {
    pub(super) fn of<P: Plan>(simd: Simd) -> Self {
        Self {
            simd,
            identity: value::to_words::<P::State>(P::identity().splat()),
            join: |left, right| {
                let [left, right] =
                    [left, right].map(|own| value::read::<P::State, f64>(|k| own[k]));
                value::to_words::<P::State>(P::join::<f64>(left, right))
            },
            pass: |simd, pass, len| {
                if const { P::State::WORDS > 0 } {
                    simd::dispatch(simd, OnVectors::<P>(pass, len, PhantomData));
                }
            },
        }
    }

    /// The join must not care about order.
    pub(super) fn accumulate(&self, states: &mut [Column], terms: &mut [Column], len: usize) {
        (len..len.next_multiple_of(MAX_DOUBLES)).for_each(|k| set_state(terms, k, &self.identity));
        (self.pass)(self.simd, Pass::Accumulate { states, terms }, len);
    }

    /// Builds the tree over at least one and at most 2^height states, and gives its root. A scan
    /// keeps what it needs of the tree in `lefts`.
    pub(super) fn rise(
        &self,
        tree: &mut [Column],
        lefts: &mut [Column],
        len: usize,
        height: usize,
    ) -> Vec<u64> {
        (self.pass)(self.simd, Pass::Rise { tree, lefts, height }, len);
        state_at(tree, LEVELS[height])
    }

    /// Finds the prefixes of lengths 0 to `len` from those before and after the tree. The second
    /// counts only if the tree is full.
    pub(super) fn descend(
        &self,
        prefixes: &mut [Column],
        lefts: &[Column],
        len: usize,
        height: usize,
        [before, after]: [Vec<u64>; 2],
    ) {
        set_state(prefixes, LEVELS[height], &before);
        (self.pass)(self.simd, Pass::Descend { prefixes, lefts, height }, len);
        set_state(prefixes, 1 << height, &after);
    }

    /// For results of one word. It tells whether any overflows.
    pub(super) fn finish(
        &self,
        states: &[Column],
        first: usize,
        results: &mut Column,
        len: usize,
    ) -> bool {
        let mut overflows = false;
        let pass =
            Pass::Finish { states, first, results: &mut results.0, overflows: &mut overflows };
        (self.pass)(self.simd, pass, len);
        overflows
    }
}

struct OnVectors<'a, P>(Pass<'a>, usize, PhantomData<P>);

type States<P, I> = In<<P as Plan>::State, Floats<I>>;

/// Checking each place would take as long as the joins. A pass checks its length and height, and so
/// stays within the levels, which have room for whole pairs of vectors.
#[inline(always)]
fn vector_at<I: Isa>(place: usize) -> Range<usize> {
    debug_assert!(place + I::WIDTH <= LEVELS[TILE_HEIGHT + 1]);
    place..place + I::WIDTH
}

#[inline(always)]
fn load<P: Plan, I: Isa>(columns: &[Column], place: usize) -> States<P, I> {
    value::read::<P::State, Floats<I>>(
        #[inline(always)]
        // SAFETY: see `vector_at`.
        |k| Words::load(unsafe { columns[k].0.get_unchecked(vector_at::<I>(place)) }),
    )
}

#[inline(always)]
fn store<P: Plan, I: Isa>(columns: &mut [Column], place: usize, states: States<P, I>) {
    value::write::<P::State, Floats<I>>(
        states,
        #[inline(always)]
        // SAFETY: see `vector_at`.
        |k, words| words.store(unsafe { columns[k].0.get_unchecked_mut(vector_at::<I>(place)) }),
    );
}

/// One of the two vectors that an instruction makes of two, for each word.
#[inline(always)]
fn shuffle<P: Plan, I: Isa>(
    [a, b]: [States<P, I>; 2],
    half: usize,
    instruction: impl Fn(I::U, I::U) -> [I::U; 2],
) -> States<P, I> {
    let pick = &mut inlined_value!(|a: Words<I>, b: Words<I>| Words(instruction(a.0, b.0)[half]));
    P::State::zip::<Floats<I>>(a, b, pick)
}

/// The left (0) or right (1) states of the pairs that start at a place.
#[inline(always)]
fn of_pairs<P: Plan, I: Isa>(columns: &[Column], place: usize, side: usize) -> States<P, I> {
    let both = [load::<P, I>(columns, place), load::<P, I>(columns, place + I::WIDTH)];
    shuffle::<P, I>(both, side, inlined!(|a, b| I::unzip(a, b)))
}

impl<P: Plan> Task for OnVectors<'_, P> {
    type Output = ();

    #[inline(always)]
    fn run<I: Isa>(self) {
        let vectors = |len: usize| (0..len.div_ceil(I::WIDTH)).map(|vector| vector * I::WIDTH);
        let Self(pass, mut len, _) = self;
        assert!(len <= TILE);
        match pass {
            Pass::Accumulate { states, terms } if !P::IS_ORDERED => {
                for k in vectors(len) {
                    let joined = P::join(load::<P, I>(states, k), load::<P, I>(terms, k));
                    store::<P, I>(states, k, joined);
                }
            }
            Pass::Rise { tree, lefts, height } => {
                assert!(height <= TILE_HEIGHT);
                for level in 0..height {
                    let (below, above) = (LEVELS[level], LEVELS[level + 1]);
                    for k in vectors(len.div_ceil(2)) {
                        let left = of_pairs::<P, I>(tree, below + 2 * k, 0);
                        let right = of_pairs::<P, I>(tree, below + 2 * k, 1);
                        store::<P, I>(tree, above + k, P::join(left, right));
                        if !lefts.is_empty() {
                            store::<P, I>(lefts, above + k, left);
                        }
                    }
                    for column in tree.iter_mut().filter(|_| len % 2 == 1) {
                        column.0[above + len / 2] = column.0[below + len - 1];
                    }
                    len = len.div_ceil(2);
                }
            }
            Pass::Descend { prefixes, lefts, height } if P::Output::WORDS == 1 => {
                assert!(height <= TILE_HEIGHT);
                let last = len.min((1 << height) - 1);
                for level in (0..height).rev() {
                    let (below, above) = (LEVELS[level], LEVELS[level + 1]);
                    for k in vectors((last >> (level + 1)) + 1) {
                        let left = load::<P, I>(prefixes, above + k);
                        let right = P::join(left, load::<P, I>(lefts, above + k));
                        for half in 0..2 {
                            let zipped =
                                shuffle::<P, I>([left, right], half, inlined!(|a, b| I::zip(a, b)));
                            store::<P, I>(prefixes, below + 2 * k + half * I::WIDTH, zipped);
                        }
                    }
                }
            }
            Pass::Finish { states, first, results, overflows } if P::Output::WORDS == 1 => {
                assert!(first <= 1);
                for k in vectors(len) {
                    let mut lanes = false.splat::<Floats<I>>();
                    let states = load::<P, I>(states, first + k);
                    value::write::<P::Output, Floats<I>>(
                        P::finish(P::Sums::BLANK.splat(), states, &mut lanes),
                        inlined!(|_, words| words.store(&mut results[k..][..I::WIDTH])),
                    );
                    if lanes.any() {
                        let lanes = lanes.select_int(1, 0).to_word().to_array();
                        *overflows |= lanes.iter().take(len - k).any(|&lane| lane != 0);
                    }
                }
            }
            // The guards keep passes that a plan cannot need from being compiled.
            _ => unreachable!(),
        }
    }
}

/// Whole subtrees that wait for their partners, the largest first.
#[derive(Default)]
pub(super) struct Subtrees {
    roots: Vec<Vec<u64>>,
    pushed: usize,
}

impl Subtrees {
    /// All subtrees but the last must be full, and of one height.
    pub(super) fn push(&mut self, joins: &Joins, mut root: Vec<u64>) {
        for _ in 0..self.pushed.trailing_ones() {
            root = (joins.join)(&self.roots.pop().expect("a one for each subtree"), &root);
        }
        self.roots.push(root);
        self.pushed += 1;
    }

    pub(super) fn into_root(self, joins: &Joins) -> Option<Vec<u64>> {
        self.roots.into_iter().rev().reduce(|right, left| (joins.join)(&left, &right))
    }
}
