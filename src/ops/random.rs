use std::marker::PhantomData;

use latsum_lattice::random::{block, field_key, gaussian_pair, uniform};

use crate::backend::SiteCall;
use crate::site_function::{Context, SiteFunction};
use crate::{Backend, Field, Number, Real, Result, Seed, Shape, Site};

impl<S: Site, B: Backend> Field<S, B> {
    /// A field whose reals are independent and uniform in [0, 1).
    ///
    /// The bits depend only on the seed, the site's index and the component. An `f32` field holds
    /// the leading 24 bits of the `f64` one.
    pub fn uniform(backend: &B, shape: impl Into<Shape>, seed: impl Into<Seed>) -> Result<Self> {
        Self::random::<false>(backend, shape.into(), seed.into())
    }

    /// A field whose reals are independent and normal, with mean 0 and variance 1. A complex
    /// number therefore has a mean squared norm of 2.
    ///
    /// The bits depend only on the seed, the site's index and the component. An `f32` field is
    /// the `f64` one, rounded.
    pub fn gaussian(backend: &B, shape: impl Into<Shape>, seed: impl Into<Seed>) -> Result<Self> {
        Self::random::<true>(backend, shape.into(), seed.into())
    }

    fn random<const GAUSSIAN: bool>(backend: &B, shape: Shape, seed: Seed) -> Result<Self> {
        let mut field = Self::zeros(backend, shape)?;
        let [key, counter_mask] = field_key(seed);
        let reals = field.reals_per_site() as u64;
        let call = SiteCall {
            layout: &field.layout().clone(),
            inputs: vec![],
            outputs: vec![field.output()],
            arguments: &[key, counter_mask, reals / 2, reals.div_ceil(2)],
        };
        backend.map::<Random<S::Real, GAUSSIAN>>(call)?;
        Ok(field)
    }
}

struct Random<T, const GAUSSIAN: bool>(PhantomData<T>);

impl<T: Real, const GAUSSIAN: bool> Random<T, GAUSSIAN> {
    /// Stores the first `KEPT` numbers of each pair in a range.
    #[inline(always)]
    fn fill<N: Number, C: Context<N>, const KEPT: usize>(
        site: &mut C,
        site_index: N::Word,
        pairs: std::ops::Range<C::Index>,
    ) {
        let key = [site.word(site.argument(0)), site.word(site.argument(1))];
        site.fold(
            pairs,
            [],
            #[inline(always)]
            |site, pair, []| {
                let words = block(key, site_index, site.word(pair));
                let numbers = if GAUSSIAN {
                    gaussian_pair(words)
                } else {
                    [uniform(words[0], T::PRECISION), uniform(words[1], T::PRECISION)]
                };
                for (k, &number) in numbers[..KEPT].iter().enumerate() {
                    site.store::<T>(0, pair * 2 + k, number);
                }
                []
            },
        );
    }
}

impl<T: Real, const GAUSSIAN: bool> SiteFunction for Random<T, GAUSSIAN> {
    const SUMS: usize = 0;

    #[inline(always)]
    fn apply<N: Number>(site: &mut impl Context<N>) {
        let (site_index, whole_pairs) = (site.site_index(), site.argument(2));
        Self::fill::<N, _, 2>(site, site_index, site.index(0)..whole_pairs);
        Self::fill::<N, _, 1>(site, site_index, whole_pairs..site.argument(3));
    }
}
