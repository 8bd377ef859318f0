//! Times calls beside each other.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::suite::Call;

/// The calls take turns, so that a change in the machine's load falls on all of them.
const TURNS: usize = 7;
const TURN: Duration = Duration::from_millis(25);

/// The median wall time of each call, once it is warm.
pub(crate) fn median_seconds(calls: &mut [&mut Call<'_>]) -> Result<Vec<f64>> {
    calls.iter_mut().try_for_each(|call| call())?;
    let mut samples = vec![Vec::new(); calls.len()];
    for _ in 0..TURNS {
        for (call, samples) in calls.iter_mut().zip(&mut samples) {
            let mut spent = Duration::ZERO;
            while spent < TURN {
                let start = Instant::now();
                call()?;
                let time = start.elapsed();
                samples.push(time);
                spent += time;
            }
        }
    }
    samples.iter_mut().for_each(|samples| samples.sort());
    Ok(samples.iter().map(|samples| samples[samples.len() / 2].as_secs_f64()).collect())
}
