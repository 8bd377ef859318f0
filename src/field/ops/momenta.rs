//! Slice sums with momentum phases. `docs/numerics.md` fixes how a phase is computed.

use std::fmt;
use std::marker::PhantomData;

use latsum_lattice::elementary::sin_cos_of_turns;
use latsum_lattice::primitives::Double;
use latsum_lattice::site::Entry;
use latsum_lattice::{Complex, FixedSite, Geometry, Precision, Real, ShapeError};
use num_complex::Complex64;

use crate::backend::Backend;
use crate::base::{host_memory, inlined, inlined_value};
use crate::call::{Operation, SiteCall};
use crate::error::Result;
use crate::field::{Field, Lattice, RealOf, UnitOf};
use crate::work::{Context, Pending, WordContext};

/// Where they divide a site, this many numbers share one phase: half a spinor.
const UNITS_PER_BATCH: usize = 6;

// The arguments: the batches for one momentum, the extents, and then each momentum.
const BATCHES: usize = 0;
const EXTENTS: usize = 1;
const MOMENTA: usize = EXTENTS + Geometry::MAX_DIMENSIONS;

/// Momenta that have been checked, as arguments.
pub(super) struct Momenta {
    extents: Vec<u64>,
    numbers: Vec<u64>,
}

impl Momenta {
    pub(super) fn new<L: Lattice>(
        x: &L,
        axis: usize,
        momenta: &[impl AsRef<[i64]>],
    ) -> Result<Self> {
        let extents = x.geometry().extent(axis).map(|_| x.geometry().extents())?;
        let mut all = host_memory::reserve(momenta.len() * Geometry::MAX_DIMENSIONS)?;
        for momentum in momenta {
            let mut numbers = momentum.as_ref().to_vec();
            ShapeError::check_length("components of a momentum", extents.len() - 1, numbers.len())?;
            numbers.insert(axis, 0);
            let reduced = |(&n, &extent): (&i64, &usize)| n.rem_euclid(extent.max(1) as i64) as f64;
            all.extend(padded(numbers.iter().zip(extents).map(reduced), 0.0));
        }
        let listed =
            fmt::from_fn(|f| f.debug_list().entries(momenta.iter().map(AsRef::as_ref)).finish());
        x.backend().ranks().participants(x.packing().is_local).agree_on("their momenta", listed)?;
        Ok(Self {
            extents: padded(extents.iter().map(|&extent| extent as f64), 1.0).collect(),
            numbers: all,
        })
    }

    /// Passes `count` of them from the `first` on. Spare ones are zero.
    fn pass<B: Backend>(
        &self,
        call: &mut SiteCall<'_, B>,
        batches: usize,
        [first, count]: [usize; 2],
    ) {
        let numbers = self.numbers[first * Geometry::MAX_DIMENSIONS..]
            .iter()
            .copied()
            .chain(std::iter::repeat(0));
        call.pass([batches as u64].into_iter().chain(self.extents.iter().copied()));
        call.pass(numbers.take(count * Geometry::MAX_DIMENSIONS));
    }

    /// Fills each site with the phases of the momenta from the `first` on.
    pub(super) fn store_phases<B: Backend>(
        &self,
        first: usize,
        to: &mut Field<Vec<Complex<f64>>, B>,
    ) -> Result<()> {
        let (count, mut call) = (to.reals_per_site() / 2, SiteCall::writing(to).local());
        self.pass(&mut call, 1, [first, count]);
        call.start::<Phases>().map(drop)
    }
}

/// The sums are in the order `[slice][momentum][entry][re, im]`.
pub(crate) fn start<L: Lattice>(
    x: &L,
    axis: usize,
    momenta: &[impl AsRef<[i64]>],
    rounding: Option<Precision>,
) -> Result<Pending<L::Backend>> {
    let units = x.reals_per_site().checked_div(UnitOf::<L>::REALS).unwrap_or(0);
    let shares_phases = UnitOf::<L>::ENTRIES == 1 && units.is_multiple_of(UNITS_PER_BATCH);
    let batches = if shares_phases { units / UNITS_PER_BATCH } else { units };

    let mut call = SiteCall::reading(x)
        .named("slice_momentum_sums", &["x"])
        .by_slice(axis)
        .in_batches(batches * momenta.len())
        .rounded_to(rounding);
    Momenta::new(x, axis, momenta)?.pass(&mut call, batches, [0, momenta.len()]);
    if shares_phases {
        call.start::<Phased<UnitOf<L>, RealOf<L>, UNITS_PER_BATCH>>()
    } else {
        call.start::<Phased<UnitOf<L>, RealOf<L>, 1>>()
    }
}

pub(crate) fn by_slice<L: Lattice>(
    x: &L,
    axis: usize,
    momenta: &[impl AsRef<[i64]>],
) -> Result<Vec<Vec<Vec<Complex64>>>> {
    let totals = start(x, axis, momenta, Some(Precision::F64))?.wait()?;
    let units = x.reals_per_site().checked_div(UnitOf::<L>::REALS).unwrap_or(0);
    let (slices, entries) = (x.geometry().extent(axis)?, units * UnitOf::<L>::ENTRIES);
    let of_momentum = |momentum| {
        let firsts = (0..slices).map(|slice| (slice * momenta.len() + momentum) * entries);
        firsts.map(|k| (k..k + entries).map(|k| totals.complex(k)).collect()).collect()
    };
    let slice_bytes = host_memory::row_bytes::<Vec<Complex64>>(entries * size_of::<Complex64>());
    let all = (0..momenta.len()).map(of_momentum);
    x.record_failure(host_memory::collect_rows(slices.saturating_mul(slice_bytes), all))
}

fn padded(numbers: impl Iterator<Item = f64>, filler: f64) -> impl Iterator<Item = u64> {
    numbers.chain(std::iter::repeat(filler)).take(Geometry::MAX_DIMENSIONS).map(f64::to_bits)
}

/// A batch is `UNITS` units under one momentum.
struct Phased<U, T, const UNITS: usize>(PhantomData<(U, T)>);

impl<U: FixedSite, T: Real, const UNITS: usize> Operation for Phased<U, T, UNITS> {
    const SUMS: usize = 2 * UNITS * U::ENTRIES;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let batches = site.argument(BATCHES.into());
        let phase = phase(site, site.batch() / batches);
        let first = site.batch() % batches * (UNITS * U::REALS);
        let (units, mut sum) = (site.load::<T, [U::Map<N>; UNITS]>(site.place(0), first), 0);
        let contribute = &mut inlined_value!(|entry: Entry<N>, _| {
            let term =
                if entry.im.is_none() { phase * entry.re } else { phase * entry.to_complex() };
            site.contribute(sum, term.re);
            site.contribute(sum + 1, term.im);
            sum += 2;
            entry
        });
        { units }.combine(&units, contribute);
    }
}

struct Phases;

impl Operation for Phases {
    const SUMS: usize = 0;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let place = site.place(0);
        site.repeat(
            super::units::<Complex<f64>, N, C>(site),
            inlined!(|momentum| site.store::<f64, _>(place, momentum * 2, &phase(site, momentum))),
        );
    }
}

/// exp(−i p·x). Whole turns are dropped exactly, so the phase is as good far from the origin.
#[inline(always)]
fn phase<N: Double, C: Context<N>>(site: C, momentum: C::Index) -> Complex<N> {
    let mut turns = N::constant(0.0);
    for direction in 0..site.dimensions() {
        let n = site.scalar(momentum * Geometry::MAX_DIMENSIONS + (MOMENTA + direction).into());
        let (x, extent) = (site.coordinate(direction), site.scalar((EXTENTS + direction).into()));
        let product = n * x;
        let whole = (product / extent).round_ties_even();
        turns += ((-whole).mul_add(extent, product) + n.mul_add(x, -product)) / extent;
    }
    let (sin, cos) = sin_cos_of_turns(turns - turns.round_ties_even());
    Complex::new(cos, -sin)
}
