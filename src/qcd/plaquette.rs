//! The plaquette, and the action that is made of it.

use latsum_lattice::{Algebra, Links, Number, Real, site_helper};

use super::{Gauge, TIME, gauge, mean};
use crate::backend::Backend;
use crate::base::ExactSum;
use crate::error::Result;
use crate::field::Lattice;
use crate::site_fn;
use crate::site_function::{Neighbours, SiteFn, Stencil};

/// Means of Re tr P / N, where P = U_μ(x) U_ν(x + μ) U_μ(x + ν)† U_ν(x)†. Unit links give 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Plaquette {
    /// Over all six planes.
    pub all: f64,
    /// Over xy, xz and yz.
    pub spatial: f64,
    /// Over xt, yt and zt.
    pub temporal: f64,
}

/// The mean plaquette.
pub fn plaquette<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<Plaquette> {
    let sums = traces(&gauge(u)?).run()?;
    Ok(Plaquette::of(sums, COLOURS * u.geometry().volume()))
}

/// The mean plaquette of each time slice. A temporal plaquette counts for the earlier of its times.
pub fn plaquette_by_time<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<Vec<Plaquette>> {
    let slices = traces(&gauge(u)?).run_by_slice(TIME)?;
    let rows = COLOURS * u.geometry().volume() / slices.len();
    Ok(slices.into_iter().map(|sums| Plaquette::of(sums, rows)).collect())
}

/// β Σ (1 − Re tr P / N), over all 6V plaquettes.
pub fn wilson_action<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
    beta: f64,
) -> Result<f64> {
    Ok(exact_wilson_action(u, beta)?.to_f64())
}

/// [`wilson_action`], before the rounding of its sum over sites.
pub fn exact_wilson_action<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
    beta: f64,
) -> Result<ExactSum> {
    Ok(action(&gauge(u)?, beta).run_exact()?.remove(0))
}

impl Plaquette {
    fn of([spatial, temporal]: [f64; 2], rows: usize) -> Self {
        let all = (ExactSum::from(spatial) + temporal).to_f64();
        let [spatial, temporal] = [spatial, temporal].map(|sum| mean(sum, 3 * rows));
        Self { all: mean(all, 6 * rows), spatial, temporal }
    }
}

fn traces<'a, T: Real, const COLOURS: usize, B: Backend>(
    u: &'a Gauge<'_, T, COLOURS, B>,
) -> SiteFn<'a, [f64; 2], B> {
    site_fn!([u = Neighbours(u)], site_traces(u)).named("plaquette")
}

fn action<'a, T: Real, const COLOURS: usize, B: Backend>(
    u: &'a Gauge<'_, T, COLOURS, B>,
    beta: f64,
) -> SiteFn<'a, f64, B> {
    site_fn!([u = Neighbours(u), beta], {
        let [spatial, temporal] = site_traces(u);
        beta * (6.0 - (spatial + temporal) / COLOURS as f64)
    })
    .named("wilson_action")
}

site_helper! {
    /// Re tr P, added over the spatial planes and over the temporal ones.
    fn site_traces<N: Number, const COLOURS: usize>(u: impl Stencil<Links<N, COLOURS>>) -> [N; 2] {
        let mut sums = [N::constant(0.0); 2];
        let own = [u.element(0).get(), u.element(1).get(), u.element(2).get(), u.element(3).get()];
        for nu in 1..=TIME {
            for mu in 0..nu {
                let lower = own[mu] * u.element(nu).shift(mu, 1).get();
                let upper = own[nu] * u.element(mu).shift(nu, 1).get();
                sums[usize::from(nu == TIME)] += upper.inner_product_re(lower);
            }
        }
        sums
    }
}
