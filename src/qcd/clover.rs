//! What is made of the clover field strength.

use std::f64::consts::PI;

use latsum_lattice::{ColourMatrix, Links, Number, Real, site_helper};

use super::{Gauge, gauge, mean};
use crate::backend::Backend;
use crate::base::{ExactSum, with_default_float_mode};
use crate::error::Result;
use crate::field::Lattice;
use crate::site_fn;
use crate::site_function::{Key, Neighbours, Stencil};

/// Each plane with its dual. A pass for each pair keeps the kernels quick to compile.
const DUAL_PLANES: [[(usize, usize); 2]; 3] =
    [[(1, 2), (3, 0)], [(2, 0), (3, 1)], [(0, 1), (3, 2)]];

/// Observables of the field strength F_μν = (Q_μν − Q_μν†) / 8, where Q_μν(x) is the sum of the four
/// plaquettes that start and end at x. As in Grid, F keeps its trace. The links are not smeared.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clover {
    /// Σ_x Re tr [F_yz F_tx + F_zx F_ty + F_xy F_tz] / 4π².
    pub topological_charge: f64,
    /// −Σ_x Σ_(μ<ν) Re tr F_μν² / V.
    pub energy_density: f64,
}

/// The topological charge and the energy density.
pub fn clover<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<Clover> {
    let [charge, energy] = sums(&gauge(u)?)?.map(|sum| sum.to_f64());
    Ok(Clover {
        topological_charge: with_default_float_mode(|| charge / (4.0 * PI * PI)),
        energy_density: mean(energy, u.geometry().volume()),
    })
}

fn sums<T: Real, const COLOURS: usize, B: Backend>(
    u: &Gauge<'_, T, COLOURS, B>,
) -> Result<[ExactSum; 2]> {
    let mut totals = [ExactSum::new(), ExactSum::new()];
    for planes in DUAL_PLANES {
        let pair = site_fn!([u = Neighbours(u), planes = Key(planes)], {
            let (f, dual) = (field_strength(u, planes[0]), field_strength(u, planes[1]));
            // F† = −F, so Re tr F G = −⟨F, G⟩.
            [-f.inner_product_re(dual), f.norm2() + dual.norm2()]
        });
        totals
            .iter_mut()
            .zip(pair.named("clover").run_exact()?)
            .for_each(|(total, sum)| *total += sum);
    }
    Ok(totals)
}

site_helper! {
    fn field_strength<N: Number, const COLOURS: usize>(
        u: impl Stencil<Links<N, COLOURS>>,
        plane: (usize, usize),
    ) -> ColourMatrix<N, COLOURS> {
        let (mu, nu) = plane;
        let (along, behind) = (u.element(mu), u.shift(mu, -1));
        // Leaves that share a link along μ are added before that link is multiplied in. The lower
        // ones are taken backwards, which changes only their sign in Q − Q†.
        let ahead = along.get() * staple_difference(u, mu, nu);
        let leaves = ahead + staple_difference(behind, mu, nu) * behind.element(mu).get();
        (leaves - leaves.adjoint()) * 0.125
    }

    /// The path from x + μ to x through x + ν, less that through x − ν.
    fn staple_difference<N: Number, const COLOURS: usize>(
        u: impl Stencil<Links<N, COLOURS>>,
        mu: usize,
        nu: usize,
    ) -> ColourMatrix<N, COLOURS> {
        let (along, across) = (u.element(mu), u.element(nu));
        let above = across.get() * along.shift(nu, 1).get();
        let upper = across.shift(mu, 1).get() * above.adjoint();
        let (along, across) = (along.shift(nu, -1), across.shift(nu, -1));
        upper - (along.get() * across.shift(mu, 1).get()).adjoint() * across.get()
    }
}
