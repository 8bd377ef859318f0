//! The Polyakov loop.

use super::{Gauge, TIME, gauge, mean};
use crate::site_function::TimeSlice;
use crate::{
    Backend, ColourMatrix, Complex, Complex64, Field, Geometry, Lanes, Lattice, Links, Real,
    Result, Shape, site_fn,
};

/// The mean over space of tr [U_t(x, 0) U_t(x, 1) … U_t(x, T − 1)] / N.
pub fn polyakov_loop<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<Complex64> {
    let sum = sum_of_traces(&gauge(u)?)?;
    let rows = COLOURS * u.geometry().extents()[..TIME].iter().product::<usize>();
    Ok(Complex64::new(mean(sum.re, rows), mean(sum.im, rows)))
}

fn sum_of_traces<T: Real, const COLOURS: usize, B: Backend>(
    u: &Gauge<'_, T, COLOURS, B>,
) -> Result<Complex<f64>> {
    let extents = u.geometry().extents();
    // In the lanes of a time slice, the links need no gathering.
    let lanes = u.layout().split().map_or(Lanes::Auto, |split| Lanes::Split(split[..TIME].into()));
    let space = Shape::from(Geometry::new(&extents[..TIME])?).with_lanes(lanes);

    let mut line = Field::<ColourMatrix<f64, COLOURS>, B>::zeros(u.backend(), space)?;
    site_fn!([line = &mut line], line.set(ColourMatrix::identity())).run()?;
    for time in 0..extents[TIME] {
        site_fn!([line = &mut line, u = TimeSlice(u, time)], {
            line.set(line.get() * u.element(TIME).get());
        })
        .run()?;
    }
    site_fn!([line = &line], line.trace()).run()
}
