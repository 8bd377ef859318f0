//! Copies on one back end: between precisions, lanes and checkerboards.

use std::marker::PhantomData;

use latsum_lattice::primitives::Double;
use latsum_lattice::{Lanes, Parity, Real, ShapeError, Site};

use super::units;
use crate::base::inlined;
use crate::call::{Needs, Operation, SiteCall};
use crate::error::Result;
use crate::field::{Field, Lattice, LatticeMut, RealOf, Shape};
use crate::work::WordContext;

pub(crate) fn assign<To: LatticeMut, From: Lattice<Backend = To::Backend>>(
    to: &mut To,
    from: &From,
) -> Result<()> {
    run(to, from, None)
}

pub(crate) fn to_new<S: Site, L: Lattice>(from: &L, shape: Shape) -> Result<Field<S, L::Backend>> {
    let mut copy = Field::zeros(from.backend(), shape)?;
    assign(&mut copy, from).map(|()| copy)
}

pub(crate) fn pick_checkerboard<L: Lattice>(
    whole: &L,
    parity: Parity,
) -> Result<Field<L::Site, L::Backend>> {
    let sites = whole.geometry().checkerboard(parity)?;
    if whole.geometry().parity() == Some(!parity) {
        return Err(ShapeError::mismatch(&sites, whole.geometry()).into());
    }
    let shape = whole.shape().on(sites).with_lanes(Lanes::Count(whole.layout().lanes()));
    let mut half = Field::zeros(whole.backend(), shape)?;
    run(&mut half, whole, Some(FROM)).map(|()| half)
}

pub(crate) fn set_checkerboard<To: LatticeMut, From: Lattice<Backend = To::Backend>>(
    whole: &mut To,
    half: &From,
) -> Result<()> {
    run(whole, half, Some(TO))
}

const TO: usize = 0;
const FROM: usize = 1;

/// `larger` names a field that has more sites than are copied.
fn run<To: LatticeMut, From: Lattice<Backend = To::Backend>>(
    to: &mut To,
    from: &From,
    larger: Option<usize>,
) -> Result<()> {
    let mut call = SiteCall::writing(to).named("assign", &["", "x"]);
    call.read(from);
    larger.into_iter().for_each(|field| call.reach(field));
    call.start::<Copying<RealOf<To>, RealOf<From>>>().map(drop)
}

struct Copying<To, From>(PhantomData<(To, From)>);

impl<To: Real, From: Real> Operation for Copying<To, From> {
    const SUMS: usize = 0;
    const NEEDS: Needs = Needs::Entries { reals: 1 };

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let (to, from) = (site.place(TO), site.place(FROM));
        site.repeat(
            units::<f64, N, C>(site),
            inlined!(|real| site.store::<To, N>(to, real, &site.load::<From, N>(from, real))),
        );
    }
}
