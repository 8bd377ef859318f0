//! Linear updates, and their fused forms.

use latsum::{
    Backend, Complex, Complex64, Field, Geometry, Lanes, Lattice, LatticeMut, Real, Shape, Site,
    ViewMut, cg_update, site_fn,
};

use super::reference::Plain;
use super::{assert_error, awkward_shapes, line};
use crate::support::numbers::assert_same_bits;

type Doubles<B> = Field<Vec<Complex<f64>>, B>;
type Singles<B> = Field<Vec<Complex<f32>>, B>;

const REAL: f64 = 0.3;
const COMPLEX: Complex64 = Complex64::new(-0.7, 1.1);

fn real_mul_add(a: f64, x: Complex64, y: Complex64) -> Complex64 {
    Complex64::new(a.mul_add(x.re, y.re), a.mul_add(x.im, y.im))
}

fn complex_mul_add(a: Complex64, x: Complex64, y: Complex64) -> Complex64 {
    let first = real_mul_add(a.re, x, y);
    Complex64::new((-a.im).mul_add(x.im, first.re), a.im.mul_add(x.re, first.im))
}

/// Checks what `update` stores in `y`, and the norm that it gives, if any.
fn compare<L: LatticeMut>(
    y: &mut L,
    x: &impl Lattice,
    update: impl FnOnce(&mut L) -> Option<f64>,
    entry: impl Fn(Complex64, Complex64) -> Complex64,
) {
    let (xs, ys) = (Plain::of(x).reals(), Plain::of(y).reals());
    let new = xs.chunks(2).zip(ys.chunks(2)).flat_map(|(x, y)| {
        let new = entry(Complex64::new(x[0], x[1]), Complex64::new(y[0], y[1]));
        [new.re, new.im].map(<L::Site as Site>::Real::from_f64)
    });
    let norm2 = update(y);
    let stored = Plain::of(y);
    assert_same_bits(&stored.reals(), &new.collect::<Vec<_>>(), y.layout());
    if let Some(norm2) = norm2 {
        assert_eq!(norm2, stored.inner_product(&stored, true)[0].rounded::<f64>());
    }
}

fn unfused(outcome: latsum::Result<()>) -> Option<f64> {
    outcome.map(|()| None).unwrap()
}

pub(crate) fn updates_follow_the_scalar_definition(backend: &impl Backend) {
    for shape in awkward_shapes(5) {
        let x = &Doubles::gaussian(backend, shape.clone(), 1).unwrap();
        let y = &mut Singles::gaussian(backend, shape, 2).unwrap();
        let fused = |y: &mut Singles<_>| Some(y.axpy_norm2(REAL, x).unwrap());
        compare(y, x, fused, |x, y| real_mul_add(REAL, x, y));
        let fused = |y: &mut Singles<_>| Some(y.axpby_norm2(COMPLEX, x, REAL).unwrap());
        compare(y, x, fused, |x, y| complex_mul_add(COMPLEX, x, y * REAL));
    }
    let shape = Shape::from(Geometry::new([7, 9]).unwrap()).with_site_len(2);
    let x = &Singles::gaussian(backend, shape.clone().with_lanes(Lanes::Count(2)), 3).unwrap();
    let mut owner = Doubles::gaussian(backend, shape, 4).unwrap();
    let y = &mut owner.view_mut();
    compare(y, x, |y| unfused(y.scale(REAL)), |_, y| y * REAL);
    compare(y, x, |y| unfused(y.scale(COMPLEX)), |_, y| y * COMPLEX);
    compare(y, x, |y| unfused(y.axpy(COMPLEX, x)), |x, y| complex_mul_add(COMPLEX, x, y));
    compare(
        y,
        x,
        |y| unfused(y.axpby(REAL, x, COMPLEX)),
        |x, y| real_mul_add(REAL, x, y * COMPLEX),
    );
    let old = &y.to_field().unwrap();
    let fused = |z: &mut ViewMut<'_, _, _>| z.assign_axpby_norm2(COMPLEX, x, REAL, old).ok();
    compare(y, x, |z| Some(fused(z).unwrap()), |x, y| complex_mul_add(COMPLEX, x, y * REAL));
    compare(y, x, |y| unfused(y.assign(x)), |x, _| x);
}

pub(crate) fn a_site_function_updates_as_the_built_in_does(backend: &impl Backend) {
    let geometry = Geometry::new([7, 9]).unwrap();
    let field = |seed| Field::<[Complex<f32>; 5], _>::gaussian(backend, &geometry, seed).unwrap();
    let (x, y) = (&field(1), &mut field(2));
    let update = |y: &mut Field<[Complex<f32>; 5], _>| {
        let a = COMPLEX;
        site_fn!([y, x, a], y.set(y.get().add_scaled(a, x).add_scaled(REAL, x))).run().unwrap();
        // The list only borrowed `y`.
        y.norm2().ok()
    };
    compare(y, x, update, |x, y| real_mul_add(REAL, x, complex_mul_add(COMPLEX, x, y)));
}

pub(crate) fn the_cg_update_equals_its_steps(backend: &impl Backend) {
    for shape in awkward_shapes(3).into_iter().take(3) {
        let [mut x, p] =
            [1, 2].map(|seed| Doubles::gaussian(backend, shape.clone(), seed).unwrap());
        let [mut r, q] =
            [3, 4].map(|seed| Singles::gaussian(backend, shape.clone(), seed).unwrap());
        let mut spare = r.to_field().unwrap();
        let fused =
            |x: &mut Doubles<_>| cg_update(COMPLEX, x, &p, &mut spare, &q).map(|_| None).unwrap();
        compare(&mut x, &p, fused, |p, x| complex_mul_add(COMPLEX, p, x));
        let fused = |r: &mut Singles<_>| Some(cg_update(REAL, &mut x, &p, r, &q).unwrap());
        compare(&mut r, &q, fused, |q, r| real_mul_add(-REAL, q, r));
    }
}

/// A NaN times the zeros there would reach every later sum.
pub(crate) fn updates_leave_the_padding_alone(backend: &impl Backend) {
    let shape = Shape::from(Geometry::new([3]).unwrap()).with_lanes(Lanes::Count(64));
    let mut y = Field::from_sites(backend, shape, &[1.0, 2.0, 3.0]).unwrap();
    y.scale(f64::INFINITY).unwrap();
    assert_eq!(y.sum_d().unwrap(), f64::INFINITY);
}

pub(crate) fn an_update_that_fails_changes_nothing(backend: &impl Backend) {
    let (mut y, x) = (line(backend, &[1.0, 2.0]), line(backend, &[5.0, 5.0]));
    assert_error(y.axpy(COMPLEX, &x), "a complex factor cannot multiply sites of f64");
    assert_error(y.axpy(REAL, &line(backend, &[1.0; 3])), "but found one on a 3 lattice");
    assert_eq!(y.to_sites().unwrap(), [1.0, 2.0]);
}
