use crate::{Backend, ExactSum, Field, Geometry, Result, Site, ops};

/// A field that can be reduced, on any back end. Only latsum implements this.
///
/// Every sum over sites is exact and rounded once, to nearest with ties to even. So no result
/// depends on the back end, threads, lanes or floating-point mode. A zero sum is +0, partial sums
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
pub trait Lattice: Stored<<Self as Lattice>::Site, <Self as Lattice>::Backend> {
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
    fn sum_d(&self) -> Result<<Self::Site as Site>::With<f64>> {
        Ok(Site::from_reals(ops::sum::<_, _, f64>(self.as_field())?.into_iter()))
    }

    /// The same true sums, rounded once to the field's own precision.
    fn sum(&self) -> Result<Self::Site> {
        let reals: Vec<<Self::Site as Site>::Real> = ops::sum(self.as_field())?;
        Ok(Site::from_reals(reals.into_iter()))
    }

    /// The same sums unrounded, one for each real in [storage order](Site).
    fn exact_sum(&self) -> Result<Vec<ExactSum>> {
        ops::sum(self.as_field())
    }

    /// The squared norm: the exact sum of the sites' squared norms, rounded once.
    ///
    /// A site's own norm is not exact. It is computed in `f64`, by one `mul_add` chain over the
    /// real parts and one over the imaginary parts, which are then added. With `n` reals a site,
    /// the result is within `(n + 2) · 2⁻⁵³` of the true norm, relatively, at any volume, unless a
    /// site's squares overflow or underflow.
    fn norm2(&self) -> Result<f64> {
        ops::norm2(self.as_field())
    }

    /// [`norm2`](Self::norm2), before the rounding of its sum over sites.
    fn exact_norm2(&self) -> Result<ExactSum> {
        ops::norm2(self.as_field())
    }

    /// The lattice that the field lives on.
    fn geometry(&self) -> &Geometry {
        self.as_field().layout().geometry()
    }

    /// The back end that holds the field.
    fn backend(&self) -> &Self::Backend {
        &self.as_field().backend
    }
}

/// How the operations reach a lattice's memory.
pub(crate) trait Stored<S: Site, B: Backend> {
    fn as_field(&self) -> &Field<S, B>;
}

impl<S: Site, B: Backend> Stored<S, B> for Field<S, B> {
    fn as_field(&self) -> &Self {
        self
    }
}

impl<S: Site, B: Backend> Lattice for Field<S, B> {
    type Site = S;
    type Backend = B;
}
