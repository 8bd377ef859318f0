//! One thread's state: the positions that a body is run on, and where their terms go.

use std::cell::Cell;

use latsum_lattice::strides::Strides;
use latsum_lattice::{Int, Mask};

use super::tree::{Column, TILE};
use super::{IndexVector, Loop};
use crate::base::inlined;
use crate::cpu::Simd;
use crate::cpu::simd::{self, Floats, Isa, MAX_DOUBLES, Words};
use crate::cpu::streams::Ahead;

/// Room for the own elements of a tile.
#[derive(Clone)]
#[repr(align(64))]
struct TileCopy([u64; TILE]);

#[derive(Clone, Copy)]
pub(super) struct Own {
    /// Whole vectors of the positions' elements: in the buffer, or in the copy.
    pub(super) elements: *mut u8,
    pub(super) ahead: Ahead,
}

pub(crate) struct Visit<'a> {
    pub(super) job: &'a Loop<'a>,
    first: usize,
    /// How many lanes have work. With teams they all serve the first position.
    lanes: usize,
    /// For each buffer.
    own: Vec<Own>,
    copies: Vec<TileCopy>,
    /// The first position's place in the first column. Each column has whole vectors from there.
    terms: *mut u64,
    columns: usize,
    /// Non-zero for the lanes that are in the present inner loop.
    pub(super) active: Cell<[u64; MAX_DOUBLES]>,
    /// Whether the lanes are a team just now.
    pub(super) is_team: Cell<bool>,
}

impl<'a> Visit<'a> {
    pub(super) fn new(job: &'a Loop<'a>) -> Self {
        let nowhere = Own { elements: std::ptr::null_mut(), ahead: Ahead::in_order(0) };
        Self {
            job,
            first: 0,
            lanes: 0,
            own: vec![nowhere; job.buffers.len()],
            copies: vec![TileCopy([0; _]); job.buffers.len()],
            terms: std::ptr::null_mut(),
            columns: 0,
            active: Cell::new([1; _]),
            is_team: Cell::new(job.has_teams),
        }
    }

    /// Runs the body on up to a tile of positions, which no other thread has.
    pub(super) fn fill(&mut self, first: usize, len: usize, columns: &mut [Column]) {
        assert!(len <= TILE && first + len <= self.job.bounds.len);
        let (width, terms) = (simd::width(self.job.simd), columns.as_mut_ptr().cast::<u64>());
        self.columns = columns.len();
        if self.job.has_teams {
            // Each term overwrites the copies that the other lanes left of the one before.
            (0..len).for_each(|k| self.apply(first + k, 1, width, terms.wrapping_add(k)));
        } else {
            self.apply(first, len, len, terms);
        }
    }

    fn apply(&mut self, first: usize, len: usize, lanes: usize, terms: *mut u64) {
        (self.first, self.lanes, self.terms) = (first, lanes, terms);
        let (job, room) = (self.job, lanes.next_multiple_of(simd::width(self.job.simd)));
        for (k, buffer) in job.buffers.iter().enumerate() {
            let copy = self.copies[k].0.as_mut_ptr().cast();
            self.own[k].elements = copy;
            if !buffer.is_pointwise {
                continue;
            }
            let (elements, run) = buffer.run_from(first, len);
            let ahead = if job.has_long_streams { Ahead::across_pages } else { Ahead::in_order };
            let ahead = ahead(elements.addr());
            self.own[k] = Own { elements: if run == room { elements } else { copy }, ahead };
            if run == room {
                continue;
            }
            // SAFETY: the copy holds a tile, and the positions are this thread's.
            unsafe {
                buffer.transfer::<false>(first, len, copy);
                let bytes = buffer.kind.bytes();
                (len..lanes).for_each(|lane| copy.add(lane * bytes).copy_from(copy, bytes));
            }
        }
        (job.body)(self);
        for (k, buffer) in job.buffers.iter().enumerate() {
            let is_staged = self.own[k].elements.addr() == (&raw const self.copies[k]).addr();
            if buffer.is_written && buffer.is_pointwise && is_staged {
                // SAFETY: as above.
                unsafe { buffer.transfer::<true>(first, len, self.own[k].elements) };
            }
        }
    }

    /// The tier in which to [`run`](Self::run) a body.
    #[inline]
    pub(crate) fn tier(&self) -> Simd {
        self.job.simd
    }

    /// Applies a body to each vector.
    #[inline(never)]
    pub(crate) fn run<I: Isa, const D: usize>(&self, body: impl Body<I, D>) {
        I::enter(inlined!(move || {
            // The compiler drops the odometer from a body that needs only its own elements.
            let (mut odometer, mut indices) = (Odometer::<I, D>::new(self), [0.into(); D]);
            let (own, terms, columns, lanes) = (&*self.own, self.terms, self.columns, self.lanes);
            let mut first = 0;
            while first < lanes {
                for (axis, index) in indices.iter_mut().enumerate() {
                    *index = odometer.lower[axis] + odometer.digits[axis];
                }
                // SAFETY: `apply` has made room for whole vectors.
                let vector = unsafe { IndexVector::new(self, own, terms, columns, first, lanes) };
                body(vector, indices);
                odometer.advance(odometer.stride);
                first += I::WIDTH;
            }
        }));
    }
}

pub(crate) trait Body<I: Isa, const D: usize>:
    Fn(IndexVector<'_, I>, Indices<I, D>)
{
}
impl<I: Isa, const D: usize, F: Fn(IndexVector<'_, I>, Indices<I, D>)> Body<I, D> for F {}

type Indices<I, const D: usize> = [Int<Floats<I>>; D];

/// The digits of each lane's position, which go on without a division.
struct Odometer<I: Isa, const D: usize> {
    digits: Indices<I, D>,
    lower: Indices<I, D>,
    extents: Indices<I, D>,
    stride: Indices<I, D>,
}

impl<I: Isa, const D: usize> Odometer<I, D> {
    #[inline(always)]
    fn new(visit: &Visit<'_>) -> Self {
        let (job, zeros) = (visit.job, [0.into(); D]);
        let mut odometer = Self { digits: zeros, lower: zeros, extents: zeros, stride: zeros };
        let (first, mut lanes) =
            (Strides::digits_of::<D>(visit.first, &job.bounds.extents[..D]), zeros);
        for axis in 0..D {
            odometer.digits[axis] = (first[axis] as i64).into();
            odometer.lower[axis] = job.bounds.lower[axis].into();
            odometer.extents[axis] = (job.bounds.extents[axis] as i64).into();
            odometer.stride[axis] = (job.stride[axis] as i64).into();
            lanes[axis] = Int::from_word(Words::load(&job.lanes[axis]));
        }
        odometer.advance(lanes);
        odometer
    }

    #[inline(always)]
    fn advance(&mut self, steps: Indices<I, D>) {
        let mut carry = Int::from(0);
        for (axis, digit) in self.digits.iter_mut().enumerate() {
            *digit += steps[axis] + carry;
            if axis + 1 < D {
                let fits = digit.less_than(self.extents[axis]);
                *digit -= fits.select_int(0, self.extents[axis]);
                carry = fits.select_int(0, 1);
            }
        }
    }
}
