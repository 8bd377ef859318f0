//! The steps of a flow.

use crate::base::with_default_float_mode;
use crate::error::{Error, Result};

/// The fastest mode decays at the rate 16, and the integrator is stable up to 2.51 over that.
const LARGEST_STEP: f64 = 0.15;
const MOST_STEPS: usize = 100_000;

/// Equal steps up to a flow time. If they do not divide it, the last is shorter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedule {
    time: f64,
    step: f64,
    count: usize,
}

impl Schedule {
    /// A step whose error is far below that of any ensemble.
    pub const USUAL_STEP: f64 = 0.02;

    /// The time must be positive, the step at most 0.15, and their ratio at most 100,000.
    pub fn new(time: f64, step: f64) -> Result<Self> {
        check_step(step)?;
        with_default_float_mode(|| {
            // A sliver of a step is only the rounding of the decimals that were given.
            let count = (time / step - 1e-6).ceil().max(1.0);
            if time > 0.0 && count <= MOST_STEPS as f64 {
                return Ok(Self { time, step, count: count as usize });
            }
            let problem = format!(
                "its time must be positive and take at most {MOST_STEPS} steps of {step:?}, and is {time:?}"
            );
            Err(Error::Flow { problem })
        })
    }

    /// The size of each step.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = f64> + use<> {
        let own = *self;
        (0..self.count).map(move |done| {
            with_default_float_mode(|| {
                let left = own.time - own.after(done);
                if left < own.step * (1.0 - 1e-6) { left } else { own.step }
            })
        })
    }

    /// The time after each step.
    pub fn times(&self) -> impl ExactSizeIterator<Item = f64> + use<> {
        let own = *self;
        (1..self.count + 1)
            .map(move |done| if done == own.count { own.time } else { own.after(done) })
    }

    /// For steps such as 0.02, the quotient is the decimal that one expects, where a product is not.
    fn after(&self, steps: usize) -> f64 {
        with_default_float_mode(|| steps as f64 / (1.0 / self.step))
    }
}

pub(super) fn check_step(step: f64) -> Result<()> {
    with_default_float_mode(|| {
        if step.is_normal() && step > 0.0 && step <= LARGEST_STEP {
            return Ok(());
        }
        let problem = format!(
            "its step must be positive, and at most {LARGEST_STEP} to be stable, and is {step:?}"
        );
        Err(Error::Flow { problem })
    })
}
