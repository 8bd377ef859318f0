//! The contract in plain scalar code, on lists of reals.

use latsum::{Complex64, Fingerprint, Lattice, Real, Site};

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

    /// What its sites add to a fingerprint, on a lattice with these extents and so many reals a site.
    pub(super) fn fingerprint(
        &self,
        extents: &[usize],
        reals: usize,
        has_origin: bool,
    ) -> Fingerprint {
        let mut shape = [reals as u64, extents.len() as u64];
        for &extent in extents {
            let [a, b, c, d] = philox(10, extent as u64, shape).map(u64::from);
            shape = [a | b << 32, c | d << 32];
        }
        let mut words = if has_origin { philox(0, 0, shape) } else { [0; 4] };
        for (x, values) in &self.sites {
            let site = x.iter().zip(extents).rev().fold(0, |index, (x, extent)| index * extent + x);
            for (component, value) in with_one_nan(values).into_iter().enumerate() {
                let term = philox(5, 0, [value.to_bits(), (site * reals + component) as u64]);
                words = std::array::from_fn(|k| words[k].wrapping_add(term[k]));
            }
        }
        Fingerprint::from_words(words)
    }

    /// The real and the imaginary part.
    pub(super) fn inner_product(&self, other: &Self, is_complex: bool) -> [TrueSum; 2] {
        let pairs = || self.sites.iter().zip(&other.sites);
        [0, 1].map(|part| TrueSum::of(pairs().map(|(a, b)| chains(&a.1, &b.1, is_complex)[part])))
    }
}

fn philox(rounds: usize, key: u64, [a, b]: [u64; 2]) -> [u32; 4] {
    let (mut x, mut key) =
        ([a, a >> 32, b, b >> 32].map(|word| word as u32), [key as u32, (key >> 32) as u32]);
    for _ in 0..rounds {
        let [p, q] = [u64::from(x[0]) * 0xd251_1f53, u64::from(x[2]) * 0xcd9e_8d57];
        x = [
            (q >> 32) as u32 ^ x[1] ^ key[0],
            q as u32,
            (p >> 32) as u32 ^ x[3] ^ key[1],
            p as u32,
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    x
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
