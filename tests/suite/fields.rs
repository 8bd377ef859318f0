//! Making, reading, changing and copying fields.

use std::fmt::Debug;

use latsum::{
    Backend, ColourMatrix, ColourVector, Complex, Complex32, Complex64, Cpu, Error, Field,
    Geometry, Lanes, Lattice, Links, Propagator, Result, Shape, Site, Spinor, site_struct,
};
use proptest::prelude::*;

use super::{shape, shapes};
use crate::support::numbers::{Kind, assert_same_bits, check, numbers};

pub(crate) fn sites_come_back_as_they_went_in(backend: &impl Backend) {
    check(40, (shapes(), 1..5_usize), |((geometry, lanes), len)| {
        let shape = shape(&geometry, &lanes, len);
        let reals: Vec<f32> = (0..geometry.volume() * len).map(|k| k as f32).collect();
        let sites: Vec<_> = reals.chunks(len).map(<[f32]>::to_vec).collect();
        for field in [
            Field::from_reals(backend, shape.clone(), &reals),
            Field::from_sites(backend, shape.clone(), &sites),
            Field::from_fn(backend, shape, |x| sites[geometry.index(x).unwrap()].clone()),
        ] {
            let field = field.unwrap();
            assert_eq!(field.to_reals().unwrap(), reals);
            assert_eq!(field.to_sites().unwrap(), sites);
        }
    });
}

pub(crate) fn peek_poke_and_lanes_reach_the_same_site(backend: &impl Backend) {
    check(40, (shapes(), any::<usize>()), |((geometry, lanes), pick)| {
        let mut field =
            Field::from_fn(backend, shape(&geometry, &lanes, 1), |_| [1.0, 2.0]).unwrap();
        let mut expected = field.to_sites().unwrap();
        let index = pick % geometry.volume();
        let x = geometry.coordinates(index).unwrap();
        let (outer, lane) = field.layout().locate(&x).unwrap();

        field.poke(&x, &[3.0, 4.0]).unwrap();
        assert_eq!(field.extract_lane(outer, lane).unwrap(), [3.0, 4.0]);
        field.insert_lane(outer, lane, &[5.0, 6.0]).unwrap();
        assert_eq!(field.peek(&x).unwrap(), [5.0, 6.0]);
        expected[index] = [5.0, 6.0];
        assert_eq!(field.to_sites().unwrap(), expected);
    });
}

site_struct! {
    struct Clover<T> {
        diagonal: [T; 6],
        block: ColourMatrix<T, 2>,
    }
}

pub(crate) fn every_kind_of_site_object_sums(backend: &impl Backend) {
    fn sums<S>(backend: &impl Backend, reals: usize)
    where
        S: Site<Real: From<u16>>,
    {
        let site: Vec<_> = (0..reals as u16).map(S::Real::from).collect();
        let field =
            Field::<S, _>::from_reals(backend, Geometry::new([3, 2]).unwrap(), &site.repeat(6));
        let field = field.unwrap();
        let expected: Vec<_> = (0..reals).map(|k| 6.0 * k as f64).collect();
        assert_same_bits(&field.sum_d().unwrap().to_reals(), &expected, &field);
        assert_same_bits(&field.sum().unwrap().to_reals(), &expected, &field);
    }

    sums::<f32>(backend, 1);
    sums::<Complex32>(backend, 2);
    sums::<Complex64>(backend, 2);
    sums::<Complex<f64>>(backend, 2);
    sums::<ColourVector<f32>>(backend, 6);
    sums::<ColourVector<f64, 5>>(backend, 10);
    sums::<ColourMatrix<f64, 4>>(backend, 32);
    sums::<Spinor<f32>>(backend, 24);
    sums::<Links<f64>>(backend, 72);
    sums::<Links<f32, 2, 3>>(backend, 24);
    sums::<Propagator<f32>>(backend, 288);
    sums::<Clover<f32>>(backend, 14);
}

pub(crate) fn copies_keep_the_values(backend: &impl Backend) {
    let geometry = Geometry::new([6, 4, 5, 8]).unwrap();
    let mut reals = numbers::<f32>(Kind::Band(4000), 3 * geometry.volume(), 1)
        .into_iter()
        .map(f64::from)
        .collect::<Vec<_>>();
    reals.iter_mut().for_each(|real| *real *= 1.000_000_3);
    reals[..3].copy_from_slice(&[1e300, -0.0, 1.0 + 2.0_f64.powi(-24)]);
    let field = Field::<[f64; 3], _>::from_reals(backend, &geometry, &reals).unwrap();

    let on_cpu = field.to(&Cpu::new()).unwrap();
    assert_same_bits(&on_cpu.to(backend).unwrap().to_reals().unwrap(), &reals, &field);
    for lanes in [Lanes::Count(1), Lanes::Split(vec![2, 1, 1, 4])] {
        let copy = field.to_lanes(lanes).unwrap();
        assert_ne!(copy.layout(), field.layout());
        let clone = copy.to_field().unwrap();
        assert_eq!(clone.layout(), copy.layout());
        assert_same_bits(&clone.to_reals().unwrap(), &reals, &clone);
        assert_eq!(copy.exact_sum().unwrap(), on_cpu.exact_sum().unwrap());

        let narrow = copy.to_precision::<f32>().unwrap();
        let rounded: Vec<_> = reals.iter().map(|&real| real as f32).collect();
        assert_same_bits(&narrow.to_reals().unwrap(), &rounded, &narrow);
        assert_same_bits(
            &narrow.to_precision::<f64>().unwrap().to_reals().unwrap(),
            &rounded,
            &narrow,
        );
    }
}

#[track_caller]
fn assert_fails<T: Debug>(outcome: Result<T>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

pub(crate) fn misfits_are_errors_that_name_the_values<B: Backend>(backend: &B) {
    type Ragged<B> = Field<Vec<f64>, B>;
    let geometry = Geometry::new([3, 2]).unwrap();
    let pairs = Shape::from(&geometry).with_site_len(2);

    assert_fails(Field::from_sites(backend, &geometry, &[1.0; 5]), "expected 6 sites, but found 5");
    assert_fails(Ragged::from_reals(backend, pairs.clone(), &[1.0; 13]), "12 reals, but found 13");
    assert_fails(Ragged::zeros(backend, &geometry), "with_site_len");
    let growing = |x: &[usize]| vec![0.0; 2 + x[0] / 2];
    assert_fails(
        Ragged::from_fn(backend, pairs.clone(), growing),
        "2 elements a site, but found 3",
    );
    let split = pairs.clone().with_lanes(Lanes::Split(vec![2, 2]));
    assert_fails(Ragged::zeros(backend, split), "[2, 2] cannot cut the extents [3, 2]");

    let mut field = Ragged::zeros(backend, pairs.with_lanes(Lanes::Count(4))).unwrap();
    assert_fails(field.peek([3, 0]), "[3, 0] are not on a lattice of extents [3, 2]");
    assert_fails(field.poke([0, 0], &vec![1.0]), "2 elements a site, but found 1");
    assert_fails(field.insert_lane(1, 2, &vec![1.0; 2]), "lane 2 of outer site 1");
    assert_fails(field.to_lanes(Lanes::Count(3)), "not 3");
    assert_eq!(field.sum_d().unwrap(), [0.0; 2]);
}

pub(crate) fn fields_too_large_are_errors_and_the_next_call_works(backend: &impl Backend) {
    let overflowing = Geometry::new([1 << 15; 4]).unwrap();
    assert_fails(Field::<Spinor<f64>, _>::zeros(backend, overflowing), "24 reals overflows");
    let endless = Shape::from(Geometry::new([0]).unwrap()).with_site_len(usize::MAX);
    assert_fails(Field::<Vec<Spinor<f64>>, _>::zeros(backend, endless), "overflows");

    let huge = Geometry::new([1 << 11; 4]).unwrap();
    let error = Field::<f64, _>::gaussian(backend, &huge, 1).unwrap_err();
    assert!(
        matches!(error, Error::HostMemory { bytes, .. } | Error::DeviceMemory { bytes, .. } if bytes == 1 << 47),
        "{error}"
    );
    assert_fails(Field::from_fn(backend, &huge, |_| 1.0), "do not fit in host memory");
    assert_eq!(super::line(backend, &[1.0, 2.0]).sum_d().unwrap(), 3.0);
}
