//! Preparing the gauge field.

use latsum::{
    Algebra, Backend, ColourMatrix, Coordinates, Lattice, Matrix, Number, Result, Shape, Vector,
    site_fn, site_helper,
};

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

site_helper! {
    /// Gram-Schmidt on two rows. The third is the conjugate of their cross product.
    fn to_su3<N: Number>(matrix: ColourMatrix<N>) -> ColourMatrix<N> {
        let (a, b) = (Vector(matrix[0]), Vector(matrix[1]));
        let a = a / a.norm2().sqrt();
        let b = b - a.inner_product(b) * a;
        let b = b / b.norm2().sqrt();
        let mut c = a;
        for k in 0..3 {
            let (i, j) = ((k + 1) % 3, (k + 2) % 3);
            c[k] = (a[i] * b[j] - a[j] * b[i]).conj();
        }
        Matrix([a.0, b.0, c.0])
    }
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
