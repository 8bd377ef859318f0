//! Keeps CG's directions conjugate to a space of low modes, which so no longer slow it down.

use anyhow::{Result, ensure};
use latsum::{
    Arithmetic, Backend, Complex64, Lattice, LatticeMut, Shape, basis, block_inner_product,
};

use crate::dirac::{Operator, Wilson};
use crate::hopping::Fermion;
use crate::solver::{History, conjugate_gradients};

/// Each round of inverse iteration solves this roughly.
const ROUNDS: usize = 4;
const TOLERANCE: f64 = 1e-2;

/// A basis W of the space, with W† A†A W = 1.
pub(crate) struct Deflation<T: Arithmetic, B: Backend> {
    modes: Vec<Fermion<T, B>>,
    /// W − A†A W.
    remainders: Vec<Fermion<T, B>>,
}

impl<T: Arithmetic, B: Backend> Deflation<T, B> {
    /// Finds about the lowest `count` modes of A†A, on fields of this shape.
    pub(crate) fn new(wilson: &Wilson<T, B>, shape: &Shape, count: usize) -> Result<Self> {
        let random =
            |seed| Fermion::<T, B>::gaussian(wilson.u.backend(), shape.clone(), seed as u64);
        let mut between = random(0)?;
        let dimension = 12 * between.geometry().volume();
        ensure!(
            count <= dimension / 2,
            "{count} modes are too many for a space of dimension {dimension}"
        );
        let all = || (0..count).map(random).collect::<Result<Vec<_>, _>>();
        let (mut a, mut modes, mut images) = (Operator::new(wilson, &between)?, all()?, all()?);
        for _ in 0..ROUNDS {
            for (mode, image) in modes.iter_mut().zip(&mut images) {
                let target = TOLERANCE * TOLERANCE * mode.norm2()?;
                *mode = conjugate_gradients((wilson, None), mode, target, &mut History::new())?;
                a.apply(&mut between, mode, false)?;
                a.apply(image, &between, true)?;
            }
            let q = orthonormal_rows(&block_inner_product(&modes, &images)?)?;
            basis::rotate(&mut modes, &q)?;
            basis::rotate(&mut images, &q)?;
        }
        images.iter_mut().zip(&modes).try_for_each(|(image, mode)| image.axpby(1.0, mode, -1.0))?;
        Ok(Self { modes, remainders: images })
    }

    /// Solves within the space, from x = 0 and r = b.
    pub(crate) fn start(&self, x: &mut Fermion<T, B>, r: &mut Fermion<T, B>) -> Result<()> {
        let parts = block_inner_product(&self.modes, &[&*r])?.concat();
        basis::axpy(x, &parts, &self.modes)?;
        basis::axpy(r, &parts, &self.remainders)?;
        Ok(r.axpy(-1.0, x)?)
    }

    /// Takes the space out of a direction that r has just been added to. The part W W† r is zero but for
    /// rounding, which it keeps from piling up.
    pub(crate) fn correct(&self, p: &mut Fermion<T, B>, r: &Fermion<T, B>) -> Result<()> {
        Ok(basis::axpy(p, &block_inner_product(&self.remainders, &[r])?.concat(), &self.modes)?)
    }
}

/// Gram–Schmidt on the coefficients of vectors that have these inner products.
fn orthonormal_rows(products: &[Vec<Complex64>]) -> Result<Vec<Vec<Complex64>>> {
    let dot = |a: &[Complex64], b: &[Complex64]| -> Complex64 {
        a.iter().zip(b).map(|(a, b)| a.conj() * b).sum()
    };
    let image = |b: &[Complex64]| -> Vec<Complex64> {
        products.iter().map(|row| row.iter().zip(b).map(|(g, b)| g * b).sum()).collect()
    };
    let (mut rows, mut images) = (Vec::<Vec<_>>::new(), Vec::<Vec<_>>::new());
    for number in 0..products.len() {
        let mut row: Vec<_> = (0..products.len()).map(|k| f64::from(k == number).into()).collect();
        for (earlier, image) in rows.iter().zip(&images) {
            let overlap = dot(image, &row);
            row.iter_mut().zip(earlier).for_each(|(own, earlier)| *own -= overlap * earlier);
        }
        let norm2 = dot(&row, &image(&row)).re;
        ensure!(norm2 > 0.0, "low mode {number} depends on those before it: deflate fewer");
        row.iter_mut().for_each(|own| *own /= norm2.sqrt());
        images.push(image(&row));
        rows.push(row);
    }
    Ok(rows)
}
