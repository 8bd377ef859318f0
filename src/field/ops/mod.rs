//! The operations. Each is defined once, and handed to a back end's skeleton.
//!
//! They loop over a site's *units*: its reals, complex numbers or structs. So they work on sites of
//! any length, and all site objects of one unit share their code.

pub(crate) mod binned;
pub(crate) mod block;
pub(crate) mod combination;
pub(crate) mod copy;
pub(crate) mod difference;
pub(crate) mod extrema;
pub(crate) mod factor;
pub(crate) mod inner_product;
pub(crate) mod momenta;
pub(crate) mod norm;
pub(crate) mod products;
pub(crate) mod random;
pub(crate) mod scalars;
pub(crate) mod sum;
pub(crate) mod tile;
pub(crate) mod update;
pub(crate) mod vdot;

use std::ops::Range;

use latsum_lattice::algebra::Chains;
use latsum_lattice::{Complex, FixedSite, Number};

use crate::base::inlined;
use crate::work::LocalContext;

/// The numbers of the units `U` in a site of the first field.
#[inline(always)]
fn units<U: FixedSite, N: Number, C: LocalContext<N>>(site: C) -> Range<C::Index> {
    0.into()..site.reals(0) / U::REALS.into()
}

/// The inner product that some chains have taken in, in a context that may be partwise.
#[inline(always)]
fn product_of<N: Number>(site: impl LocalContext<N>, chains: Chains<N>) -> Complex<N> {
    let sorted = chains.map_parts(inlined!(|parts| site.sort_parts(parts)));
    sorted.value()
}
