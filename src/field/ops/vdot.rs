//! The dot product and the squared norm that are exact in every product.
//!
//! A product is its rounded value plus the error of that, which one `mul_add` finds. Both are terms of
//! the sum. The errors are 2⁵³ times smaller, and so go in streams of their own.

use std::marker::PhantomData;

use latsum_lattice::site::Entry;
use latsum_lattice::{FixedSite, Mask, Number, Precision, Real};

use super::units;
use crate::base::{inlined, inlined_value};
use crate::call::{LocalOperation, SiteCall};
use crate::error::Result;
use crate::field::{Lattice, Like, RealOf, UnitOf};
use crate::work::{LocalContext, Pending};

pub(crate) fn start<X: Lattice, Y: Like<X>>(
    x: &X,
    y: &Y,
    rounding: Option<Precision>,
) -> Result<Pending<X::Backend>> {
    let mut call = SiteCall::reading(x).named("vdot", &["x", "y"]).rounded_to(rounding);
    call.read(y);
    call.start::<Vdot<UnitOf<X>, RealOf<X>, RealOf<Y>>>()
}

pub(crate) fn start_norm2<L: Lattice>(
    x: &L,
    rounding: Option<Precision>,
) -> Result<Pending<L::Backend>> {
    SiteCall::reading(x)
        .named("vnorm2", &["x"])
        .rounded_to(rounding)
        .start::<Vnorm2<UnitOf<L>, RealOf<L>>>()
}

/// Those of one sum. The product of two f32 has no error in f64.
pub(super) const fn streams<X: Real, Y: Real>() -> usize {
    if matches!((X::PRECISION, Y::PRECISION), (Precision::F32, Precision::F32)) { 1 } else { 2 }
}

/// Adds the product of each pair to one of some sums.
#[inline(always)]
fn add_products<X: Real, Y: Real, N: Number, const K: usize>(
    site: impl LocalContext<N>,
    [sum, sums]: [usize; 2],
    pairs: [[N; 2]; K],
) {
    let (mut products, mut errors) = ([N::constant(0.0); K], [N::constant(0.0); K]);
    for k in 0..K {
        let [a, b] = pairs[k];
        products[k] = a * b;
        let is_finite = products[k].abs().less_than(f64::INFINITY);
        errors[k] = is_finite.select(a.mul_add(b, -products[k]), errors[k]);
    }
    site.accumulate(sum, products);
    if streams::<X, Y>() > 1 {
        site.accumulate(sums + sum, errors);
    }
}

/// Adds the square of each real, which was stored as a `T`, to the only sum.
#[inline(always)]
pub(super) fn add_squares<T: Real, N: Number, S: FixedSite<Scalar = N>>(
    site: impl LocalContext<N>,
    x: S,
) {
    let add = &mut inlined_value!(|entry: Entry<N>, _| {
        match entry {
            Entry { re, im: Some(im) } => {
                add_products::<T, T, _, _>(site, [0, 1], [[re, re], [im, im]])
            }
            Entry { re, im: None } => add_products::<T, T, _, _>(site, [0, 1], [[re, re]]),
        }
        entry
    });
    { x }.combine(&x, add);
}

struct Vdot<U, X, Y>(PhantomData<(U, X, Y)>);

impl<U: FixedSite, X: Real, Y: Real> LocalOperation for Vdot<U, X, Y> {
    type Unit = U;
    const SUMS: usize = 2;
    const STREAMS: usize = 2 * streams::<X, Y>();
    const IS_ENTRYWISE: bool = true;

    #[inline(always)]
    fn apply<N: Number, C: LocalContext<N>>(site: C) {
        let (left, right, [re, im]) = (site.place(0), site.place(1), [[0, 2], [1, 2]]);
        let add = &mut inlined_value!(|x: Entry<N>, y: Entry<N>| {
            if let (Some(x_im), Some(y_im)) = (x.im, y.im) {
                add_products::<X, Y, _, _>(site, re, [[x.re, y.re], [x_im, y_im]]);
                add_products::<X, Y, _, _>(site, im, [[x.re, y_im], [-x_im, y.re]]);
            } else {
                add_products::<X, Y, _, _>(site, re, [[x.re, y.re]]);
            }
            x
        });
        site.repeat(
            units::<U, N, C>(site),
            inlined!(|unit| {
                let mut x: U::Map<N> = site.load::<X, _>(left, unit * U::REALS);
                x.combine(&site.load::<Y, _>(right, unit * U::REALS), add);
            }),
        );
    }
}

struct Vnorm2<U, T>(PhantomData<(U, T)>);

impl<U: FixedSite, T: Real> LocalOperation for Vnorm2<U, T> {
    type Unit = U;
    const SUMS: usize = 1;
    const STREAMS: usize = streams::<T, T>();
    const IS_ENTRYWISE: bool = true;

    #[inline(always)]
    fn apply<N: Number, C: LocalContext<N>>(site: C) {
        let (place, site) = (site.place(0), site.partwise());
        site.repeat(
            units::<U, N, C>(site),
            inlined!(|unit| {
                add_squares::<T, N, U::Map<N>>(site, site.load::<T, _>(place, unit * U::REALS));
            }),
        );
    }
}
