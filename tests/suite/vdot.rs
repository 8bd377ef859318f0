//! The dot product that is exact in every product, and its norms.

use latsum::{
    Backend, Complex, Complex64, Field, FixedSite, Geometry, Lanes, Lattice, LatticeMut, Real,
    Site, Spinor, deferred, site_struct,
};
use proptest::prelude::*;

use super::reference::{self, parts, widened, with_one_nan};
use super::{assert_error, line, shape};
use crate::support::numbers::{Kind, assert_same_bits, check, kinds, numbers};
use crate::support::oracle::TrueSum;

/// The sites, the entries of each, and the lanes of both fields. Between them, the entries are regrouped
/// in each way, and in none.
const LAYOUTS: [(usize, usize, [usize; 2]); 6] = [
    (384, 4, [1, 1]),
    (301, 3, [1, 1]),
    (256, 3, [32, 32]),
    (96, 3, [32, 32]),
    (77, 3, [32, 32]),
    (130, 3, [1, 32]),
];

/// Random exponents over the whole range would nearly always overflow. This brings a product back to
/// about `2^centre`, or leaves it.
fn balanced<T: Real>(x: &[f64], y: Vec<T>, centre: Option<i32>) -> Vec<T> {
    let Some(centre) = centre else { return y };
    let binade = |x: f64| f64::from_bits(x.to_bits() & 0x7ff << 52);
    let fitted = |(&x, y): (&f64, T)| {
        let fitted =
            T::from_f64(y.into() / binade(y.into()) / binade(x) * f64::from(centre).exp2());
        if fitted.into().is_finite() { fitted } else { T::default() }
    };
    x.iter().zip(y).map(fitted).collect()
}

fn compare_with_the_oracle<X, Y, B: Backend>(backend: &B, layouts: &[usize], cases: u32)
where
    X: FixedSite<Scalar: Real>,
    Y: FixedSite<Scalar: Real>,
    Vec<Y>: Site<Real = Y::Scalar, Form = <Vec<X> as Site>::Form>,
    Vec<X>: Site<Real = X::Scalar>,
{
    let centres = prop::option::weighted(
        0.7,
        prop::sample::select(vec![-1074, -1010, -969, 0, 0, 1000, 1021]),
    );
    let layouts = prop::sample::select(layouts.to_vec());
    check(
        cases,
        (layouts, kinds(), kinds(), centres, any::<u64>()),
        |(layout, x_kind, y_kind, centre, seed)| {
            let (sites, entries, lanes) = LAYOUTS[layout];
            let shapes = lanes.map(|lanes| {
                shape(&Geometry::new([sites]).unwrap(), &Lanes::Count(lanes), entries)
            });
            let x_reals = numbers::<X::Scalar>(x_kind, sites * entries * X::REALS, seed);
            let y_reals =
                balanced(&widened(&x_reals), numbers(y_kind, x_reals.len(), !seed), centre);
            let x = Field::<Vec<X>, B>::from_reals(backend, shapes[0].clone(), &x_reals).unwrap();
            let y = Field::<Vec<Y>, B>::from_reals(backend, shapes[1].clone(), &y_reals).unwrap();

            let truth = reference::vdot(&widened(&x_reals), &widened(&y_reals), X::REALS == 2);
            let Complex { re, im } = x.exact_vdot(&y).unwrap();
            truth[0].assert_is(&re.to_bytes());
            truth[1].assert_is(&im.to_bytes());
            assert_same_bits(
                &parts(&[x.vdot(&y).unwrap()]),
                &truth.map(|sum| sum.rounded::<f64>()),
                &layout,
            );
        },
    );
}

pub(crate) fn vdot_equals_the_oracle(backend: &impl Backend) {
    compare_with_the_oracle::<Complex<f64>, Complex<f64>, _>(backend, &[0, 1, 2, 3, 4, 5], 200);
    compare_with_the_oracle::<f64, f64, _>(backend, &[0, 1, 2], 100);
}

pub(crate) fn vdot_equals_the_oracle_in_single_and_mixed_precision(backend: &impl Backend) {
    compare_with_the_oracle::<Complex<f32>, Complex<f32>, _>(backend, &[0, 4], 60);
    compare_with_the_oracle::<Complex<f32>, Complex<f64>, _>(backend, &[0], 40);
    compare_with_the_oracle::<f64, f32, _>(backend, &[1], 40);
}

pub(crate) fn vdot_rounds_no_product(backend: &impl Backend) {
    let vdot = |x: &[f64], y: &[f64]| line(backend, x).vdot(&line(backend, y)).unwrap().re;
    let [tiny, least, most] = [0.5_f64.powi(30), f64::from_bits(1), f64::MAX];
    assert_eq!(vdot(&[1.0 + tiny, 1.0 + 2.0 * tiny], &[1.0 + tiny, -1.0]), tiny * tiny);
    assert_eq!(vdot(&[1e16, 1.0, -1e16, 1.0].repeat(1 << 16), &vec![1.0; 1 << 18]), 131_072.0);
    assert_eq!(vdot(&[most, most, -most], &[1.0; 3]), most);
    assert_eq!(vdot(&[most, 1.0], &[1.5, 1.0]), f64::INFINITY);
    assert_eq!(vdot(&[f64::INFINITY, 1.0], &[-2.0, 1.0]), f64::NEG_INFINITY);
    assert!(vdot(&[most, most], &[2.0, -2.0]).is_nan() && vdot(&[f64::INFINITY], &[0.0]).is_nan());
    assert_eq!(vdot(&[least; 3], &[0.75, 0.75, 0.25]), 2.0 * least);
    assert_same_bits(&[vdot(&[], &[]), vdot(&[-0.0], &[1.0])], &[0.0; 2], &"zeros");
    assert_error(line(backend, &[1.0]).vdot(&line(backend, &[1.0; 2])), "found one on a 2 lattice");
}

pub(crate) fn vdot_is_the_same_in_any_grouping_and_order<B: Backend>(backend: &B) {
    let sites = Geometry::new([4, 4, 4, 8]).unwrap();
    let shape = shape(&sites, &Lanes::Count(32), 1);
    let [x, y] =
        [1, 2].map(|seed| Field::<Spinor<f64>, B>::gaussian(backend, shape.clone(), seed).unwrap());
    let colour_spin = |field: &Field<Spinor<f64>, B>| {
        let swap = |site: &Spinor<f64>| {
            std::array::from_fn(|colour| std::array::from_fn(|spin| site[spin][colour]))
        };
        let swapped: Vec<[[Complex<f64>; 4]; 3]> =
            field.to_sites().unwrap().iter().map(swap).collect();
        Field::from_sites(backend, shape.clone(), &swapped).unwrap()
    };
    let flat = |field: &Field<Spinor<f64>, B>| {
        let shape =
            super::shape(&Geometry::new([12 * sites.volume()]).unwrap(), &Lanes::Count(1), 1);
        Field::<Complex<f64>, B>::from_reals(backend, shape, &field.to_reals().unwrap()).unwrap()
    };
    let truth = reference::vdot(&x.to_reals().unwrap(), &y.to_reals().unwrap(), true);
    let truth = Complex64::new(truth[0].rounded::<f64>(), truth[1].rounded::<f64>());
    assert_eq!(deferred::vdot(&x, &y).unwrap().wait().unwrap(), truth);
    assert_eq!(colour_spin(&x).vdot(&colour_spin(&y)).unwrap(), truth);
    assert_eq!(flat(&y).vdot(&flat(&x)).unwrap(), truth.conj());
    assert_eq!(Complex64::from(x.vnorm2().unwrap()), flat(&x).vdot(&flat(&x)).unwrap());
}

site_struct! {
    struct Mixed<T> {
        density: T,
        phase: Complex<T>,
    }
}

pub(crate) fn vdot_takes_the_real_and_complex_members_of_a_struct<B: Backend>(backend: &B) {
    let sites = Geometry::new([301]).unwrap();
    let [x, y] =
        [1, 2].map(|seed| Field::<Mixed<f64>, B>::gaussian(backend, &sites, seed).unwrap());
    let as_complex = |field: &Field<Mixed<f64>, B>| -> Vec<_> {
        field
            .to_reals()
            .unwrap()
            .chunks(3)
            .flat_map(|site| [site[0], 0.0, site[1], site[2]])
            .collect()
    };
    let truth =
        reference::vdot(&as_complex(&x), &as_complex(&y), true).map(|sum| sum.rounded::<f64>());
    assert_eq!(parts(&[x.vdot(&y).unwrap()]), truth);
}

fn compare_norms<T: Real, B: Backend>(backend: &B, layout: usize, a: Complex64)
where
    Vec<Complex<T>>: Site<Real = T>,
{
    let (sites, entries, [lanes, _]) = LAYOUTS[layout];
    let shape = shape(&Geometry::new([sites]).unwrap(), &Lanes::Count(lanes), entries);
    for (kind, seed) in (Kind::ALL.into_iter().chain([Kind::Band(30); 9])).zip(0..) {
        let field = |seed| super::filled::<Vec<Complex<T>>, B>(backend, &shape, kind, seed);
        let (x, mut y) = (field(seed), field(seed));
        let (found, old) = (y.exact_axpy_vnorm2(a, &x).unwrap(), widened(&x.to_reals().unwrap()));
        let new = |x: &[f64]| {
            let re = (-a.im).mul_add(x[1], a.re.mul_add(x[0], x[0]));
            [re, a.im.mul_add(x[0], a.re.mul_add(x[1], x[1]))].map(|real| T::from_f64(real).into())
        };
        let new: Vec<f64> = old.chunks(2).flat_map(new).collect();
        assert_same_bits(
            &with_one_nan(&widened(&y.to_reals().unwrap())),
            &with_one_nan(&new),
            &kind,
        );
        let truth = TrueSum::of_products(new.iter().map(|&real| [real; 2]));
        truth.assert_is(&found.to_bytes());
        truth.assert_is(&y.exact_vnorm2().unwrap().to_bytes());
        let rounded = [field(seed).axpy_vnorm2(a, &x).unwrap(), y.vnorm2().unwrap()];
        assert_same_bits(&rounded, &[truth.rounded::<f64>(); 2], &kind);
    }
}

pub(crate) fn vnorm2_is_true_alone_and_after_an_update(backend: &impl Backend) {
    compare_norms::<f64, _>(backend, 0, Complex64::new(0.3, -0.7));
    // An infinite factor would turn the padding into NaN.
    compare_norms::<f32, _>(backend, 4, Complex64::new(f64::INFINITY, 0.0));
    compare_norms::<f32, _>(backend, 4, Complex64::new(-0.9, 0.1));
}
