use std::marker::PhantomData;

use crate::backend::{Sink, SiteCall};
use crate::exact::Window;
use crate::site_function::{Context, SiteFunction};
use crate::{Backend, Field, FixedSite, Number, Real, Result, Site};

pub(crate) fn norm2<S: Site, B: Backend, Out>(field: &Field<S, B>) -> Result<Out>
where
    Vec<Out>: Sink,
{
    let periods = field.reals_per_site() / S::Element::PERIOD;
    let call = SiteCall {
        layout: field.layout(),
        inputs: vec![field.input()],
        outputs: vec![],
        arguments: &[periods as u64],
    };
    let mut sums = Vec::with_capacity(1);
    // Sites of no size take no memory, so there can be too many to visit.
    if periods == 0 {
        sums.take(Window::ZERO);
    } else {
        field.backend.for_each_site::<Norm2<S::Element>>(call, &mut sums)?;
    }
    Ok(sums.remove(0))
}

/// The chains `rr` and `ii` of the site inner product, over a run of elements `E`.
struct Norm2<E>(PhantomData<E>);

impl<E: FixedSite<Scalar: Real>> SiteFunction for Norm2<E> {
    const SUMS: usize = 1;

    #[inline(always)]
    fn apply<N: Number>(site: &mut impl Context<N>) {
        let [rr, ii] = site.fold(
            site.index(0)..site.argument(0),
            [N::constant(0.0); 2],
            #[inline(always)]
            |site, period, [mut rr, mut ii]| {
                for k in 0..E::PERIOD {
                    let x = site.load::<E::Scalar>(0, period * E::PERIOD + k);
                    let chain = if E::is_imaginary(k) { &mut ii } else { &mut rr };
                    *chain = x.mul_add(x, *chain);
                }
                [rr, ii]
            },
        );
        site.contribute(0, rr + ii);
    }
}
