//! Where two fields differ, and by how much.
//!
//! One pass finds whether and where they do. Only then a second fetches the first pair, and takes the
//! norms at a scale at which they neither overflow nor vanish.

use std::marker::PhantomData;

use latsum_lattice::elementary::from_integer;
use latsum_lattice::primitives::Word;
use latsum_lattice::{Double, Mask, Precision, Real, ShapeError};

use crate::backend::Backend;
use crate::base::fingerprint::counted_bits;
use crate::base::{inlined, with_default_float_mode};
use crate::call::{Operation, SiteCall, Stored};
use crate::error::Result;
use crate::field::{Field, Lattice, View};
use crate::logbook;
use crate::work::{Candidate, Totals, WordContext};

/// How two fields differ.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// How many of their reals differ.
    pub reals: usize,
    /// The coordinates of the first site that has one, with x first and running fastest.
    pub site: Vec<usize>,
    /// The first there, counted in reals.
    pub component: usize,
    /// What each field has at that place.
    pub values: [f64; 2],
    /// The largest distance of a pair in units of the last place: steps from one `f64` to the next, or
    /// from one `f32` to the next if both fields hold those. A NaN is infinitely far from a number.
    pub ulps: f64,
    /// The norm of the difference, over that of the first field.
    pub relative_norm: f64,
}

type Reals<'a, T, B> = View<'a, Vec<T>, B>;

pub(crate) fn between<X: Lattice, Y: Lattice>(x: &X, y: &Y) -> Result<Option<Difference>> {
    on_any_backends(&View::of_reals(x), &View::of_reals(y))
}

fn on_any_backends<X: Real, Y: Real, B: Backend, Other: Backend>(
    x: &Reals<'_, X, B>,
    y: &Reals<'_, Y, Other>,
) -> Result<Option<Difference>> {
    if x.geometry() != y.geometry() {
        return Err(ShapeError::mismatch(x.geometry(), y.geometry()).into());
    }
    ShapeError::check_length("reals a site", x.reals_per_site(), y.reals_per_site())?;
    let (_pause, (backend, packing, memory)) = (logbook::pause(), y.parts());
    let is_near = |backend: &B| {
        backend.ranks() == x.backend().ranks() && backend.check_shares_memory(x.backend()).is_ok()
    };
    if let Some((backend, memory)) = B::recognise(backend.tell(memory)).filter(|own| is_near(own.0))
    {
        return compare::<X, Y, B>(x, &View::of((backend, packing, memory)));
    }
    let copy: Field<Vec<Y>, _> = y.to_field()?;
    compare(x, &copy.to(x.backend())?.view())
}

fn compare<X: Real, Y: Real, B: Backend>(
    x: &Reals<'_, X, B>,
    y: &Reals<'_, Y, B>,
) -> Result<Option<Difference>> {
    let call = || {
        let mut call = SiteCall::reading(x).named("difference", &[]);
        call.read(y);
        call
    };
    let survey = call().start::<Survey<X, Y>>()?.wait()?;
    let Some((_, site)) = survey.maxima[0].located().filter(|_| survey.words()[0] != 0) else {
        return Ok(None);
    };
    let scales = [2, 3].map(|maximum| scale_for(greatest(&survey, maximum)));
    let mut call = call();
    call.pass([site as u64].into_iter().chain(scales.map(f64::to_bits)));
    let detail = call.start::<Closer<X, Y>>()?.wait()?;
    let site = x.geometry().whole().coordinates(site)?;
    Ok(Some(with_default_float_mode(|| {
        let [distance, norm] = [0, 1].map(|sum| detail.double(sum).sqrt());
        Difference {
            reals: survey.double(0) as usize,
            site,
            component: greatest(&detail, 0) as usize,
            values: [1, 2].map(|maximum| greatest(&detail, maximum)),
            ulps: greatest(&survey, 1),
            relative_norm: if distance == 0.0 {
                0.0
            } else {
                distance / norm * (scales[1] / scales[0])
            },
        }
    })))
}

fn greatest(totals: &Totals, maximum: usize) -> f64 {
    Candidate::located(totals.maxima[maximum]).map_or(f64::NAN, |(value, _)| value)
}

/// A power of two that brings a magnitude near 1.
fn scale_for(largest: f64) -> f64 {
    let exponent = (largest.to_bits() >> 52 & 0x7ff).clamp(1, 2045);
    f64::from_bits((2046 - exponent) << 52)
}

/// The reals that both fields have at one place.
#[derive(Clone, Copy)]
struct Pair<N>([N; 2]);

impl<N: Double> Pair<N> {
    #[inline(always)]
    fn load<X: Real, Y: Real, C: WordContext<N>>(
        site: C,
        fields: [C::Place; 2],
        real: C::Index,
    ) -> Self {
        Self([site.load::<X, N>(fields[0], real), site.load::<Y, N>(fields[1], real)])
    }

    #[inline(always)]
    fn is_equal(self) -> N::Mask {
        N::integer_equals(counted_bits(self.0[0]), counted_bits(self.0[1]))
    }

    /// Equal infinities and NaNs have none.
    #[inline(always)]
    fn distance(self) -> N {
        self.is_equal().select(0.0, (self.0[0] - self.0[1]).abs())
    }

    #[inline(always)]
    fn ulps(self, precision: Precision) -> N {
        let [a, b] = [rank(self.0[0], precision), rank(self.0[1], precision)];
        let steps =
            N::select_word(N::integer_less_than(a, b), b.wrapping_sub(a), a.wrapping_sub(b));
        let (high, low) = (steps.shift_right(32), steps & Word::splat(u32::MAX.into()));
        let steps =
            from_integer::<N>(high).mul_add(N::constant(4_294_967_296.0), from_integer(low));
        let are_numbers = self.0[0].equals(self.0[0]) & self.0[1].equals(self.0[1]);
        self.is_equal().select(0.0, are_numbers.select(steps, f64::INFINITY))
    }
}

/// How many numbers of a precision lie from 0 to this one, with its sign.
#[inline(always)]
fn rank<N: Double>(x: N, precision: Precision) -> N::Word {
    // This takes the range of f32, subnormals and all, exactly onto the foot of f64's.
    const FOOT: f64 = f64::from_bits(127 << 52);
    let steps = match precision {
        Precision::F32 => {
            (x.abs().min(f64::from_bits(1151 << 52)) * FOOT).to_word().shift_right(52 - 23)
        }
        _ => x.abs().to_word(),
    };
    N::select_word(x.less_than(0.0), N::Word::splat(0).wrapping_sub(steps), steps)
}

/// Its sum counts the reals that differ. Its maxima are whether a site has any, the distance in units of the last
/// place, the distance itself, and the size of a real of the first field.
struct Survey<X, Y>(PhantomData<(X, Y)>);

impl<X: Real, Y: Real> Operation for Survey<X, Y> {
    const SUMS: usize = 1;
    const MAXIMA: usize = 4;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let precision = if X::PRECISION == Y::PRECISION { X::PRECISION } else { Precision::F64 };
        let fields = [site.place(0), site.place(1)];
        let [count, ulps, distance, size] = site.fold(
            0.into()..site.reals(0),
            [N::constant(0.0); 4],
            inlined!(|real, [count, ulps, distance, size]: [N; 4]| {
                let pair = Pair::load::<X, Y, C>(site, fields, real);
                let count = count + pair.is_equal().select(0.0, 1.0);
                [
                    count,
                    ulps.max(pair.ulps(precision)),
                    distance.max(pair.distance()),
                    size.max(pair.0[0].abs()),
                ]
            }),
        );
        site.contribute(0, count);
        site.compete(0, count.min(1.0));
        site.compete(1, ulps);
        site.compete(2, distance);
        site.compete(3, size);
    }
}

/// Its arguments are the index of a site, and the scales of the difference and of the first field. Its sums are
/// their squared norms. Its maxima are the first component that differs on that site, and both values there.
struct Closer<X, Y>(PhantomData<(X, Y)>);

impl<X: Real, Y: Real> Operation for Closer<X, Y> {
    const SUMS: usize = 2;
    const MAXIMA: usize = 3;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let (fields, scales) =
            ([site.place(0), site.place(1)], [site.scalar(1.into()), site.scalar(2.into())]);
        let is_sought = N::integer_equals(site.site_index(), site.word(site.argument(0.into())));
        let (zero, none) = (N::constant(0.0), N::constant(f64::NEG_INFINITY));
        let [distance, norm, component, x, y] = site.fold(
            0.into()..site.reals(0),
            [zero, zero, none, none, none],
            inlined!(|real, [distance, norm, component, x, y]: [N; 5]| {
                let pair = Pair::load::<X, Y, C>(site, fields, real);
                let is_first = is_sought & component.less_than(0.0) & !pair.is_equal();
                let (apart, own) = (pair.distance() * scales[0], pair.0[0] * scales[1]);
                [
                    apart.mul_add(apart, distance),
                    own.mul_add(own, norm),
                    is_first.select(from_integer::<N>(site.word(real)), component),
                    is_first.select(pair.0[0], x),
                    is_first.select(pair.0[1], y),
                ]
            }),
        );
        site.contribute(0, distance);
        site.contribute(1, norm);
        site.compete(0, component);
        site.compete(1, x);
        site.compete(2, y);
    }
}
