//! Hybrid Monte Carlo for SU(3) gauge theory with the Wilson action.
//!
//! One seed gives one chain, bit for bit: on any back end and ranks, and however often it is resumed.

mod chain;
mod checkpoint;
#[path = "../common/mod.rs"]
mod common;
mod dynamics;
mod log;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::Write;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Parser;
use latsum::io::path_text;
use latsum::qcd::Schedule;
use latsum::{Backend, Geometry};

use crate::chain::Trajectory;
use crate::common::job::{self, Hardware, Opened};
use crate::common::links::Input;

/// Quenched SU(3) Hybrid Monte Carlo, with trajectories of length 1
#[derive(Parser)]
struct Options {
    /// The lattice: one extent, or four as in 8x8x8x16 [default: 8]
    #[arg(long, value_parser = lattice)]
    size: Option<Geometry>,

    /// The coupling [default: 6.0]
    #[arg(long)]
    beta: Option<f64>,

    /// Integration steps in a trajectory, of two forces each [default: 10]
    #[arg(long)]
    steps: Option<NonZero<u32>>,

    /// The key of all random numbers [default: 1]
    #[arg(long)]
    seed: Option<u64>,

    /// Trajectories up to this number skip the Metropolis step and the averages [default: 30]
    #[arg(long, value_name = "N")]
    warmup: Option<u64>,

    /// How many trajectories to run now, warm-up included
    #[arg(long, value_name = "N", default_value_t = 100)]
    trajectories: u64,

    /// Save NERSC configurations in this folder
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,

    /// Save each trajectory whose number is a multiple of this, and the last
    #[arg(long, value_name = "N", default_value = "10", requires = "save")]
    save_every: NonZero<u64>,

    /// Go on from this configuration, with its parameters unless flags give others
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,

    /// Also log the topological charge after the Wilson flow to this time
    #[arg(long, value_name = "T", value_parser = schedule)]
    flow: Option<Schedule>,

    /// Flow each trajectory whose number is a multiple of this
    #[arg(long, value_name = "N", default_value = "1", requires = "flow")]
    flow_every: NonZero<u64>,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    hardware: Hardware,

    /// Print a JSON object on a line for each trajectory, and no averages
    #[arg(long)]
    json: bool,
}

fn lattice(text: &str) -> Result<Geometry> {
    match text.split(['x', '.', ',']).map(str::parse).collect::<Result<Vec<_>, _>>()?[..] {
        [extent] => Ok(Geometry::new([extent; 4])?),
        [x, y, z, t] => Ok(Geometry::new([x, y, z, t])?),
        _ => bail!("give one extent, or four"),
    }
}

/// The charge needs no finer step.
fn schedule(time: &str) -> Result<Schedule> {
    Ok(Schedule::new(time.parse()?, 0.05)?)
}

fn run(options: &Options, backend: &impl Backend, out: &mut impl Write) -> Result<Vec<Trajectory>> {
    let (mut chain, mut log) = (checkpoint::start(options, backend)?, Vec::new());
    if let Some(folder) = &options.save {
        backend.ranks().agree(fs::create_dir_all(folder).with_context(|| path_text(folder)))?;
    }
    if !options.json {
        log::write_heading(out, &chain, options.flow.is_some())?;
    }
    for left in (0..options.trajectories).rev() {
        let mut line = chain.advance()?;
        if let Some(schedule) = options.flow.filter(|_| line.trajectory % options.flow_every == 0) {
            line.flowed_charge = Some(chain.flowed_charge(schedule)?);
        }
        let is_due = left == 0 || line.trajectory % options.save_every == 0;
        if let Some(folder) = options.save.as_ref().filter(|_| is_due) {
            checkpoint::save(&chain, folder)?;
        }
        if options.json {
            writeln!(out, "{}", serde_json::to_string(&line)?)?;
        } else {
            log::write_line(out, &line)?;
        }
        log.push(line);
    }
    Ok(log)
}

fn main() -> Result<ExitCode> {
    job::main(|options: Options, ranks, mut out| {
        let log = match options.hardware.open(ranks)? {
            Opened::Cpu(cpu) => run(&options, &cpu, &mut out)?,
            Opened::Gpu(gpu) => run(&options, &gpu, &mut out)?,
        };
        if options.json { Ok(()) } else { log::write_averages(&mut out, &log) }
    })
}
