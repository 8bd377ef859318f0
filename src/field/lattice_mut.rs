//! The trait of fields that can be changed.

use latsum_lattice::Precision;

use super::ops::copy;
use super::ops::factor::One;
use super::ops::update::{self, NO_NORM, NORM2, VNORM2};
use super::{Factor, Lattice, Like, ViewMut, deferred};
use crate::base::ExactSum;
use crate::call::StoredMut;
use crate::error::Result;

/// A field that can be changed: a [`Field`](crate::Field), a [`ViewMut`], or a `&mut` to one. Only
/// latsum implements this.
///
/// Updates are computed in `f64` and rounded once more if they are stored in `f32`. A fused norm is
/// that of the values as stored, so it has the bits of the two steps done apart. A [`Factor`] is
/// real, complex, or a result that is still on the GPU. An error leaves the field as it was.
///
/// ```
/// # use latsum::*;
/// # let (cpu, geometry) = (Cpu::new(), Geometry::new([4, 4, 4, 8])?);
/// let x = Field::<Spinor<f64>, _>::gaussian(&cpu, &geometry, 1)?;
/// let mut y = Field::<Spinor<f32>, _>::gaussian(&cpu, &geometry, 2)?;
/// y.scale(Complex64::I)?;
/// assert_eq!(y.axpy_norm2(0.5, &x)?, y.norm2()?);
/// # Ok::<(), Error>(())
/// ```
#[expect(private_bounds, reason = "this seals the trait and hides the storage")]
pub trait LatticeMut:
    Lattice + StoredMut<<Self as Lattice>::Site, <Self as Lattice>::Backend>
{
    /// `self = x`.
    fn assign(&mut self, x: &impl Like<Self>) -> Result<()> {
        copy::assign(self, x)
    }

    /// `self = a * self`.
    fn scale(&mut self, a: impl Factor<Self::Backend>) -> Result<()> {
        update::scale(self, &a)
    }

    /// `self = a.mul_add(x, self)`.
    fn axpy(&mut self, a: impl Factor<Self::Backend>, x: &impl Like<Self>) -> Result<()> {
        update::axpby::<NO_NORM, _, _, _, _>(self, (&a, x, &One), None).map(drop)
    }

    /// `self = a.mul_add(x, b * self)`.
    fn axpby(
        &mut self,
        a: impl Factor<Self::Backend>,
        x: &impl Like<Self>,
        b: impl Factor<Self::Backend>,
    ) -> Result<()> {
        update::axpby::<NO_NORM, _, _, _, _>(self, (&a, x, &b), None).map(drop)
    }

    /// [`axpy`](Self::axpy), and the new [`norm2`](Lattice::norm2) from the same pass.
    fn axpy_norm2(&mut self, a: impl Factor<Self::Backend>, x: &impl Like<Self>) -> Result<f64> {
        deferred::axpy_norm2(self, a, x)?.into_value()
    }

    /// [`axpy_norm2`](Self::axpy_norm2), before the rounding of its sum over sites.
    fn exact_axpy_norm2(
        &mut self,
        a: impl Factor<Self::Backend>,
        x: &impl Like<Self>,
    ) -> Result<ExactSum> {
        let pending = update::axpby::<NORM2, _, _, _, _>(self, (&a, x, &One), None)?;
        Ok(pending.wait()?.exact.remove(0))
    }

    /// [`axpy`](Self::axpy), and the new [`vnorm2`](Lattice::vnorm2) from the same pass.
    fn axpy_vnorm2(&mut self, a: impl Factor<Self::Backend>, x: &impl Like<Self>) -> Result<f64> {
        deferred::axpy_vnorm2(self, a, x)?.into_value()
    }

    /// [`axpy_vnorm2`](Self::axpy_vnorm2), before its rounding.
    fn exact_axpy_vnorm2(
        &mut self,
        a: impl Factor<Self::Backend>,
        x: &impl Like<Self>,
    ) -> Result<ExactSum> {
        let pending = update::axpby::<VNORM2, _, _, _, _>(self, (&a, x, &One), None)?;
        Ok(pending.wait()?.exact.remove(0))
    }

    /// [`axpby`](Self::axpby), and the new [`norm2`](Lattice::norm2) from the same pass.
    fn axpby_norm2(
        &mut self,
        a: impl Factor<Self::Backend>,
        x: &impl Like<Self>,
        b: impl Factor<Self::Backend>,
    ) -> Result<f64> {
        deferred::axpby_norm2(self, a, x, b)?.into_value()
    }

    /// `self = a.mul_add(x, b * y)`, and its [`norm2`](Lattice::norm2) from the same pass.
    fn assign_axpby_norm2(
        &mut self,
        a: impl Factor<Self::Backend>,
        x: &impl Like<Self>,
        b: impl Factor<Self::Backend>,
        y: &impl Like<Self>,
    ) -> Result<f64> {
        Ok(update::assign_axpby(self, (&a, x, &b, y), Some(Precision::F64))?.wait()?.double(0))
    }

    /// Takes the sites that `half` has, and keeps those of the other parity.
    fn set_checkerboard(&mut self, half: &impl Like<Self>) -> Result<()> {
        copy::set_checkerboard(self, half)
    }

    /// Borrows the field as a type that does not tell who owns the memory.
    fn view_mut(&mut self) -> ViewMut<'_, Self::Site, Self::Backend> {
        ViewMut::of(self.parts_mut())
    }
}
