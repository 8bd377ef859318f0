//! The unrounded sum as a value.

mod support;

use latsum::ExactSum;
use proptest::prelude::*;
use support::numbers::{assert_same_bits, check, kinds, numbers};
use support::oracle::TrueSum;

fn sum(terms: &[f64]) -> ExactSum {
    terms.iter().copied().sum()
}

#[test]
fn it_adds_products_as_the_oracle_does() {
    // The exponents add up to the edges of underflow and of overflow, or to anything.
    let sums = prop_oneof![960..1090_u64, 3040..3075_u64, 0..4094_u64];
    check(20_000, (any::<[u64; 2]>(), 0..2048_u64, sums), |(bits, first, sum)| {
        let with =
            |bits: u64, exponent: u64| f64::from_bits(bits & !(0x7ff << 52) | exponent << 52);
        let pair = [with(bits[0], first), with(bits[1], sum.saturating_sub(first).min(2047))];
        let mut exact = ExactSum::new();
        exact.add_product(pair[0], pair[1]);
        TrueSum::of_products([pair]).assert_is(&exact.to_bytes());
    });
}

#[test]
fn it_rounds_as_the_oracle_does_in_both_precisions() {
    check(
        3000,
        (kinds(), 0..40_usize, any::<u64>(), any::<bool>()),
        |(kind, len, seed, single)| {
            let widened = || numbers::<f32>(kind, len, seed).into_iter().map(f64::from).collect();
            let terms: Vec<f64> = if single { widened() } else { numbers(kind, len, seed) };
            let exact = sum(&terms);
            let truth = TrueSum::of(terms.clone());
            let expected = [truth.rounded::<f64>(), truth.rounded::<f32>()];
            assert_same_bits(&[exact.to_f64(), exact.to_f32().into()], &expected, &terms);
        },
    );
}

#[test]
fn it_adds_subtracts_and_serialises_without_loss() {
    check(500, (kinds(), kinds(), 0..1500_usize, any::<u64>()), |(left, right, len, seed)| {
        let (a, b) = (numbers::<f64>(left, len, seed), numbers::<f64>(right, len, !seed));
        let minus_b: Vec<_> = b.iter().map(|x| -x).collect();
        assert_eq!(sum(&a) + sum(&b), sum(&[&b[..], &a].concat()));
        assert_eq!(-sum(&b), sum(&minus_b));

        let difference = sum(&a) - &sum(&b);
        TrueSum::of(a.into_iter().chain(minus_b)).assert_is(&difference.to_bytes());
        assert_eq!(ExactSum::from_bytes(&difference.to_bytes()).unwrap(), difference);
    });
}

#[test]
fn the_threshold_of_overflow_is_that_of_ieee_754() {
    let half_unit = 2.0_f64.powi(970);
    assert_eq!(sum(&[f64::MAX, half_unit]).to_f64(), f64::INFINITY);
    assert_eq!(sum(&[f64::MAX, half_unit, -5e-324]).to_f64(), f64::MAX);
    assert_eq!(sum(&[f32::MIN.into(), -(2.0_f64.powi(103))]).to_f32(), f32::NEG_INFINITY);
}

#[test]
fn limbs_do_not_wrap_however_often_sums_are_merged() {
    let mut total = ExactSum::from(-(2.0_f64.next_down()));
    for _ in 0..1000 {
        total += total.clone();
    }
    assert_eq!(total.to_f64(), -(2.0_f64.powi(1001).next_down()));
    for _ in 0..1000 {
        total += total.clone();
    }
    assert_eq!(total, ExactSum::from(f64::NEG_INFINITY));
}

/// Version 1, spelled out. Every later release must read these bytes.
#[test]
fn stored_sums_stay_readable() {
    let stored = |kind: u8, limbs: &[(usize, u32)]| {
        let mut bytes = [&b"LSUM\x01\0"[..], &[kind, 0], &[0; 272]].concat();
        for &(limb, digit) in limbs {
            bytes[8 + 4 * limb..][..4].copy_from_slice(&digit.to_le_bytes());
        }
        bytes
    };
    let minus_one: Vec<_> = [(33, !0 << 18)].into_iter().chain((34..68).map(|k| (k, !0))).collect();
    for (bytes, value) in [
        (stored(0, &[]), sum(&[])),
        (stored(0, &[(0, 1), (33, 3 << 18)]), sum(&[3.0, 5e-324])),
        (stored(0, &minus_one), sum(&[-1.0])),
        (stored(1, &[]), sum(&[f64::INFINITY, 7.0])),
        (stored(2, &[]), sum(&[f64::NEG_INFINITY])),
        (stored(3, &[]), sum(&[f64::INFINITY, f64::NEG_INFINITY])),
    ] {
        assert_eq!(ExactSum::from_bytes(&bytes).unwrap(), value);
        assert_eq!(value.to_bytes(), bytes);
    }
}

#[test]
fn words_add_element_by_element() {
    check(200, (kinds(), 1..50_usize, any::<u64>()), |(kind, len, seed)| {
        let (terms, mut words) = (numbers::<f64>(kind, len, seed), [0; ExactSum::WORDS]);
        for share in terms.chunks(3) {
            words.iter_mut().zip(sum(share).to_words()).for_each(|(word, own)| *word += own);
        }
        TrueSum::of(terms).assert_is(&ExactSum::from_words(&words).unwrap().to_bytes());
    });
    assert_eq!(ExactSum::from_words(&[0; _]).unwrap(), ExactSum::new());
    let most = ExactSum::from(-0.1).to_words().map(|word| word << 30);
    assert_eq!(ExactSum::from_words(&most).unwrap().to_f64(), -0.1 * f64::from(1 << 30));
}

#[test]
fn stored_words_stay_readable_and_others_are_refused() {
    let mut one = [0; 73];
    (one[0], one[1], one[35]) = (1, 0x4c53_0001, 1 << 18);
    assert_eq!(ExactSum::from(1.0).to_words(), one);
    assert_eq!(ExactSum::from_words(&one).unwrap().to_f64(), 1.0);
    for (word, value, cause) in [
        (1, 0x4c53_0002, "0x4c530002"),
        (0, i64::MIN, "the tag of version 1"),
        (9, -1, "cannot give -1 in word 9"),
        (69, i64::MAX, "in word 69"),
        (72, 2, "cannot give 2 in word 72"),
    ] {
        let mut words = one;
        words[word] = value;
        let message = ExactSum::from_words(&words).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn other_bytes_are_refused_with_the_cause() {
    let good = sum(&[1.0]).to_bytes();
    let with = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    for (bytes, cause) in [
        (vec![], "0 bytes"),
        (with(0, b'X'), "LSUM"),
        (with(4, 2), "version is 2"),
        (with(6, 9), "kind, 9"),
        (with(6, 1), "kind, 1"),
        (good[..100].to_vec(), "100 bytes, not 280"),
    ] {
        let message = ExactSum::from_bytes(&bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
