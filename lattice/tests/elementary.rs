//! The portable elementary functions, against the platform's and against true values.

use std::f64::consts::FRAC_PI_2;

use latsum_lattice::Number;
use latsum_lattice::random::philox;

type Function = fn(f64) -> f64;

fn words() -> impl Iterator<Item = u64> {
    (0..100_000).flat_map(|k| philox(1, [k, 0]))
}

fn between(low: f64, high: f64) -> impl Iterator<Item = f64> {
    words().map(move |word| low + (high - low) * (word as f64 / u64::MAX as f64))
}

fn anywhere() -> impl Iterator<Item = f64> {
    let edges = [0.0, 5e-324, f64::MIN_POSITIVE, 1.0, f64::MAX, f64::INFINITY, f64::NAN];
    words().map(f64::from_bits).chain(edges).chain(edges.map(|x| -x))
}

/// Two results within one unit of the truth are equal or neighbours.
fn assert_close(ours: Function, platform: Function, arguments: impl Iterator<Item = f64>) {
    for x in arguments {
        let (got, expected) = (ours(x), platform(x));
        let close = got.to_bits().abs_diff(expected.to_bits()) <= 1;
        assert!(
            close || (got.is_nan() && expected.is_nan()),
            "at {x:e}: {got:e}, not {expected:e}"
        );
    }
}

#[test]
fn exp_is_accurate_from_underflow_to_overflow() {
    let arguments = between(-750.0, 715.0).chain(between(-1.0, 1.0)).chain(anywhere());
    assert_close(Number::exp, f64::exp, arguments);
}

#[test]
fn ln_is_accurate_near_one_and_for_subnormals() {
    let arguments = between(0.5, 2.0).chain(between(0.999_999, 1.000_001));
    assert_close(Number::ln, f64::ln, arguments.chain(between(0.0, 1e-310)).chain(anywhere()));
}

#[test]
fn sine_and_cosine_are_accurate_for_any_argument() {
    let near_zeros = || (1..2_000_000).step_by(7).map(|k| f64::from(k) * FRAC_PI_2);
    let arguments =
        || between(-7.0, 7.0).chain(between(-4e6, 4e6)).chain(near_zeros()).chain(anywhere());
    assert_close(Number::sin, f64::sin, arguments());
    assert_close(Number::cos, f64::cos, arguments());
}

#[test]
fn the_hardest_argument_to_reduce_keeps_its_digits() {
    let nearest_to_a_multiple_of_half_pi = 6381956970095103.0 * 2.0_f64.powi(797);
    assert_eq!(Number::cos(nearest_to_a_multiple_of_half_pi), -4.687165924254628e-19);
}

#[test]
fn special_values_are_exact() {
    let cases: [(Function, f64, f64); 11] = [
        (Number::exp, 0.0, 1.0),
        (Number::exp, f64::NEG_INFINITY, 0.0),
        (Number::exp, f64::INFINITY, f64::INFINITY),
        (Number::exp, 709.79, f64::INFINITY),
        (Number::exp, -745.0, 5e-324),
        (Number::ln, 1.0, 0.0),
        (Number::ln, -0.0, f64::NEG_INFINITY),
        (Number::ln, f64::INFINITY, f64::INFINITY),
        (Number::sin, -0.0, -0.0),
        (Number::sin, 5e-324, 5e-324),
        (Number::cos, 0.0, 1.0),
    ];
    for (function, x, expected) in cases {
        assert_eq!(function(x).to_bits(), expected.to_bits(), "at {x:e}");
    }
}
