//! A size for each link, reduced to the mean and the largest.

use std::cmp::Reverse;

use latsum_lattice::{Extremum, Geometry, Max, Number};

use super::{DIRECTIONS, mean};
use crate::work::Candidate;

/// The mean and the largest of a size that each link has.
///
/// A NaN beats every number. Of equal sizes the first site wins, and there the first direction.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LinkSizes {
    /// The mean over all 4V links.
    pub mean: f64,
    /// The largest.
    pub largest: f64,
    /// The site at which that link starts.
    pub coordinates: Vec<usize>,
    /// Its direction, from 0 for x.
    pub direction: usize,
}

/// The sum over a site's links, and each link on its own.
type Terms<Sum, Each> = (Sum, (Each, Each, Each, Each));

/// What a site function returns, from the squared sizes of its links.
#[inline(always)]
pub(super) fn terms<N: Number>(square: impl Fn(usize) -> N) -> Terms<N, Max<N>> {
    let mut sizes = [N::constant(0.0); DIRECTIONS];
    for (direction, size) in sizes.iter_mut().enumerate() {
        *size = square(direction).sqrt();
    }
    let [x, y, z, t] = sizes;
    (x + y + z + t, (Max(x), Max(y), Max(z), Max(t)))
}

impl LinkSizes {
    pub(super) fn of((sum, maxima): Terms<f64, Option<Extremum>>, sites: &Geometry) -> Self {
        let maxima = <[_; DIRECTIONS]>::from(maxima).into_iter().flatten().enumerate();
        let (direction, Extremum { value: largest, coordinates, .. }) = maxima
            .min_by_key(|(_, maximum)| {
                (Reverse(Candidate::rank(maximum.value)), sites.index(&maximum.coordinates).ok())
            })
            .expect("a gauge field has sites");
        Self { mean: mean(sum, DIRECTIONS * sites.volume()), largest, coordinates, direction }
    }
}
