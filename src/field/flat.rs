//! The operations as the bindings need them. Each gives a flat list of real sums, rounded or not, that
//! may still be on its way; and those of a solver allocate nothing when they are warm.

use std::marker::PhantomData;

use latsum_lattice::order::Placement;
use latsum_lattice::random::Seed;
use latsum_lattice::{Complex, FixedSite, Order, Precision, ShapeError};
use num_complex::Complex64;

use super::ops::factor::{One, Passed};
use super::ops::inner_product::{BOTH_PARTS, WITH_NORM};
use super::ops::scalars::Operator;
use super::ops::update::{self, NO_NORM, NORM2, VNORM2};
use super::ops::{self, binned, vdot};
use super::{BinnedSums, By, Lattice, LatticeMut, Like, Partition, RealOf, UnitOf, ViewMut};
use crate::backend::{Backend, Deferred};
use crate::base::ExactSum;
use crate::call::{Binned, SiteCall, Stored, Wanted};
use crate::error::Result;
use crate::logbook;
use crate::work::{Packing, Pending, Totals};

/// The last index runs fastest, and `re` comes before `im`. One of the two lists is empty.
pub struct Sums(Totals);

impl Sums {
    /// Those that were not wanted exact.
    pub fn rounded(&self) -> &[f64] {
        bytemuck::cast_slice(self.0.words())
    }

    /// Those that were.
    pub fn exact(&self) -> &[ExactSum] {
        &self.0.exact
    }
}

/// [`Sums`] that may still be on their way.
pub struct Started<B: Backend>(Deferred<(), B>);

impl<B: Backend> Started<B> {
    fn new(backend: &B, pending: Result<impl Into<Pending<B>>>) -> Result<Self> {
        Ok(Self(Deferred::new(backend, pending?.into(), |_| ())))
    }

    /// How many there will be.
    pub fn sums(&self) -> usize {
        self.0.pending.totals.sums()
    }

    /// Waits for them.
    pub fn wait(self) -> Result<Sums> {
        self.0.pending.wait().map(Sums)
    }

    /// The same, and they can still be factors.
    pub fn wait_for_copy(&self) -> Result<Sums> {
        self.0.pending.wait_for_copy().map(Sums)
    }
}

/// Sums in many bins, which are still on their back end.
pub struct InBins<B: Backend>(BinnedSums<B>);

impl<B: Backend> InBins<B> {
    /// Takes them to the host, bin after bin.
    pub fn fetch(self, backend: &B) -> Result<Started<B>> {
        let totals = match self.0.bins.outcome {
            Binned::Exact(sums) => Totals::of_exact(sums),
            Binned::Rounded(sums) => backend.inspect(&sums, 0..B::bytes(&sums), |bytes| {
                Totals::of_doubles(bytemuck::cast_slice(bytes))
            })?,
        };
        Started::new(backend, totals)
    }

    /// They must have been rounded.
    pub fn store(self, to: &mut impl LatticeMut<Backend = B>) -> Result<()> {
        let (reals, _pause) = (self.0.bins.sums, logbook::pause());
        ops::copy::assign(to, &self.0.into_plain_field::<Vec<f64>>(reals)?)
    }

    /// The same for the real parts of inner products.
    pub fn store_real_parts(self, to: &mut impl LatticeMut<Backend = B>) -> Result<()> {
        let (all, _pause) = (self.0.into_plain_field::<Vec<f64>>(2)?, logbook::pause());
        let (whole, order, outer_stride) = (all.packing().clone(), Order::SiteMajor, 2);
        let placement = Placement { order, outer_stride, ..whole.placement };
        let firsts = Packing { placement, site_len: 1, reals: 1, ..whole };
        ops::copy::assign(to, &all.view().with_packing(firsts))
    }
}

/// A factor whose kind is known only at run time.
pub struct AnyFactor<'a, B: Backend> {
    /// Whether it has an imaginary part.
    pub is_complex: bool,
    /// Its value, unless it is `deferred`.
    pub value: Complex64,
    /// Rounded sums, and the place of its real part among them. They must have all its parts.
    pub deferred: Option<(&'a Started<B>, usize)>,
}

/// A factor that is taken for an `f64` or a `Complex<f64>`.
struct Taken<'a, B: Backend, Kind>(&'a AnyFactor<'a, B>, PhantomData<Kind>);

impl<B: Backend> AnyFactor<'_, B> {
    fn real(&self) -> Taken<'_, B, f64> {
        Taken(self, PhantomData)
    }

    fn complex(&self) -> Taken<'_, B, Complex<f64>> {
        Taken(self, PhantomData)
    }

    /// Whether it is complex, which is an error for the sites of some lattices.
    fn is_complex_for<L: Lattice>(&self) -> Result<bool> {
        if self.is_complex && !has_complex_entries::<L>() {
            return Err(ShapeError::complex_factor::<L::Site>().into());
        }
        Ok(self.is_complex)
    }
}

/// As a constant, it keeps the complex updates of real fields from being compiled.
const fn has_complex_entries<L: Lattice>() -> bool {
    UnitOf::<L>::REALS == 2 * UnitOf::<L>::ENTRIES
}

impl<B: Backend, Kind: FixedSite> Passed<B> for Taken<'_, B, Kind> {
    type Kind = Kind;

    fn pass<'a>(&'a self, call: &mut SiteCall<'a, B>) {
        let (AnyFactor { is_complex, value, deferred }, parts) =
            (self.0, 1 + usize::from(self.0.is_complex));
        match deferred {
            Some((Started(result), first)) => call.pass_sums(result, *first..first + parts),
            None => _ = call.pass([value.re.to_bits(), value.im.to_bits()].into_iter().take(parts)),
        }
        if Kind::REALS == 2 && !is_complex {
            call.pass([0]);
        }
    }
}

/// Evaluates `$body` with the factor as the kind that it is, on a field of `$L`.
macro_rules! by_kind {
    ($L:ty, $factor:ident => $body:expr) => {
        if $factor.is_complex_for::<$L>()? && const { has_complex_entries::<$L>() } {
            let $factor = &$factor.complex();
            $body
        } else {
            let $factor = &$factor.real();
            $body
        }
    };
    // A real `a` beside a complex `b` is taken as complex, which is one kernel less.
    ($L:ty, $a:ident, $b:ident => $body:expr) => {
        if $b.is_complex_for::<$L>()? && const { has_complex_entries::<$L>() } {
            let ($a, $b) = (&$a.complex(), &$b.complex());
            $body
        } else {
            let $b = &$b.real();
            by_kind!($L, $a => $body)
        }
    };
}

type Of<'a, L> = &'a AnyFactor<'a, <L as Lattice>::Backend>;
type Outcome<L> = Result<Started<<L as Lattice>::Backend>>;

/// How the sums are wanted. Each method is the operation of that name, on slices if it has an `axis`.
#[derive(Clone, Copy, Default)]
pub struct Flat {
    /// Whether they are left unrounded.
    pub is_exact: bool,
    /// Whether a GPU is left to finish rounded sums in bins. A stray index then makes all of them NaN.
    pub is_queued: bool,
}

#[expect(missing_docs, reason = "the public operations document them")]
impl Flat {
    pub fn new(is_exact: bool) -> Self {
        Self { is_exact, is_queued: false }
    }

    fn rounding(self) -> Option<Precision> {
        (!self.is_exact).then_some(Precision::F64)
    }

    fn wanted(self) -> Wanted {
        match self {
            Self { is_exact: true, .. } => Wanted::Exact,
            Self { is_queued: true, .. } => Wanted::Queued,
            _ => Wanted::Rounded,
        }
    }

    fn adjust<B: Backend>(self, call: SiteCall<'_, B>, axis: Option<usize>) -> SiteCall<'_, B> {
        axis.into_iter().fold(call.rounded_to(self.rounding()), SiteCall::by_slice)
    }

    /// The outcome of an operation that has no sums.
    pub fn nothing<B: Backend>(self, backend: &B) -> Result<Started<B>> {
        Started::new(backend, Totals::new(self.rounding(), 0, 0))
    }

    pub fn compute<B: Backend>(
        self,
        backend: &B,
        (a, operator, b): (&AnyFactor<'_, B>, Operator, &AnyFactor<'_, B>),
    ) -> Result<Started<B>> {
        let pending = if a.is_complex || b.is_complex {
            ops::scalars::start(backend, (&a.complex(), operator, &b.complex()), self.rounding())
        } else {
            ops::scalars::start(backend, (&a.real(), operator, &b.real()), self.rounding())
        };
        Started::new(backend, pending)
    }

    pub fn sum<L: Lattice>(self, x: &L, axis: Option<usize>) -> Outcome<L> {
        axis.map(|axis| x.geometry().extent(axis)).transpose()?;
        Started::new(x.backend(), ops::sum::start(x, axis, self.rounding()))
    }

    pub fn slice_momentum_sums<L: Lattice>(
        self,
        x: &L,
        axis: usize,
        momenta: &[&[i64]],
    ) -> Outcome<L> {
        Started::new(x.backend(), ops::momenta::start(x, axis, momenta, self.rounding()))
    }

    pub fn norm2<L: Lattice>(self, x: &L, axis: Option<usize>) -> Outcome<L> {
        Started::new(x.backend(), ops::norm::start(x, |call| self.adjust(call, axis)))
    }

    pub fn inner_product<L: Lattice>(
        self,
        x: &L,
        y: &impl Like<L>,
        axis: Option<usize>,
    ) -> Outcome<L> {
        let pending =
            ops::inner_product::start::<BOTH_PARTS, _, _>(x, y, |call| self.adjust(call, axis));
        Started::new(x.backend(), pending)
    }

    pub fn inner_product_norm2<L: Lattice>(self, x: &L, y: &impl Like<L>) -> Outcome<L> {
        let pending =
            ops::inner_product::start::<WITH_NORM, _, _>(x, y, |call| self.adjust(call, None));
        Started::new(x.backend(), pending)
    }

    pub fn vdot<L: Lattice>(self, x: &L, y: &impl Like<L>) -> Outcome<L> {
        Started::new(x.backend(), vdot::start(x, y, self.rounding()))
    }

    pub fn vnorm2<L: Lattice>(self, x: &L) -> Outcome<L> {
        Started::new(x.backend(), vdot::start_norm2(x, self.rounding()))
    }

    pub fn block_inner_product<L: Lattice>(
        self,
        backend: &L::Backend,
        left: &[L],
        right: &[impl Like<L>],
    ) -> Outcome<L> {
        Started::new(backend, ops::block::products(left, right, self.rounding()).whole())
    }

    pub fn gram_matrix<L: Lattice>(self, backend: &L::Backend, fields: &[L]) -> Outcome<L> {
        Started::new(backend, ops::block::hermitian_products(fields, self.rounding()))
    }

    pub fn slice_block_inner_product<L: Lattice>(
        self,
        backend: &L::Backend,
        (left, right): (&[L], &[impl Like<L>]),
        axis: usize,
        momenta: &[&[i64]],
    ) -> Outcome<L> {
        Started::new(
            backend,
            ops::block::products(left, right, self.rounding()).by_slice(axis, momenta),
        )
    }

    pub fn sum_by<L: Lattice>(self, x: &L, partition: &Partition) -> Result<InBins<L::Backend>> {
        binned::sum(x, By::Partition(partition), self.wanted()).map(InBins)
    }

    pub fn norm2_by<L: Lattice>(self, x: &L, partition: &Partition) -> Result<InBins<L::Backend>> {
        binned::norm2(x, By::Partition(partition), self.wanted()).map(InBins)
    }

    pub fn inner_product_by<L: Lattice>(
        self,
        x: &L,
        y: &impl Like<L>,
        partition: &Partition,
    ) -> Result<InBins<L::Backend>> {
        binned::inner_product(x, y, By::Partition(partition), self.wanted()).map(InBins)
    }

    /// The memory of the index holds signed integers of its reals' size.
    pub fn indexed_sum<L: Lattice>(
        self,
        x: &L,
        index: &impl Lattice<Backend = L::Backend>,
        bins: usize,
    ) -> Result<InBins<L::Backend>> {
        binned::indexed_sum::<true, _, _>(x, index, bins, self.wanted()).map(InBins)
    }

    /// Sets it as `Field::gaussian` or `Field::uniform` would.
    pub fn randomise<L: LatticeMut>(self, y: &mut L, seed: Seed, is_gaussian: bool) -> Outcome<L> {
        match ViewMut::of(y.parts_mut()) {
            all if is_gaussian => ops::random::randomise::<RealOf<L>, _, true>(all, seed),
            all => ops::random::randomise::<RealOf<L>, _, false>(all, seed),
        }?;
        self.nothing(y.backend())
    }

    pub fn scale<L: LatticeMut>(self, y: &mut L, a: Of<'_, L>) -> Outcome<L> {
        by_kind!(L, a => update::scale(y, a))?;
        self.nothing(y.backend())
    }

    pub fn axpby<L: LatticeMut>(
        self,
        y: &mut L,
        a: Of<'_, L>,
        x: &impl Like<L>,
        b: Of<'_, L>,
    ) -> Outcome<L> {
        let pending = by_kind!(L, a, b => update::axpby::<NO_NORM, _, _, _, _>(y, (a, x, b), None));
        Started::new(x.backend(), pending)
    }

    /// With no `y`, it is `z` itself.
    pub fn axpby_norm2<L: LatticeMut>(
        self,
        z: &mut L,
        (a, x): (Of<'_, L>, &impl Like<L>),
        (b, y): (Of<'_, L>, Option<&impl Like<L>>),
    ) -> Outcome<L> {
        let pending = by_kind!(L, a, b => match y {
            Some(y) => update::assign_axpby(z, (a, x, b, y), self.rounding()),
            None => update::axpby::<NORM2, _, _, _, _>(z, (a, x, b), self.rounding()),
        });
        Started::new(x.backend(), pending)
    }

    pub fn axpy_vnorm2<L: LatticeMut>(
        self,
        y: &mut L,
        a: Of<'_, L>,
        x: &impl Like<L>,
    ) -> Outcome<L> {
        let pending =
            by_kind!(L, a => update::axpby::<VNORM2, _, _, _, _>(y, (a, x, &One), self.rounding()));
        Started::new(x.backend(), pending)
    }

    pub fn cg_update<L: LatticeMut>(
        self,
        alpha: Of<'_, L>,
        (x, p): (&mut L, &impl Like<L>),
        (r, q): (&mut (impl LatticeMut + Like<L>), &impl Like<L>),
    ) -> Outcome<L> {
        let pending = by_kind!(L, alpha => update::conjugate_gradient(alpha, (x, p), (r, q), self.rounding()));
        Started::new(p.backend(), pending)
    }
}
