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
            let (significand, shift) = in_units(term);
            sum.units += BigInt::from(significand) << shift;
        }
        sum
    }

    /// The true products. Only what one has below a unit is rounded, as a part of its error.
    pub(crate) fn of_products(pairs: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let (mut rounded, mut errors) = (Vec::new(), BigInt::ZERO);
        for [a, b] in pairs {
            rounded.push(a * b);
            if (a * b).is_finite() {
                let [(a, a_shift), (b, b_shift), (p, p_shift)] = [a, b, a * b].map(in_units);
                // These count units squared.
                let error = ((BigInt::from(a) * b) << (a_shift + b_shift))
                    - (BigInt::from(p) << (p_shift + 1074));
                let is_odd = (&error >> 1074_u32).bit(0);
                errors += (error + (BigInt::from(1) << 1073) - u8::from(!is_odd)) >> 1074;
            }
        }
        let sum = Self::of(rounded);
        Self { units: sum.units + errors, ..sum }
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

/// A finite number as `significand << shift` units.
fn in_units(number: f64) -> (i64, u64) {
    let (exponent, fraction) = (number.to_bits() >> 52 & 0x7ff, number.to_bits() % (1 << 52));
    let significand = if exponent == 0 { fraction } else { fraction + (1 << 52) } as i64;
    (number.signum() as i64 * significand, exponent.saturating_sub(1))
}
