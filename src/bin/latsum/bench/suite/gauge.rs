//! The rows of gauge observables and of the flow.

use anyhow::Result;
use latsum::qcd::{self, Flow, Schedule};
use latsum::{Backend, Geometry, Key, site_fn};

use super::contestant::Contestant;
use super::hopping::Gauge;
use super::{Report, Row, bytes, call};

pub(super) fn rows<C: Contestant>(contestant: &C, report: &mut Report<'_>) -> Result<()> {
    let [plaquette, flow] =
        ["plaquette", "flow step"].map(|work| report.wants::<f64>(work, "32^4"));
    if plaquette.is_none() && flow.is_none() {
        return Ok(());
    }
    let mut u = Gauge::<f64, _>::gaussian(contestant.backend(), Geometry::new([32; 4])?, 9)?;
    for mu in 0..4_usize {
        site_fn!(
            [u = &mut u, mu = Key(mu)],
            u.element(mu).set(qcd::exponential(qcd::to_algebra(u.element(mu).get()) * 0.3))
        )
        .run()?;
    }
    let (backend, bytes) = (contestant.backend().name(), bytes(&u));
    if let Some(work) = plaquette {
        let (ours, peers) = (call(|| Ok(qcd::plaquette(&u)?)), contestant.readers(&u)?);
        (report.measure)(Row {
            work,
            backend,
            bytes,
            target: Some(0.25),
            ours,
            peers,
            cublas: None,
        })?;
    }
    let Some(work) = flow else { return Ok(()) };
    let mut flow = Flow::new(&u)?;
    // A step does not wait for the GPU, but looking at a site does.
    let ours = call(move || {
        Ok(flow.step(Schedule::USUAL_STEP).and_then(|()| flow.links().peek([0; 4]))?)
    });
    let readings = C::target(50.0, 100.0) as usize;
    let peers = contestant.readers(&u)?.into_iter();
    let peers = peers
        .map(|(name, mut read)| (name, call(move || (0..readings).try_for_each(|_| read()))))
        .collect();
    let work = format!("{work}, beside {readings} readings");
    (report.measure)(Row {
        work,
        backend,
        bytes: readings * bytes,
        target: Some(1.0),
        ours,
        peers,
        cublas: None,
    })
}
