//! The Markov chain. A trajectory depends only on the parameters, the links and its own number.

use anyhow::{Result, ensure};
use latsum::qcd::{self, Flow, Schedule};
use latsum::{Backend, Cpu, Field, Geometry, Lattice, Number, Seed, logbook};
use serde::Serialize;

use crate::dynamics::{Gauge, State};

/// The streams of random numbers. Each trajectory takes the draw of its own number from them.
const MOMENTA: u64 = 0;
const METROPOLIS: u64 = 1;

/// Running a trajectory backwards doubles its cost.
const REVERSED_EVERY: u64 = 10;

pub(crate) struct Parameters {
    pub(crate) beta: f64,
    pub(crate) steps: u32,
    pub(crate) seed: u64,
    /// Trajectories up to this number skip the Metropolis step, which a cold start would not pass.
    pub(crate) warmup: u64,
}

pub(crate) struct Chain<B: Backend> {
    pub(crate) parameters: Parameters,
    pub(crate) u: Gauge<B>,
    /// The number of the trajectory that gave `u`.
    pub(crate) trajectory: u64,
}

/// The diagnostics of one trajectory.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Trajectory {
    pub(crate) trajectory: u64,
    pub(crate) delta_h: f64,
    /// `None` during the warm-up.
    pub(crate) accepted: Option<bool>,
    pub(crate) plaquette: f64,
    pub(crate) mean_force: f64,
    pub(crate) largest_force: f64,
    pub(crate) largest_force_site: Vec<usize>,
    pub(crate) largest_force_direction: usize,
    pub(crate) reversibility_violation: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) flowed_charge: Option<f64>,
}

impl<B: Backend> Chain<B> {
    pub(crate) fn advance(&mut self) -> Result<Trajectory> {
        let Parameters { beta, steps, seed, warmup } = self.parameters;
        let trajectory = self.trajectory.wrapping_add(1);
        let seed = Seed::new(seed).with_draw(trajectory);
        logbook::step(format_args!("trajectory {trajectory}"));

        let mut state = State::new(&self.u, beta, seed.with_stream(MOMENTA))?;
        let old = state.energy()?;
        let force = qcd::force_sizes(&state.evolve(steps)?)?;
        let is_checked = trajectory.is_multiple_of(REVERSED_EVERY);
        let reversibility_violation = is_checked.then(|| self.way_back(&state)).transpose()?;
        state.reunitarise()?;
        let delta_h = qcd::delta_h(&old, &state.energy()?);
        // The warm-up would accept even an integration that has run away.
        ensure!(
            delta_h.abs() < 1e4 * self.u.geometry().volume() as f64,
            "trajectory {trajectory} has ΔH = {delta_h}: {steps} steps are too few at β = {beta:?}"
        );

        let draw = Field::uniform(&Cpu::new(), Geometry::new([1])?, seed.with_stream(METROPOLIS))?;
        let threshold: f64 = draw.peek([0])?;
        // The system's exp could differ in the last bit from one machine to another.
        let accepted = (trajectory > warmup).then(|| threshold < Number::exp(-delta_h));
        if accepted != Some(false) {
            self.u = state.u;
        }
        self.trajectory = trajectory;
        Ok(Trajectory {
            trajectory,
            delta_h,
            accepted,
            plaquette: qcd::plaquette(&self.u)?.all,
            mean_force: force.mean,
            largest_force: force.largest,
            largest_force_site: force.coordinates,
            largest_force_direction: force.direction,
            reversibility_violation,
            flowed_charge: None,
        })
    }

    pub(crate) fn flowed_charge(&self, schedule: Schedule) -> Result<f64> {
        let mut flow = Flow::new(&self.u)?;
        schedule.steps().try_for_each(|step| flow.step(step))?;
        Ok(qcd::clover(flow.links())?.topological_charge)
    }

    /// The largest distance of a link from its start, after the trajectory is run backwards.
    fn way_back(&self, end: &State<B>) -> Result<f64> {
        let mut state = end.reversed()?;
        state.evolve(self.parameters.steps)?;
        Ok(qcd::reversibility_violation(&self.u, &state.u)?.largest)
    }
}
