//! Seeded fields.

use std::marker::PhantomData;
use std::ops::Range;

use latsum_lattice::primitives::Double;
use latsum_lattice::random::{Seed, block, field_key, gaussian_pair, uniform};
use latsum_lattice::{Real, Site};

use crate::backend::Backend;
use crate::base::inlined;
use crate::call::{Operation, SiteCall, StoredMut};
use crate::error::Result;
use crate::field::{Field, Lattice, Shape, ViewMut};
use crate::work::WordContext;

impl<S: Site, B: Backend> Field<S, B> {
    /// A field whose reals are independent and uniform in [0, 1).
    ///
    /// The bits depend only on the seed, the site's index on the whole lattice, and the component.
    /// An `f32` field holds the leading 24 bits of the `f64` one.
    pub fn uniform(backend: &B, shape: impl Into<Shape>, seed: impl Into<Seed>) -> Result<Self> {
        Self::random::<false>(backend, shape.into(), seed.into())
    }

    /// A field whose reals are independent and normal, with mean 0 and variance 1. A complex
    /// number therefore has a mean squared norm of 2.
    ///
    /// The bits depend only on the seed, the site's index on the whole lattice, and the component.
    /// An `f32` field is the `f64` one, rounded.
    pub fn gaussian(backend: &B, shape: impl Into<Shape>, seed: impl Into<Seed>) -> Result<Self> {
        Self::random::<true>(backend, shape.into(), seed.into())
    }

    fn random<const GAUSSIAN: bool>(backend: &B, shape: Shape, seed: Seed) -> Result<Self> {
        let mut field = Self::zeros(backend, shape)?;
        randomise::<S::Real, B, GAUSSIAN>(ViewMut::of(field.parts_mut()), seed)?;
        Ok(field)
    }
}

pub(crate) fn randomise<T: Real, B: Backend, const GAUSSIAN: bool>(
    mut field: ViewMut<'_, Vec<T>, B>,
    seed: Seed,
) -> Result<()> {
    let (kind, ranks) = (if GAUSSIAN { "gaussian" } else { "uniform" }, field.backend().ranks());
    ranks.agree_on("their random numbers", format_args!("{kind} with {seed:?}"))?;
    let mut call = SiteCall::writing(&mut field);
    call.pass(field_key(seed));
    call.start::<Random<T, GAUSSIAN>>().map(drop)
}

struct Random<T, const GAUSSIAN: bool>(PhantomData<T>);

impl<T: Real, const GAUSSIAN: bool> Random<T, GAUSSIAN> {
    /// Stores the first `KEPT` numbers of each pair in a range.
    #[inline(always)]
    fn fill<N: Double, C: WordContext<N>, const KEPT: usize>(
        site: C,
        site_index: N::Word,
        pairs: Range<C::Index>,
    ) {
        let key = [site.word(site.argument(0.into())), site.word(site.argument(1.into()))];
        let place = site.place(0);
        site.repeat(
            pairs,
            inlined!(|pair| {
                let words = block(key, site_index, site.word(pair));
                let numbers: [N; 2] = if GAUSSIAN {
                    gaussian_pair(words)
                } else {
                    [uniform(words[0], T::PRECISION), uniform(words[1], T::PRECISION)]
                };
                for (k, number) in numbers[..KEPT].iter().enumerate() {
                    site.store::<T, N>(place, pair * 2 + k.into(), number);
                }
            }),
        );
    }
}

impl<T: Real, const GAUSSIAN: bool> Operation for Random<T, GAUSSIAN> {
    const SUMS: usize = 0;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let (site_index, reals) = (site.site_index(), site.reals(0));
        let (whole_pairs, pairs) = (reals / 2.into(), (reals + 1.into()) / 2.into());
        Self::fill::<N, C, 2>(site, site_index, 0.into()..whole_pairs);
        Self::fill::<N, C, 1>(site, site_index, whole_pairs..pairs);
    }
}
