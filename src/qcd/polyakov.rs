//! The Polyakov loop.

use std::sync::Arc;

use bytemuck::cast_slice_mut;
use latsum_lattice::{Double, Geometry, Lanes, Links, Real};
use num_complex::Complex64;

use super::algebra::{Around, Square, real};
use super::matrices::Matrices;
use super::{Gauge, TIME, mean};
use crate::backend::Backend;
use crate::base::{ExactSum, Message, host_memory, inlined};
use crate::call::{Operation, SiteCall};
use crate::error::Result;
use crate::field::{Field, Lattice, Shape};
use crate::ranks::Ranks;
use crate::work::{Packing, WordContext};

/// The mean over space of tr [U_t(x, 0) U_t(x, 1) … U_t(x, T − 1)] / N.
pub fn polyakov_loop<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<Complex64> {
    Gauge::of(u)?.polyakov_loop()
}

#[doc(hidden)]
impl<B: Backend> Gauge<'_, B> {
    pub fn polyakov_loop(&self) -> Result<Complex64> {
        let mut call = self.call("polyakov_loop", &["u"]);
        call.check()?;
        let logged = call.logged(self.backend, true)?;
        let sum = self.sum_of_traces()?;
        logged.end(|results| [sum.re, sum.im].into_iter().for_each(|part| results.number(part)))?;
        let rows = self.colours * self.geometry().extents()[..TIME].iter().product::<usize>();
        Ok(Complex64::new(mean(sum.re, rows), mean(sum.im, rows)))
    }

    /// The order of a product is fixed, so the ranks along t take turns, and hand the lines on.
    fn sum_of_traces(&self) -> Result<Complex64> {
        let (ranks, part) = (self.backend.ranks(), self.packing.layout.part());
        let backend = &self.backend.clone().with_ranks(&Ranks::single());
        let packing = &Arc::new(Packing {
            layout: self.packing.layout.detached(),
            ..Packing::clone(self.packing)
        });
        let own = Gauge { backend, packing, ..*self };
        let (place, places) = (part.place()[TIME], part.grid()[TIME]);
        let neighbour = |hops| {
            ranks.holder(part.after(|direction| if direction == TIME { hops } else { 0 }).rank())
        };

        let sites = own.geometry().extents()[..TIME].iter().product::<usize>();
        let len = if places > 1 { sites * self.matrix_reals() } else { 0 };
        let purpose = ("polyakov", part.lattice(), part.grid(), self.colours);
        let (mut passed, collective) =
            ranks.begin_collective(purpose, host_memory::filled(0.0, len), &mut [])?;
        if place > 0 {
            collective.exchange(
                &[],
                &[Message::of(neighbour(-1), cast_slice_mut(&mut passed))],
                &mut || (),
            );
        }
        let traces = own.lines((place > 0).then_some(&passed)).and_then(|lines| {
            if place + 1 == places {
                let mut call = own.time_slice(0).rounded_to(None);
                call.read(&lines);
                return Ok(own.run::<Traces>(call)?.exact.into_inner());
            }
            passed = lines.to_reals()?;
            Ok(vec![ExactSum::new(); 2])
        });
        if place + 1 < places {
            collective.exchange(
                &[Message::of(neighbour(1), cast_slice_mut(&mut passed))],
                &[],
                &mut || (),
            );
        }
        drop(collective);

        // A rank may have failed to make the line that it handed on.
        let sums = ranks.sum(&ranks.agree(traces)?)?;
        Ok(Complex64::new(sums[0].to_f64(), sums[1].to_f64()))
    }

    /// The lines through all of the links, from their reals so far or else from the unit matrix.
    fn lines(&self, so_far: Option<&[f64]>) -> Result<Field<Vec<f64>, B>> {
        let extents = self.geometry().extents();
        // In the lanes of a time slice, the links need no gathering.
        let lanes = self
            .packing
            .layout
            .split()
            .map_or(Lanes::Auto, |split| Lanes::Split(split[..TIME].into()));
        let space = Shape::from(Geometry::new(&extents[..TIME])?)
            .with_lanes(lanes)
            .with_site_len(self.matrix_reals());
        let mut lines = match so_far {
            Some(reals) => Field::from_reals(self.backend, space, reals)?,
            None => Field::zeros(self.backend, space)?,
        };
        for time in 0..extents[TIME] {
            let mut call = self.time_slice(time);
            call.write(&mut lines);
            call.pass([(time == 0 && so_far.is_none()).into()]);
            self.start::<Extension>(call)?;
        }
        Ok(lines)
    }

    /// A call that visits space, once it has a field there.
    fn time_slice(&self, time: usize) -> SiteCall<'_, B> {
        let mut call = self.call("polyakov_loop", &[]);
        call.reach_slice(0, time);
        call
    }
}

const LINES: usize = 1;

/// Its argument tells whether the lines start here.
struct Extension;

impl Operation for Extension {
    const SUMS: usize = 0;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let matrices = Matrices::new(site);
        let line = matrices.field(LINES).link(0.into()).copy();
        matrices.repeat(
            0.into()..site.argument(0.into()),
            inlined!(|_| line.assign(line.plus_diagonal(real(1.0)))),
        );
        (line * matrices.field(0).link(TIME.into())).store(LINES, 0.into());
    }
}

struct Traces;

impl Operation for Traces {
    const SUMS: usize = 2;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let trace = Matrices::new(site).field(LINES).link(0.into()).tr();
        site.contribute(0, trace.re);
        site.contribute(1, trace.im);
    }
}
