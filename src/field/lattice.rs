//! The traits that generic code is written against. Each method hands over to a file in `ops`.

use latsum_lattice::{Complex, Extremum, FixedSite, Geometry, Layout, Parity, Real, Site};
use num_complex::Complex64;

use super::ops::{binned, copy, difference, extrema, inner_product, momenta, norm, sum, vdot};
use super::{By, Difference, Field, Partition, Shape, View, deferred};
use crate::backend::Backend;
use crate::base::{ExactSum, Fingerprint};
use crate::call::{Stored, Wanted, fingerprint};
use crate::error::Result;
use crate::work::Packing;

/// A field that can be reduced, on any back end: a [`Field`], a [`View`], or a reference to one.
/// Only latsum implements this.
///
/// Every sum over sites is exact and rounded once, to nearest with ties to even. So no result
/// depends on the back end, threads, lanes, ranks or floating-point mode. A zero sum is +0, partial sums
/// never overflow, subnormals count, infinities follow IEEE 754, and there is only one NaN.
///
/// ```
/// use latsum::{Lattice, Result};
///
/// fn relative_residual<L: Lattice>(r: &L, b: &L) -> Result<f64> {
///     Ok((r.norm2()? / b.norm2()?).sqrt())
/// }
/// ```
#[expect(private_bounds, reason = "this seals the trait and hides the storage")]
pub trait Lattice: Stored<<Self as Lattice>::Site, <Self as Lattice>::Backend> + Sized {
    /// What each site holds.
    type Site: Site;

    /// Where the field lives.
    type Backend: Backend;

    /// The sum of each component over all sites, rounded once to `f64`.
    ///
    /// ```
    /// # use latsum::*;
    /// let terms = [1e16, 1.0, -1e16, 1.0];
    /// let field = Field::from_sites(&Cpu::new(), &Geometry::new([4])?, &terms)?;
    /// assert_eq!(field.sum_d()?, 2.0);
    /// # Ok::<(), Error>(())
    /// ```
    fn sum_d(&self) -> Result<SiteIn<Self, f64>> {
        deferred::sum_d(self)?.into_value()
    }

    /// The same true sums, rounded once to the field's own precision.
    fn sum(&self) -> Result<Self::Site> {
        let totals = sum::start(self, None, Some(RealOf::<Self>::PRECISION))?.wait()?;
        self.record_failure(totals.site())
    }

    /// The same sums unrounded, one for each real in [storage order](Site).
    fn exact_sum(&self) -> Result<Vec<ExactSum>> {
        Ok(sum::start(self, None, None)?.wait()?.exact.into_inner())
    }

    /// The squared norm: the exact sum of the sites' squared norms, rounded once.
    ///
    /// A site's own norm is not exact. It is computed in `f64`, by one `mul_add` chain over the
    /// real parts and one over the imaginary parts, which are then added. With `n` reals a site,
    /// the result is within `(n + 2) · 2⁻⁵³` of the true norm, relatively, at any volume, unless a
    /// site's squares overflow or underflow.
    fn norm2(&self) -> Result<f64> {
        deferred::norm2(self)?.into_value()
    }

    /// [`norm2`](Self::norm2), before the rounding of its sum over sites.
    fn exact_norm2(&self) -> Result<ExactSum> {
        norm::exact(self)
    }

    /// ⟨self, other⟩, the sum of `conj(self) * other`.
    ///
    /// The sum over sites is exact. A site's own value is computed in `f64` by four `mul_add`
    /// chains, so the error is under `(n + 2) · 2⁻⁵³ · |self| · |other|` with `n` reals a site.
    /// Barring overflow, ⟨a, a⟩ is `a.norm2()` exactly, and ⟨a, b⟩ is the conjugate of ⟨b, a⟩.
    ///
    /// ```
    /// # use latsum::*;
    /// # let (cpu, geometry) = (Cpu::new(), Geometry::new([4, 4, 4, 8])?);
    /// let a = Field::<Spinor<f64>, _>::gaussian(&cpu, &geometry, 1)?;
    /// let b = Field::<Spinor<f32>, _>::gaussian(&cpu, &geometry, 2)?;
    /// assert_eq!(a.inner_product(&b)?, b.inner_product(&a)?.conj());
    /// # Ok::<(), Error>(())
    /// ```
    fn inner_product(&self, other: &impl Like<Self>) -> Result<Complex64> {
        deferred::inner_product(self, other)?.into_value()
    }

    /// The real part of [`inner_product`](Self::inner_product), for half the arithmetic.
    fn inner_product_re(&self, other: &impl Like<Self>) -> Result<f64> {
        deferred::inner_product_re(self, other)?.into_value()
    }

    /// [`inner_product`](Self::inner_product) and `self.norm2()`, in one pass.
    fn inner_product_norm2(&self, other: &impl Like<Self>) -> Result<(Complex64, f64)> {
        deferred::inner_product_norm2(self, other)?.into_value()
    }

    /// [`inner_product`](Self::inner_product), before the rounding of its sums over sites.
    fn exact_inner_product(&self, other: &impl Like<Self>) -> Result<Complex<ExactSum>> {
        inner_product::exact(self, other)
    }

    /// The true sum of `conj(self) * other` over all entries, rounded once.
    ///
    /// Unlike [`inner_product`](Self::inner_product), it does not depend on how the entries are grouped
    /// into sites or ordered within them. A product that overflows is infinite, and the part of one that
    /// lies below the least subnormal is rounded.
    ///
    /// ```
    /// # use latsum::*;
    /// # let (cpu, tiny) = (Cpu::new(), 0.5_f64.powi(30));
    /// let x = Field::from_sites(&cpu, Geometry::new([2])?, &[1.0 + tiny, 1.0 + 2.0 * tiny])?;
    /// let y = Field::from_sites(&cpu, Geometry::new([2])?, &[1.0 + tiny, -1.0])?;
    /// assert_eq!((x.vdot(&y)?.re, x.inner_product(&y)?.re), (tiny * tiny, 0.0));
    /// # Ok::<(), Error>(())
    /// ```
    fn vdot(&self, other: &impl Like<Self>) -> Result<Complex64> {
        deferred::vdot(self, other)?.into_value()
    }

    /// [`vdot`](Self::vdot), before its rounding.
    fn exact_vdot(&self, other: &impl Like<Self>) -> Result<Complex<ExactSum>> {
        let mut parts = vdot::start(self, other, None)?.wait()?.exact;
        Ok(Complex::new(parts.remove(0), parts.remove(0)))
    }

    /// The true sum of the squares of all reals, rounded once: `self.vdot(self).re`, for half the work.
    fn vnorm2(&self) -> Result<f64> {
        deferred::vnorm2(self)?.into_value()
    }

    /// [`vnorm2`](Self::vnorm2), before its rounding.
    fn exact_vnorm2(&self) -> Result<ExactSum> {
        Ok(vdot::start_norm2(self, None)?.wait()?.exact.remove(0))
    }

    /// The least value of a real field, and its site. An empty lattice has none.
    fn minimum(&self) -> Result<Option<Extremum>>
    where
        Self::Site: Real,
    {
        extrema::minimum(self)
    }

    /// The greatest value of a real field, and its site. An empty lattice has none.
    fn maximum(&self) -> Result<Option<Extremum>>
    where
        Self::Site: Real,
    {
        extrema::maximum(self)
    }

    /// The greatest squared norm of a site, and that site. An empty lattice has none.
    fn max_site_norm2(&self) -> Result<Option<Extremum>> {
        extrema::max_site_norm2(self)
    }

    /// [`sum_d`](Self::sum_d) of each slice: one result for each coordinate along `axis`.
    ///
    /// ```
    /// # use latsum::*;
    /// let x = Field::from_fn(&Cpu::new(), Geometry::new([3, 2])?, |x| x[0] as f32)?;
    /// assert_eq!(x.slice_sum(0)?, [0.0, 2.0, 4.0]);
    /// assert_eq!(x.slice_sum(1)?, [3.0, 3.0]);
    /// # Ok::<(), Error>(())
    /// ```
    fn slice_sum(&self, axis: usize) -> Result<Vec<SiteIn<Self, f64>>> {
        sum::by_slice(self, axis)
    }

    /// [`exact_sum`](Self::exact_sum) of each slice.
    fn exact_slice_sum(&self, axis: usize) -> Result<Vec<Vec<ExactSum>>> {
        sum::exact_by_slice(self, axis)
    }

    /// [`norm2`](Self::norm2) of each slice.
    fn slice_norm2(&self, axis: usize) -> Result<Vec<f64>> {
        norm::by_slice(self, axis)
    }

    /// [`inner_product`](Self::inner_product) of each slice.
    fn slice_inner_product(&self, other: &impl Like<Self>, axis: usize) -> Result<Vec<Complex64>> {
        inner_product::by_slice(self, other, axis)
    }

    /// The sum of `exp(−i p·x) * self(x)` over each slice, for many momenta in one pass.
    ///
    /// A momentum is an integer `n` for each direction but `axis`, and stands for `p = 2πn / L`.
    /// The result is indexed `[momentum][slice][entry]`, where the entries are the site's real and
    /// complex numbers in storage order.
    ///
    /// ```
    /// # use latsum::*;
    /// let wave = [1.0, 0.0, -1.0, 0.0];
    /// let field = Field::from_fn(&Cpu::new(), Geometry::new([4, 8])?, |x| wave[x[0]])?;
    /// let sums = field.slice_momentum_sums(1, &[[0], [1]])?;
    /// assert_eq!((sums[0][7][0].re, sums[1][7][0].re), (0.0, 2.0));
    /// # Ok::<(), Error>(())
    /// ```
    fn slice_momentum_sums(
        &self,
        axis: usize,
        momenta: &[impl AsRef<[i64]>],
    ) -> Result<Vec<Vec<Vec<Complex64>>>> {
        momenta::by_slice(self, axis, momenta)
    }

    /// [`sum_d`](Self::sum_d) of each bin of a partition.
    fn sum_by(&self, partition: &Partition) -> Result<Field<SiteIn<Self, f64>, Self::Backend>> {
        binned::sum(self, By::Partition(partition), Wanted::Rounded)?
            .into_field(self.packing().site_len)
    }

    /// [`norm2`](Self::norm2) of each bin of a partition.
    fn norm2_by(&self, partition: &Partition) -> Result<Field<f64, Self::Backend>> {
        binned::norm2(self, By::Partition(partition), Wanted::Rounded)?.into_field(1)
    }

    /// [`inner_product`](Self::inner_product) of each bin of a partition.
    fn inner_product_by(
        &self,
        other: &impl Like<Self>,
        partition: &Partition,
    ) -> Result<Field<Complex64, Self::Backend>> {
        binned::inner_product(self, other, By::Partition(partition), Wanted::Rounded)?.into_field(1)
    }

    /// [`sum_d`](Self::sum_d) of the sites that have each index, as a field on a line of `bins` sites.
    ///
    /// An index that is no whole number in `0..bins` is an error that names its site. Each rank gets all bins.
    ///
    /// ```
    /// # use latsum::*;
    /// let line = |sites: [f64; 4]| Field::from_sites(&Cpu::new(), Geometry::new([4])?, &sites);
    /// let (x, index) = (line([1e16, 1.0, 5.0, -1e16])?, line([2.0, 2.0, 0.0, 2.0])?);
    /// assert_eq!(x.indexed_sum(&index, 3)?.to_sites()?, [5.0, 0.0, 1.0]);
    /// # Ok::<(), Error>(())
    /// ```
    fn indexed_sum(
        &self,
        index: &impl Lattice<Backend = Self::Backend, Site: Real>,
        bins: usize,
    ) -> Result<Field<SiteIn<Self, f64>, Self::Backend>> {
        binned::indexed_sum::<false, _, _>(self, index, bins, Wanted::Rounded)?
            .into_field(self.packing().site_len)
    }

    /// 128 bits that tell this field's numbers and their places from any others. It takes about as long as to read them.
    ///
    /// ```
    /// # use latsum::*;
    /// let x = Field::<Spinor<f32>, _>::gaussian(&Cpu::new(), Geometry::new([4; 4])?, 1)?;
    /// let y = x.to_precision::<f64>()?.to_lanes(Lanes::Count(2))?;
    /// assert_eq!(x.fingerprint()?, y.fingerprint()?);
    /// # Ok::<(), Error>(())
    /// ```
    fn fingerprint(&self) -> Result<Fingerprint> {
        fingerprint(self.backend(), self.operand(), self.packing().is_local)
    }

    /// Where and by how much another field differs from this one, or `None` if they hold the same numbers.
    ///
    /// As in a [`Fingerprint`], all NaNs are equal, and −0 differs from +0. The fields may differ in precision,
    /// layout and back end; on another back end or other ranks, `other` is copied.
    ///
    /// ```
    /// # use latsum::*;
    /// let line = |sites: [f64; 3]| Field::from_sites(&Cpu::new(), Geometry::new([3])?, &sites);
    /// let found = line([1.0, 2.0, 3.0])?.difference(&line([1.0, 2_f64.next_up(), 3.0])?)?.unwrap();
    /// assert_eq!((found.reals, found.site, found.ulps), (1, vec![1], 1.0));
    /// # Ok::<(), Error>(())
    /// ```
    fn difference(&self, other: &impl Lattice) -> Result<Option<Difference>> {
        difference::between(self, other)
    }

    /// A field of zeros with the same shape, on the same back end.
    fn zeros_like(&self) -> Result<Field<Self::Site, Self::Backend>> {
        Field::zeros(self.backend(), self.shape())
    }

    /// A copy that owns its memory, made on the same back end.
    fn to_field(&self) -> Result<Field<Self::Site, Self::Backend>> {
        copy::to_new(self, self.shape())
    }

    /// A copy in the precision `R`, made on the same back end. Narrowing rounds to nearest.
    fn to_precision<R: Real>(&self) -> Result<Field<SiteIn<Self, R>, Self::Backend>> {
        copy::to_new(self, self.shape())
    }

    /// A copy of the sites of one parity, as a field on [that half](Geometry::checkerboard).
    fn pick_checkerboard(&self, parity: Parity) -> Result<Field<Self::Site, Self::Backend>> {
        copy::pick_checkerboard(self, parity)
    }

    /// Borrows the field as a type that does not tell who owns the memory.
    fn view(&self) -> View<'_, Self::Site, Self::Backend> {
        View::of(self.parts())
    }

    /// A view whose reductions count only this rank's sites, and wait for no other rank. Slices and
    /// locations are still those of the whole lattice, and a stencil still exchanges its halos.
    ///
    /// A call is local if any of its fields is. On a single rank, this changes nothing.
    fn local(&self) -> View<'_, Self::Site, Self::Backend> {
        self.view().with_packing(Packing { is_local: true, ..self.packing().clone() })
    }

    /// The lattice that the field lives on, with the sites of all ranks.
    fn geometry(&self) -> &Geometry {
        self.layout().part().lattice()
    }

    /// Where each of this rank's sites lies in memory.
    fn layout(&self) -> &Layout {
        &self.packing().layout
    }

    /// The shape for another field like this one.
    fn shape(&self) -> Shape {
        self.packing().shape()
    }

    /// How many reals each site holds.
    fn reals_per_site(&self) -> usize {
        self.packing().reals
    }

    /// The back end that holds the field.
    fn backend(&self) -> &Self::Backend {
        self.parts().0
    }
}

/// A lattice that can meet `L` in one operation: it has the same kind of back end and the same site
/// object, in either precision. Geometries and site lengths are compared at run time.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot meet `{L}` in one operation",
    note = "both need the same back end and the same site object; only the precision may differ"
)]
pub trait Like<L: Lattice>: Lattice<Backend = L::Backend> {}

impl<L: Lattice, Other> Like<L> for Other where
    Other: Lattice<Backend = L::Backend, Site: Site<Form = <L::Site as Site>::Form>>
{
}

/// A lattice's site object in the precision `R`.
pub(crate) type SiteIn<L, R> = <<L as Lattice>::Site as Site>::With<R>;

/// What a lattice stores its numbers as.
pub(crate) type RealOf<L> = <<L as Lattice>::Site as Site>::Real;

/// What an operation on a lattice loops over.
pub(crate) type UnitOf<L> = <<<L as Lattice>::Site as Site>::Element as FixedSite>::Unit;
