//! The log: a line for each trajectory, and the averages of the run.

use std::io::Write;

use anyhow::Result;
use latsum::qcd::{self, Average};
use latsum::{Backend, Lattice};

use crate::chain::{Chain, Parameters, Trajectory};

pub(crate) fn write_heading(out: &mut impl Write, chain: &Chain<impl Backend>) -> Result<()> {
    let Parameters { beta, steps, seed, warmup } = chain.parameters;
    let (size, backend) = (chain.u.geometry(), chain.u.backend().name());
    writeln!(
        out,
        "# {size}, beta {beta:?}, {steps} steps, seed {seed}, warm-up to {warmup}, {backend}"
    )?;
    let titles = "plaquette           force: mean, largest, its link     reversibility";
    Ok(writeln!(out, "#    n       delta_h  step      {titles}")?)
}

pub(crate) fn write_line(out: &mut impl Write, line: &Trajectory) -> Result<()> {
    let Trajectory { trajectory, delta_h, plaquette, mean_force, largest_force, .. } = line;
    let step = line.accepted.map_or("warm-up", |yes| if yes { "accepted" } else { "rejected" });
    let site: Vec<_> = line.largest_force_site.iter().map(usize::to_string).collect();
    let link = format!("{}+{}", site.join(","), ["x", "y", "z", "t"][line.largest_force_direction]);
    let violation = line.reversibility_violation.map_or("-".into(), |size| format!("{size:.1e}"));
    write!(out, "{trajectory:>6}  {delta_h:>12.8}  {step:<8}  {plaquette:.16}  ")?;
    Ok(writeln!(out, "{mean_force:.5}  {largest_force:.5}  {link:<15}  {violation}")?)
}

/// Those of the trajectories after the warm-up, if there are two or more.
pub(crate) fn averages(log: &[Trajectory]) -> Result<Option<[(&'static str, Average); 3]>> {
    let kept: Vec<_> = log.iter().filter(|line| line.accepted.is_some()).collect();
    if kept.len() < 2 {
        return Ok(None);
    }
    let series = |of: fn(&Trajectory) -> f64| kept.iter().map(|line| of(line)).collect::<Vec<_>>();
    let accepted: Vec<_> = kept.iter().filter_map(|line| line.accepted).collect();
    Ok(Some([
        ("acceptance", qcd::acceptance_rate(&accepted)?),
        ("exp(-delta_h)", qcd::mean_exp_minus_delta_h(&series(|line| line.delta_h))?),
        ("plaquette", qcd::average(&series(|line| line.plaquette))?),
    ]))
}

pub(crate) fn write_averages(out: &mut impl Write, log: &[Trajectory]) -> Result<()> {
    for (name, average) in averages(log)?.into_iter().flatten() {
        let (time, time_error) = (average.autocorrelation_time, average.autocorrelation_time_error);
        write!(out, "# {name:<13}  {:.6} ± {:.6}", average.mean, average.error)?;
        writeln!(out, "  tau_int {time:.2} ± {time_error:.2}")?;
    }
    Ok(())
}
