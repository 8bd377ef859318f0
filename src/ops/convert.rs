use std::marker::PhantomData;

use crate::backend::SiteCall;
use crate::site_function::{Context, SiteFunction};
use crate::{Backend, Field, Number, Real, Result, Site};

impl<S: Site, B: Backend> Field<S, B> {
    /// A copy in the precision `R`, made on the field's back end. Narrowing rounds to nearest.
    pub fn to_precision<R: Real>(&self) -> Result<Field<S::With<R>, B>> {
        self.converted()
    }

    /// A copy in the same layout, made on the field's back end.
    pub fn try_clone(&self) -> Result<Self> {
        self.converted()
    }

    fn converted<To: Site>(&self) -> Result<Field<To, B>> {
        let mut copy = Field::zeros(&self.backend, self.shape())?;
        assert_eq!(copy.reals_per_site(), self.reals_per_site());
        let call = SiteCall {
            layout: self.layout(),
            inputs: vec![self.input()],
            outputs: vec![copy.output()],
            arguments: &[self.reals_per_site() as u64],
        };
        self.backend.map::<Convert<S::Real, To::Real>>(call)?;
        Ok(copy)
    }
}

struct Convert<From, To>(PhantomData<(From, To)>);

impl<From: Real, To: Real> SiteFunction for Convert<From, To> {
    const SUMS: usize = 0;

    #[inline(always)]
    fn apply<N: Number>(site: &mut impl Context<N>) {
        site.fold(
            site.index(0)..site.argument(0),
            [],
            #[inline(always)]
            |site, component, []| {
                site.store::<To>(0, component, site.load::<From>(0, component));
                []
            },
        );
    }
}
