//! A size for each link, reduced to the mean and the largest.

use std::cmp::Reverse;
use std::marker::PhantomData;

use latsum_lattice::{Double, Extremum, Geometry, Max, Number};

use super::algebra::Around;
use super::matrices::{Matrices, Matrix};
use super::{DIRECTIONS, Gauge, mean};
use crate::backend::Backend;
use crate::base::{inlined, with_default_float_mode};
use crate::call::Operation;
use crate::error::Result;
use crate::work::{Candidate, WordContext};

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

/// A size of one link, of any group.
pub(super) trait LinkSize: 'static {
    /// Must be `#[inline(always)]`.
    fn squared<N: Double, C: WordContext<N>>(link: Matrix<'_, N, C>) -> N;
}

struct Sizes<S>(PhantomData<S>);

impl<S: LinkSize> Operation for Sizes<S> {
    const SUMS: usize = 1;
    const MAXIMA: usize = DIRECTIONS;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let matrices = Matrices::new(site);
        let squares = matrices.fold(
            0.into()..DIRECTIONS.into(),
            [N::constant(0.0); DIRECTIONS],
            inlined!(|mu, [_, y, z, t]: [N; DIRECTIONS]| [
                y,
                z,
                t,
                S::squared(matrices.field(0).link(mu))
            ]),
        );
        let (sum, (Max(x), Max(y), Max(z), Max(t))) = terms(inlined!(|mu| squares[mu]));
        site.contribute(0, sum);
        site.compete(0, x);
        site.compete(1, y);
        site.compete(2, z);
        site.compete(3, t);
    }
}

impl<B: Backend> Gauge<'_, B> {
    pub(super) fn sizes<S: LinkSize>(&self, name: &'static str) -> Result<LinkSizes> {
        let totals = self.run::<Sizes<S>>(self.call(name, &["u"]))?;
        let maxima: [_; DIRECTIONS] =
            std::array::from_fn(|mu| totals.maxima[mu].extremum(self.geometry()));
        Ok(LinkSizes::of((totals.double(0), maxima.into()), self.geometry()))
    }
}

impl LinkSizes {
    /// The worst link in words, if its size is more than rounding explains. Links in f32 are within about 10⁻⁶ of their group.
    pub(crate) fn excess(&self) -> Option<String> {
        let Self { largest, coordinates, direction, .. } = self;
        with_default_float_mode(|| {
            (*largest > 1e-4 || largest.is_nan())
                .then(|| format!("the worst, in direction {direction} at the site {coordinates:?}, by {largest:.1e}"))
        })
    }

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
