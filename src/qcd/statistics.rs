//! The mean of a correlated series, or a function of such means, with its error. `docs/observables.md` has the formulas.

use latsum_lattice::{Number, ShapeError};

use crate::base::{ExactSum, with_default_float_mode};
use crate::error::{Error, Result};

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
    /// The standard error of that, by the formula of Madras and Sokal.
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
    average_of_replicas(&[series])
}

/// [`average`] of independent chains of one ensemble. Samples of different chains are never paired.
///
/// ```
/// let average = latsum::qcd::average_of_replicas(&[vec![1.0], vec![3.0]])?;
/// assert_eq!((average.mean, average.error), (2.0, 1.0));
/// # Ok::<(), latsum::Error>(())
/// ```
pub fn average_of_replicas(chains: &[impl AsRef<[f64]>]) -> Result<Average> {
    let chains: Vec<_> = chains.iter().map(AsRef::as_ref).collect();
    match chains.iter().map(|chain| chain.len()).sum() {
        samples @ ..2 => Err(Error::TooFewSamples { samples }),
        _ => Ok(with_default_float_mode(|| analyse(&chains))),
    }
}

/// A function of the means of several observables, such as a ratio, with its error. A sample has a value of each.
///
/// The error is that of the samples' projection on the function's gradient, so it allows for the correlations among
/// the observables too. The function must be smooth near the means. It is called twice for each sample, and once more.
///
/// ```
/// let chain = [[1.0, 2.0], [3.0, 6.0]];
/// let ratio = latsum::qcd::average_of_function(&[chain], |means| means[1] / means[0])?;
/// assert!(ratio.mean == 2.0 && ratio.error < 1e-6);
/// # Ok::<(), latsum::Error>(())
/// ```
pub fn average_of_function<Sample: AsRef<[f64]>>(
    chains: &[impl AsRef<[Sample]>],
    mut function: impl FnMut(&[f64]) -> f64,
) -> Result<Average> {
    let chains = table(chains);
    match chains.iter().map(Vec::len).sum() {
        samples @ ..2 => Err(Error::TooFewSamples { samples }),
        _ => with_default_float_mode(|| Ok(propagate(&chains, &means(&chains)?, &mut function))),
    }
}

/// The observables of each sample of each chain.
pub(super) type Table<'a> = Vec<Vec<&'a [f64]>>;

pub(super) fn table<'a, Sample: AsRef<[f64]> + 'a>(
    chains: &'a [impl AsRef<[Sample]>],
) -> Table<'a> {
    chains.iter().map(|chain| chain.as_ref().iter().map(AsRef::as_ref).collect()).collect()
}

pub(super) fn means(chains: &Table<'_>) -> Result<Vec<f64>> {
    let samples = chains.concat();
    let observables = samples.first().map_or(0, |sample| sample.len());
    for sample in &samples {
        ShapeError::check_length("observables in a sample", observables, sample.len())?;
    }
    let sum = |k: usize| samples.iter().map(|sample| sample[k]).sum::<ExactSum>().to_f64();
    Ok((0..observables).map(|k| sum(k) / samples.len() as f64).collect())
}

/// The errors of one sample are NaN.
pub(super) fn propagate(
    chains: &Table<'_>,
    means: &[f64],
    function: &mut dyn FnMut(&[f64]) -> f64,
) -> Average {
    let (samples, mean) = (chains.concat(), function(means));
    if samples.len() < 2 {
        let unknown = f64::NAN;
        return Average {
            mean,
            error: unknown,
            autocorrelation_time: unknown,
            autocorrelation_time_error: unknown,
        };
    }
    // That is a hundredth of the means' errors. A slope along each observable alone could be steep, and cancel.
    let step = 0.01 / (samples.len() as f64).sqrt();
    let mut project = |sample: &&[f64]| {
        let [low, high] = [-step, step].map(|step| {
            function(
                &means
                    .iter()
                    .zip(*sample)
                    .map(|(mean, own)| mean + step * (own - mean))
                    .collect::<Vec<_>>(),
            )
        });
        (high - low) / (2.0 * step)
    };
    let projected: Vec<Vec<f64>> =
        chains.iter().map(|chain| chain.iter().map(&mut project).collect()).collect();
    Average { mean, ..analyse(&projected.iter().map(Vec::as_slice).collect::<Vec<_>>()) }
}

fn analyse(chains: &[&[f64]]) -> Average {
    let all = chains.concat();
    let samples = all.len() as f64;
    if all[0].is_finite() && all.iter().all(|&sample| sample == all[0]) {
        let (mean, autocorrelation_time) = (all[0], LEAST_TIME);
        return Average { mean, error: 0.0, autocorrelation_time, autocorrelation_time_error: 0.0 };
    }
    let mean = all.iter().copied().sum::<ExactSum>().to_f64() / samples;

    // Scaled to the widest, the deviations have squares that neither overflow nor vanish.
    let scale = all.iter().fold(0.0, |widest, x| Number::max(widest, (x - mean).abs()));
    let deviations = |chain: &&[f64]| chain.iter().map(|x| (x - mean) / scale).collect();
    let deviations: Vec<Vec<_>> = chains.iter().map(deviations).collect();
    let covariance = |lag: usize| {
        let pairs = deviations.iter().flat_map(|chain| chain.iter().zip(chain.iter().skip(lag)));
        let count: usize = deviations.iter().map(|chain| chain.len().saturating_sub(lag)).sum();
        pairs.map(|(a, b)| a * b).sum::<f64>() / count as f64
    };
    let widest_window = chains.iter().map(|chain| chain.len() / 2).max().unwrap_or(0);

    let (variance, mut time, mut window) = (covariance(0), LEAST_TIME, 0);
    while window < widest_window {
        window += 1;
        time += covariance(window) / variance;
        if is_wide_enough(window as f64, time, samples) {
            break;
        }
    }
    // The covariances are too small by the variance of the mean itself.
    let bias = if window == 0 { 0.0 } else { (2 * window + 1) as f64 / samples };
    let time = Number::max(time * (1.0 + bias), LEAST_TIME);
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
