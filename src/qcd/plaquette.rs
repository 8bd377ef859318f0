//! The plaquette, and the action that is made of it.

use latsum_lattice::{Double, Links, Real};

use super::algebra::Around;
use super::matrices::Matrices;
use super::{Gauge, TIME, mean};
use crate::backend::Backend;
use crate::base::{ExactSum, inlined};
use crate::call::Operation;
use crate::error::Result;
use crate::field::Lattice;
use crate::work::{Totals, WordContext};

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
    Gauge::of(u)?.plaquette()
}

/// The mean plaquette of each time slice. A temporal plaquette counts for the earlier of its times.
pub fn plaquette_by_time<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<Vec<Plaquette>> {
    Gauge::of(u)?.plaquette_by_time()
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
    let u = Gauge::of(u)?;
    let mut call = u.stencil("wilson_action", &["u"]).rounded_to(None);
    call.pass([beta.to_bits()]);
    Ok(u.run::<Action>(call)?.exact.into_inner().remove(0))
}

#[doc(hidden)]
impl<B: Backend> Gauge<'_, B> {
    pub fn plaquette(&self) -> Result<Plaquette> {
        let totals = self.run::<Traces>(self.stencil("plaquette", &["u"]))?;
        Ok(Plaquette::of(&totals, 0, self.colours * self.geometry().volume()))
    }

    pub fn plaquette_by_time(&self) -> Result<Vec<Plaquette>> {
        let totals = self.run::<Traces>(self.stencil("plaquette", &["u"]).by_slice(TIME))?;
        let times = self.geometry().extents()[TIME];
        Ok((0..times)
            .map(|time| {
                Plaquette::of(&totals, time, self.colours * self.geometry().volume() / times)
            })
            .collect())
    }
}

impl Plaquette {
    fn of(totals: &Totals, slice: usize, rows: usize) -> Self {
        let [spatial, temporal] = [0, 1].map(|sum| totals.double(2 * slice + sum));
        let all = (ExactSum::from(spatial) + temporal).to_f64();
        let [spatial, temporal] = [spatial, temporal].map(|sum| mean(sum, 3 * rows));
        Self { all: mean(all, 6 * rows), spatial, temporal }
    }
}

struct Traces;

impl Operation for Traces {
    const SUMS: usize = 2;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let [spatial, temporal] = traces(&Matrices::new(site));
        site.contribute(0, spatial);
        site.contribute(1, temporal);
    }
}

/// Its argument is β.
struct Action;

impl Operation for Action {
    const SUMS: usize = 1;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let matrices = Matrices::new(site);
        let [spatial, temporal] = traces(&matrices);
        site.contribute(
            0,
            site.scalar(0.into()) * (6.0 - (spatial + temporal) / matrices.colours() as f64),
        );
    }
}

/// Re tr P, added over the spatial planes and over the temporal ones.
#[inline(always)]
fn traces<N: Double, C: WordContext<N>>(matrices: &Matrices<N, C>) -> [N; 2] {
    let (u, mut sums) = (matrices.field(0), [N::constant(0.0); 2]);
    let own = [u.link(0.into()), u.link(1.into()), u.link(2.into()), u.link(3.into())];
    for nu in 1..=TIME {
        for mu in 0..nu {
            sums[usize::from(nu == TIME)] += matrices.scope(inlined!(|| {
                let lower = own[mu] * u.moved(mu.into(), 1).link(nu.into());
                (own[nu] * u.moved(nu.into(), 1).link(mu.into())).dot_re(lower)
            }));
        }
    }
    sums
}
