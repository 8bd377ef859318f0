//! Exact sums by big integers, rounded by the standard library's parser. It shares nothing with
//! latsum.

use std::str::FromStr;
use std::sync::LazyLock;

use num_bigint::BigInt;

#[derive(Default)]
pub(crate) struct TrueSum {
    /// Of 2⁻¹⁰⁷⁴.
    units: BigInt,
    non_finite: f64,
}

impl TrueSum {
    pub(crate) fn of(terms: impl IntoIterator<Item = f64>) -> Self {
        let mut sum = Self::default();
        for term in terms {
            if !term.is_finite() {
                sum.non_finite += term;
                continue;
            }
            let (exponent, fraction) = (term.to_bits() >> 52 & 0x7ff, term.to_bits() % (1 << 52));
            let significand = if exponent == 0 { fraction } else { fraction + (1 << 52) } as i64;
            sum.units +=
                BigInt::from(term.signum() as i64 * significand) << exponent.saturating_sub(1);
        }
        sum
    }

    /// Rounded once to `T`, and then widened for comparison.
    pub(crate) fn rounded<T: FromStr + Into<f64>>(&self) -> f64 {
        static FIVES: LazyLock<BigInt> = LazyLock::new(|| BigInt::from(5).pow(1074));

        match self.non_finite {
            // A unit is 5¹⁰⁷⁴ · 10⁻¹⁰⁷⁴.
            0.0 => format!("{}e-1074", &self.units * &*FIVES).parse::<T>().ok().unwrap().into(),
            infinity if infinity.is_infinite() => infinity,
            _ => f64::from_bits(0x7ff8 << 48),
        }
    }

    /// Compares all the bits of a serialised sum: rounding would hide a loss of the low ones.
    #[track_caller]
    pub(crate) fn assert_is(&self, serialised: &[u8]) {
        let kinds = [0.0, f64::INFINITY, f64::NEG_INFINITY];
        let kind = kinds.iter().position(|&kind| kind == self.non_finite).unwrap_or(3);
        assert_eq!(usize::from(serialised[6]), kind);
        if kind == 0 {
            assert_eq!(BigInt::from_signed_bytes_le(&serialised[8..]), self.units);
        }
    }
}
