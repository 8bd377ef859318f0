//! The rows of gauge observables.

use anyhow::Result;
use latsum::{Backend, Geometry, qcd};

use super::contestant::Contestant;
use super::hopping::Gauge;
use super::{Report, Row, bytes, call};

pub(super) fn rows(contestant: &impl Contestant, report: &mut Report<'_>) -> Result<()> {
    let Some(work) = report.wants::<f64>("plaquette", "32^4") else { return Ok(()) };
    let u = Gauge::<f64, _>::gaussian(contestant.backend(), Geometry::new([32; 4])?, 9)?;
    (report.measure)(Row {
        work,
        backend: contestant.backend().name(),
        bytes: bytes(&u),
        target: Some(0.25),
        ours: call(|| Ok(qcd::plaquette(&u)?)),
        peers: contestant.readers(&u)?,
        cublas: None,
    })
}
