//! The Wilson flow and stout smearing, which are stages of one kind.

use std::fmt;

use latsum_lattice::{Double, FixedSite, Lanes, Links, Precision, Real, Site};

use super::algebra::{Around, Square, staple_pair};
use super::matrices::Matrices;
use super::schedule::check_step;
use super::{DIRECTIONS, Gauge, Schedule, Trace};
use crate::backend::Backend;
use crate::base::{inlined, with_default_float_mode};
use crate::call::{Operation, StoredMut};
use crate::error::{Error, Result};
use crate::field::{Field, Lattice, LatticeMut, ViewMut};
use crate::logbook;
use crate::work::WordContext;

/// Lüscher's third-order scheme (arXiv:1006.4518), as the weights of εZ and of the last exponent in each next one.
const RUNGE_KUTTA: [[f64; 2]; 3] = [[0.25, 0.0], [8.0 / 9.0, -17.0 / 9.0], [0.75, -1.0]];

/// A copy of some links in f64, which is smoothed step by step. It takes the memory of three such fields.
///
/// ```
/// # use latsum::*;
/// # let mut u = Field::<Links<f64, 2>, _>::gaussian(&Cpu::new(), Geometry::new([4; 4])?, 1)?;
/// # site_fn!([u = &mut u], for mu in 0..4 {
/// #     u.element(mu).set(qcd::exponential(qcd::to_algebra(u.element(mu).get()) * 0.3));
/// # }).run()?;
/// use latsum::qcd::{Flow, Schedule, Trace};
///
/// let mut flow = Flow::new(&u)?;
/// for point in flow.history(Schedule::new(1.0, 0.02)?, Trace::Kept) {
///     let point = point?;
///     println!("{} {} {}", point.time, point.t2_energy, point.topological_charge);
/// }
/// assert!(qcd::plaquette(flow.links())?.all > 0.99);
/// # Ok::<(), Error>(())
/// ```
pub struct Flow<S: Site, B: Backend> {
    links: Field<S, B>,
    next: Field<S, B>,
    exponent: Field<S, B>,
    time: f64,
}

/// The observables at one flow time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FlowPoint {
    /// In lattice units.
    pub time: f64,
    /// The mean over all planes.
    pub plaquette: f64,
    /// t², times the clover's energy density.
    pub t2_energy: f64,
    /// The clover's.
    pub topological_charge: f64,
}

impl<const COLOURS: usize, B: Backend> Flow<Links<f64, COLOURS>, B> {
    /// It is an error if a link is more than 10⁻⁴ from unitary, as the zeros of an open boundary are.
    pub fn new<T: Real>(u: &impl Lattice<Site = Links<T, COLOURS>, Backend = B>) -> Result<Self> {
        Self::of(&Gauge::of(u)?)
    }
}

impl<S: Site<Real = f64>, B: Backend> Flow<S, B> {
    /// `S` must be these links, or a `Vec` of their numbers.
    #[doc(hidden)]
    pub fn of(u: &Gauge<'_, B>) -> Result<Self> {
        let _pause = logbook::pause();
        if u.colours < 2 {
            return Err(Error::Flow {
                problem: format!("it needs at least 2 colours, and not {}", u.colours),
            });
        }
        if let Some(worst) = u.unitarity_violation()?.excess() {
            return Err(Error::Flow {
                problem: format!("some links are not unitary, as at an open boundary: {worst}"),
            });
        }
        let shape = u
            .packing
            .shape()
            .with_lanes(Lanes::Auto)
            .with_site_len(u.packing.reals / S::Element::REALS);
        let new = || Field::<S, B>::zeros(u.backend, shape.clone());
        let mut flow = Self { links: new()?, next: new()?, exponent: new()?, time: 0.0 };
        let mut copy = ViewMut::<Vec<f64>, B>::of(flow.links.parts_mut());
        match u.precision {
            Precision::F32 => copy.assign(&u.reals::<f32>())?,
            _ => copy.assign(&u.reals::<f64>())?,
        }
        Ok(flow)
    }

    /// One step of the Wilson flow, of at most 0.15. Its error is of the fourth order, and that of a whole flow of the third.
    pub fn step(&mut self, step: f64) -> Result<()> {
        check_step(step)?;
        let stages = with_default_float_mode(|| RUNGE_KUTTA.map(|[new, old]| [new * step, old]));
        self.advance("flow", step, &stages)
    }

    /// One step of stout smearing, with the weight ρ in all planes. That is an Euler step of the flow, and adds ρ to its time.
    pub fn smear(&mut self, rho: f64) -> Result<()> {
        if !rho.is_finite() {
            return Err(Error::Flow { problem: format!("the weight of the smearing is {rho}") });
        }
        self.advance("smear", rho, &[[rho, 0.0]])
    }

    /// Makes the next step of a schedule for each item, and measures. Times count on from the flow's own.
    pub fn history(
        &mut self,
        schedule: Schedule,
        trace: Trace,
    ) -> impl ExactSizeIterator<Item = Result<FlowPoint>> {
        let start = self.time;
        schedule.steps().zip(schedule.times()).map(move |(step, time)| {
            self.step(step)?;
            self.time = with_default_float_mode(|| start + time);
            let (u, time) = (Gauge::of(&self.links)?, self.time);
            let (plaquette, clover) = (u.plaquette()?.all, u.clover(trace)?);
            let t2_energy = with_default_float_mode(|| time * time * clover.energy_density);
            Ok(FlowPoint {
                time,
                plaquette,
                t2_energy,
                topological_charge: clover.topological_charge,
            })
        })
    }

    /// The sum of the steps so far.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The links at that time.
    pub fn links(&self) -> &Field<S, B> {
        &self.links
    }

    /// The same, to keep.
    pub fn into_links(self) -> Field<S, B> {
        self.links
    }

    fn advance(&mut self, name: &'static str, time: f64, stages: &[[f64; 2]]) -> Result<()> {
        for (number, weights) in stages.iter().enumerate() {
            let u = Gauge::of(&self.links)?;
            let mut call = u.stencil(name, &["u"]);
            call.write(&mut self.next);
            call.write(&mut self.exponent);
            call.pass(weights.map(f64::to_bits).into_iter().chain([(number > 0).into()]));
            u.start::<Stage>(call)?;
            std::mem::swap(&mut self.links, &mut self.next);
        }
        with_default_float_mode(|| self.time += time);
        Ok(())
    }
}

impl<S: Site, B: Backend> fmt::Debug for Flow<S, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Flow").field("time", &self.time).field("links", &self.links).finish()
    }
}

const NEXT: usize = 1;
const EXPONENT: usize = 2;

/// X ← a Z + b X and U ← exp(X) U, where Z is minus the algebra's part of U times its staples. Its arguments are a,
/// b, and whether there is an X so far.
struct Stage;

impl Operation for Stage {
    const SUMS: usize = 0;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let matrices = Matrices::new(site);
        let u = matrices.field(0);
        matrices.repeat(
            0.into()..DIRECTIONS.into(),
            inlined!(|mu| {
                let staples = matrices.zero();
                matrices.repeat(
                    1.into()..DIRECTIONS.into(),
                    inlined!(|k| {
                        let [upper, lower] = staple_pair(u, mu, (mu + k) % DIRECTIONS.into());
                        staples.add_both(upper, lower);
                    }),
                );
                let link = u.link(mu);
                let x = (link * staples).to_algebra().scaled(-site.scalar(0.into()));
                matrices.repeat(
                    0.into()..site.argument(2.into()),
                    inlined!(|_| {
                        x.assign(
                            x + matrices.field(EXPONENT).link(mu).scaled(site.scalar(1.into())),
                        );
                    }),
                );
                x.store(EXPONENT, mu);
                (x.exponential() * link).store(NEXT, mu);
            }),
        );
    }
}
