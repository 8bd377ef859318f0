//! Reductions over each slice.

use std::f64::consts::TAU;

use latsum::{
    Backend, Complex, Complex64, Field, Geometry, Lanes, Lattice, Propagator, Shape, Site, site_fn,
};
use latsum_lattice::elementary::sin_cos_of_turns;

use super::reference::{Plain, parts};
use super::{assert_error, awkward_shapes, filled};
use crate::support::numbers::{Kind, assert_same_bits};

fn compare_sums(field: &impl Lattice) {
    let plain = Plain::of(field);
    for (axis, &extent) in field.geometry().extents().iter().enumerate() {
        let sums = field.slice_sum(axis).unwrap();
        assert_eq!(sums.len(), extent);
        for (coordinate, sum) in sums.iter().enumerate() {
            let slice = plain.slice(axis, coordinate);
            let expected: Vec<_> =
                (0..field.reals_per_site()).map(|k| slice.sum(|_, x| x[k])).collect();
            assert_same_bits(&sum.to_reals(), &expected, &(axis, coordinate, field.layout()));
        }
    }
}

pub(crate) fn slice_sums_equal_the_oracle(backend: &impl Backend) {
    let kinds = [Kind::Band(30), Kind::Decaying, Kind::Band(4000), Kind::NonFinite];
    for (shape, kind) in awkward_shapes(3).into_iter().zip(kinds.into_iter().cycle()) {
        compare_sums(&filled::<Vec<f64>, _>(backend, &shape, kind, 1));
    }
    for (extents, split, len) in [
        (&[64, 3][..], vec![64, 1], 2),
        (&[4, 6, 10], vec![2, 1, 2], 35),
        (&[3, 2, 2], vec![1, 1, 2], 530),
        (&[2, 3, 700], vec![1, 1, 1], 1),
        (&[16, 16, 16, 32], vec![2, 2, 2, 4], 5),
    ] {
        let shape = Shape::from(Geometry::new(extents).unwrap()).with_lanes(Lanes::Split(split));
        compare_sums(&filled::<Vec<f32>, _>(backend, &shape.with_site_len(len), Kind::Band(40), 2));
    }
}

pub(crate) fn slices_of_large_sites_sum(backend: &impl Backend) {
    let site = |t: usize, scale| {
        (0..144).flat_map(|k| [(scale * (t + k)) as f64, 0.0]).collect::<Vec<_>>()
    };
    let reals: Vec<_> = (0..512).flat_map(|index| site(index / 64, 1)).collect();
    let field = Field::<Propagator<f64>, _>::from_reals(
        backend,
        Geometry::new([4, 4, 4, 8]).unwrap(),
        &reals,
    );
    let sums: Vec<_> = field.unwrap().slice_sum(3).unwrap().iter().map(Site::to_reals).collect();
    assert_eq!(sums, (0..8).map(|t| site(t, 64)).collect::<Vec<_>>());
}

/// More results than one launch or one segment takes.
pub(crate) fn very_many_slices_keep_their_order(backend: &impl Backend) {
    let shape = Shape::from(Geometry::new([2, 900]).unwrap()).with_lanes(Lanes::Count(4));
    let site = |t: usize, scale| std::array::from_fn::<_, 40, _>(|k| (scale * (40 * t + k)) as f64);
    let field = Field::from_fn(backend, shape, |x| site(x[1], 1)).unwrap();
    assert_eq!(field.slice_sum(1).unwrap(), (0..900).map(|t| site(t, 2)).collect::<Vec<_>>());
}

/// On a GPU, the slices that share outer sites share a block, and spill side by side.
pub(crate) fn a_site_function_sums_each_slice(backend: &impl Backend) {
    for (extents, split, kind) in [
        ([8, 12, 10], vec![2, 4, 2], Kind::Band(4000)),
        ([8, 12, 10], vec![8, 1, 2], Kind::NonFinite),
        // More results than one launch takes.
        ([4, 1, 8204], vec![4, 1, 4], Kind::Band(30)),
    ] {
        let shape = Shape::from(Geometry::new(extents).unwrap()).with_lanes(Lanes::Split(split));
        let x = filled::<[f64; 4], _>(backend, &shape, kind, 3);
        for axis in [0, 2] {
            let found = site_fn!([x = &x], x).run_by_slice(axis).unwrap();
            let expected = x.slice_sum(axis).unwrap();
            assert_same_bits(found.as_flattened(), expected.as_flattened(), &(axis, &x));
        }
    }
}

pub(crate) fn slice_norms_and_products_follow_the_chains(backend: &impl Backend) {
    for shape in awkward_shapes(2) {
        let x = Field::<Vec<Complex<f64>>, _>::gaussian(backend, shape.clone(), 1).unwrap();
        let y = filled::<Vec<Complex<f32>>, _>(backend, &shape, Kind::Band(40), 2);
        let (plain_x, plain_y) = (Plain::of(&x), Plain::of(&y));
        for (axis, &extent) in x.geometry().extents().iter().enumerate() {
            let products = |other: &Plain| -> Vec<_> {
                let product = |k| plain_x.slice(axis, k).inner_product(&other.slice(axis, k), true);
                (0..extent).flat_map(product).map(|sum| sum.rounded::<f64>()).collect()
            };
            let norms: Vec<_> = products(&plain_x).into_iter().step_by(2).collect();
            assert_same_bits(&x.slice_norm2(axis).unwrap(), &norms, &(axis, &x));
            let found = parts(&x.slice_inner_product(&y, axis).unwrap());
            assert_same_bits(&found, &products(&plain_y), &(axis, &x));
        }
    }
}

/// As `docs/numerics.md` defines it. It is also checked against the platform's library.
fn phase(x: &[usize], momentum: &[i64], extents: &[usize]) -> Complex64 {
    let turns = (0..x.len()).fold(0.0, |turns, d| {
        let extent = extents[d] as f64;
        let product = momentum[d].rem_euclid(extents[d] as i64) as f64 * x[d] as f64;
        turns + (product - (product / extent).round_ties_even() * extent) / extent
    });
    let (sin, cos) = sin_cos_of_turns(turns - f64::round_ties_even(turns));
    assert!((Complex64::new(cos, sin) - Complex64::cis(TAU * turns)).norm() < 4e-15);
    Complex64::new(cos, -sin)
}

fn compare_momenta(field: &impl Lattice, axis: usize, is_complex: bool) {
    let (plain, extents) = (Plain::of(field), field.geometry().extents());
    let momenta = [[0; 5], [1, 0, -2, 3, 1], [-1, 7, 1, i64::MIN, 2]];
    let momenta = momenta.map(|momentum| momentum[..extents.len() - 1].to_vec());
    let found = field.slice_momentum_sums(axis, &momenta).unwrap();
    assert_eq!((found.len(), found[0].len()), (3, extents[axis]));
    for (mut momentum, slices) in momenta.into_iter().zip(found) {
        momentum.insert(axis, 0);
        for (coordinate, sums) in slices.iter().enumerate() {
            let slice = plain.slice(axis, coordinate);
            let term = |k: usize, x: &[usize], reals: &[f64]| {
                let phase = phase(x, &momentum, extents);
                if is_complex {
                    phase * Complex64::new(reals[2 * k], reals[2 * k + 1])
                } else {
                    phase * reals[k]
                }
            };
            let entries = field.reals_per_site() >> u8::from(is_complex);
            let expected = (0..entries).flat_map(|k| {
                [
                    slice.sum(|x, reals| term(k, x, reals).re),
                    slice.sum(|x, reals| term(k, x, reals).im),
                ]
            });
            assert_same_bits(&parts(sums), &expected.collect::<Vec<_>>(), &(axis, field.layout()));
        }
    }
}

pub(crate) fn momentum_sums_follow_the_scalar_definition(backend: &impl Backend) {
    for (k, shape) in awkward_shapes(2).into_iter().enumerate() {
        let field = Field::<Vec<f32>, _>::gaussian(backend, shape, 1).unwrap();
        compare_momenta(&field, k % field.geometry().extents().len(), false);
    }
    let geometry = Geometry::new([4, 6, 4, 8]).unwrap();
    compare_momenta(
        &Field::<[Complex<f64>; 12], _>::gaussian(backend, geometry, 2).unwrap(),
        3,
        true,
    );
}

pub(crate) fn slices_of_nothing_are_zeros_and_a_wrong_axis_is_an_error(backend: &impl Backend) {
    let empty = Field::<f64, _>::zeros(backend, Geometry::new([0, 2]).unwrap()).unwrap();
    assert_eq!((empty.slice_sum(0).unwrap(), empty.slice_sum(1).unwrap()), (vec![], vec![0.0; 2]));
    assert_eq!(empty.slice_norm2(1).unwrap(), [0.0; 2]);
    assert_eq!(empty.slice_momentum_sums(1, &[[1]]).unwrap(), [[[Complex64::ZERO]; 2]]);

    let cause = "there is no direction 2 on a 0x2 lattice";
    assert_error(empty.slice_sum(2), cause);
    assert_error(empty.slice_norm2(2), cause);
    assert_error(empty.slice_momentum_sums(2, &[[1]]), cause);
    assert_error(empty.slice_momentum_sums(1, &[[1, 0]]), "expected 1 components of a momentum");

    let vast = Field::<f64, _>::zeros(backend, Geometry::new([0, 1 << 60]).unwrap()).unwrap();
    assert_error(vast.slice_sum(1), "do not fit in host memory");
    assert_error(vast.slice_norm2(1), "do not fit in host memory");
}
