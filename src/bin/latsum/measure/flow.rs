//! The flags of the flow, and the scales of an ensemble.

use anyhow::{Result, ensure};
use clap::Args;
use latsum::qcd::{self, SU3_REFERENCE, Schedule, Trace};

use super::chains::Sorted;
use super::row::Row;
use super::summary::Estimate;

#[derive(Args)]
pub(super) struct Smoothing {
    /// Also measure along the Wilson flow, up to this time in lattice units
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    flow: Option<f64>,

    /// The step of the flow, at most 0.15
    #[arg(long, value_name = "H", default_value_t = Schedule::USUAL_STEP, requires = "flow", allow_negative_numbers = true)]
    flow_step: f64,

    /// The value of t²E that defines t0 and w0 [default: 0.3 for SU(3), and none for other groups]
    #[arg(long, value_name = "VALUE", value_parser = positive, requires = "flow")]
    flow_reference: Option<f64>,

    /// Take the trace out of the field strength, as MILC and QUDA do and Grid does not
    #[arg(long)]
    traceless: bool,
}

fn positive(text: &str) -> Result<f64> {
    let value: f64 = text.parse()?;
    ensure!(value > 0.0 && value.is_finite(), "it must be positive");
    Ok(value)
}

impl Smoothing {
    pub(super) fn schedule(&self) -> Result<Option<Schedule>> {
        let wrong_flag =
            |error| clap::Error::raw(clap::error::ErrorKind::ValueValidation, format!("{error}\n"));
        Ok(self
            .flow
            .map(|time| Schedule::new(time, self.flow_step))
            .transpose()
            .map_err(wrong_flag)?)
    }

    pub(super) fn trace(&self) -> Trace {
        if self.traceless { Trace::Removed } else { Trace::Kept }
    }
}

pub(super) struct Scales {
    /// Where the flow ends.
    pub(super) time: f64,
    pub(super) reference: Option<f64>,
    /// Those that were reached, in the order of `NAMES`.
    pub(super) found: [Option<Estimate>; 2],
}

impl Scales {
    pub(super) const NAMES: [&str; 2] = ["t0", "w0"];

    /// `None` if there is no flow.
    pub(super) fn of(sorted: &Sorted<'_>, smoothing: &Smoothing) -> Result<Option<Self>> {
        let (Some(time), Some(schedule)) = (smoothing.flow, smoothing.schedule()?) else {
            return Ok(None);
        };
        let reference =
            smoothing.flow_reference.or((sorted.ensemble.colours == 3).then_some(SU3_REFERENCE));
        let curves = sorted
            .series(|row: &Row| row.flow.iter().map(|point| point.t2_energy.0).collect::<Vec<_>>());
        let times: Vec<_> = schedule.times().collect();
        let scales = reference
            .filter(|_| sorted.files() > 0)
            .map(|value| qcd::flow_scales(&times, &curves, value))
            .transpose()?;
        let found = scales
            .map_or([None; 2], |scales| [scales.t0, scales.w0])
            .map(|scale| scale.map(Estimate::from));
        Ok(Some(Self { time, reference, found }))
    }

    /// Why one is missing.
    pub(super) fn doubt(&self) -> Option<String> {
        let missing: Vec<_> = Self::NAMES
            .iter()
            .zip(&self.found)
            .filter(|(_, found)| found.is_none())
            .map(|(name, _)| *name)
            .collect();
        (!missing.is_empty()).then(|| match self.reference {
            Some(_) => format!(
                "the flow time {:?} is too short to reach {}",
                self.time,
                missing.join(" and ")
            ),
            None => "0.3 defines t0 and w0 only for SU(3), so give the value with --flow-reference"
                .into(),
        })
    }
}
