//! Site algebra against loops over num-complex's numbers. Small integers make every order exact.

use std::array::from_fn;

use latsum_lattice::random::philox;
use latsum_lattice::{
    Algebra, ColourMatrix, ColourVector, Complex, FixedSite, Gamma, Projector, Propagator, Site,
    Spinor,
};
use num_complex::Complex64;

/// Row by row. Spin is the slower index of spinors and propagators.
type Dense = Vec<Vec<Complex64>>;

fn integers<S: FixedSite<Scalar = f64>>(seed: u64) -> S {
    S::from_reals((0..S::REALS).map(|k| (philox(seed, [k as u64, 0])[0] % 19) as f64 - 9.0))
}

fn plain(z: Complex<f64>) -> Complex64 {
    Complex64::new(z.re, z.im)
}

fn dense(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> Complex64) -> Dense {
    (0..rows).map(|row| (0..columns).map(|column| entry(row, column)).collect()).collect()
}

fn of_spinor(psi: Spinor<f64>) -> Dense {
    dense(12, 1, |row, _| plain(psi[row / 3][row % 3]))
}

fn of_propagator(s: Propagator<f64>) -> Dense {
    dense(12, 12, |row, column| plain(s[row / 3][column / 3][row % 3][column % 3]))
}

fn on_each_spin(u: ColourMatrix<f64>) -> Dense {
    dense(12, 12, |row, column| plain(u[row % 3][column % 3]) * f64::from(row / 3 == column / 3))
}

fn on_each_colour(gamma: [[Complex64; 4]; 4]) -> Dense {
    dense(12, 12, |row, column| gamma[row / 3][column / 3] * f64::from(row % 3 == column % 3))
}

fn product(a: &Dense, b: &Dense) -> Dense {
    dense(a.len(), b[0].len(), |row, column| (0..b.len()).map(|k| a[row][k] * b[k][column]).sum())
}

fn adjoint(a: &Dense) -> Dense {
    dense(a[0].len(), a.len(), |row, column| a[column][row].conj())
}

#[test]
fn products_are_those_of_dense_matrices() {
    let (s, t): (Propagator<f64>, Propagator<f64>) = (integers(1), integers(2));
    let (u, v): (ColourMatrix<f64>, ColourMatrix<f64>) = (integers(3), integers(4));
    let psi: Spinor<f64> = integers(5);
    let (dense_s, dense_u) = (of_propagator(s), on_each_spin(u));

    assert_eq!(on_each_spin(u * v), product(&dense_u, &on_each_spin(v)));
    assert_eq!(of_propagator(s * t), product(&dense_s, &of_propagator(t)));
    assert_eq!(of_propagator(u * s), product(&dense_u, &dense_s));
    assert_eq!(of_propagator(s * u), product(&dense_s, &dense_u));
    assert_eq!(of_spinor(u * psi), product(&dense_u, &of_spinor(psi)));
    assert_eq!(of_spinor(s * psi), product(&dense_s, &of_spinor(psi)));
    assert_eq!(Propagator::identity() * s, s);
}

#[test]
fn adjoints_and_traces_take_spin_and_colour_alike() {
    let s: Propagator<f64> = integers(1);
    assert_eq!(of_propagator(s.adjoint()), adjoint(&of_propagator(s)));
    assert_eq!(plain(s.trace()), (0..12).map(|k| of_propagator(s)[k][k]).sum());
}

#[test]
fn inner_products_conjugate_the_left_and_outer_products_the_right() {
    let (a, b): (Spinor<f64>, Spinor<f64>) = (integers(1), integers(2));
    let expected = product(&adjoint(&of_spinor(a)), &of_spinor(b))[0][0];
    assert_eq!((plain(a.inner_product(b)), a.inner_product_re(b)), (expected, expected.re));

    let (x, y): (ColourVector<f64>, ColourVector<f64>) = (a[0], b[0]);
    let outer = from_fn(|row| from_fn(|column| plain(x[row]) * plain(y[column]).conj()));
    assert_eq!(x.outer_product(y).map(|row| row.map(plain)), outer);
}

#[test]
fn linear_combinations_work_entry_by_entry() {
    let (a, b): (Spinor<f64>, Spinor<f64>) = (integers(1), integers(2));
    let (z, dense_a, dense_b) = (Complex::new(2.0, -3.0), of_spinor(a), of_spinor(b));
    let expected = dense(12, 1, |k, _| plain(z) * dense_a[k][0] - dense_b[k][0] * 1.25);
    assert_eq!(of_spinor(z * a + -b / 4.0 - 1.0 * b), expected);
    assert_eq!(a[0][0] * z / z, a[0][0]);
    assert_eq!(z.mul_add(z.times_i(), z), Complex::new(14.0, -8.0));
}

#[test]
fn dirac_matrices_are_those_of_the_chiral_basis() {
    let (o, l, i) = (Complex64::ZERO, Complex64::ONE, Complex64::I);
    let (s, psi): (Propagator<f64>, Spinor<f64>) = (integers(1), integers(2));
    for (gamma, entries) in [
        (Gamma::X, [[o, o, o, i], [o, o, i, o], [o, -i, o, o], [-i, o, o, o]]),
        (Gamma::Y, [[o, o, o, -l], [o, o, l, o], [o, l, o, o], [-l, o, o, o]]),
        (Gamma::Z, [[o, o, i, o], [o, o, o, -i], [-i, o, o, o], [o, i, o, o]]),
        (Gamma::T, [[o, o, l, o], [o, o, o, l], [l, o, o, o], [o, l, o, o]]),
        (Gamma::FIVE, [[l, o, o, o], [o, l, o, o], [o, o, -l, o], [o, o, o, -l]]),
    ] {
        let matrix = on_each_colour(entries);
        assert_eq!(of_spinor(gamma * psi), product(&matrix, &of_spinor(psi)));
        assert_eq!(of_propagator(gamma * s), product(&matrix, &of_propagator(s)));
        assert_eq!(of_propagator(s * gamma), product(&of_propagator(s), &matrix));
        assert_eq!((gamma * Gamma::Y) * psi, gamma * (Gamma::Y * psi));
    }
}

#[test]
fn half_a_spinor_holds_a_whole_projection() {
    let psi: Spinor<f64> = integers(1);
    for (mu, gamma) in Gamma::MU.into_iter().enumerate() {
        let (plus, minus) = (Projector::PLUS[mu], Projector::MINUS[mu]);
        assert_eq!(plus.reconstruct(plus.project(psi)), psi + gamma * psi);
        assert_eq!(minus.reconstruct(minus.project(psi)), psi - gamma * psi);
    }
}
