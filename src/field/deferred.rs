//! Reductions that return at once, and are awaited later or never.
//!
//! Each function here has the result of the method of the same name. A [`Deferred`] can be a
//! [`Factor`] or an argument of [`site_fn!`](crate::site_fn) or [`range_fn!`](crate::range_fn),
//! and on a GPU it then stays on the device, rounded there. On the CPU the work is done before the call returns.
//!
//! ```
//! # use latsum::*;
//! # let (cpu, geometry) = (Cpu::new(), Geometry::new([4, 4, 4, 8])?);
//! let mut x = Field::<Spinor<f64>, _>::gaussian(&cpu, &geometry, 1)?;
//!
//! // Normalises x with no round trip to the host.
//! let norm2 = deferred::norm2(&x)?;
//! x.scale(&site_fn!([norm2 = &norm2], 1.0 / norm2.sqrt()).defer()?)?;
//!
//! assert!(norm2.wait()? > 1e4 && (x.norm2()? - 1.0).abs() < 1e-15);
//! # Ok::<(), Error>(())
//! ```

use latsum_lattice::Precision;
use num_complex::Complex64;

use super::ops::factor::One;
use super::ops::inner_product::{self, BOTH_PARTS, REAL_PART, WITH_NORM};
use super::ops::update::{self, NORM2, VNORM2};
use super::ops::{norm, sum, vdot};
use super::{Factor, Lattice, LatticeMut, Like, SiteIn};
pub use crate::backend::Deferred;
use crate::error::Result;
use crate::work::Totals;

/// Starts [`Lattice::sum_d`].
pub fn sum_d<L: Lattice>(x: &L) -> Result<Deferred<SiteIn<L, f64>, L::Backend>> {
    let pending = sum::start(x, None, Some(Precision::F64))?;
    Ok(Deferred::fallible(x.backend(), pending, Totals::site))
}

/// Starts [`Lattice::norm2`].
pub fn norm2<L: Lattice>(x: &L) -> Result<Deferred<f64, L::Backend>> {
    Ok(Deferred::new(x.backend(), norm::start(x, |call| call)?, first))
}

/// Starts [`Lattice::inner_product`].
pub fn inner_product<L: Lattice>(
    x: &L,
    y: &impl Like<L>,
) -> Result<Deferred<Complex64, L::Backend>> {
    let pending = inner_product::start::<BOTH_PARTS, _, _>(x, y, |call| call)?;
    Ok(Deferred::new(x.backend(), pending, |totals| totals.complex(0)))
}

/// Starts [`Lattice::inner_product_re`].
pub fn inner_product_re<L: Lattice>(x: &L, y: &impl Like<L>) -> Result<Deferred<f64, L::Backend>> {
    let pending = inner_product::start::<REAL_PART, _, _>(x, y, |call| call)?;
    Ok(Deferred::new(x.backend(), pending, first))
}

/// Starts [`Lattice::inner_product_norm2`].
pub fn inner_product_norm2<L: Lattice>(
    x: &L,
    y: &impl Like<L>,
) -> Result<Deferred<(Complex64, f64), L::Backend>> {
    let pending = inner_product::start::<WITH_NORM, _, _>(x, y, |call| call)?;
    Ok(Deferred::new(x.backend(), pending, |totals| (totals.complex(0), totals.double(2))))
}

/// Starts [`Lattice::vdot`].
pub fn vdot<L: Lattice>(x: &L, y: &impl Like<L>) -> Result<Deferred<Complex64, L::Backend>> {
    let pending = vdot::start(x, y, Some(Precision::F64))?;
    Ok(Deferred::new(x.backend(), pending, |totals| totals.complex(0)))
}

/// Starts [`Lattice::vnorm2`].
pub fn vnorm2<L: Lattice>(x: &L) -> Result<Deferred<f64, L::Backend>> {
    Ok(Deferred::new(x.backend(), vdot::start_norm2(x, Some(Precision::F64))?, first))
}

/// Starts [`LatticeMut::axpy_vnorm2`] on `y`.
pub fn axpy_vnorm2<L: LatticeMut>(
    y: &mut L,
    a: impl Factor<L::Backend>,
    x: &impl Like<L>,
) -> Result<Deferred<f64, L::Backend>> {
    let pending = update::axpby::<VNORM2, _, _, _, _>(y, (&a, x, &One), Some(Precision::F64))?;
    Ok(Deferred::new(x.backend(), pending, first))
}

/// Starts [`LatticeMut::axpy_norm2`] on `y`.
pub fn axpy_norm2<L: LatticeMut>(
    y: &mut L,
    a: impl Factor<L::Backend>,
    x: &impl Like<L>,
) -> Result<Deferred<f64, L::Backend>> {
    let pending = update::axpby::<NORM2, _, _, _, _>(y, (&a, x, &One), Some(Precision::F64))?;
    Ok(Deferred::new(x.backend(), pending, first))
}

/// Starts [`LatticeMut::axpby_norm2`] on `y`.
pub fn axpby_norm2<L: LatticeMut>(
    y: &mut L,
    a: impl Factor<L::Backend>,
    x: &impl Like<L>,
    b: impl Factor<L::Backend>,
) -> Result<Deferred<f64, L::Backend>> {
    let pending = update::axpby::<NORM2, _, _, _, _>(y, (&a, x, &b), Some(Precision::F64))?;
    Ok(Deferred::new(x.backend(), pending, first))
}

/// Starts [`cg_update`](crate::cg_update).
pub fn cg_update<L: LatticeMut>(
    alpha: impl Factor<L::Backend>,
    x: &mut L,
    p: &impl Like<L>,
    r: &mut (impl LatticeMut + Like<L>),
    q: &impl Like<L>,
) -> Result<Deferred<f64, L::Backend>> {
    let pending = update::conjugate_gradient(&alpha, (x, p), (r, q), Some(Precision::F64))?;
    Ok(Deferred::new(p.backend(), pending, first))
}

fn first(totals: &Totals) -> f64 {
    totals.double(0)
}
