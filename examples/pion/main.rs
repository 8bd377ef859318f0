//! The pion correlator of Wilson fermions, C(t) = Σ_xyz tr S S†, from a point source.
//!
//! Every iterate has the same bits on any back end, thread count, layout and rank count.

#[path = "../common/mod.rs"]
mod common;
mod deflation;
mod dirac;
mod gauge;
// `latsum bench` times this operator too.
#[path = "../../src/bin/latsum/bench/suite/hopping.rs"]
mod hopping;
mod solver;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use latsum::{Backend, Geometry, Lanes, Lattice, Shape, Spinor};
use serde::Serialize;

use crate::common::job::{self, Hardware, Opened};
use crate::common::links::Input;
use crate::dirac::Wilson;
use crate::solver::{History, Solver};

/// The pion correlator of Wilson fermions, from a point source at the origin
#[derive(Parser)]
struct Options {
    /// A gauge configuration [default: a seeded 4x4x4x8 field]
    file: Option<PathBuf>,

    #[command(flatten)]
    input: Input,

    /// The bare quark mass
    #[arg(long, default_value_t = 0.1, allow_negative_numbers = true)]
    mass: f64,

    /// Precondition by even and odd sites
    #[arg(long)]
    even_odd: bool,

    /// Do the inner iterations in f32
    #[arg(long)]
    mixed: bool,

    /// Find this many low modes first, and keep them out of each solve
    #[arg(long, value_name = "N", default_value_t = 0)]
    deflate: usize,

    #[command(flatten)]
    hardware: Hardware,

    /// SIMD lanes of the layout [default: what suits the back end]
    #[arg(long)]
    lanes: Option<usize>,

    /// Print one JSON object, with the residual histories
    #[arg(long)]
    json: bool,
}

/// The last three have an entry for each source, at 3 · spin + colour.
#[derive(Debug, Default, PartialEq, Serialize)]
struct Measurement {
    pion_correlator: Vec<f64>,
    cg_iterations: Vec<usize>,
    solution_norm2: Vec<f64>,
    residual_history: Vec<History>,
}

fn measure<B: Backend>(options: &Options, backend: &B) -> Result<Measurement> {
    let lanes = options.lanes.map_or(Lanes::Auto, Lanes::Count);
    let mut u = match &options.file {
        Some(path) => options.input.read(path, lanes, backend)?.0,
        None => {
            gauge::seeded(backend, Shape::from(Geometry::new([4, 4, 4, 8])?).with_lanes(lanes))?
        }
    };
    gauge::make_antiperiodic(&mut u)?;

    let pion_correlator = vec![0.0; u.geometry().extents()[3]];
    let mut result = Measurement { pion_correlator, ..Measurement::default() };
    let (mut source, diagonal) = (dirac::zeros(&u)?, 4.0 + options.mass);
    let single =
        options.mixed.then(|| u.to_precision()).transpose()?.map(|u| Wilson { u, diagonal });
    let (double, even_odd) = (Wilson { u, diagonal }, options.even_odd);
    let mut solver = Solver { double, single, even_odd, deflations: (None, None) };
    if options.deflate > 0 {
        solver.deflate(options.deflate)?;
    }

    for (spin, colour) in (0..12).map(|k| (k / 3, k % 3)) {
        let mut point = Spinor::default();
        point[spin][colour].re = 1.0;
        source.poke([0; 4], &point)?;

        let mut history = History::new();
        let column = solver.solve(&source, &mut history)?;
        for (total, slice) in result.pion_correlator.iter_mut().zip(column.slice_norm2(3)?) {
            *total += slice;
        }
        result.cg_iterations.push(history.len());
        result.solution_norm2.push(column.norm2()?);
        result.residual_history.push(history);
    }
    Ok(result)
}

fn main() -> Result<ExitCode> {
    job::main(|options: Options, ranks, out| {
        let result = match options.hardware.open(ranks)? {
            Opened::Cpu(cpu) => measure(&options, &cpu)?,
            Opened::Gpu(gpu) => measure(&options, &gpu)?,
        };
        print(&options, &result, out)
    })
}

fn print(options: &Options, result: &Measurement, out: &mut dyn Write) -> Result<()> {
    if options.json {
        return Ok(writeln!(out, "{}", serde_json::to_string(result)?)?);
    }
    writeln!(out, "cg_iterations  {:?}\n\n  t  pion_correlator", result.cg_iterations)?;
    for (t, value) in result.pion_correlator.iter().enumerate() {
        writeln!(out, "{t:>3}  {value:e}")?;
    }
    Ok(())
}
