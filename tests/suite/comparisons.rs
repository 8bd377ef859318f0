//! Fingerprints and differences.

use latsum::{Backend, Cpu, Field, Fingerprint, Geometry, Lanes, Lattice, Real};
use proptest::prelude::*;

use super::reference::{Plain, with_one_nan};
use super::{assert_error, awkward_shapes, filled, line, shape};
use crate::support::numbers::{Kind, assert_same_bits, check, numbers};

pub(crate) fn fingerprints_follow_the_scalar_definition(backend: &impl Backend) {
    for (seed, shape) in (0..).zip(awkward_shapes(5)) {
        for kind in [Kind::Band(20), Kind::Sparse, Kind::Extreme, Kind::NonFinite] {
            let x = filled::<Vec<f64>, _>(backend, &shape, kind, seed);
            let expected = Plain::of(&x).fingerprint(x.geometry().extents(), 5, true);
            assert_eq!(x.fingerprint().unwrap(), expected, "{x:?}");
        }
    }
}

/// Users store these.
pub(crate) fn fingerprints_keep_their_text(backend: &impl Backend) {
    let text = |sites: &[f64]| line(backend, sites).fingerprint().unwrap().to_string();
    assert_eq!(text(&[1.0, -0.0, f64::NAN]), "v1-1b2850c8dce40a182e3bb15d7ba81218");
    assert_eq!(text(&[]), "v1-ca7cf69ed9c77ded7e66d9546d658f40");
    assert_eq!(text(&[1.0, -0.0, -f64::from_bits(u64::MAX)]), text(&[1.0, -0.0, f64::NAN]));
    assert_ne!(text(&[1.0, 0.0, f64::NAN]), text(&[1.0, -0.0, f64::NAN]));
    let narrow = line(backend, &[1.5_f32, f32::from_bits(1)]).fingerprint().unwrap();
    assert_eq!(narrow.to_string(), text(&[1.5, f32::from_bits(1).into()]));
    assert_eq!(format!(" {narrow}\r\n").to_uppercase().parse::<Fingerprint>().unwrap(), narrow);
    for wrong in
        ["", "v1-", "v2-0123456789abcdef0123456789abcdef", "v1-+123456789abcdef0123456789abcdef"]
    {
        assert_error(wrong.parse::<Fingerprint>(), "is not a fingerprint");
    }
}

pub(crate) fn an_ulp_a_swap_and_a_shift_each_change_a_fingerprint(backend: &impl Backend) {
    let extents = prop::collection::vec(2..=6_usize, 1..=4);
    let cases = (extents, 2..=7_usize, any::<u64>(), any::<[prop::sample::Index; 2]>());
    check(100, cases, |(extents, len, seed, [one, other])| {
        let of = |extents: &[usize], len, reals: &[f64]| {
            let shape = shape(&Geometry::new(extents).unwrap(), &Lanes::Count(16), len);
            Field::<Vec<f64>, _>::from_reals(backend, shape, reals).unwrap().fingerprint().unwrap()
        };
        let (sites, reals) = (
            extents.iter().product(),
            numbers::<f64>(Kind::Band(3), extents.iter().product::<usize>() * len, seed),
        );
        let (site, component) = (one.index(sites), other.index(len));
        let (next_site, place) =
            ((site + 1 + other.index(sites - 1)) % sites, site * len + component);
        type Change<'a> = &'a dyn Fn(&mut [f64]);
        let changes: [Change; 7] = [
            &|_| {},
            &|reals| reals[place] = reals[place].next_up(),
            &|reals| reals[place] = reals[place].next_down(),
            &|reals| reals.swap(place, site * len + (component + 1) % len),
            &|reals| (0..len).for_each(|k| reals.swap(site * len + k, next_site * len + k)),
            &|reals| reals.rotate_left(1),
            &|reals| reals.chunks_mut(extents[0] * len).for_each(|row| row.rotate_left(len)),
        ];
        let changed = changes.map(|change| {
            let mut reals = reals.clone();
            change(&mut reals);
            (of(&extents, len, &reals), reals)
        });
        for (k, a) in changed.iter().enumerate() {
            changed[..k].iter().for_each(|b| assert_eq!(a.0 == b.0, a.1 == b.1));
        }
        assert_ne!(of(&[sites * len], 1, &reals), changed[0].0);
        assert_ne!(of(&[1, sites], len, &reals), changed[0].0);
    });
}

pub(crate) fn differences_follow_the_scalar_definition(backend: &impl Backend) {
    for (seed, shape) in (0..).zip(awkward_shapes(3)) {
        let x = filled::<Vec<f64>, _>(backend, &shape, Kind::Band(20), seed);
        assert_eq!(x.difference(&x).unwrap(), None);
        let (old, mut new) = (x.to_reals().unwrap(), x.to_reals().unwrap());
        let places = [old.len() / 3 + 1, old.len() / 3 + 2, old.len() / 2, old.len() - 1];
        for (steps, place) in [3, 1, 7, 2].into_iter().zip(places) {
            new[place] = f64::from_bits(new[place].to_bits() + steps);
        }
        let y = Field::<Vec<f64>, _>::from_reals(backend, shape.with_lanes(Lanes::Count(16)), &new)
            .unwrap();
        let found = x.difference(&y).unwrap().unwrap();
        assert_eq!((found.reals, found.component, found.ulps), (4, places[0] % 3, 7.0));
        assert_eq!(found.site, x.geometry().coordinates(places[0] / 3).unwrap());
        assert_eq!(found.values, [old[places[0]], new[places[0]]]);
        let largest = old.iter().fold(0.0, |largest, real| real.abs().max(largest));
        let norm = |reals: &mut dyn Iterator<Item = f64>| {
            reals.map(|real| real / largest).fold(0.0, f64::hypot)
        };
        let expected =
            norm(&mut old.iter().zip(&new).map(|(a, b)| a - b)) / norm(&mut old.iter().copied());
        assert!((found.relative_norm / expected - 1.0).abs() < 1e-12, "{found:?}");
    }
}

pub(crate) fn differences_hold_at_the_edges_of_the_formats(backend: &impl Backend) {
    fn check<X: Real + latsum::Site, Y: Real + latsum::Site>(
        backend: &impl Backend,
        x: X,
        y: Y,
        expected: [f64; 2],
    ) {
        let found = line(backend, &[X::default(), x])
            .difference(&line(backend, &[Y::default(), y]))
            .unwrap()
            .unwrap();
        let all =
            with_one_nan(&[found.values[0], found.values[1], found.ulps, found.relative_norm]);
        assert_same_bits(
            &all,
            &with_one_nan(&[x.into(), y.into(), expected[0], expected[1]]),
            &found,
        );
        assert_eq!((found.reals, found.site), (1, vec![1]));
    }
    let (least, inf) = (f64::from_bits(1), f64::INFINITY);
    check(backend, 0.0_f64, -0.0_f64, [0.0, 0.0]);
    check(backend, least, -least, [2.0, 2.0]);
    check(backend, 0.0_f64, least, [1.0, inf]);
    check(backend, 2_f64.powi(1000), 2_f64.powi(1001), [2_f64.powi(52), 1.0]);
    check(backend, f64::MAX, inf, [1.0, inf]);
    check(backend, 1.0_f64, f64::NAN, [inf, f64::NAN]);
    check(backend, 1_f32, 1_f32.next_up(), [1.0, 2_f64.powi(-23)]);
    check(backend, f32::from_bits(1), -f32::from_bits(2), [3.0, 3.0]);
    check(backend, f32::MAX, f32::INFINITY, [1.0, inf]);
    check(backend, 1_f32, 1_f64.next_up(), [1.0, 2_f64.powi(-52)]);
    assert_eq!(
        line(backend, &[f64::NAN, inf]).difference(&line(backend, &[-f64::NAN, inf])).unwrap(),
        None
    );
    assert_eq!(
        line::<f64, _>(backend, &[]).difference(&line::<f64, _>(backend, &[])).unwrap(),
        None
    );
    assert_error(line(backend, &[1.0]).difference(&line(backend, &[1.0, 2.0])), "lattice");
    assert_error(line(backend, &[1.0]).difference(&line(backend, &[[1.0, 2.0]])), "reals a site");
}

pub(crate) fn a_field_is_compared_with_one_on_another_back_end(backend: &impl Backend) {
    let found =
        line(backend, &[1.0, 2.0]).difference(&line(&Cpu::new(), &[1.0, 3.0])).unwrap().unwrap();
    assert_eq!((found.site, found.values), (vec![1], [2.0, 3.0]));
}
