//! `sum_d`, `sum` and `exact_sum`.

use std::str::FromStr;

use latsum::{
    Backend, Complex, Complex64, Field, Geometry, Lanes, Lattice, Propagator, Real, Site,
};
use proptest::prelude::*;

use super::{line, shape, shapes};
use crate::support::numbers::{Kind, assert_same_bits, check, kinds, numbers};
use crate::support::oracle::TrueSum;

fn two_to(exponent: i32) -> f64 {
    2.0_f64.powi(exponent)
}

fn compare_with_oracle<T: Real + FromStr>(
    backend: &impl Backend,
    (geometry, lanes): &(Geometry, Lanes),
    reals: usize,
    data: &[T],
) {
    let field =
        Field::<Vec<T>, _>::from_reals(backend, shape(geometry, lanes, reals), data).unwrap();
    let component = |k| data.iter().skip(k).step_by(reals).map(|&real| real.into());
    let truth: Vec<_> = (0..reals).map(|k| TrueSum::of(component(k))).collect();
    let rounded = |round: fn(&TrueSum) -> f64| truth.iter().map(round).collect::<Vec<_>>();
    assert_same_bits(&field.sum_d().unwrap(), &rounded(TrueSum::rounded::<f64>), &field);
    assert_same_bits(&field.sum().unwrap(), &rounded(TrueSum::rounded::<T>), &field);
    let unrounded = field.exact_sum().unwrap();
    assert_eq!(unrounded.len(), reals);
    truth.iter().zip(unrounded).for_each(|(truth, sum)| truth.assert_is(&sum.to_bytes()));
}

pub(crate) fn sums_equal_the_oracle(backend: &impl Backend) {
    let site_lens = prop::sample::select(vec![1, 2, 3, 6, 17, 24, 33, 72]);
    check(60, (shapes(), site_lens, kinds(), any::<u64>()), |(shape, reals, kind, seed)| {
        let len = shape.0.volume() * reals;
        compare_with_oracle(backend, &shape, reals, &numbers::<f64>(kind, len, seed));
        compare_with_oracle(backend, &shape, reals, &numbers::<f32>(kind, len, seed));
    });
}

/// Long enough for several threads, and for many batches in each thread of a GPU.
pub(crate) fn long_sums_equal_the_oracle(backend: &impl Backend) {
    for (seed, (kind, reals)) in
        [(Kind::Band(30), 1), (Kind::Decaying, 24), (Kind::Growing, 3), (Kind::Band(4000), 2)]
            .into_iter()
            .enumerate()
    {
        let shape = (Geometry::new([16, 550_000 / 16 / reals + seed]).unwrap(), Lanes::Auto);
        let len = shape.0.volume() * reals;
        compare_with_oracle(backend, &shape, reals, &numbers::<f64>(kind, len, seed as u64));
        compare_with_oracle(backend, &shape, reals, &numbers::<f32>(kind, len, seed as u64));
    }
}

pub(crate) fn order_does_not_matter(backend: &impl Backend) {
    for places in (0..16).map(|k| (k / 4, k % 4)).filter(|(plus, minus)| plus != minus) {
        let mut terms = [1.0; 4];
        (terms[places.0], terms[places.1]) = (1e16, -1e16);
        assert_eq!(line(backend, &terms).sum_d().unwrap(), 2.0);
    }
    for repeats in [1 << 16, 1 << 18] {
        let field = line(backend, &[1e16, 1.0, -1e16, 1.0].repeat(repeats));
        assert_eq!(field.sum_d().unwrap(), 2.0 * repeats as f64);
    }
}

pub(crate) fn rounding_happens_once(backend: &impl Backend) {
    assert_eq!(
        line(backend, &[1.5, two_to(-53), two_to(-100)]).sum_d().unwrap(),
        1.5 + two_to(-52)
    );
    assert_eq!(line(backend, &[1.5, two_to(-53)]).sum_d().unwrap(), 1.5);
    let singles = line(backend, &[1.0, two_to(-24), two_to(-60)].map(|x| x as f32));
    assert_eq!(singles.sum().unwrap(), 1.0 + f32::EPSILON);
}

/// The bit that breaks the tie is in another lane, warp, block or thread.
pub(crate) fn distant_shares_merge_exactly(backend: &impl Backend) {
    let geometry = Geometry::new([400_001]).unwrap();
    for place in [2, 31, 64, 1000, 5000, 200_000, 400_000] {
        let field = Field::from_fn(backend, &geometry, |x| match x[0] {
            0 => 1.5,
            1 => two_to(-53),
            x if x == place => two_to(-200),
            _ => 0.0,
        });
        assert_eq!(field.unwrap().sum_d().unwrap(), 1.5 + two_to(-52), "at {place}");
    }
}

pub(crate) fn edges_follow_the_contract(backend: &impl Backend) {
    const MAX: f64 = f64::MAX;
    const INFINITY: f64 = f64::INFINITY;
    let nan = f64::from_bits(0x7ff8 << 48);
    let cases: [(&[f64], f64); 12] = [
        (&[-0.0, -0.0], 0.0),
        (&[-1.0, 1.0], 0.0),
        (&[MAX, MAX, -MAX], MAX),
        (&[-MAX, -MAX], -INFINITY),
        (&[-1.5 * two_to(971), MAX], MAX.next_down()),
        (&[MAX, 5e-324, -MAX], 5e-324),
        (&[5e-324, 5e-324, 5e-324], 1.5e-323),
        (&[-INFINITY, 1.0], -INFINITY),
        (&[INFINITY, -MAX, -MAX], INFINITY),
        (&[INFINITY, -INFINITY], nan),
        (&[f64::from_bits(0xfff0_0000_0000_0123)], nan),
        (&[1.0, nan, INFINITY], nan),
    ];
    for (terms, expected) in cases {
        // Spread out, the terms meet in one thread, in one warp, or only at the end.
        for gap in [1, 32, 1024] {
            let mut spread = vec![0.0; terms.len() * gap];
            spread.iter_mut().step_by(gap).zip(terms).for_each(|(place, term)| *place = *term);
            assert_same_bits(
                &[line(backend, &spread).sum_d().unwrap()],
                &[expected],
                &(terms, gap),
            );
        }
    }
    let singles = line(backend, &[f32::MAX, f32::MAX]);
    assert_eq!(singles.sum_d().unwrap(), 2.0 * f64::from(f32::MAX));
    assert_eq!(singles.sum().unwrap(), f32::INFINITY);
    assert_eq!(line(backend, &[-f32::NAN]).sum().unwrap().to_bits(), 0x7fc0_0000);
}

pub(crate) fn partial_warps_count_every_site(backend: &impl Backend) {
    for n in [1, 31, 32, 33, 64, 65, 1025] {
        for lanes in [Lanes::Auto, Lanes::Count(1), Lanes::Count(64)] {
            let shape = shape(&Geometry::new([n]).unwrap(), &lanes, 1);
            let field = Field::from_fn(backend, shape, |_| 1.0_f32).unwrap();
            assert_eq!([field.sum_d().unwrap(), field.norm2().unwrap()], [n as f64; 2]);
        }
    }
}

pub(crate) fn no_lane_is_lost(backend: &impl Backend) {
    for place in 0..128 {
        let sites: Vec<f64> = (0..128).map(|k| f64::from(k == place)).collect();
        let field = line(backend, &sites);
        assert_eq!([field.sum_d().unwrap(), field.norm2().unwrap()], [1.0; 2], "at {place}");
    }
}

pub(crate) fn sites_of_any_size_sum(backend: &impl Backend) {
    let entry = |k: usize| Complex64::new(1.0, -1.0) * (k + 1) as f64;
    let site: Vec<_> = (0..144).map(entry).collect();
    let reals = site.to_reals().repeat(256);
    let field =
        Field::<Propagator<f64>, _>::from_reals(backend, Geometry::new([4; 4]).unwrap(), &reals);
    let sums = field.unwrap().sum_d().unwrap();
    assert_eq!(sums.to_reals(), site.iter().map(|z| z * 256.0).collect::<Vec<_>>().to_reals());
    assert_eq!(sums[3][3][2][2], Complex::new(256.0 * 144.0, -256.0 * 144.0));

    // The last takes more than one pass on every back end.
    for width in [180, 181, 2374, 4099] {
        let row: Vec<f32> = (0..width).map(|j| j as f32).collect();
        let expected: Vec<f64> = (0..width).map(|j| 100.0 * f64::from(j)).collect();
        assert_eq!(line(backend, &vec![row; 100]).sum_d().unwrap(), expected);
    }
}

/// Terms of one sign, as large as the fast paths take them, in great numbers.
pub(crate) fn counts_do_not_wrap(backend: &impl Backend) {
    let sites = 1 << 17;
    let geometry = Geometry::new([sites]).unwrap();
    for term in [-2048.0_f64.next_down(), 2047.0, 4096.0_f64.next_down(), 1e300] {
        let field = Field::from_fn(backend, &geometry, |_| term).unwrap();
        assert_eq!(field.sum_d().unwrap(), term * sites as f64);
    }
    let wide = [2.0_f32.powi(17).next_down(), 2.0_f32.next_up(), 1e-30, -1e-30];
    let data: Vec<_> = (0..sites).map(|k| wide[if k % 5 < 2 { k % 5 + 1 } else { 0 }]).collect();
    compare_with_oracle(backend, &(geometry, Lanes::Count(1)), 1, &data);
}

/// Full significands of one sign, and a few odd ones further down: the limit of each fast path.
pub(crate) fn no_span_of_exponents_loses_a_bit(backend: &impl Backend) {
    let shape = (Geometry::new([4099]).unwrap(), Lanes::Auto);
    let data =
        |large: f64, small: f64| (0..4099).map(move |k| if k % 17 == 0 { small } else { large });
    for span in 20..34 {
        let singles =
            data(2.0_f32.next_down().into(), f64::from(1.0_f32.next_up()) * two_to(-span));
        compare_with_oracle(backend, &shape, 1, &singles.map(|x| x as f32).collect::<Vec<_>>());
    }
    for span in 35..56 {
        let doubles = data(2.0_f64.next_down(), 1.0_f64.next_up() * two_to(-span));
        compare_with_oracle(backend, &shape, 1, &doubles.collect::<Vec<_>>());
    }
}

pub(crate) fn no_result_is_left_from_the_call_before(backend: &impl Backend) {
    let cases = [[f64::NAN, 1e300], [1.0, 2.0], [0.0, 0.0], [1e-300, f64::INFINITY], [-3.0, 1e100]];
    let fields = cases.map(|site| line(backend, &[site; 4096]));
    for _ in 0..10 {
        for (field, site) in fields.iter().zip(cases) {
            assert_same_bits(&field.sum_d().unwrap(), &site.map(|x| 4096.0 * x), &site);
        }
    }
}

pub(crate) fn empty_fields_sum_to_zero(backend: &impl Backend) {
    let empty = Geometry::new([4, 0, 2]).unwrap();
    let field = Field::<[f64; 3], _>::gaussian(backend, &empty, 1).unwrap();
    assert_same_bits(&field.sum_d().unwrap(), &[0.0; 3], &field);
    assert_same_bits(&[field.norm2().unwrap()], &[0.0], &field);
    assert!(field.to_lanes(Lanes::Count(4)).unwrap().to_sites().unwrap().is_empty());

    let no_components = line(backend, &vec![Vec::<f32>::new(); 5]);
    assert_eq!((no_components.sum_d().unwrap(), no_components.norm2().unwrap()), (vec![], 0.0));
    assert_eq!(no_components.to_sites().unwrap(), vec![vec![]; 5]);

    let vast =
        Field::<[f64; 0], _>::gaussian(backend, Geometry::new([1 << 50]).unwrap(), 1).unwrap();
    assert_eq!(vast.to_field().unwrap().norm2().unwrap(), 0.0);
}

pub(crate) fn unrounded_sums_keep_a_small_difference(backend: &impl Backend) {
    let mut field = line(backend, &[1e20; 1000]);
    field.poke([7], &0.25).unwrap();
    let before = (field.exact_sum().unwrap().remove(0), field.exact_norm2().unwrap());
    field.poke([7], &0.75).unwrap();
    assert_eq!((field.exact_sum().unwrap().remove(0) - before.0).to_f64(), 0.5);
    assert_eq!((field.exact_norm2().unwrap() - before.1).to_f64(), 0.5);
}
