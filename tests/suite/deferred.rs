//! Results that are awaited later, or passed on.

use latsum::internal::{AnyFactor, Flat, Operator};
use latsum::{Backend, Complex, Field, Geometry, Lattice, LatticeMut, deferred, site_fn};

use super::line;

fn pair<B: Backend>(backend: &B) -> [Field<[Complex<f64>; 2], B>; 2] {
    [1, 2].map(|seed| Field::gaussian(backend, Geometry::new([8, 8, 4, 4]).unwrap(), seed).unwrap())
}

pub(crate) fn results_outlive_their_fields_and_come_in_any_order(backend: &impl Backend) {
    let mut field = line(backend, &[1.0; 64]);
    let start = |_| {
        let ones = line(backend, &[1.0; 64]);
        field.axpy(1.0, &ones).unwrap();
        drop(deferred::sum_d(&ones).unwrap());
        deferred::sum_d(&field).unwrap()
    };
    // More than one page of mailboxes.
    let results: Vec<_> = (0..200).map(start).collect();
    drop(field);
    for (k, result) in results.iter().enumerate().rev().chain(results.iter().enumerate()) {
        assert_eq!(result.wait().unwrap(), 64.0 * (k + 2) as f64);
    }
}

pub(crate) fn deferred_factors_have_the_bits_of_awaited_ones(backend: &impl Backend) {
    let ([x, mut y], [_, mut expected]) = (pair(backend), pair(backend));
    let (product, norm2) = (deferred::inner_product(&x, &y).unwrap(), deferred::norm2(&x).unwrap());
    let overlap = site_fn!([product = &product, norm2 = &norm2], -product / norm2).defer().unwrap();
    let rest = deferred::axpby_norm2(&mut y, &overlap, &x, &norm2).unwrap();
    // Their places on the device go to the next launches.
    drop((product, norm2, overlap));

    let (product, norm2) = x.inner_product_norm2(&expected).unwrap();
    assert_eq!(expected.axpby_norm2(-product / norm2, &x, norm2).unwrap(), rest.wait().unwrap());
    assert_eq!(y.to_sites().unwrap(), expected.to_sites().unwrap());
}

pub(crate) fn any_deferred_sum_feeds_a_site_function(backend: &impl Backend) {
    let [x, y] = pair(backend);
    let (sum, both) =
        (deferred::sum_d(&x).unwrap(), deferred::inner_product_norm2(&x, &y).unwrap());
    let nothing = deferred::norm2(&line::<f64, _>(backend, &[])).unwrap();
    let found =
        site_fn!([sum = &sum, both = &both, zero = &nothing], (sum[1] + both.0, both.1 + zero));
    let (product, norm2) = both.wait().unwrap();
    assert_eq!(found.run().unwrap(), (x.sum_d().unwrap()[1] + product.into(), norm2));
}

/// That is how the bindings pass them.
pub(crate) fn any_of_several_deferred_sums_is_a_factor<B: Backend>(backend: &B) {
    let ([x, y], flat) = (pair(backend), Flat::new(false));
    let (product, norm2) = x.inner_product_norm2(&y).unwrap();
    let sums = flat.inner_product_norm2(&x, &y).unwrap();
    let factor = |first, is_complex| AnyFactor {
        is_complex,
        value: 0.0.into(),
        deferred: Some((&sums, first)),
    };
    let compute =
        |a, operator, b| flat.compute(backend, (&a, operator, &b)).unwrap().wait().unwrap();
    assert_eq!(
        compute(factor(1, false), Operator::Divide, factor(2, false)).rounded(),
        [product.im / norm2]
    );
    let difference = compute(factor(2, false), Operator::Subtract, factor(0, true));
    assert_eq!(difference.rounded(), [norm2 - product.re, -product.im]);
}
