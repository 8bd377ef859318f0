//! Seeded fields.

use latsum::{Backend, Field, Geometry, Lattice, Precision, Real, Seed};
use latsum_lattice::random::{gaussian_pair, philox, uniform};
use proptest::prelude::*;

use super::{shape, shapes};
use crate::support::numbers::{assert_same_bits, check};

/// The definition in `docs/numerics.md`, one number at a time.
fn expected<T: Real>(
    [seed, stream, draw]: [u64; 3],
    geometry: &Geometry,
    reals: usize,
    pair: impl Fn([u64; 2]) -> [f64; 2],
) -> Vec<T> {
    let [key, mask] = philox(seed, [stream, draw]);
    let real =
        |site: usize, k: usize| pair(philox(key, [site as u64, (k / 2) as u64 ^ mask]))[k % 2];
    (0..geometry.volume() * reals).map(|n| T::from_f64(real(n / reals, n % reals))).collect()
}

pub(crate) fn random_fields_follow_the_scalar_definition(backend: &impl Backend) {
    check(12, (shapes(), 1..8_usize, any::<[u64; 3]>()), |((geometry, lanes), reals, name)| {
        let shape = shape(&geometry, &lanes, reals);
        let seed = Seed::new(name[0]).with_stream(name[1]).with_draw(name[2]);

        let field = Field::<Vec<f64>, _>::gaussian(backend, shape.clone(), seed).unwrap();
        let gaussian = expected::<f64>(name, &geometry, reals, gaussian_pair);
        assert_same_bits(&field.to_reals().unwrap(), &gaussian, &field);
        // A value written to the padding would show in the sum.
        let copy = Field::<Vec<f64>, _>::from_reals(backend, shape.clone(), &gaussian).unwrap();
        assert_eq!(field.exact_sum().unwrap(), copy.exact_sum().unwrap());

        let field = Field::<Vec<f32>, _>::uniform(backend, shape, seed).unwrap();
        let pair = |words: [u64; 2]| words.map(|word| uniform(word, Precision::F32));
        assert_same_bits(
            &field.to_reals().unwrap(),
            &expected::<f32>(name, &geometry, reals, pair),
            &field,
        );
    });
}

/// Users repeat runs from seeds, so these may never change.
pub(crate) fn random_fields_keep_their_bits(backend: &impl Backend) {
    let geometry = Geometry::new([8, 8, 8, 8]).unwrap();
    let gaussian = Field::<[f64; 2], _>::gaussian(backend, &geometry, 42).unwrap();
    let uniform = Field::<[f64; 2], _>::uniform(backend, &geometry, 42).unwrap();
    assert_eq!(gaussian.sum_d().unwrap(), [4.362099933432027, -11.34860553411201]);
    assert_eq!(uniform.sum_d().unwrap(), [2015.9478822390588, 2062.06021275666]);

    let single = Field::<[f32; 2], _>::gaussian(backend, &geometry, 42).unwrap();
    assert_eq!(
        single.to_reals().unwrap(),
        gaussian.to_precision::<f32>().unwrap().to_reals().unwrap()
    );
}

pub(crate) fn random_fields_have_the_right_moments(backend: &impl Backend) {
    let geometry = Geometry::new([16; 4]).unwrap();
    let within_five_sigma = |terms: Vec<f64>, mean: f64, variance: f64| {
        let (n, total) = (terms.len() as f64, terms.iter().sum::<f64>());
        assert!((total / n - mean).abs() < 5.0 * (variance / n).sqrt(), "{} for {mean}", total / n);
    };
    let draw = |seed: Seed| {
        Field::<[f64; 2], _>::gaussian(backend, &geometry, seed).unwrap().to_reals().unwrap()
    };
    let seed = Seed::new(7);
    let x = draw(seed);
    within_five_sigma(x.clone(), 0.0, 1.0);
    within_five_sigma(x.iter().map(|x| x.powi(2)).collect(), 1.0, 2.0);
    within_five_sigma(x.iter().map(|x| x.powi(4)).collect(), 3.0, 96.0);
    for other in
        [x[1..].to_vec(), x[2..].to_vec(), draw(seed.with_stream(1)), draw(seed.with_draw(1))]
    {
        within_five_sigma(x.iter().zip(other).map(|(x, y)| x * y).collect(), 0.0, 1.0);
    }
    let u = Field::<f64, _>::uniform(backend, &geometry, seed).unwrap().to_reals().unwrap();
    within_five_sigma(u.iter().map(|u| u * u).collect(), 1.0 / 3.0, 4.0 / 45.0);
    within_five_sigma(u, 0.5, 1.0 / 12.0);
}
