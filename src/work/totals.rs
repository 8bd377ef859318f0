//! The results of one call to a skeleton.

use std::cell::Cell;

use latsum_lattice::{Extremum, Geometry, Precision, Real, Site};
use num_complex::Complex64;

use super::{Fault, Memory, Ticket};
use crate::base::exact::{self, Partial};
use crate::base::{ExactSum, Reused, Spare, host_memory};
use crate::error::Result;

/// A thread keeps the memory of results up to this size for its next call.
const MOST_KEPT_BYTES: usize = 256 << 10;

thread_local! {
    static ROUNDED: Cell<Vec<u64>> = Cell::default();
    static EXACT: Cell<Vec<ExactSum>> = Cell::default();
    static MAXIMA: Cell<Vec<Candidate>> = Cell::default();
}

fn filled<T: Clone>(spare: &'static Spare<Vec<T>>, item: T, len: usize) -> Result<Reused<Vec<T>>> {
    if len == 0 || len > MOST_KEPT_BYTES / size_of::<T>() {
        return Ok(host_memory::filled(item, len)?.into());
    }
    let mut items = Reused::take(spare);
    items.clear();
    items.resize(len, item);
    Ok(items)
}

/// Makes the items `len`, with blanks `before` them and after them.
fn pad<T: Clone>(items: &mut Reused<Vec<T>>, blank: T, [before, len]: [usize; 2]) -> Result<()> {
    if len > MOST_KEPT_BYTES / size_of::<T>() {
        let mut larger = host_memory::reserve(len)?;
        larger.append(items);
        *items = larger.into();
    }
    items.resize(len, blank);
    items.rotate_right(before);
    Ok(())
}

/// Rounded sums or unrounded ones, and maxima. They start as those of no sites.
///
/// A loop keeps the words of its result in the place of sums that are rounded to f64.
pub(crate) struct Totals {
    rounding: Option<Precision>,
    rounded_bits: Reused<Vec<u64>>,
    pub(crate) exact: Reused<Vec<ExactSum>>,
    pub(crate) maxima: Reused<Vec<Candidate>>,
    pub(crate) fault: Fault,
}

impl Totals {
    pub(crate) fn new(rounding: Option<Precision>, sums: usize, maxima: usize) -> Result<Self> {
        let (rounded, exact) = if rounding.is_some() { (sums, 0) } else { (0, sums) };
        Ok(Self {
            rounding,
            rounded_bits: filled(&ROUNDED, 0, rounded)?,
            exact: filled(&EXACT, ExactSum::new(), exact)?,
            maxima: filled(&MAXIMA, Candidate::NONE, maxima)?,
            fault: Fault::default(),
        })
    }

    pub(crate) fn of_exact(sums: Vec<ExactSum>) -> Result<Self> {
        Ok(Self { exact: sums.into(), ..Self::new(None, 0, 0)? })
    }

    pub(crate) fn of_doubles(bits: &[u64]) -> Result<Self> {
        let rounded_bits = host_memory::collect(bits.iter().copied())?.into();
        Ok(Self { rounded_bits, ..Self::new(Some(Precision::F64), 0, 0)? })
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            rounded_bits: host_memory::collect(self.rounded_bits.iter().copied())?.into(),
            exact: host_memory::collect(self.exact.iter().cloned())?.into(),
            maxima: host_memory::collect(self.maxima.iter().copied())?.into(),
            ..*self
        })
    }

    /// Puts those of a box's slices from the `first` on among all `slices`, which have no sites else.
    pub(crate) fn among(
        mut self,
        slices: usize,
        first: usize,
        [sums, maxima]: [usize; 2],
    ) -> Result<Self> {
        let place = |each: usize| [first, slices].map(|slices| slices.saturating_mul(each));
        match self.rounding {
            Some(_) => pad(&mut self.rounded_bits, 0, place(sums)),
            None => pad(&mut self.exact, ExactSum::new(), place(sums)),
        }?;
        pad(&mut self.maxima, Candidate::NONE, place(maxima)).map(|()| self)
    }

    /// Takes in those of other sites. Both must be unrounded.
    pub(crate) fn absorb(mut self, other: &Self) -> Self {
        self.exact.iter_mut().zip(other.exact.iter()).for_each(|(sum, other)| *sum += other);
        self.maxima
            .iter_mut()
            .zip(other.maxima.iter())
            .for_each(|(leader, &other)| *leader = other.max(*leader));
        self
    }

    pub(crate) fn with_fault(self, fault: Fault) -> Self {
        Self { fault, ..self }
    }

    /// The precision that the sums are wanted in, or `None` if they are wanted unrounded.
    pub(crate) fn rounding(&self) -> Option<Precision> {
        self.rounding
    }

    pub(crate) fn sums(&self) -> usize {
        self.rounded_bits.len() + self.exact.len()
    }

    /// Call it once for each sum.
    #[inline]
    pub(crate) fn set<'a>(&mut self, sum: usize, value: impl Into<Partial<'a>>) {
        let value = value.into();
        match self.rounding {
            Some(precision) => self.rounded_bits[sum] = value.rounded_bits(precision),
            None => value.add_to(&mut self.exact[sum]),
        }
    }

    /// Takes a sum that the back end has rounded as `rounding` asks.
    pub(crate) fn set_bits(&mut self, sum: usize, bits: u64) {
        self.rounded_bits[sum] = bits;
    }

    /// Takes a sum of totals that are rounded alike.
    pub(crate) fn copy(&mut self, sum: usize, from: &Self, their_sum: usize) {
        match self.rounding {
            Some(_) => self.rounded_bits[sum] = from.rounded_bits[their_sum],
            None => self.exact[sum] = from.exact[their_sum].clone(),
        }
    }

    /// Makes one pair of sums, unrounded or rounded to f64, the conjugate of another.
    pub(crate) fn set_conjugate(&mut self, pair: usize, of: usize) {
        if self.rounding.is_none() {
            self.exact[2 * pair] = self.exact[2 * of].clone();
            self.exact[2 * pair + 1] = -self.exact[2 * of + 1].clone();
            return;
        }
        // Neither a zero sum nor the NaN has a sign.
        let Complex64 { re, im } = self.complex(of);
        let im = if im.to_bits() == 0 || im.is_nan() { im } else { -im };
        self.rounded_bits[2 * pair..][..2].copy_from_slice(&[re.to_bits(), im.to_bits()]);
    }

    /// The bits of the rounded sums.
    pub(crate) fn words(&self) -> &[u64] {
        &self.rounded_bits
    }

    /// One of the sums, which are rounded to f64.
    pub(crate) fn double(&self, sum: usize) -> f64 {
        f64::from_bits(self.rounded_bits[sum])
    }

    /// The complex number that a pair of them makes.
    pub(crate) fn complex(&self, pair: usize) -> Complex64 {
        Complex64::new(self.double(2 * pair), self.double(2 * pair + 1))
    }

    /// The site object that the rounded sums make.
    pub(crate) fn site<S: Site>(&self) -> Result<S> {
        host_memory::check_room(host_memory::heap_bytes::<S>(self.sums()))?;
        Ok(S::from_reals(self.rounded()))
    }

    pub(crate) fn rounded<T: Real>(&self) -> impl ExactSizeIterator<Item = T> {
        assert_eq!(self.rounding, Some(T::PRECISION));
        self.rounded_bits.iter().map(|&bits| exact::from_bits(bits))
    }
}

/// Totals of which some may still be on their way.
pub(crate) struct Pending<B: Memory> {
    pub(crate) totals: Totals,
    pub(crate) ticket: Option<B::Ticket>,
}

impl<B: Memory> Pending<B> {
    pub(crate) fn wait(mut self) -> Result<Totals> {
        self.settle().map(|()| self.totals)
    }

    pub(crate) fn wait_for_copy(&self) -> Result<Totals> {
        let mut totals = self.totals.try_clone()?;
        self.ticket.iter().try_for_each(|ticket| ticket.redeem(&mut totals)).map(|()| totals)
    }

    /// Takes in what the ticket is for, and gives it up.
    pub(crate) fn settle(&mut self) -> Result<()> {
        self.ticket.take().map_or(Ok(()), |ticket| ticket.redeem(&mut self.totals))
    }
}

impl<B: Memory> From<Totals> for Pending<B> {
    fn from(totals: Totals) -> Self {
        Self { totals, ticket: None }
    }
}

/// A value with its site, as two integers of which the greater pair wins. `kernels/sites/maxima.cuh` has
/// its twin.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Candidate {
    pub(crate) rank: u64,
    /// The complement of the site's index on the whole lattice.
    pub(crate) priority: u64,
}

impl Candidate {
    pub(crate) const NONE: Self = Self { rank: 0, priority: 0 };

    const SIGN: u64 = 1 << 63;
    const NAN: u64 = 0x7ff8 << 48;

    /// Orders −∞ < −0 < +0 < +∞ < NaN, and is never 0.
    #[inline]
    pub(crate) fn rank(value: f64) -> u64 {
        let bits = if value.is_nan() { Self::NAN } else { value.to_bits() };
        if bits & Self::SIGN == 0 { bits | Self::SIGN } else { !bits }
    }

    /// The value, and the index of its site.
    pub(crate) fn located(self) -> Option<(f64, usize)> {
        let bits = if self.rank & Self::SIGN == 0 { !self.rank } else { self.rank ^ Self::SIGN };
        (self != Self::NONE).then_some((f64::from_bits(bits), !self.priority as usize))
    }

    pub(crate) fn extremum(self, geometry: &Geometry) -> Option<Extremum> {
        let (value, site) = self.located()?;
        Some(Extremum::new(value, geometry.whole().coordinates(site).ok()?))
    }
}
