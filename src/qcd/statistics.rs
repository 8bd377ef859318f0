//! The mean of a correlated series, with its error. `docs/observables.md` has the formulas.

use crate::cpu::with_default_float_mode;
use crate::{Error, ExactSum, Number, Result};

/// How much slower than the integrated time the slowest mode is taken to be.
const SLOWEST_MODE: f64 = 1.5;

/// That of independent samples.
const LEAST_TIME: f64 = 0.5;

/// The mean of a Monte Carlo series.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Average {
    /// The mean of the samples.
    pub mean: f64,
    /// Its standard error, with autocorrelation taken into account.
    pub error: f64,
    /// The integrated autocorrelation time, in samples. It is ½ if they are independent.
    pub autocorrelation_time: f64,
    /// The standard error of that.
    pub autocorrelation_time_error: f64,
}

/// Analyses two or more samples, in the order of their chain, by the Γ method with an automatic window.
///
/// The errors are too small unless the series is some tens of autocorrelation times long. They are
/// never below those of independent samples, and are NaN if a sample is not finite.
///
/// ```
/// let average = latsum::qcd::average(&[1.0, 3.0])?;
/// assert_eq!((average.mean, average.error), (2.0, 1.0));
/// # Ok::<(), latsum::Error>(())
/// ```
pub fn average(series: &[f64]) -> Result<Average> {
    if series.len() < 2 {
        return Err(Error::TooFewSamples { samples: series.len() });
    }
    Ok(with_default_float_mode(|| analyse(series)))
}

fn analyse(series: &[f64]) -> Average {
    let (len, samples) = (series.len(), series.len() as f64);
    if series[0].is_finite() && series.iter().all(|&sample| sample == series[0]) {
        let (mean, autocorrelation_time) = (series[0], LEAST_TIME);
        return Average { mean, error: 0.0, autocorrelation_time, autocorrelation_time_error: 0.0 };
    }
    let mean = series.iter().copied().sum::<ExactSum>().to_f64() / samples;

    // Scaled to the widest, the deviations have squares that neither overflow nor vanish.
    let scale = series.iter().fold(0.0, |widest, x| Number::max(widest, (x - mean).abs()));
    let deviations: Vec<_> = series.iter().map(|x| (x - mean) / scale).collect();
    let covariance = |lag: usize| {
        let pairs = deviations.iter().zip(&deviations[lag..]);
        pairs.map(|(a, b)| a * b).sum::<f64>() / (len - lag) as f64
    };

    let (variance, mut time, mut window) = (covariance(0), LEAST_TIME, 0);
    loop {
        window += 1;
        time += covariance(window) / variance;
        if window == len / 2 || is_wide_enough(window as f64, time, samples) {
            break;
        }
    }
    // The covariances are too small by the variance of the mean itself.
    let time = Number::max(time * (1.0 + (2 * window + 1) as f64 / samples), LEAST_TIME);
    Average {
        mean,
        error: scale * (2.0 * time * variance / (samples - 1.0)).sqrt(),
        autocorrelation_time: time,
        autocorrelation_time_error: time * ((4 * window + 2) as f64 / samples).sqrt(),
    }
}

/// Whether a wider window would add more noise than it removes bias.
fn is_wide_enough(window: f64, time: f64, samples: f64) -> bool {
    if time <= LEAST_TIME || time.is_nan() {
        return true;
    }
    let slowest = SLOWEST_MODE / Number::ln((2.0 * time + 1.0) / (2.0 * time - 1.0));
    Number::exp(-window / slowest) < slowest / (window * samples).sqrt()
}
