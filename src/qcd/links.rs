//! What can be told from single links.

use latsum_lattice::{Algebra, Double, Links, Precision, Real};

use super::algebra::{Square, real};
use super::link_sizes::LinkSize;
use super::matrices::Matrix;
use super::{DIRECTIONS, Gauge, LinkSizes, mean};
use crate::backend::Backend;
use crate::base::{ExactSum, inlined};
use crate::error::Result;
use crate::field::Lattice;
use crate::work::WordContext;

/// The mean of Re tr U / N over all 4V links.
pub fn link_trace<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<f64> {
    Gauge::of(u)?.link_trace()
}

/// How far the links are from unitary. A link's size is the largest |entry| of U U† − 1.
pub fn unitarity_violation<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<LinkSizes> {
    Gauge::of(u)?.unitarity_violation()
}

#[doc(hidden)]
impl<B: Backend> Gauge<'_, B> {
    pub fn link_trace(&self) -> Result<f64> {
        let sums = match self.precision {
            Precision::F32 => self.reals::<f32>().exact_sum()?,
            _ => self.reals::<f64>().exact_sum()?,
        };
        let rows = DIRECTIONS * self.colours;
        let diagonals = (0..rows).map(|row| &sums[2 * (row * self.colours + row % self.colours)]);
        Ok(mean(diagonals.sum::<ExactSum>().to_f64(), rows * self.geometry().volume()))
    }

    pub fn unitarity_violation(&self) -> Result<LinkSizes> {
        self.sizes::<Unitarity>("unitarity_violation")
    }

    /// How far the links are from special. A link's size is |det U − 1|.
    pub(crate) fn determinant_violation(&self) -> Result<LinkSizes> {
        self.sizes::<Determinant>("determinant_violation")
    }

    /// The site and the direction of the first link that holds an infinity or a NaN.
    pub(crate) fn first_non_finite_link(&self) -> Result<Option<(Vec<usize>, usize)>> {
        let LinkSizes { largest, coordinates, direction, .. } =
            self.sizes::<Finiteness>("finiteness")?;
        Ok(largest.is_nan().then_some((coordinates, direction)))
    }
}

struct Unitarity;

impl LinkSize for Unitarity {
    #[inline(always)]
    fn squared<N: Double, C: WordContext<N>>(link: Matrix<'_, N, C>) -> N {
        let excess = link.times_dagger(link).plus_diagonal(real(-1.0));
        excess.fold_entries(
            N::constant(0.0),
            inlined!(|largest: N, entry| largest.max(entry.norm2())),
        )
    }
}

struct Determinant;

impl LinkSize for Determinant {
    /// By Faddeev and LeVerrier, M ← U (M − tr M / k) for k = 1 … N − 1 takes U to (−1)^(N + 1) det U times the unit matrix.
    #[inline(always)]
    fn squared<N: Double, C: WordContext<N>>(link: Matrix<'_, N, C>) -> N {
        let (colours, sign) =
            (link.colours() as f64, if link.colours() % 2 == 1 { 1.0 } else { -1.0 });
        let last = link.copy().repeated(
            N::constant(colours - 1.0),
            inlined!(|left, m| link * m.plus_diagonal(m.tr() / (left - colours))),
        );
        (last.tr() * (sign / colours) - real(1.0)).norm2()
    }
}

struct Finiteness;

impl LinkSize for Finiteness {
    /// Zero times a finite number is zero, and times any other is NaN.
    #[inline(always)]
    fn squared<N: Double, C: WordContext<N>>(link: Matrix<'_, N, C>) -> N {
        link.fold_entries(N::constant(0.0), inlined!(|sum: N, entry| sum + (entry * 0.0).norm2()))
    }
}
