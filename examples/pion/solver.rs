//! Conjugate gradients on the normal equations, with three ways to speed them up.

use anyhow::{Result, bail};
use latsum::{Arithmetic, Backend, Lattice, LatticeMut, Parity, deferred, site_fn};

use crate::deflation::Deflation;
use crate::dirac::{self, Operator, Wilson};
use crate::hopping::Fermion;

const TOLERANCE: f64 = 1e-12;
const INNER_TOLERANCE: f64 = 1e-5;
const MAX_ITERATIONS: usize = 10_000;

/// The squared norm of the residual after each iteration.
pub(crate) type History = Vec<f64>;

type LowModes<T, B> = Option<Deflation<T, B>>;

pub(crate) struct Solver<B: Backend> {
    pub(crate) double: Wilson<f64, B>,
    /// The same operator, for inner iterations in f32.
    pub(crate) single: Option<Wilson<f32, B>>,
    pub(crate) even_odd: bool,
    /// Only the operator that CG runs on has one.
    pub(crate) deflations: (LowModes<f64, B>, LowModes<f32, B>),
}

impl<B: Backend> Solver<B> {
    /// Deflates this many low modes from now on.
    pub(crate) fn deflate(&mut self, count: usize) -> Result<()> {
        let whole = dirac::zeros(&self.double.u)?;
        let shape =
            if self.even_odd { whole.pick_checkerboard(Parity::Odd)? } else { whole }.shape();
        match &self.single {
            Some(single) => self.deflations.1 = Some(Deflation::new(single, &shape, count)?),
            None => self.deflations.0 = Some(Deflation::new(&self.double, &shape, count)?),
        }
        Ok(())
    }

    /// Solves M x = η.
    pub(crate) fn solve(
        &self,
        eta: &Fermion<f64, B>,
        history: &mut History,
    ) -> Result<Fermion<f64, B>> {
        if !self.even_odd {
            return self.solve_normal_equations(eta, history);
        }
        let (wilson, d) = (&self.double, self.double.diagonal);
        let (eta_even, eta_odd) =
            (eta.pick_checkerboard(Parity::Even)?, eta.pick_checkerboard(Parity::Odd)?);

        // Eliminating the even sites leaves a system on the odd ones.
        let mut source = eta_odd.zeros_like()?;
        wilson.hop_and_add(&mut source, (1.0, &eta_odd), (0.5 / d, &eta_even), false)?;
        let x_odd = self.solve_normal_equations(&source, history)?;

        let (mut x, mut x_even) = (eta.zeros_like()?, eta_even.zeros_like()?);
        wilson.hop_and_add(&mut x_even, (1.0 / d, &eta_even), (0.5 / d, &x_odd), false)?;
        x.set_checkerboard(&x_even)?;
        x.set_checkerboard(&x_odd)?;
        Ok(x)
    }

    /// Solves A†A x = A†η.
    fn solve_normal_equations(
        &self,
        eta: &Fermion<f64, B>,
        history: &mut History,
    ) -> Result<Fermion<f64, B>> {
        let (mut a, mut b) = (Operator::new(&self.double, eta)?, eta.zeros_like()?);
        a.apply(&mut b, eta, true)?;
        let target = TOLERANCE * TOLERANCE * b.norm2()?;
        let Some(single) = &self.single else {
            return conjugate_gradients(
                (&self.double, self.deflations.0.as_ref()),
                &b,
                target,
                history,
            );
        };

        // Each round corrects x by a rough solve in f32, and takes the true residual in f64.
        let (mut x, mut ax, mut r) = (b.zeros_like()?, b.zeros_like()?, b.to_field()?);
        let mut residual = b.norm2()?;
        while !has_converged(residual, target, history)? {
            let rough = INNER_TOLERANCE * INNER_TOLERANCE * residual;
            let rough = rough.max(target / 4.0);
            let single = (single, self.deflations.1.as_ref());
            x.axpy(1.0, &conjugate_gradients(single, &r.to_precision()?, rough, history)?)?;
            a.apply(&mut ax, &x, false)?;
            a.apply(&mut r, &ax, true)?;
            residual = r.axpby_norm2(1.0, &b, -1.0)?;
        }
        Ok(x)
    }
}

/// Solves A†A x = b, until |r|² ≤ `target`. On a GPU, α and β never leave the device.
pub(crate) fn conjugate_gradients<T: Arithmetic, B: Backend>(
    (wilson, deflation): (&Wilson<T, B>, Option<&Deflation<T, B>>),
    b: &Fermion<T, B>,
    target: f64,
    history: &mut History,
) -> Result<Fermion<T, B>> {
    let mut a = Operator::new(wilson, b)?;
    let (mut x, mut r) = (b.zeros_like()?, b.to_field()?);
    deflation.map(|deflation| deflation.start(&mut x, &mut r)).transpose()?;
    let (mut p, mut ap, mut q) = (r.to_field()?, b.zeros_like()?, b.zeros_like()?);
    let mut rr = deferred::norm2(&r)?;
    loop {
        deflation.map(|deflation| deflation.correct(&mut p, &r)).transpose()?;
        a.apply(&mut ap, &p, false)?;
        a.apply(&mut q, &ap, true)?;
        let pq = deferred::inner_product_re(&p, &q)?;
        let alpha = site_fn!([rr = &rr, pq = &pq], rr / pq).defer()?;
        let next = deferred::cg_update(&alpha, &mut x, &p, &mut r, &q)?;
        let beta = site_fn!([next = &next, rr = &rr], next / rr).defer()?;
        p.axpby(1.0, &r, &beta)?;

        rr = next;
        let residual = rr.wait()?;
        history.push(residual);
        if has_converged(residual, target, history)? {
            return Ok(x);
        }
    }
}

fn has_converged(residual: f64, target: f64, history: &History) -> Result<bool> {
    let iterations = history.len();
    if !residual.is_finite() || iterations >= MAX_ITERATIONS {
        bail!("CG does not converge: |r|² is {residual:e} after {iterations} iterations");
    }
    Ok(residual <= target)
}
