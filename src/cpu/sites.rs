//! The skeleton that applies a site function to every site, a vector of sites at a time.

use std::marker::PhantomData;
use std::ops::Range;

use latsum_lattice::primitives::Word;
use latsum_lattice::strides::Strides;

use super::columns::{COLUMNS, ColumnSums, DOUBLE_ROWS as ROWS, Summand, Tile};
use super::simd::{Floats, Isa, MAX_WIDTH, Words};
use super::workers::{Job, Pieces};
use crate::backend::{Operand, SiteCall};
use crate::exact::Windows;
use crate::host_memory::HostBuffer;
use crate::site_function::{Context, SiteFunction};
use crate::{Layout, Real};

/// A step makes one tile of terms for each sum.
const SLOTS_PER_STEP: usize = ROWS * COLUMNS;

/// The hardware's own prefetching stops at each page.
const PREFETCH_BYTES: usize = 8192;

type Terms = [[f64; COLUMNS]; ROWS];

pub(super) struct SiteLoop<'a, F> {
    operands: Operands<'a>,
    function: PhantomData<fn(F)>,
}

struct Operands<'a> {
    layout: &'a Layout,
    sites: Strides,
    inputs: Vec<Operand<*const u8>>,
    outputs: Vec<Operand<*mut u8>>,
    arguments: &'a [u64],
}

// SAFETY: the pointers stand for the call's borrows, which last for `'a`. Threads only read the
// inputs, and each writes only the slots of its own steps.
unsafe impl Sync for Operands<'_> {}

impl<'a, F> SiteLoop<'a, F> {
    pub(super) fn new(call: SiteCall<'a, HostBuffer>) -> Self {
        call.check_sizes(|buffer| buffer.len());
        let SiteCall { layout, inputs, outputs, arguments } = call;
        let inputs = inputs.into_iter().map(|field| field.map(|buffer| buffer.as_ptr())).collect();
        let outputs =
            outputs.into_iter().map(|field| field.map(|buffer| buffer.as_mut_ptr())).collect();
        let operands = Operands { layout, sites: layout.sites(), inputs, outputs, arguments };
        Self { operands, function: PhantomData }
    }
}

impl<F: SiteFunction> Job for SiteLoop<'_, F> {
    fn steps(&self) -> usize {
        self.operands.layout.geometry().volume().div_ceil(SLOTS_PER_STEP)
    }

    fn cost(&self) -> usize {
        let Operands { layout, inputs, outputs, .. } = &self.operands;
        let site_bytes: usize = (inputs.iter().map(Operand::site_bytes))
            .chain(outputs.iter().map(Operand::site_bytes))
            .sum();
        layout.geometry().volume() * site_bytes
    }

    #[inline(always)]
    fn work<I: Isa>(&self, pieces: Pieces<'_>) -> Windows {
        let operands = &self.operands;
        let volume = operands.layout.geometry().volume();
        let mut sums = ColumnSums::new(F::SUMS, F::SUMS, COLUMNS);
        let mut terms = vec![Terms::default(); F::SUMS];
        for step in pieces.flatten() {
            let slots = step * SLOTS_PER_STEP..volume.min((step + 1) * SLOTS_PER_STEP);
            if slots.len() < SLOTS_PER_STEP {
                terms.fill(Terms::default());
            }
            if operands.layout.lanes() >= I::WIDTH && slots.len().is_multiple_of(I::WIDTH) {
                apply::<F, I, true>(operands, slots, &mut terms);
            } else {
                apply::<F, I, false>(operands, slots, &mut terms);
            }
            for (sum, terms) in terms.iter().enumerate() {
                f64::add_tile::<I>(&mut sums, sum, Tile::dense(terms));
            }
        }
        sums.finish()
    }
}

#[inline(always)]
fn apply<F: SiteFunction, I: Isa, const WHOLE: bool>(
    operands: &Operands<'_>,
    slots: Range<usize>,
    terms: &mut [Terms],
) {
    let lanes = operands.layout.lanes();
    for slot in slots.clone().step_by(I::WIDTH) {
        let live = if WHOLE { I::WIDTH } else { I::WIDTH.min(slots.end - slot) };
        let Operands { inputs, outputs, .. } = operands;
        let isa = PhantomData;
        F::apply(&mut SiteVector::<I, WHOLE> {
            operands,
            inputs,
            outputs,
            lanes,
            slot,
            live,
            terms,
            isa,
        });
    }
}

/// The sites in `live` slots from `slot`, all below the volume.
///
/// With `WHOLE` they fill a vector within one outer site. Otherwise they are moved one by one.
struct SiteVector<'a, I, const WHOLE: bool> {
    operands: &'a Operands<'a>,
    // Copies, which the compiler need not load again after each store.
    inputs: &'a [Operand<*const u8>],
    outputs: &'a [Operand<*mut u8>],
    lanes: usize,
    slot: usize,
    live: usize,
    terms: &'a mut [Terms],
    isa: PhantomData<I>,
}

impl<I: Isa, const WHOLE: bool> SiteVector<'_, I, WHOLE> {
    /// Where a component of a live lane lies. It is within the field, whose size was checked.
    #[inline(always)]
    fn offset<T: Real, P>(&self, field: &Operand<P>, component: usize, lane: usize) -> usize {
        assert!(field.precision == T::PRECISION && component < field.reals);
        let (slot, lane) = (self.slot + lane, (self.slot + lane) & (self.lanes - 1));
        (slot - lane) * field.reals + lane + component * self.lanes
    }
}

impl<I: Isa, const WHOLE: bool> Context<Floats<I>> for SiteVector<'_, I, WHOLE> {
    type Index = usize;

    #[inline(always)]
    fn index(&self, value: usize) -> usize {
        value
    }

    #[inline(always)]
    fn argument(&self, position: usize) -> usize {
        self.operands.arguments[position] as usize
    }

    #[inline(always)]
    fn word(&self, index: usize) -> Words<I> {
        Words::splat(index as u64)
    }

    #[inline(always)]
    fn site_index(&self) -> Words<I> {
        let mut indices = [0; MAX_WIDTH];
        for (lane, index) in indices[..self.live].iter_mut().enumerate() {
            *index = self.operands.sites.map(self.slot + lane);
        }
        Words::load(&indices)
    }

    #[inline(always)]
    fn load<T: Real>(&self, input: usize, component: usize) -> Floats<I> {
        let field = &self.inputs[input];
        let data = field.buffer.cast::<T>();
        if WHOLE {
            let offset = self.offset::<T, _>(field, component, 0);
            I::prefetch(data.wrapping_add(offset).cast::<u8>().wrapping_add(PREFETCH_BYTES));
            // SAFETY: see `offset`; the lanes of a whole vector are neighbours in memory.
            return Floats::load(unsafe { std::slice::from_raw_parts(data.add(offset), I::WIDTH) });
        }
        let mut values = [T::default(); MAX_WIDTH];
        for (lane, value) in values[..self.live].iter_mut().enumerate() {
            // SAFETY: see `offset`.
            *value = unsafe { *data.add(self.offset::<T, _>(field, component, lane)) };
        }
        Floats::load(&values)
    }

    #[inline(always)]
    fn store<T: Real>(&mut self, output: usize, component: usize, value: Floats<I>) {
        let field = &self.outputs[output];
        let data = field.buffer.cast::<T>();
        if WHOLE {
            let offset = self.offset::<T, _>(field, component, 0);
            // SAFETY: as in `load`, and no other thread has these slots.
            return value
                .store(unsafe { std::slice::from_raw_parts_mut(data.add(offset), I::WIDTH) });
        }
        let mut values = [T::default(); MAX_WIDTH];
        value.store(&mut values);
        for (lane, &value) in values[..self.live].iter().enumerate() {
            // SAFETY: see `offset`; no other thread has these slots.
            unsafe { *data.add(self.offset::<T, _>(field, component, lane)) = value };
        }
    }

    #[inline(always)]
    fn contribute(&mut self, sum: usize, term: Floats<I>) {
        let terms = &mut self.terms[sum].as_flattened_mut()[self.slot % SLOTS_PER_STEP..];
        term.store(terms);
        terms[self.live..I::WIDTH].fill(0.0);
    }

    #[inline(always)]
    fn fold<const K: usize>(
        &mut self,
        range: Range<usize>,
        mut state: [Floats<I>; K],
        mut step: impl FnMut(&mut Self, usize, [Floats<I>; K]) -> [Floats<I>; K],
    ) -> [Floats<I>; K] {
        for index in range {
            state = step(self, index, state);
        }
        state
    }
}
