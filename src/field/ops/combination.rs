//! The site functions that make linear combinations of a list of fields.
//!
//! Each loops over numbers `E`: complex ones if its coefficients are, and else reals.

use std::marker::PhantomData;

use latsum_lattice::algebra::Multiplier;
use latsum_lattice::primitives::Double;
use latsum_lattice::site::{Entry, build, combine_reals, each_real};
use latsum_lattice::{Algebra, FixedSite, Number, Real};

use super::units;
use crate::base::{inlined, inlined_value};
use crate::call::{Needs, Operation};
use crate::work::{Room, WordContext};

/// `y += Σ a x`, with the coefficients among the arguments, and each step rounded as `y` is.
pub(in crate::field) const AXPY: u8 = 0;
/// `y = Σ c x`, with the coefficients in a coarse field.
pub(in crate::field) const PROMOTE: u8 = 1;
/// `y -= Σ c x`, likewise.
pub(in crate::field) const SUBTRACT: u8 = 2;

/// So many numbers share the finding of a field and of its coefficient.
const AT_ONCE: usize = 4;

/// Its fields are y, the list, and any coarse one. Its arguments are the length of the list, and any coefficients.
pub(in crate::field) struct Combination<E, Y, X, const KIND: u8>(PhantomData<(E, Y, X)>);

impl<E: FixedSite, Y: Real, X: Real, const KIND: u8> Combination<E, Y, X, KIND> {
    #[inline(always)]
    fn combine<N: Double, C: WordContext<N>, const LEN: usize>(site: C, first: C::Index) {
        let (y, first) = (site.place(0), first * E::REALS);
        let start = if KIND == PROMOTE {
            Algebra::zero()
        } else {
            site.load::<Y, [E::Map<N>; LEN]>(y, first)
        };
        let sums = site.fold(
            0.into()..site.argument(0.into()),
            start,
            inlined!(|member, sums| {
                let factor = match KIND {
                    AXPY => argument::<E, N, C>(site, member * E::REALS + 1.into()),
                    _ => multiplier(site.load::<f64, E::Map<N>>(site.place(2), member * E::REALS)),
                };
                let factor = if KIND == SUBTRACT { factor.negated() } else { factor };
                let mut sums =
                    factor.mul_add(site.load::<X, _>(site.place_in(1, member), first), sums);
                if KIND == AXPY {
                    let same = sums;
                    combine_reals(&mut sums, &same, inlined!(|sum, _| site.rounded_to::<Y>(sum)));
                }
                sums
            }),
        );
        site.store::<Y, _>(y, first, &sums);
    }
}

impl<E: FixedSite, Y: Real, X: Real, const KIND: u8> Operation for Combination<E, Y, X, KIND> {
    const SUMS: usize = 0;
    const NEEDS: Needs =
        if KIND == AXPY { Needs::Entries { reals: E::REALS } } else { Needs::Places };

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let numbers = units::<E, N, C>(site).end;
        let runs = numbers / AT_ONCE.into();
        site.repeat(
            0.into()..runs,
            inlined!(|run| Self::combine::<N, C, AT_ONCE>(site, run * AT_ONCE)),
        );
        site.repeat(
            runs * AT_ONCE..numbers,
            inlined!(|number| Self::combine::<N, C, 1>(site, number)),
        );
    }
}

/// So many rows of a rotation share each load.
pub(in crate::field) const ROWS_AT_ONCE: usize = 4;

/// Its one field is the list. Its arguments are the columns, the rows, their runs of `ROWS_AT_ONCE`, where each run starts, and the
/// matrix as `[run][column][row in the run]`. It keeps a number for each column, and then one for each padded row.
pub(in crate::field) struct Rotation<E, T>(PhantomData<(E, T)>);

impl<E: FixedSite, T: Real> Operation for Rotation<E, T> {
    const SUMS: usize = 0;
    const NEEDS: Needs = Needs::Entries { reals: E::REALS };

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "iterators would not be inlined into the tier")]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let [columns, rows, runs] =
            [site.argument(0.into()), site.argument(1.into()), site.argument(2.into())];
        let rotate = inlined_value!(|run: C::Index| {
            let matrix = site.argument(run + 3.into());
            let sums = site.fold(
                0.into()..columns,
                <[E::Map<N>; ROWS_AT_ONCE]>::zero(),
                inlined!(|column, mut sums| {
                    let x: E::Map<N> = kept(site, column * E::REALS);
                    for row in 0..ROWS_AT_ONCE {
                        let position = matrix + (column * ROWS_AT_ONCE + row.into()) * E::REALS;
                        sums[row] = argument::<E, N, C>(site, position).mul_add(x, sums[row]);
                    }
                    sums
                }),
            );
            keep(site, (columns + run * ROWS_AT_ONCE) * E::REALS, &sums);
        });
        site.repeat(
            units::<E, N, C>(site),
            inlined!(|number| {
                let first = number * E::REALS;
                site.repeat(
                    0.into()..columns,
                    inlined!(|k| keep(
                        site,
                        k * E::REALS,
                        &site.load::<T, E::Map<N>>(site.place_in(0, k), first)
                    )),
                );
                #[expect(clippy::redundant_closure, reason = "a reference would not be inlined")]
                site.repeat(0.into()..runs, inlined!(|run| rotate(run)));
                site.repeat(
                    0.into()..rows,
                    inlined!(|k| site.store::<T, E::Map<N>>(
                        site.place_in(0, k),
                        first,
                        &kept(site, (columns + k) * E::REALS)
                    )),
                );
            }),
        );
    }
}

/// Divides each real by the root of the coarse field.
pub(in crate::field) struct Normalization<T>(PhantomData<T>);

impl<T: Real> Operation for Normalization<T> {
    const SUMS: usize = 0;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let (y, factor) =
            (site.place(0), N::constant(1.0) / site.load::<f64, N>(site.place(1), 0.into()).sqrt());
        site.repeat(
            units::<f64, N, C>(site),
            inlined!(|real| site.store::<T, N>(y, real, &(factor * site.load::<T, N>(y, real)))),
        );
    }
}

#[inline(always)]
fn multiplier<N: Number, S: FixedSite<Scalar = N>>(number: S) -> Multiplier<N> {
    let mut entry = Entry { re: N::constant(0.0), im: None };
    { number }.combine(
        &number,
        &mut inlined_value!(|own, _| {
            entry = own;
            own
        }),
    );
    Multiplier(entry)
}

#[inline(always)]
fn argument<E: FixedSite, N: Double, C: WordContext<N>>(
    site: C,
    position: C::Index,
) -> Multiplier<N> {
    let im = if E::REALS == 2 { Some(site.scalar(position + 1.into())) } else { None };
    Multiplier(Entry { re: site.scalar(position), im })
}

#[inline(always)]
fn keep<N: Double, C: WordContext<N>, S: FixedSite<Scalar = N>>(
    site: C,
    first: C::Index,
    numbers: &S,
) {
    let mut count = 0;
    each_real(
        numbers,
        inlined!(|real| {
            site.kept().set(first + count.into(), real);
            count += 1;
        }),
    );
}

#[inline(always)]
fn kept<N: Double, C: WordContext<N>, S: FixedSite<Scalar = N>>(site: C, first: C::Index) -> S {
    let mut count = 0;
    build(
        N::constant(0.0),
        inlined!(|| {
            count += 1;
            site.kept().get(first + (count - 1).into())
        }),
    )
}
