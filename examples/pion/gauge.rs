//! Preparing the gauge field.

use latsum::{Backend, ColourMatrix, Coordinates, Lattice, Result, Shape, site_fn};

use crate::common::unitary::to_su3;
use crate::hopping::Gauge;

/// Links that scatter around the unit matrix.
pub(crate) fn seeded<B: Backend>(backend: &B, shape: Shape) -> Result<Gauge<f64, B>> {
    let mut u = Gauge::gaussian(backend, shape, 2026)?;
    site_fn!([u = &mut u], {
        for mu in 0..4 {
            let link = u.element(mu);
            link.set(to_su3(ColourMatrix::identity() + 0.25 * link.get()));
        }
    })
    .run()?;
    Ok(u)
}

/// Fermions are antiperiodic in time, which is a sign on the links that close that direction.
pub(crate) fn make_antiperiodic<B: Backend>(u: &mut Gauge<f64, B>) -> Result<()> {
    let last = u.geometry().extents()[3] as f64 - 1.0;
    site_fn!([u, x = Coordinates, last], {
        let link = u.element(3);
        link.set(link.get() * x.along(3).equals(last).select(-1.0, 1.0));
    })
    .run()
}
