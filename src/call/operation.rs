//! The site functions of latsum's own operations.

use std::any::TypeId;

use latsum_lattice::{Double, FixedSite, Number};

use super::Needs;
use crate::backend::SiteFunction;
use crate::base::inlined;
use crate::cpu::{Step, on_tier};
use crate::gpu::{Recorded, Recorder};
use crate::work::{LocalContext, SiteSignature, WordContext};

/// A site function of latsum's own. Unlike a closure, it can be generic over the context.
///
/// Where the number of a component is not a constant, the GPU does not check it.
pub(crate) trait Operation: Sized + 'static {
    const SUMS: usize;
    const STREAMS: usize = 0;
    const MAXIMA: usize = 0;
    const NEEDS: Needs = Needs::Places;
    /// Whether it is a [`LocalOperation`] on real or complex entries.
    const IS_LOCAL: bool = false;

    /// Must be `#[inline(always)]`, as must its closures: see [`Number::enter`].
    fn apply<N: Double, C: WordContext<N>>(site: C);

    /// Tells whether it has visited the step's sites.
    #[inline(always)]
    fn try_in_place(_: &Step<'_>) -> bool {
        false
    }

    fn function() -> SiteFunction<impl Fn(&Step<'_>) + Sync, impl Fn(Recorder<'_>)> {
        let (sums, streams, maxima) = (Self::SUMS, Self::STREAMS, Self::MAXIMA);
        let signature = SiteSignature { identity: TypeId::of::<Self>(), sums, streams, maxima };
        let on_cpu = |step: &Step<'_>| {
            if !Self::try_in_place(step) {
                on_tier!(step.tier::<f64>(), I => step.visit::<I>(inlined!(|site| Self::apply(site))));
            }
        };
        let record = |site: Recorder<'_>| Self::apply::<Recorded<f64>, _>(site);
        SiteFunction { signature, on_cpu, record }
    }
}

/// An [`Operation`] that needs only the numbers on its site, and takes them a `Unit` at a time. The
/// CPU can run it on any order of memory as that lies.
pub(crate) trait LocalOperation: Sized + 'static {
    type Unit: FixedSite;
    const SUMS: usize;
    const STREAMS: usize = 0;
    const MAXIMA: usize = 0;
    /// Whether it would do the same if the units were grouped into other sites.
    const IS_ENTRYWISE: bool = false;

    /// Must be `#[inline(always)]`, as must its closures.
    fn apply<N: Number, C: LocalContext<N>>(site: C);
}

impl<O: LocalOperation> Operation for O {
    const SUMS: usize = O::SUMS;
    const STREAMS: usize = O::STREAMS;
    const MAXIMA: usize = O::MAXIMA;
    const NEEDS: Needs = match O::MAXIMA {
        0 if O::IS_ENTRYWISE && Self::IS_LOCAL => Needs::Entries { reals: O::Unit::REALS },
        0 => Needs::Sites,
        _ => Needs::Places,
    };
    const IS_LOCAL: bool = O::Unit::ENTRIES == 1;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        O::apply(site);
    }

    #[inline(always)]
    fn try_in_place(step: &Step<'_>) -> bool {
        if Self::IS_LOCAL
            && let Some(plan) = step.in_place()
        {
            on_tier!(plan.simd, I => step.visit_in_place::<I, O::Unit>(plan, inlined!(|site| O::apply(site))));
            return true;
        }
        false
    }
}
