//! A user's arithmetic has the bits of plain `f64`, and one pass can do many things.

use latsum::{
    Algebra, Backend, ColourMatrix, Complex, Complex64, Field, Gamma, Geometry, Key, Lattice, Mask,
    Max, Min, Number, Projector, Site, Spinor, site_fn, site_helper, site_struct,
};
use latsum_lattice::random::philox;

use super::reference::{Plain, with_one_nan};
use super::{assert_error, line};
use crate::support::numbers::assert_same_bits;

const OPERATIONS: usize = 17;

site_helper! {
    /// Each is rounded once, so rounding the result of `f64` gives that of `f32`.
    pub(super) fn operation<N: Number>(which: usize, x: N, y: N, z: N) -> N {
        match which % OPERATIONS {
            0 => x + y,
            1 => x - y,
            2 => x * y,
            3 => x / y,
            4 => x.mul_add(y, z),
            5 => 1.5 / x.abs(),
            6 => x.sqrt(),
            7 => (-x).round_ties_even(),
            8 => x.max(y),
            9 => x.min(y),
            10 => x.less_than(y).select(z, 0.25),
            11 => (!x.less_than(y) & !x.equals(y)).select(x, z),
            12 => (x.equals(y) | y.greater_than(0.0)).select(x, -x),
            13 => x.exp(),
            14 => x.ln(),
            15 => x.sin(),
            _ => x.cos(),
        }
    }

    fn every_operation<N: Number>(arguments: [N; 3]) -> [N; OPERATIONS] {
        let [x, y, z] = arguments;
        let mut results = [x; OPERATIONS];
        for (which, result) in results.iter_mut().enumerate() {
            *result = operation(which, x, y, z);
        }
        results
    }
}

fn arguments() -> Vec<[f64; 3]> {
    let edges =
        [0.0, 5e-324, 1e-40, 0.5, 1.0, 2.5, 709.9, 745.0, 1e22, f64::MAX, f64::INFINITY, f64::NAN];
    let random = (0..1001).map(|k| philox(1, [k, 0])).flat_map(|[a, b]| {
        let [near, far] = [a, b].map(|word| word as i64 as f64 / i64::MAX as f64);
        [[near * 8.0, far, near], [near * 3e6, far * 3e6, far], [f64::from_bits(a), far, 1.0]]
    });
    let edges =
        edges.into_iter().flat_map(|x| [[x, 1.0, -x], [-x, -0.0, 0.0], [-0.0, x, x], [x, -x, 2.0]]);
    edges.chain(random).collect()
}

pub(crate) fn every_operation_has_the_bits_of_scalar_code(backend: &impl Backend) {
    let (arguments, input) = (arguments(), line(backend, &arguments()));
    let mut output = Field::<[f64; OPERATIONS], _>::zeros(backend, input.shape()).unwrap();
    let compare = |output: &Field<_, _>, round: fn(f64) -> f64| {
        for (found, arguments) in Plain::of(output).sites.iter().zip(&arguments) {
            let expected = every_operation(arguments.map(round)).map(round);
            assert_same_bits(&with_one_nan(&found.1), &with_one_nan(&expected), arguments);
        }
    };
    site_fn!([x = &input, y = &mut output], y.set(every_operation(x))).run().unwrap();
    compare(&output, |x| x);
    site_fn!(f32, [x = &input, y = &mut output], y.set(every_operation(x))).run().unwrap();
    compare(&output, |x| (x as f32).into());
}

/// Rounded to f64 first, this sum would be a tie in f32, and go the wrong way.
pub(crate) fn a_single_precision_mul_add_rounds_once(backend: &impl Backend) {
    let (epsilon, two_24) = (f32::EPSILON, 16_777_216_f32);
    let arguments = [1.0 + epsilon, 1.0 - epsilon, two_24 + 2.0];
    let mut field = line(backend, &[arguments; 16]);
    site_fn!(f32, [x = &mut field], x.set([x.get()[0].mul_add(x.get()[1], x.get()[2]); 3]))
        .run()
        .unwrap();
    assert_eq!(field.peek([9]).unwrap(), [two_24 + 2.0; 3]);
}

site_struct! {
    struct Quark<T> {
        link: ColourMatrix<T, 2>,
        psi: Spinor<T, 2>,
        weight: T,
    }
}

site_helper! {
    fn spin_and_colour<N: Number>(quark: Quark<N>, z: Complex<N>) -> Quark<N> {
        let Quark { link, psi, weight } = quark;
        let half = link.adjoint() * Projector::MINUS[2].project(psi);
        let moved = z * Projector::MINUS[2].reconstruct(half) - Gamma::X * Gamma::FIVE * psi / weight;
        let product = link * link + psi[0].outer_product(psi[3]) * (link.trace() / z);
        let psi = weight.less_than(0.0).select_site(moved, -psi * Complex::cis(weight));
        Quark { link: 0.5 * product, psi, weight: quark.inner_product(quark).re + moved.norm2() }
    }
}

/// The scalar algebra itself is tested against loops over num-complex, in the lattice crate.
pub(crate) fn colour_and_spin_algebra_has_the_bits_of_scalar_code(backend: &impl Backend) {
    let mut field =
        Field::<Quark<f64>, _>::gaussian(backend, Geometry::new([45]).unwrap(), 1).unwrap();
    let (before, z) = (field.to_sites().unwrap(), Complex64::new(0.3, -1.7));
    site_fn!([q = &mut field, z], q.set(spin_and_colour(q.get(), z))).run().unwrap();
    let expected: Vec<_> =
        before.into_iter().map(|quark| spin_and_colour(quark, z.into())).collect();
    assert_same_bits(&field.to_reals().unwrap(), &expected.to_reals(), &field);
}

pub(crate) fn one_pass_reads_writes_and_reduces_many_things(backend: &impl Backend) {
    let geometry = Geometry::new([6, 5, 8]).unwrap();
    let a = Field::<[f64; 2], _>::gaussian(backend, &geometry, 1).unwrap();
    let b = Field::<f32, _>::gaussian(backend, &geometry, 2).unwrap();
    let (mut c, mut d) = (b.zeros_like().unwrap(), a.zeros_like().unwrap());
    let (mut whole, mut slices, mut exact) = (None, vec![], vec![]);
    for way in 0..3 {
        let function = site_fn!([a = &a, b = &b, c = &mut c, d = &mut d, weights = [0.1, 3.0]], {
            c.set(weights[0] * a[0] + b);
            d.element(1).set(weights[1] * a[1]);
            (c.get(), Min(b), (d.get(), Max(c.get())))
        });
        match way {
            0 => whole = Some(function.run().unwrap()),
            1 => slices = function.run_by_slice(2).unwrap(),
            _ => exact = function.run_exact().unwrap(),
        }
    }
    for (k, (a, b)) in
        a.to_sites().unwrap().into_iter().zip(b.to_sites().unwrap()).enumerate().step_by(17)
    {
        let x = geometry.coordinates(k).unwrap();
        assert_eq!(c.peek(&x).unwrap(), (0.1 * a[0] + f64::from(b)) as f32);
        assert_eq!(d.peek(&x).unwrap(), [0.0, 3.0 * a[1]]);
    }
    let (least, greatest) = (b.minimum().unwrap(), c.maximum().unwrap());
    assert_eq!(whole, Some((c.sum_d().unwrap(), least, (d.sum_d().unwrap(), greatest))));
    assert_eq!(exact, [c.exact_sum().unwrap(), d.exact_sum().unwrap()].concat());
    assert_eq!(slices.iter().map(|slice| slice.2.0).collect::<Vec<_>>(), d.slice_sum(2).unwrap());
    for (z, (_, least, _)) in slices.into_iter().enumerate() {
        let sites = Plain::of(&b).slice(2, z).sites;
        let (x, value) = sites.into_iter().min_by(|a, b| a.1[0].total_cmp(&b.1[0])).unwrap();
        assert_eq!(least.map(|least| (least.coordinates, least.value)), Some((x, value[0])));
    }
}

/// More than a block keeps in shared memory.
pub(crate) fn a_site_function_feeds_any_number_of_sums(backend: &impl Backend) {
    let shape = Geometry::new([700]).unwrap().into();
    let x = super::filled::<[f64; 72], _>(
        backend,
        &shape,
        crate::support::numbers::Kind::Band(4000),
        1,
    );
    assert_eq!(site_fn!([x = &x], x).run_exact().unwrap(), x.exact_sum().unwrap());
}

pub(crate) fn arguments_and_keys_are_not_baked_into_a_kernel(backend: &impl Backend) {
    let x = line(backend, &[1.0, 2.0]);
    for (scale, squares, expected) in [(1.0, false, 3.0), (2.0, false, 6.0), (2.0, true, 10.0)] {
        let sum = site_fn!(
            [x = &x, scale, squares = Key(squares)],
            scale * if squares { x * x } else { x }
        );
        assert_eq!(sum.run().unwrap(), expected);
    }
    // More words than a launch takes.
    let table: [f64; 200] = std::array::from_fn(|k| k as f64);
    assert_eq!(site_fn!([x = &x, table], x * table[199] + table[3]).run().unwrap(), 603.0);
}

pub(crate) fn a_site_function_needs_a_place_to_run<B: Backend>(backend: &B) {
    let function: latsum::SiteFn<'_, f64, B> = site_fn!([x = 1.0], x);
    assert_error(function.run(), "needs a field or a deferred result");
    let empty = line::<f64, _>(backend, &[]);
    assert_eq!(site_fn!([x = &empty], (x + 1.0, Max(x))).run().unwrap(), (0.0, None));
}
