//! Copies a row of sites from memory that vectors cannot load into packed order, and back.
//!
//! The copy stays in the first-level cache, and a site function sees it as one outer site. So the
//! code that is compiled for each function knows nothing of orders.

use std::ptr::copy_nonoverlapping;
use std::sync::Arc;

use latsum_lattice::Precision;
use latsum_lattice::order::Placement;
use latsum_lattice::primitives::Word;

use super::fields::RawField;
use crate::cpu::Simd;
use crate::cpu::columns::COLUMNS;
use crate::cpu::simd::{self, CACHE_LINE, Isa, Task, Words};

/// The address of each site in a row.
pub(super) type Row = [*mut u8; COLUMNS];

type Copier = unsafe fn(&Transposer, &Row, usize, *mut u8);

/// How one field is staged.
pub(super) struct Transposer {
    placement: Placement,
    offsets: Option<Arc<[usize]>>,
    reals: usize,
    /// How many bytes each site of a row lies past the first, if the row's slots are consecutive.
    pub(super) distances: Option<[usize; COLUMNS]>,
    /// A full row has runs of this many sites side by side.
    run: usize,
    /// How many pairs of neighbouring reals a site starts with, and how far apart they are.
    pairs: usize,
    pair_stride: usize,
    /// Into the copy, and out of it.
    copiers: [Copier; 2],
}

impl Transposer {
    /// A row's slots come in aligned runs of `consecutive`, a power of two.
    pub(super) fn new(simd: Simd, field: &RawField, consecutive: usize) -> Self {
        let &RawField { precision, placement, reals, .. } = field;
        let is_one_array = placement.outer_stride == placement.lanes * placement.lane_stride();
        let (pairs, pair_stride, adjacent) = match placement.parts {
            _ if field.offsets.is_some() => (0, 0, 1),
            1 if placement.entry_stride == 1 && reals > 1 => {
                (reals / 2, 2, if placement.outer_stride == 2 { COLUMNS } else { 1 })
            }
            1 => (0, 0, if is_one_array && placement.copies == 1 { COLUMNS } else { 1 }),
            _ if is_one_array => (reals / 2, placement.entry_stride, COLUMNS),
            _ => (reals / 2, placement.entry_stride, placement.lanes),
        };
        let run = match adjacent.min(consecutive) {
            run if pairs > 0 => {
                run.min(simd::width(simd) * size_of::<f64>() / (2 * precision.bytes()))
            }
            COLUMNS => COLUMNS,
            _ => 1,
        };
        let copiers =
            simd::dispatch(simd, Choice { precision, run_bytes: run * 2 * precision.bytes() });
        let distance = |slot| placement.site(slot) * precision.bytes();
        let distances = (consecutive == COLUMNS).then(|| std::array::from_fn(distance));
        let offsets = field.offsets.clone();
        Self { placement, offsets, reals, distances, run, pairs, pair_stride, copiers }
    }

    /// Copies the first `live` sites to `[component][COLUMNS]` at `copy`, or back if `writes`.
    ///
    /// # Safety
    /// They must be sites of the field, which no other thread writes, nor reads if this one does.
    /// `copy` must have room, and the processor the tier.
    #[inline(always)]
    pub(super) unsafe fn transfer(&self, writes: bool, row: &Row, live: usize, copy: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { self.copiers[usize::from(writes)](self, row, live, copy) }
    }
}

/// How far a component lies from its site's address, in reals.
#[inline(always)]
pub(super) fn offset_of(
    component: usize,
    placement: Placement,
    offsets: &Option<Arc<[usize]>>,
) -> usize {
    offsets.as_ref().map_or_else(|| placement.component(component), |offsets| offsets[component])
}

/// Picks the copiers of a tier.
struct Choice {
    precision: Precision,
    /// Those of one pair of each site in a run.
    run_bytes: usize,
}

impl Task for Choice {
    type Output = [Copier; 2];

    #[inline(always)]
    fn run<I: Isa>(self) -> [Copier; 2] {
        fn both<I: Isa, T: Copy, const PIECE: usize>() -> [Copier; 2] {
            [copy_row::<I, T, PIECE, false>, copy_row::<I, T, PIECE, true>]
        }

        match (self.precision, self.run_bytes) {
            (Precision::F32, 8) => both::<I, u32, 8>(),
            (Precision::F32, 16) => both::<I, u32, 16>(),
            (Precision::F32, 32) => both::<I, u32, 32>(),
            (Precision::F32, _) => both::<I, u32, CACHE_LINE>(),
            (_, 16) => both::<I, u64, 16>(),
            (_, 32) => both::<I, u64, 32>(),
            _ => both::<I, u64, CACHE_LINE>(),
        }
    }
}

/// # Safety
/// As for [`Transposer::transfer`]. `T` has the size of a real, and `PIECE` that of a run of pairs.
unsafe fn copy_row<I: Isa, T: Copy, const PIECE: usize, const WRITES: bool>(
    transposer: &Transposer,
    row: &Row,
    live: usize,
    copy: *mut u8,
) {
    let (&Transposer { placement, reals, run, pairs, pair_stride, .. }, copy) =
        (transposer, copy.cast::<T>());
    let (pairs, run) = if live == COLUMNS { (pairs, run) } else { (0, 1) };
    I::enter(
        #[inline(always)]
        // SAFETY: each address is that of a component of a live site, or of its place in the copy.
        || unsafe {
            let sites_per_vector = size_of::<I::U>() / size_of::<T>();
            // Site-major f32 moves four reals at a time, as loads of only two are slow.
            let fours = if PIECE == size_of::<u64>() && pair_stride == 2 { pairs / 2 } else { 0 };
            for first in (0..COLUMNS).step_by(sites_per_vector) {
                let (sites, staged) = (&row[first..][..sites_per_vector], copy.add(first));
                for four in 0..fours {
                    copy_fours::<I, WRITES>(sites, 4 * four, staged.add(4 * four * COLUMNS).cast());
                }
                for pair in 2 * fours..pairs {
                    let staged = staged.add(2 * pair * COLUMNS);
                    copy_pairs::<I, T, PIECE, WRITES>(sites, pair * pair_stride, staged);
                }
            }
            for component in 2 * pairs..reals {
                let offset = offset_of(component, placement, &transposer.offsets);
                let staged = copy.add(component * COLUMNS);
                if run == COLUMNS {
                    copy_reals::<T, WRITES>(row[0].cast::<T>().add(offset), staged, COLUMNS);
                    continue;
                }
                for (lane, site) in row[..live].iter().enumerate() {
                    for twin in 0..if WRITES { placement.copies } else { 1 } {
                        let stored = site.cast::<T>().add(offset + twin);
                        copy_reals::<T, WRITES>(stored, staged.add(lane), 1);
                    }
                }
            }
        },
    );
}

/// # Safety
/// Both must have that many.
#[inline(always)]
unsafe fn copy_reals<T, const WRITES: bool>(stored: *mut T, staged: *mut T, count: usize) {
    let (from, to) = if WRITES { (staged, stored) } else { (stored, staged) };
    // SAFETY: the caller's promise, and the copy is apart from every field.
    unsafe { copy_nonoverlapping(from, to, count) }
}

/// Moves one pair of each site between two vectors of pairs, which are gathered piece by piece, and
/// a vector for each member of the pairs.
///
/// # Safety
/// As for [`copy_row`]. The pairs lie `offset` reals past the sites.
#[inline(always)]
unsafe fn copy_pairs<I: Isa, T, const PIECE: usize, const WRITES: bool>(
    sites: &[*mut u8],
    offset: usize,
    staged: *mut T,
) {
    let (piece, mut pairs) = (PIECE.min(size_of::<I::U>()), [I::splat(0); 2]);
    let members = [staged.cast::<I::U>(), staged.wrapping_add(COLUMNS).cast()];
    // SAFETY: a piece is the pairs of a run, and the copy has a vector at both places.
    unsafe {
        if WRITES {
            let [even, odd] =
                crossed::<I, T>([members[0].read_unaligned(), members[1].read_unaligned()]);
            pairs = I::zip(even, odd);
        }
        for k in 0..size_of_val(&pairs) / piece {
            let stored = sites[k * piece / (2 * size_of::<T>())].add(offset * size_of::<T>());
            copy_reals::<u8, WRITES>(stored, (&raw mut pairs).cast::<u8>().add(k * piece), piece);
        }
        if !WRITES {
            let [first, second] = crossed::<I, T>(I::unzip(pairs[0], pairs[1]));
            members[0].write_unaligned(first);
            members[1].write_unaligned(second);
        }
    }
}

/// The same for four f32 of each site. Each 16 bytes of four vectors are a square to transpose.
///
/// # Safety
/// As for [`copy_pairs`].
#[inline(always)]
unsafe fn copy_fours<I: Isa, const WRITES: bool>(
    sites: &[*mut u8],
    offset: usize,
    staged: *mut u32,
) {
    let (mut vectors, members) = ([I::splat(0); 4], staged.cast::<[u32; COLUMNS]>());
    // SAFETY: each site has four reals there, and the copy a vector for each of them.
    unsafe {
        if WRITES {
            for (k, vector) in vectors.iter_mut().enumerate() {
                *vector = members.add(k).cast::<I::U>().read_unaligned();
            }
            vectors = transposed::<I>(vectors);
        }
        for (k, site) in sites.iter().enumerate() {
            let place = (&raw mut vectors[k % 4]).cast::<u32>().add(k / 4 * 4);
            copy_reals::<u32, WRITES>(site.cast::<u32>().add(offset), place, 4);
        }
        if !WRITES {
            for (k, vector) in transposed::<I>(vectors).iter().enumerate() {
                members.add(k).cast::<I::U>().write_unaligned(*vector);
            }
        }
    }
}

#[inline(always)]
fn transposed<I: Isa>([a, b, c, d]: [I::U; 4]) -> [I::U; 4] {
    let ([a, c], [b, d]) = (I::unpack(a, c), I::unpack(b, d));
    let ([a, b], [c, d]) = (crossed::<I, u32>([a, b]), crossed::<I, u32>([c, d]));
    [a, b, c, d]
}

/// A word holds a whole pair of f32. This turns those of the even and of the odd sites into the
/// first and the second members, and back.
#[inline(always)]
fn crossed<I: Isa, T>([a, b]: [I::U; 2]) -> [I::U; 2] {
    if size_of::<T>() == size_of::<u64>() {
        return [a, b];
    }
    let (a, b) = (Words::<I>(a), Words(b));
    let (low, high) = (Words::splat(u32::MAX.into()), Words::splat(u64::MAX << 32));
    [((a & low) | b.shift_left(32)).0, (a.shift_right(32) | (b & high)).0]
}
