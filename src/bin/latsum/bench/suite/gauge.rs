//! The rows of gauge observables.

use anyhow::Result;
use latsum::{Backend, Geometry, qcd};

use super::contestant::Contestant;
use super::hopping::Gauge;
use super::{Report, Row, bytes, call};

pub(super) fn rows(contestant: &impl Contestant, report: &mut Report<'_>) -> Result<()> {
    let Some(work) = report.wants::<f64>("plaquette", "32^4") else { return Ok(()) };
    let u = Gauge::<f64, _>::gaussian(contestant.backend(), Geometry::new([32; 4])?, 9)?;
    let (backend, bytes, peers) = (contestant.backend().name(), bytes(&u), contestant.readers(&u)?);
    let ours = call(|| Ok(qcd::plaquette(&u)?));
    (report.measure)(Row { work, backend, bytes, target: Some(0.25), ours, peers, cublas: None })
}
