//! Seeded numbers of the kinds that trouble summation.

use latsum::{Precision, Real};
use latsum_lattice::random::philox;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    /// Full significands, with exponents up to this far from a common one.
    Band(u32),
    /// Falling steadily from the largest numbers to the subnormals.
    Decaying,
    Growing,
    /// Pairs that cancel, so that the sum is all in the low bits of the others.
    Cancelling,
    /// Powers of two, which make ties.
    Powers,
    /// Mostly zeros, of either sign.
    Sparse,
    /// Close to overflow, or to underflow.
    Extreme,
    /// With the odd infinity or NaN.
    NonFinite,
}

impl Kind {
    /// With the widest band.
    pub(crate) const ALL: [Self; 8] = {
        use Kind::*;
        [Decaying, Growing, Cancelling, Powers, Sparse, Extreme, NonFinite, Band(4000)]
    };
}

pub(crate) fn kinds() -> impl Strategy<Value = Kind> {
    prop_oneof![1 => (0..60_u32).prop_map(Kind::Band), 3 => prop::sample::select(Kind::ALL.to_vec())]
}

pub(crate) fn numbers<T: Real>(kind: Kind, len: usize, seed: u64) -> Vec<T> {
    let (fraction_bits, exponents) =
        if T::PRECISION == Precision::F32 { (23, 255) } else { (52, 2047) };
    let number = |word: u64, exponent: u64| {
        let bits = exponent.min(exponents - 1) << fraction_bits | (word % (1 << fraction_bits));
        let size = if fraction_bits == 23 {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits)
        };
        if word >> 63 == 1 { -size } else { size }
    };
    let centre = philox(seed, [0, 1])[0] % exponents;
    let value = |k: u64| {
        let [word, dice] = philox(seed, [k, 0]);
        let ramp = k * exponents / len as u64 + dice % 3;
        match kind {
            Kind::Band(width) => number(word, (centre + dice % (u64::from(width) + 1)) % exponents),
            Kind::Decaying => number(word, exponents.saturating_sub(ramp)),
            Kind::Growing => number(word, ramp),
            Kind::Cancelling if dice % 8 == 0 => number(word, dice / 8 % exponents),
            Kind::Cancelling => number(word & 1 << 63 | 12345, centre),
            Kind::Powers => {
                number(word & 1 << 63, centre + [0, 23, 24, 53, 54, 107][dice as usize % 6])
            }
            Kind::Sparse if dice % 50 == 0 => number(word, dice / 50 % exponents),
            Kind::Sparse => number(word & 1 << 63, 0),
            Kind::Extreme if seed.is_multiple_of(2) => number(word, exponents - dice % 4),
            Kind::Extreme => number(word, dice % 3),
            Kind::NonFinite => *[f64::INFINITY, f64::NEG_INFINITY, -f64::NAN]
                .get(dice as usize % 400)
                .unwrap_or(&number(word, centre)),
        }
    };
    (0..len as u64).map(|k| T::from_f64(value(k))).collect()
}

/// Runs a property on the same cases every time.
pub(crate) fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let rng_seed = RngSeed::Fixed(2026);
    let config = ProptestConfig {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Default::default()
    };
    let test = |case| {
        property(case);
        Ok(())
    };
    TestRunner::new(config).run(&strategy, test).unwrap();
}

/// Compares bits, and shows the first difference.
#[track_caller]
pub(crate) fn assert_same_bits<A: Real, B: Real>(
    found: &[A],
    expected: &[B],
    context: &impl std::fmt::Debug,
) {
    assert_eq!(found.len(), expected.len(), "{context:?}");
    for (k, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let (found, expected): (f64, f64) = (found.into(), expected.into());
        assert!(
            found.to_bits() == expected.to_bits(),
            "[{k}] is {found:e}, not {expected:e}: {context:?}"
        );
    }
}
