//! The contract in plain scalar code, on lists of reals.

use latsum::{Complex64, Lattice, Real, Site};

use crate::support::oracle::TrueSum;

/// A field on the host, widened to f64.
pub(super) struct Plain {
    /// The coordinates and the reals of each site, with x running fastest.
    pub(super) sites: Vec<(Vec<usize>, Vec<f64>)>,
}

impl Plain {
    pub(super) fn of(field: &impl Lattice) -> Self {
        let site = |(index, site): (usize, &_)| {
            (field.geometry().coordinates(index).unwrap(), widened(&Site::to_reals(site)))
        };
        let sites = field.to_field().unwrap().to_sites().unwrap();
        Self { sites: sites.iter().enumerate().map(site).collect() }
    }

    pub(super) fn reals(&self) -> Vec<f64> {
        self.sites.iter().flat_map(|(_, reals)| reals.clone()).collect()
    }

    pub(super) fn slice(&self, axis: usize, coordinate: usize) -> Self {
        Self { sites: self.sites.iter().filter(|(x, _)| x[axis] == coordinate).cloned().collect() }
    }

    /// The rounded sum of a function of each site.
    pub(super) fn sum(&self, term: impl Fn(&[usize], &[f64]) -> f64) -> f64 {
        TrueSum::of(self.sites.iter().map(|(x, reals)| term(x, reals))).rounded::<f64>()
    }

    /// The real and the imaginary part.
    pub(super) fn inner_product(&self, other: &Self, is_complex: bool) -> [TrueSum; 2] {
        let pairs = || self.sites.iter().zip(&other.sites);
        [0, 1].map(|part| TrueSum::of(pairs().map(|(a, b)| chains(&a.1, &b.1, is_complex)[part])))
    }
}

pub(super) fn chains(a: &[f64], b: &[f64], is_complex: bool) -> [f64; 2] {
    let [mut rr, mut ii, mut ri, mut ir] = [0.0; 4];
    let parts = 1 + usize::from(is_complex);
    for (a, b) in a.chunks(parts).zip(b.chunks(parts)) {
        rr = a[0].mul_add(b[0], rr);
        if is_complex {
            ii = a[1].mul_add(b[1], ii);
            ri = a[0].mul_add(b[1], ri);
            ir = a[1].mul_add(b[0], ir);
        }
    }
    [rr + ii, ri - ir]
}

pub(super) fn widened<T: Real>(reals: &[T]) -> Vec<f64> {
    reals.iter().map(|&real| real.into()).collect()
}

pub(super) fn parts(numbers: &[Complex64]) -> Vec<f64> {
    numbers.iter().flat_map(|number| [number.re, number.im]).collect()
}

/// A stored NaN may have any sign and payload.
pub(super) fn with_one_nan(reals: &[f64]) -> Vec<f64> {
    reals.iter().map(|&real| if real.is_nan() { f64::NAN } else { real }).collect()
}

/// The real and the imaginary part of the true dot product.
pub(super) fn vdot(x: &[f64], y: &[f64], is_complex: bool) -> [TrueSum; 2] {
    let entries = x.chunks(2).zip(y.chunks(2)).filter(|_| is_complex);
    [
        TrueSum::of_products(x.iter().zip(y).map(|(&x, &y)| [x, y])),
        TrueSum::of_products(entries.flat_map(|(x, y)| [[x[0], y[1]], [-x[1], y[0]]])),
    ]
}
