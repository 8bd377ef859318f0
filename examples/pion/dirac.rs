//! The Wilson operator M = d − H/2 with d = 4 + m, and its even-odd form.

use latsum::{Arithmetic, Backend, Key, Lattice, Neighbours, Parity, Result, site_fn};

use crate::hopping::{Fermion, Gauge, hop, hopping};

pub(crate) struct Wilson<T: Arithmetic, B: Backend> {
    pub(crate) u: Gauge<T, B>,
    pub(crate) diagonal: f64,
}

impl<T: Arithmetic, B: Backend> Wilson<T, B> {
    /// out = a χ + b Hψ.
    pub(crate) fn hop_and_add(
        &self,
        out: &mut Fermion<T, B>,
        (a, chi): (f64, &Fermion<T, B>),
        (b, psi): (f64, &Fermion<T, B>),
        dagger: bool,
    ) -> Result<()> {
        site_fn!(
            T,
            [out, a, chi, b, u = Neighbours(&self.u), psi = Neighbours(psi), dagger = Key(dagger)],
            out.set(a * chi + b * hopping(u, psi, dagger))
        )
        .run()
    }
}

/// The matrix A of the system that is solved, with the fields that it needs on the way.
///
/// On a whole lattice A is M. On the odd sites it is the Schur complement d − H H / 4d.
pub(crate) struct Operator<'a, T: Arithmetic, B: Backend> {
    wilson: &'a Wilson<T, B>,
    even: Option<Fermion<T, B>>,
}

impl<'a, T: Arithmetic, B: Backend> Operator<'a, T, B> {
    pub(crate) fn new(wilson: &'a Wilson<T, B>, acts_on: &Fermion<T, B>) -> Result<Self> {
        let even = match acts_on.geometry().parity() {
            Some(_) => Some(zeros(&wilson.u)?.pick_checkerboard(Parity::Even)?),
            None => None,
        };
        Ok(Self { wilson, even })
    }

    /// out = Aψ, or A†ψ.
    pub(crate) fn apply(
        &mut self,
        out: &mut Fermion<T, B>,
        psi: &Fermion<T, B>,
        dagger: bool,
    ) -> Result<()> {
        let d = self.wilson.diagonal;
        match &mut self.even {
            None => self.wilson.hop_and_add(out, (d, psi), (-0.5, psi), dagger),
            Some(even) => {
                hop(even, &self.wilson.u, psi, dagger)?;
                self.wilson.hop_and_add(out, (d, psi), (-0.25 / d, even), dagger)
            }
        }
    }
}

/// A fermion field in the lanes of the gauge field.
pub(crate) fn zeros<T: Arithmetic, B: Backend>(u: &Gauge<T, B>) -> Result<Fermion<T, B>> {
    Fermion::zeros(u.backend(), u.shape())
}
