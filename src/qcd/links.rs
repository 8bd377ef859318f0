//! What can be told from single links.

use latsum_lattice::{Algebra, ColourMatrix, Complex, Links, Number, Real, site_helper};

use super::link_sizes::terms;
use super::{DIRECTIONS, Gauge, LinkSizes, gauge, mean};
use crate::backend::Backend;
use crate::base::{ExactSum, inlined};
use crate::error::Result;
use crate::field::Lattice;
use crate::site_fn;

/// The mean of Re tr U / N over all 4V links.
pub fn link_trace<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<f64> {
    let sums = gauge(u)?.exact_sum()?;
    let diagonals = (0..DIRECTIONS * COLOURS).map(|row| &sums[2 * (row * COLOURS + row % COLOURS)]);
    Ok(mean(diagonals.sum::<ExactSum>().to_f64(), DIRECTIONS * COLOURS * u.geometry().volume()))
}

/// How far the links are from unitary. A link's size is the largest |entry| of U U† − 1.
pub fn unitarity_violation<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<LinkSizes> {
    violations(&gauge(u)?)
}

fn violations<T: Real, const COLOURS: usize, B: Backend>(
    u: &Gauge<'_, T, COLOURS, B>,
) -> Result<LinkSizes> {
    let sizes = site_fn!([u], terms(inlined!(|mu| squared_violation(&u[mu]))));
    Ok(LinkSizes::of(sizes.named("unitarity_violation").run()?, u.geometry()))
}

site_helper! {
    fn squared_violation<N: Number, const COLOURS: usize>(link: &ColourMatrix<N, COLOURS>) -> N {
        let excess = *link * link.adjoint() - ColourMatrix::identity();
        let mut largest = N::constant(0.0);
        for entry in excess.as_flattened() {
            largest = largest.max(entry.norm2());
        }
        largest
    }
}

/// How far the links are from special. A link's size is |det U − 1|.
pub(crate) fn determinant_violation<T: Real, B: Backend>(
    u: &Gauge<'_, T, 3, B>,
) -> Result<LinkSizes> {
    let u = &gauge(u)?;
    let sizes = site_fn!([u], terms(inlined!(|mu| squared_distance_of_determinant(&u[mu]))));
    Ok(LinkSizes::of(sizes.run()?, u.geometry()))
}

site_helper! {
    fn squared_distance_of_determinant<N: Number>(link: &ColourMatrix<N>) -> N {
        let mut excess = Complex::new(N::constant(-1.0), N::constant(0.0));
        for k in 0..3 {
            let (i, j) = ((k + 1) % 3, (k + 2) % 3);
            excess += link[0][k] * (link[1][i] * link[2][j] - link[1][j] * link[2][i]);
        }
        excess.norm2()
    }
}

/// The site and the direction of the first link that holds an infinity or a NaN.
pub(crate) fn first_non_finite_link<T: Real, B: Backend>(
    u: &Gauge<'_, T, 3, B>,
) -> Result<Option<(Vec<usize>, usize)>> {
    let u = &gauge(u)?;
    // Zero times a finite number is zero, and times any other is NaN.
    let sizes = site_fn!([u], terms(inlined!(|mu| (u[mu] * 0.0).norm2())));
    let LinkSizes { largest, coordinates, direction, .. } =
        LinkSizes::of(sizes.run()?, u.geometry());
    Ok(largest.is_nan().then_some((coordinates, direction)))
}
