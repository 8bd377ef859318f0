//! Linear updates, alone or fused with the norm of what they store.

use std::marker::PhantomData;

use latsum_lattice::algebra::{Chains, Multiplier};
use latsum_lattice::site::Entry;
use latsum_lattice::{Algebra, FixedSite, Number, Precision, Real};

use super::factor::{self, One};
use super::{product_of, units, vdot};
use crate::base::inlined;
use crate::call::{LocalOperation, SiteCall};
use crate::error::Result;
use crate::field::{Factor, LatticeMut, Like, RealOf, UnitOf, deferred};
use crate::work::{LocalContext, Pending};

/// Which norm an update takes of what it stores.
pub(crate) const NO_NORM: u8 = 0;
pub(crate) const NORM2: u8 = 1;
pub(crate) const VNORM2: u8 = 2;

/// The update of conjugate gradients in one pass: `x += alpha * p` and `r -= alpha * q`. It gives
/// the new `r.norm2()`.
///
/// The bits are those of `x.axpy(alpha, p)` and `r.axpy_norm2(-alpha, q)`.
pub fn cg_update<L: LatticeMut>(
    alpha: impl Factor<L::Backend>,
    x: &mut L,
    p: &impl Like<L>,
    r: &mut (impl LatticeMut + Like<L>),
    q: &impl Like<L>,
) -> Result<f64> {
    deferred::cg_update(alpha, x, p, r, q)?.into_value()
}

pub(crate) fn scale<Y: LatticeMut, A: Factor<Y::Backend>>(y: &mut Y, a: &A) -> Result<()> {
    let mut call = SiteCall::writing(y).named("scale", &["y"]);
    factor::pass::<Y, A>(&mut call, a);
    call.start::<Scale<UnitOf<Y>, RealOf<Y>, A::Kind>>().map(drop)
}

/// `y = a x + b y`.
pub(crate) fn axpby<const NORM: u8, Y: LatticeMut, X: Like<Y>, A, B>(
    y: &mut Y,
    (a, x, b): (&A, &X, &B),
    rounding: Option<Precision>,
) -> Result<Pending<Y::Backend>>
where
    A: Factor<Y::Backend>,
    B: Factor<Y::Backend>,
{
    let name = ["axpby", "axpby_norm2", "axpy_vnorm2"][usize::from(NORM)];
    let call = linear(y, (a, x, b)).named(name, &["y", "x"]).rounded_to(rounding);
    call.start::<Axpby<UnitOf<Y>, (RealOf<Y>, RealOf<X>, RealOf<Y>), A::Kind, B::Kind, 0, NORM>>()
}

/// `z = a x + b y`.
pub(crate) fn assign_axpby<Z: LatticeMut, X: Like<Z>, Y: Like<Z>, A, B>(
    z: &mut Z,
    (a, x, b, y): (&A, &X, &B, &Y),
    rounding: Option<Precision>,
) -> Result<Pending<Z::Backend>>
where
    A: Factor<Z::Backend>,
    B: Factor<Z::Backend>,
{
    let mut call = linear(z, (a, x, b)).named("axpby_norm2", &["", "x", "y"]).rounded_to(rounding);
    call.read(y);
    call.start::<Axpby<UnitOf<Z>, (RealOf<Z>, RealOf<X>, RealOf<Y>), A::Kind, B::Kind, 2, NORM2>>()
}

fn linear<'a, Z: LatticeMut>(
    z: &'a mut Z,
    (a, x, b): (&'a impl Factor<Z::Backend>, &'a impl Like<Z>, &'a impl Factor<Z::Backend>),
) -> SiteCall<'a, Z::Backend> {
    let mut call = SiteCall::writing(z);
    call.read(x);
    factor::pass::<Z, _>(&mut call, a);
    factor::pass::<Z, _>(&mut call, b);
    call
}

pub(crate) fn conjugate_gradient<X: LatticeMut, P: Like<X>, R: LatticeMut + Like<X>, Q, A>(
    alpha: &A,
    (x, p): (&mut X, &P),
    (r, q): (&mut R, &Q),
    rounding: Option<Precision>,
) -> Result<Pending<X::Backend>>
where
    Q: Like<X>,
    A: Factor<X::Backend>,
{
    let mut call =
        linear(x, (alpha, p, &One)).named("cg_update", &["x", "p", "r", "q"]).rounded_to(rounding);
    call.write(r);
    call.read(q);
    call.start::<CgUpdate<UnitOf<X>, RealOf<X>, RealOf<P>, RealOf<R>, RealOf<Q>, A::Kind>>()
}

struct Scale<U, Y, A>(PhantomData<(U, Y, A)>);

impl<U: FixedSite, Y: Real, A: FixedSite> LocalOperation for Scale<U, Y, A> {
    type Unit = U;
    const SUMS: usize = 0;
    const IS_ENTRYWISE: bool = true;

    #[inline(always)]
    fn apply<N: Number, C: LocalContext<N>>(site: C) {
        let (a, place) = (factor::load::<A, N>(site, 0), site.place(0));
        let site = if A::REALS == 1 { site.partwise() } else { site };
        site.repeat(
            units::<U, N, C>(site),
            inlined!(|unit| {
                let y: U::Map<N> = site.load::<Y, _>(place, unit * U::REALS);
                site.store::<Y, _>(place, unit * U::REALS, &a.times(y));
            }),
        );
    }
}

/// `Reals` are those of z, x and y. The field of y is z itself, or the third.
struct Axpby<U, Reals, A, B, const Y_FIELD: usize, const NORM: u8>(PhantomData<(U, Reals, A, B)>);

impl<U: FixedSite, Z: Real, X: Real, Y: Real, A, B, const Y_FIELD: usize, const NORM: u8>
    LocalOperation for Axpby<U, (Z, X, Y), A, B, Y_FIELD, NORM>
where
    A: FixedSite,
    B: FixedSite,
{
    type Unit = U;
    const SUMS: usize = (NORM != NO_NORM) as usize;
    const STREAMS: usize = if NORM == VNORM2 { vdot::streams::<Z, Z>() } else { 0 };
    const IS_ENTRYWISE: bool = NORM != NORM2;

    #[inline(always)]
    fn apply<N: Number, C: LocalContext<N>>(site: C) {
        let a = factor::load::<A, N>(site, 0);
        let b = if B::REALS > 0 { Some(factor::load::<B, N>(site, A::REALS)) } else { None };
        let norm2 = update::<U, Z, X, Y, N, C>(site, [0, 1, Y_FIELD], (a, b), NORM);
        if NORM == NORM2 {
            site.contribute(0, norm2);
        }
    }
}

struct CgUpdate<U, X, P, R, Q, A>(PhantomData<(U, X, P, R, Q, A)>);

impl<U: FixedSite, X: Real, P: Real, R: Real, Q: Real, A: FixedSite> LocalOperation
    for CgUpdate<U, X, P, R, Q, A>
{
    type Unit = U;
    const SUMS: usize = 1;

    /// In one loop, a GPU could not load r ahead of the stores to x.
    #[inline(always)]
    fn apply<N: Number, C: LocalContext<N>>(site: C) {
        let alpha = factor::load::<A, N>(site, 0);
        update::<U, X, P, X, N, C>(site, [0, 1, 0], (alpha, None), NO_NORM);
        site.contribute(
            0,
            update::<U, R, Q, R, N, C>(site, [2, 3, 2], (alpha.negated(), None), NORM2),
        );
    }
}

/// `z = a x + b y` for the fields with these numbers. It gives the site's norm, which the compilers drop
/// if it is not used.
#[inline(always)]
fn update<U: FixedSite, Z: Real, X: Real, Y: Real, N: Number, C: LocalContext<N>>(
    site: C,
    [z, x, y]: [usize; 3],
    (a, b): (Multiplier<N>, Option<Multiplier<N>>),
    norm: u8,
) -> N {
    let (z, x, y) = match (site.place(z), site.place(x)) {
        (z_place, x_place) if y == z => (z_place, x_place, z_place),
        (z_place, x_place) => (z_place, x_place, site.place(y)),
    };
    let is_real = a.0.im.is_none() && !matches!(b, Some(Multiplier(Entry { im: Some(_), .. })));
    let site = if is_real { site.partwise() } else { site };
    let chains = site.fold(
        units::<U, N, C>(site),
        Chains::zero(),
        inlined!(|unit, chains| {
            let first = unit * U::REALS;
            let old: U::Map<N> = site.load::<Y, _>(y, first);
            let term = if let Some(b) = b { b.times(old) } else { old };
            let new = a.mul_add(site.load::<X, _>(x, first), term);
            let stored = site.store_and_load::<Z, _>(z, first, &new);
            if norm == VNORM2 {
                vdot::add_squares::<Z, N, _>(site, stored);
            }
            chains.extended(stored, &stored)
        }),
    );
    product_of(site, chains).re
}
