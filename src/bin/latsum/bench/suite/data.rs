//! The fields that are measured.

use anyhow::Result;
use latsum::{Backend, Field, Geometry, Precision, Real};

const TIME_EXTENT: usize = 64;

/// It is shown at the end of a row's name.
#[derive(Clone, Copy, derive_more::Display)]
pub(super) enum Data {
    #[display("")]
    Gaussian,
    /// Falls over 60 decades in t, or 30 in f32, as a propagator does.
    #[display(", decaying")]
    Decaying,
    /// Any finite number, with all exponents equally likely: the worst case.
    #[display(", any exponent")]
    RandomExponents,
}

/// A lattice of at least this many sites, which splits into virtual nodes.
pub(super) fn geometry(sites: usize) -> Result<Geometry> {
    let z = sites.div_ceil(8 * 8 * TIME_EXTENT).next_multiple_of(2);
    Ok(Geometry::new([8, 8, z, TIME_EXTENT])?)
}

impl Data {
    pub(super) fn field<T: Real, const REALS: usize, B: Backend>(
        self,
        backend: &B,
        geometry: &Geometry,
    ) -> Result<Field<[T; REALS], B>> {
        let decades = if T::PRECISION == Precision::F32 { 30.0 } else { 60.0 };
        let scales: [f64; TIME_EXTENT] =
            std::array::from_fn(|t| 10_f64.powf(-decades * t as f64 / (TIME_EXTENT - 1) as f64));
        Ok(match self {
            Self::Gaussian => Field::gaussian(backend, geometry, 1)?,
            Self::Decaying => Field::from_fn(backend, geometry, |x| {
                noise(x)
                    .map(|word| T::from_f64(word as i64 as f64 / i64::MAX as f64 * scales[x[3]]))
            })?,
            Self::RandomExponents => Field::from_fn(backend, geometry, |x| noise(x).map(finite))?,
        })
    }
}

/// A word that needs to look random only to a summation.
pub(super) fn scrambled(number: usize) -> u64 {
    (0..3).fold(number as u64 + 1, |word, _| {
        let product = word.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        product ^ product >> 32
    })
}

fn noise<const WORDS: usize>(x: &[usize]) -> [u64; WORDS] {
    let site = (x[0] | x[1] << 3 | x[3] << 6 | x[2] << 12) * WORDS;
    std::array::from_fn(|k| scrambled(site + k))
}

fn finite<T: Real>(word: u64) -> T {
    let value = if T::PRECISION == Precision::F32 {
        f32::from_bits(word as u32).into()
    } else {
        f64::from_bits(word)
    };
    T::from_f64(if value.is_finite() { value } else { 1.0 })
}
