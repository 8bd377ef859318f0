//! Molecular dynamics with H = Σ tr P†P + β Σ (1 − Re tr plaquette / 3).

use std::f64::consts::FRAC_1_SQRT_2;

use latsum::qcd::{self, exponential, staples, to_algebra};
use latsum::{
    Backend, ExactSum, Field, Key, Lattice, LatticeMut, Links, Neighbours, Result, Seed, site_fn,
};

use crate::common::unitary::to_su3;

pub(crate) type Gauge<B> = Field<Links<f64>, B>;

/// The weight that gives the two-force integrator its smallest error (Omelyan, Mryglod and Folk).
const LAMBDA: f64 = 0.193_183_327_503_783_6;

/// A point in phase space.
pub(crate) struct State<B: Backend> {
    pub(crate) u: Gauge<B>,
    p: Gauge<B>,
    beta: f64,
}

impl<B: Backend> State<B> {
    /// These links, with momenta from the heat bath.
    pub(crate) fn new(u: &Gauge<B>, beta: f64, seed: Seed) -> Result<Self> {
        let mut p = Gauge::gaussian(u.backend(), u.shape(), seed)?;
        site_fn!([p = &mut p], {
            for mu in 0..4 {
                p.element(mu).set(to_algebra(p.element(mu).get()) * FRAC_1_SQRT_2);
            }
        })
        .run()?;
        Ok(Self { u: u.to_field()?, p, beta })
    }

    pub(crate) fn reversed(&self) -> Result<Self> {
        let mut p = self.p.to_field()?;
        p.scale(-1.0)?;
        Ok(Self { u: self.u.to_field()?, p, beta: self.beta })
    }

    pub(crate) fn energy(&self) -> Result<ExactSum> {
        Ok(qcd::exact_kinetic_energy(&self.p)? + qcd::exact_wilson_action(&self.u, self.beta)?)
    }

    /// Integrates over one unit of time, to second order. Gives the last force.
    pub(crate) fn evolve(&mut self, steps: u32) -> Result<Gauge<B>> {
        let (mut force, step) = (self.u.zeros_like()?, 1.0 / f64::from(steps));
        self.move_momenta(&mut force, LAMBDA * step)?;
        for left in (0..steps).rev() {
            self.move_links(0.5 * step)?;
            self.move_momenta(&mut force, (1.0 - 2.0 * LAMBDA) * step)?;
            self.move_links(0.5 * step)?;
            // This ends one step and begins the next.
            self.move_momenta(&mut force, if left > 0 { 2.0 } else { 1.0 } * LAMBDA * step)?;
        }
        Ok(force)
    }

    /// Removes the rounding errors that would add up over a chain.
    pub(crate) fn reunitarise(&mut self) -> Result<()> {
        site_fn!([u = &mut self.u], {
            for mu in 0..4 {
                u.element(mu).set(to_su3(u.element(mu).get()));
            }
        })
        .run()
    }

    fn move_links(&mut self, time: f64) -> Result<()> {
        site_fn!([u = &mut self.u, p = Neighbours(&self.p), time], {
            for mu in 0..4 {
                u.element(mu).set(exponential(p.element(mu).get() * time) * u.element(mu).get());
            }
        })
        .run()
    }

    fn move_momenta(&mut self, force: &mut Gauge<B>, time: f64) -> Result<()> {
        let factor = -self.beta / 6.0;
        // A pass for each direction keeps the kernels small.
        for mu in 0..4_usize {
            site_fn!([force = &mut *force, u = Neighbours(&self.u), mu = Key(mu), factor], {
                force.element(mu).set(to_algebra(u.element(mu).get() * staples(u, mu)) * factor);
            })
            .run()?;
        }
        self.p.axpy(time, force)
    }
}
