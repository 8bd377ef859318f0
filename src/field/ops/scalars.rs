//! Arithmetic on two factors, which runs where they are. It is for the bindings, which have no `site_fn!`.

use std::marker::PhantomData;

use latsum_lattice::primitives::Double;
use latsum_lattice::{FixedSite, Mask, Precision};

use super::factor::{self, Passed};
use crate::backend::Backend;
use crate::call::{Operation, SiteCall};
use crate::error::Result;
use crate::work::{Pending, WordContext};

/// What is done with two factors.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// The result has as many sums as a factor has reals.
pub(crate) fn start<B: Backend, F: Passed<B>>(
    backend: &B,
    (a, operator, b): (&F, Operator, &F),
    rounding: Option<Precision>,
) -> Result<Pending<B>> {
    let mut call = SiteCall::new().named("compute", &[]).rounded_to(rounding);
    call.checks.backend = Some(backend);
    a.pass(&mut call);
    b.pass(&mut call);
    call.pass([f64::from(operator as u8).to_bits()]);
    call.start_function(Arithmetic::<F::Kind>::function())
}

struct Arithmetic<Kind>(PhantomData<Kind>);

impl<Kind: FixedSite> Operation for Arithmetic<Kind> {
    const SUMS: usize = Kind::REALS;

    /// It works out all four, so that one kernel serves.
    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let a = factor::load::<Kind, N>(site, 0).0.to_complex();
        let b = factor::load::<Kind, N>(site, Kind::REALS).0.to_complex();
        let operator = site.scalar((2 * Kind::REALS).into());
        let [product, quotient] =
            if Kind::REALS == 1 { [a * b.re, a / b.re] } else { [a * b, a / b] };
        let results = [a + b, a - b, product, quotient];
        for part in 0..Kind::REALS {
            let mut chosen = N::constant(0.0);
            for (k, result) in results.iter().enumerate() {
                chosen = operator.equals(k as f64).select([result.re, result.im][part], chosen);
            }
            site.contribute(part, chosen);
        }
    }
}
