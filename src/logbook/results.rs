//! The results of a call, as a log has them.

use std::fmt::{self, Write};

use latsum_lattice::value::Plain;

use crate::base::fingerprint::counted_bits;
use crate::base::{ExactSum, Fingerprint};

/// More are given by their fingerprint. This is enough for a correlator.
const MOST_LISTED: usize = 256;

#[derive(Default)]
pub(crate) struct Results {
    listed: String,
    count: usize,
    digest: Fingerprint,
}

impl Results {
    fn push(&mut self, words: &[u64], shown: impl fmt::Display) {
        self.digest += words.iter().map(|&word| Fingerprint::of_word(word, self.count)).sum();
        self.count += 1;
        if self.count <= MOST_LISTED {
            _ = write!(self.listed, " {shown}");
        }
    }

    /// The shortest digits that tell all its bits.
    pub(crate) fn number(&mut self, number: f64) {
        self.push(&[counted_bits(number)], format_args!("{number:e}"));
    }

    pub(crate) fn plain(&mut self, value: Plain) {
        match value {
            Plain::Number(number) => self.number(number),
            Plain::Integer(integer) => self.push(&[integer as u64], integer),
            Plain::Truth(truth) => self.push(&[truth.into()], truth),
        }
    }

    /// The nearest number, then the nearest to what is left, and so on.
    pub(crate) fn exact(&mut self, sum: &ExactSum) {
        let (mut rest, mut parts) = (sum.clone(), Vec::new());
        loop {
            let part = rest.to_f64();
            parts.extend((parts.is_empty() || part != 0.0).then_some(part.to_bits()));
            if part == 0.0 || !part.is_finite() {
                break;
            }
            rest += -part;
        }
        let shown = fmt::from_fn(|f| {
            write!(f, "{:e}", f64::from_bits(parts[0]))?;
            parts[1..].iter().try_for_each(|&part| write!(f, "{:+e}", f64::from_bits(part)))
        });
        self.push(&parts, shown);
    }

    /// A maximum, with the index of its site on the whole lattice.
    pub(crate) fn located(&mut self, found: Option<(f64, usize)>) {
        let Some((value, site)) = found else { return self.push(&[], "none") };
        self.push(&[counted_bits(value), site as u64], format_args!("{value:e}@{site}"));
    }

    /// A whole field of results.
    pub(crate) fn field(&mut self, fingerprint: Fingerprint) {
        self.push(&fingerprint.to_words().map(u64::from), fingerprint);
    }

    pub(super) fn into_text(self) -> String {
        if self.count <= MOST_LISTED {
            return self.listed;
        }
        format!(" {}", self.digest + Fingerprint::of_shape(&[self.count], 1))
    }
}
