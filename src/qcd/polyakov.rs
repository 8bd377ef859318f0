//! The Polyakov loop.

use latsum_lattice::{ColourMatrix, FixedSite, Geometry, Lanes, Links, Real};
use num_complex::Complex64;

use super::{Gauge, TIME, gauge, mean};
use crate::backend::Backend;
use crate::base::{ExactSum, host_memory};
use crate::call::Logged;
use crate::error::Result;
use crate::field::{Field, Lattice, Shape};
use crate::ranks::Ranks;
use crate::site_fn;
use crate::site_function::TimeSlice;

/// The mean over space of tr [U_t(x, 0) U_t(x, 1) … U_t(x, T − 1)] / N.
pub fn polyakov_loop<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<Complex64> {
    let u = &gauge(u)?;
    let logged = Logged::of("polyakov_loop", true, u).read("u", u)?;
    let sum = sum_of_traces(u)?;
    logged.end(|results| [sum.re, sum.im].into_iter().for_each(|part| results.number(part)))?;
    let rows = COLOURS * u.geometry().extents()[..TIME].iter().product::<usize>();
    Ok(Complex64::new(mean(sum.re, rows), mean(sum.im, rows)))
}

/// The order of a product is fixed, so the ranks along t take turns, and hand the lines on.
fn sum_of_traces<T: Real, const COLOURS: usize, B: Backend>(
    u: &Gauge<'_, T, COLOURS, B>,
) -> Result<Complex64> {
    let (ranks, part) = (u.backend().ranks(), u.layout().part());
    let alone = u.backend().clone().with_ranks(&Ranks::single());
    let own = u.view().detached(&alone);
    let (place, places) = (part.place()[TIME], part.grid()[TIME]);
    let neighbour = |hops| {
        ranks.holder(part.after(|direction| if direction == TIME { hops } else { 0 }).rank())
    };

    let sites = own.geometry().extents()[..TIME].iter().product::<usize>();
    let len = if places > 1 { sites * ColourMatrix::<f64, COLOURS>::REALS } else { 0 };
    let purpose = ("polyakov", part.lattice(), part.grid(), COLOURS);
    let (mut passed, collective) =
        ranks.begin_collective(purpose, host_memory::filled(0.0, len), &mut [])?;
    if place > 0 {
        collective.exchange(vec![], vec![(neighbour(-1), bytemuck::cast_slice_mut(&mut passed))]);
    }
    let traces = extended(&own, (place > 0).then_some(&passed)).and_then(|line| {
        if place + 1 == places {
            return site_fn!([line = &line], line.trace()).run_exact();
        }
        passed = line.to_reals()?;
        Ok(vec![ExactSum::new(); 2])
    });
    if place + 1 < places {
        collective.exchange(vec![(neighbour(1), bytemuck::cast_slice(&passed))], vec![]);
    }
    drop(collective);

    // A rank may have failed to make the line that it handed on.
    let sums = ranks.sum(&ranks.agree(traces)?)?;
    Ok(Complex64::new(sums[0].to_f64(), sums[1].to_f64()))
}

/// The lines through all of `u`, from their reals so far or else from the unit matrix.
fn extended<T: Real, const COLOURS: usize, B: Backend>(
    u: &Gauge<'_, T, COLOURS, B>,
    so_far: Option<&[f64]>,
) -> Result<Field<ColourMatrix<f64, COLOURS>, B>> {
    let extents = u.geometry().extents();
    // In the lanes of a time slice, the links need no gathering.
    let lanes = u.layout().split().map_or(Lanes::Auto, |split| Lanes::Split(split[..TIME].into()));
    let space = Shape::from(Geometry::new(&extents[..TIME])?).with_lanes(lanes);

    let mut line: Field<ColourMatrix<f64, COLOURS>, B>;
    if let Some(reals) = so_far {
        line = Field::from_reals(u.backend(), space, reals)?;
    } else {
        line = Field::zeros(u.backend(), space)?;
        site_fn!([line = &mut line], line.set(ColourMatrix::identity())).run()?;
    }
    for time in 0..extents[TIME] {
        site_fn!([line = &mut line, u = TimeSlice(u, time)], {
            line.set(line.get() * u.element(TIME).get());
        })
        .run()?;
    }
    Ok(line)
}
