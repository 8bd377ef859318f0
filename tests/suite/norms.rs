//! `norm2`.

use latsum::{Backend, Complex, Field, Geometry, Lattice, Site, site_struct};
use proptest::prelude::*;

use super::{line, shape, shapes};
use crate::support::numbers::{assert_same_bits, check, kinds, numbers};
use crate::support::oracle::TrueSum;

/// The contract, in plain scalar code.
fn expected_norm<S: Site>(sites: &[S], is_imaginary: impl Fn(usize) -> bool) -> TrueSum {
    TrueSum::of(sites.iter().map(|site| {
        let mut chains = [0.0; 2];
        for (k, real) in site.to_reals().into_iter().enumerate() {
            let (x, chain): (f64, _) = (real.into(), &mut chains[usize::from(is_imaginary(k))]);
            *chain = x.mul_add(x, *chain);
        }
        chains[0] + chains[1]
    }))
}

fn compare<S: Site>(field: Field<S, impl Backend>, is_imaginary: impl Fn(usize) -> bool) {
    let expected = expected_norm(&field.to_sites().unwrap(), is_imaginary);
    assert_same_bits(&[field.norm2().unwrap()], &[expected.rounded::<f64>()], &field);
    expected.assert_is(&field.exact_norm2().unwrap().to_bytes());
}

pub(crate) fn norms_follow_the_documented_chains(backend: &impl Backend) {
    check(
        30,
        (shapes(), 1..14_usize, kinds(), any::<u64>()),
        |((geometry, lanes), len, kind, seed)| {
            let (shape, count) = (shape(&geometry, &lanes, len), geometry.volume() * len);
            let doubles = numbers(kind, count, seed);
            compare(
                Field::<Vec<f64>, _>::from_reals(backend, shape.clone(), &doubles).unwrap(),
                |_| false,
            );
            let singles = numbers(kind, 2 * count, seed);
            let field =
                Field::<Vec<Complex<f32>>, _>::from_reals(backend, shape, &singles).unwrap();
            compare(field, |k| k % 2 == 1);
        },
    );
    let long = Geometry::new([16, 16, 16, 17]).unwrap();
    compare(Field::<[Complex<f64>; 3], _>::gaussian(backend, long, 1).unwrap(), |k| k % 2 == 1);
}

pub(crate) fn single_precision_is_squared_in_double(backend: &impl Backend) {
    assert_eq!(line(backend, &[0.0_f32, 4097.0, 0.0]).norm2().unwrap(), 16_785_409.0);
}

site_struct! {
    struct Cell<T> {
        density: T,
        phases: [Complex<T>; 2],
        current: [T; 2],
    }
}

pub(crate) fn a_struct_chains_its_real_and_imaginary_parts_apart(backend: &impl Backend) {
    // On a single site, the rounding of the sum cannot hide a wrong chain.
    for seed in 0..20 {
        let field =
            Field::<[Cell<f64>; 2], _>::gaussian(backend, Geometry::new([1]).unwrap(), seed);
        compare(field.unwrap(), |k| matches!(k % 7, 2 | 4));
    }
}
