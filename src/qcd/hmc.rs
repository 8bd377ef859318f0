//! Diagnostics of Hybrid Monte Carlo.

use latsum_lattice::{Links, Number, Real};

use super::link_sizes::terms;
use super::{Average, Gauge, LinkSizes, average};
use crate::base::{ExactSum, inlined, with_default_float_mode};
use crate::error::Result;
use crate::field::{Lattice, View};
use crate::site_fn;

/// The site functions here take this one type, so that each is compiled once whoever owns the field.
fn gauge<L: Lattice>(links: &L) -> Result<View<'_, L::Site, L::Backend>> {
    Gauge::of(links).map(|_| links.view().global())
}

/// Σ tr P†P over all links.
///
/// With P = i p_a T_a and tr T_a T_b = δ_ab / 2, this is ½ Σ p_a². So the p_a of a heat bath have
/// variance 1, the mean is (N² − 1) / 2 for each link, and the links move by dU/dτ = P U. Hermitian
/// momenta, without the i, give the same.
pub fn kinetic_energy<T: Real, const COLOURS: usize>(
    momenta: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<f64> {
    gauge(momenta)?.norm2()
}

/// [`kinetic_energy`], before the rounding of its sum over sites.
pub fn exact_kinetic_energy<T: Real, const COLOURS: usize>(
    momenta: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<ExactSum> {
    gauge(momenta)?.exact_norm2()
}

/// ΔH = `new − old`, rounded once. However large H is, the subtraction loses nothing.
///
/// ```
/// # use latsum::*;
/// # let (cpu, geometry) = (Cpu::new(), Geometry::new([4; 4])?);
/// # let u = Field::<Links<f64>, _>::gaussian(&cpu, &geometry, 1)?;
/// # let mut p = Field::<Links<f64>, _>::gaussian(&cpu, &geometry, 2)?;
/// # p.poke([0; 4], &Links::default())?;
/// let old = qcd::exact_kinetic_energy(&p)? + qcd::exact_wilson_action(&u, 6.0)?;
///
/// let mut nudged = Links::default();
/// nudged[0][0][0].im = 1e-10;
/// p.poke([0; 4], &nudged)?;
///
/// let new = qcd::exact_kinetic_energy(&p)? + qcd::exact_wilson_action(&u, 6.0)?;
/// assert_eq!(qcd::delta_h(&old, &new), 1e-10 * 1e-10);
/// # Ok::<(), Error>(())
/// ```
pub fn delta_h(old: &ExactSum, new: &ExactSum) -> f64 {
    (new.clone() - old).to_f64()
}

/// The mean and the largest force. A link's size is √(2 tr F†F), which is the length of the vector
/// f_a if F = i f_a T_a, as for the [momenta](kinetic_energy).
pub fn force_sizes<T: Real, const COLOURS: usize>(
    force: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<LinkSizes> {
    let force = &gauge(force)?;
    let sizes = site_fn!([force], terms(inlined!(|mu| 2.0 * force[mu].norm2())));
    Ok(LinkSizes::of(sizes.named("force_sizes").run()?, force.geometry()))
}

/// How far a trajectory that was run forwards and then backwards ends from its start. A link's size
/// is √(tr D†D), where D is the difference. It serves for links and for momenta.
pub fn reversibility_violation<T: Real, const COLOURS: usize, L>(
    start: &L,
    returned: &impl Lattice<Site = L::Site, Backend = L::Backend>,
) -> Result<LinkSizes>
where
    L: Lattice<Site = Links<T, COLOURS>>,
{
    let (start, returned) = (&gauge(start)?, &returned.view().global());
    let sizes =
        site_fn!([start, returned], terms(inlined!(|mu| (returned[mu] - start[mu]).norm2())));
    Ok(LinkSizes::of(sizes.named("reversibility_violation").run()?, start.geometry()))
}

/// The share of the trajectories that were accepted.
pub fn acceptance_rate(accepted: &[bool]) -> Result<Average> {
    average(&accepted.iter().map(|&accepted| accepted.into()).collect::<Vec<_>>())
}

/// ⟨exp(−ΔH)⟩, which is 1 in equilibrium. Give the ΔH of rejected trajectories too.
pub fn mean_exp_minus_delta_h(delta_h: &[f64]) -> Result<Average> {
    let weights = || delta_h.iter().map(|&delta_h| Number::exp(-delta_h)).collect::<Vec<_>>();
    average(&with_default_float_mode(weights))
}
