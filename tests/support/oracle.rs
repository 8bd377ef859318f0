//! Exact sums by big integers, rounded by the standard library's parser. It shares nothing with
//! latsum.

use std::str::FromStr;
use std::sync::LazyLock;

use num_bigint::BigInt;

/// The true sum of the terms, rounded once to `T`, and then widened for comparison.
pub(crate) fn sum<T: FromStr + Into<f64>>(terms: impl IntoIterator<Item = f64>) -> f64 {
    static FIVES: LazyLock<BigInt> = LazyLock::new(|| BigInt::from(5).pow(1074));

    let (mut units, mut non_finite) = (BigInt::ZERO, 0.0);
    for term in terms {
        if !term.is_finite() {
            non_finite += term;
            continue;
        }
        let (exponent, fraction) = (term.to_bits() >> 52 & 0x7ff, term.to_bits() % (1 << 52));
        let significand = if exponent == 0 { fraction } else { fraction + (1 << 52) } as i64;
        units += BigInt::from(term.signum() as i64 * significand) << exponent.saturating_sub(1);
    }
    if non_finite != 0.0 {
        return if non_finite.is_nan() { f64::from_bits(0x7ff8 << 48) } else { non_finite };
    }
    // A unit is 2⁻¹⁰⁷⁴ = 5¹⁰⁷⁴ · 10⁻¹⁰⁷⁴.
    let decimal = format!("{}e-1074", units * &*FIVES);
    decimal.parse::<T>().ok().expect("a decimal number").into()
}
