//! The scales t0 and w0 of an ensemble.

use latsum_lattice::ShapeError;

use super::Average;
use super::statistics::{Table, means, propagate, table};
use crate::base::with_default_float_mode;
use crate::error::{Error, Result};

/// The value of t²E that defines the scales of SU(3).
pub const SU3_REFERENCE: f64 = 0.3;

/// In lattice units. Each is `None` if the flow is too short to reach it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scales {
    /// The first time at which F(t) = t²⟨E(t)⟩ has the reference value.
    pub t0: Option<Average>,
    /// The root of the first time at which t dF/dt has it.
    pub w0: Option<Average>,
}

/// Finds the scales from the [`t2_energy`](super::FlowPoint::t2_energy) of each configuration of each chain, at some
/// ascending positive times. The errors of a single configuration are NaN.
///
/// F is taken as straight between those times, from F(0) = 0 on. So t dF/dt is known half way between them, and is taken as straight too.
///
/// ```
/// let chain = [[0.1, 0.2, 0.4], [0.1, 0.2, 0.4]];
/// let scales = latsum::qcd::flow_scales(&[1.0, 2.0, 3.0], &[chain], latsum::qcd::SU3_REFERENCE)?;
/// assert_eq!(scales.t0.map(|t0| t0.mean as f32), Some(2.5));
/// # Ok::<(), latsum::Error>(())
/// ```
pub fn flow_scales<Sample: AsRef<[f64]>>(
    times: &[f64],
    chains: &[impl AsRef<[Sample]>],
    reference: f64,
) -> Result<Scales> {
    with_default_float_mode(|| scales(times, &table(chains), reference))
}

fn scales(times: &[f64], chains: &Table<'_>, reference: f64) -> Result<Scales> {
    let refusal = |problem| Err(Error::Scales { problem });
    let (times, means) = ([&[0.0], times].concat(), means(chains)?);
    if !(reference > 0.0 && reference.is_finite()) {
        return refusal(format!(
            "the reference value of t²E must be positive, and is {reference:?}"
        ));
    }
    if let Some([a, b]) = times.array_windows().find(|[a, b]| !(a < b && b.is_finite())) {
        return refusal(format!("the flow times must ascend from 0, but {b:?} follows {a:?}"));
    }
    if chains.iter().all(Vec::is_empty) {
        return refusal("there is no configuration".into());
    }
    ShapeError::check_length("flow times", times.len() - 1, means.len())?;

    let f = |means: &[f64], k: usize| [times[k], k.checked_sub(1).map_or(0.0, |k| means[k])];
    let w = |means: &[f64], k: usize| {
        let ([t0, f0], [t1, f1]) = (f(means, k.saturating_sub(1)), f(means, k));
        let middle = 0.5 * (t0 + t1);
        [middle, if k == 0 { 0.0 } else { middle * (f1 - f0) / (t1 - t0) }]
    };
    // The means pick the piece, which then stays the same as they vary.
    let crossing = |curve: &dyn Fn(&[f64], usize) -> [f64; 2], finish: fn(f64) -> f64| {
        let end = (1..times.len()).find(|&k| curve(&means, k)[1] >= reference)?;
        Some(propagate(chains, &means, &mut |means| {
            let ([t0, y0], [t1, y1]) = (curve(means, end - 1), curve(means, end));
            finish(t0 + (t1 - t0) * (reference - y0) / (y1 - y0))
        }))
    };
    Ok(Scales { t0: crossing(&f, |time| time), w0: crossing(&w, f64::sqrt) })
}
