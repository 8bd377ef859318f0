//! The log: a line for each trajectory, and the averages of the run.

use std::io::Write;

use anyhow::Result;
use latsum::qcd::{self, Average};
use latsum::{Backend, Lattice};

use crate::chain::{Chain, Parameters, Trajectory};

pub(crate) fn write_heading(
    out: &mut impl Write,
    chain: &Chain<impl Backend>,
    has_flow: bool,
) -> Result<()> {
    let Parameters { beta, steps, seed, warmup } = chain.parameters;
    let (size, backend) = (chain.u.geometry(), chain.u.backend().name());
    writeln!(
        out,
        "# {size}, beta {beta:?}, {steps} steps, seed {seed}, warm-up to {warmup}, {backend}"
    )?;
    let titles = "plaquette           force: mean, largest, its link     reversibility";
    let charge = if has_flow { "  flowed charge" } else { "" };
    Ok(writeln!(out, "#    n       delta_h  step      {titles}{charge}")?)
}

pub(crate) fn write_line(out: &mut impl Write, line: &Trajectory) -> Result<()> {
    let Trajectory { trajectory, delta_h, plaquette, mean_force, largest_force, .. } = line;
    let step = line.accepted.map_or("warm-up", |yes| if yes { "accepted" } else { "rejected" });
    let site: Vec<_> = line.largest_force_site.iter().map(usize::to_string).collect();
    let link = format!("{}+{}", site.join(","), ["x", "y", "z", "t"][line.largest_force_direction]);
    let violation = line.reversibility_violation.map_or("-".into(), |size| format!("{size:.1e}"));
    write!(out, "{trajectory:>6}  {delta_h:>12.8}  {step:<8}  {plaquette:.16}  ")?;
    let last = line
        .flowed_charge
        .map_or(violation.clone(), |charge| format!("{violation:<13}  {charge:>8.4}"));
    Ok(writeln!(out, "{mean_force:.5}  {largest_force:.5}  {link:<15}  {last}")?)
}

/// Those of the trajectories after the warm-up, where there are two or more.
pub(crate) fn averages(log: &[Trajectory]) -> Vec<(&'static str, Average)> {
    let kept = || log.iter().filter(|line| line.accepted.is_some());
    let series = |of: fn(&Trajectory) -> Option<f64>| kept().filter_map(of).collect::<Vec<_>>();
    let accepted: Vec<_> = kept().filter_map(|line| line.accepted).collect();
    let all = [
        ("acceptance", qcd::acceptance_rate(&accepted)),
        ("exp(-delta_h)", qcd::mean_exp_minus_delta_h(&series(|line| Some(line.delta_h)))),
        ("plaquette", qcd::average(&series(|line| Some(line.plaquette)))),
        ("flowed charge", qcd::average(&series(|line| line.flowed_charge))),
    ];
    all.into_iter().filter_map(|(name, average)| Some((name, average.ok()?))).collect()
}

pub(crate) fn write_averages(out: &mut impl Write, log: &[Trajectory]) -> Result<()> {
    for (name, average) in averages(log) {
        let (time, time_error) = (average.autocorrelation_time, average.autocorrelation_time_error);
        write!(out, "# {name:<13}  {:.6} ± {:.6}", average.mean, average.error)?;
        writeln!(out, "  tau_int {time:.2} ± {time_error:.2}")?;
    }
    Ok(())
}
