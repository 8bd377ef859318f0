//! Minima and maxima, with their sites.

use latsum::{Backend, Complex, Extremum, Field, Geometry, Lanes, Lattice, Shape};

use super::reference::{Plain, chains};
use super::{awkward_shapes, filled, line};
use crate::support::numbers::Kind;

const NAN: u64 = 0x7ff8 << 48;

fn bits(found: latsum::Result<Option<Extremum>>) -> (u64, Vec<usize>) {
    let found = found.unwrap().unwrap();
    (found.value.to_bits(), found.coordinates)
}

/// The first site that no other beats.
fn first_best(field: &Plain, sign: f64, value: impl Fn(&[f64]) -> f64) -> (u64, Vec<usize>) {
    let values = || field.sites.iter().map(|(x, reals)| (value(reals), x.clone()));
    if let Some((_, x)) = values().find(|(value, _)| value.is_nan()) {
        return (NAN, x);
    }
    let best = values().min_by(|a, b| (sign * b.0).total_cmp(&(sign * a.0))).unwrap();
    (best.0.to_bits(), best.1)
}

pub(crate) fn extrema_follow_the_scalar_definition(backend: &impl Backend) {
    for (seed, shape) in (0..).zip(awkward_shapes(2)) {
        for kind in [Kind::Band(20), Kind::Powers, Kind::Sparse, Kind::NonFinite] {
            let x = filled::<f32, _>(backend, &shape, kind, seed);
            assert_eq!(bits(x.minimum()), first_best(&Plain::of(&x), -1.0, |x| x[0]), "{x:?}");
            assert_eq!(bits(x.maximum()), first_best(&Plain::of(&x), 1.0, |x| x[0]), "{x:?}");
            let z = filled::<Vec<Complex<f32>>, _>(backend, &shape, kind, seed);
            let expected = first_best(&Plain::of(&z), 1.0, |z| chains(z, z, true)[0]);
            assert_eq!(bits(z.max_site_norm2()), expected, "{z:?}");
        }
    }
}

pub(crate) fn no_lane_loses_its_maximum(backend: &impl Backend) {
    for place in 0..128 {
        let sites: Vec<_> = (0..128).map(|k| f64::from(k == place)).collect();
        assert_eq!(bits(line(backend, &sites).maximum()), (1_f64.to_bits(), vec![place]));
    }
}

pub(crate) fn extrema_have_no_wrong_identity(backend: &impl Backend) {
    let field = |sites: &[f64]| {
        let shape = Shape::from(Geometry::new([sites.len()]).unwrap());
        Field::from_sites(backend, shape.with_lanes(Lanes::Count(4)), sites).unwrap()
    };
    let at = |value: f64, place| (value.to_bits(), vec![place]);
    assert_eq!(bits(field(&[-3.0, -1.0, -2.0]).maximum()), at(-1.0, 1));
    assert_eq!(bits(field(&[f64::INFINITY; 10]).minimum()), at(f64::INFINITY, 0));
    assert_eq!(bits(field(&[f64::INFINITY]).minimum()), at(f64::INFINITY, 0));
    assert_eq!(bits(field(&[f64::NEG_INFINITY]).maximum()), at(f64::NEG_INFINITY, 0));
    assert_eq!(bits(field(&[0.0, -0.0]).minimum()), at(-0.0, 1));
    assert_eq!(bits(field(&[-0.0, 0.0]).maximum()), at(0.0, 1));
    assert_eq!((field(&[]).minimum().unwrap(), field(&[]).max_site_norm2().unwrap()), (None, None));
    assert_eq!(bits(line(backend, &[[0_f64; 0]; 3]).max_site_norm2()), at(0.0, 0));
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let place = order.iter().position(|&k| k == 1).unwrap();
        let sites = order.map(|k| [1.0, -f64::NAN, 0.0][k]);
        assert_eq!(bits(field(&sites).minimum()), (NAN, vec![place]));
    }
}

pub(crate) fn the_first_of_equal_values_wins(backend: &impl Backend) {
    assert_eq!(bits(line(backend, &[7.0; 20]).maximum()).1, [0]);
    // The first in memory, at the start of a later virtual node, is not the first on the lattice.
    let geometry = Geometry::new([32, 32, 16, 16]).unwrap();
    let field = Field::from_fn(backend, geometry, |x| f64::from(x[3] >= 8 || x[2..] == [3, 7]));
    assert_eq!(bits(field.unwrap().maximum()).1, [0, 0, 3, 7]);
}
