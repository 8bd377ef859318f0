//! The `latsum` command.

mod bench;
mod check;
mod convert;
mod demo;
mod diff;
mod files;
mod fingerprint;
mod flags;
mod info;
mod input;
mod measure;
mod options;
mod output;
mod slices;
mod sum;

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Error, Result};
use clap::{Parser, Subcommand};
use latsum::{Ranks, logbook};

/// Exact sums over lattice fields, with the same bits on any CPU or GPU.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Sum the field in a file; with no file, show a built-in field
    Sum(sum::Arguments),
    /// Measure the plaquette, the topology, the scale and more of gauge configurations
    Measure(measure::Arguments),
    /// Save a field in another format or precision
    Convert(convert::Arguments),
    /// Print 128 bits for each file that depend on its numbers alone, and not on its format
    Fingerprint(fingerprint::Arguments),
    /// Find where two fields or two logs differ; exit with 0 if they do not, 1 if they do, and 2 on trouble
    Diff(diff::Arguments),
    /// Show the SIMD tier, the threads and the GPUs, or why no GPU is usable
    Info,
    /// Hold each back end and rank against known bits; exit with 1 if any differs
    Check(check::Arguments),
    /// Measure the speed targets, each beside its peer
    Bench(bench::Arguments),
}

fn main() -> ExitCode {
    // MPI ends when the ranks are dropped, and mpirun may then stop a rank that has not yet printed.
    let ranks = Ranks::world();
    let prints = !ranks.as_ref().is_ok_and(|ranks| ranks.rank() > 0);
    // As `cmp` does, `diff` keeps 1 for files that differ.
    let is_diff = env::args_os().nth(1).is_some_and(|command| command == "diff");
    let outcome = match ranks {
        Ok(ref ranks) => run(ranks),
        Err(error) => Err(error.into()),
    };
    match outcome {
        Ok(is_success) => ExitCode::from(u8::from(!is_success)),
        Err(error) if is_closed_pipe(&error) && !is_diff => ExitCode::SUCCESS,
        Err(error) => {
            let usage = error.downcast_ref::<clap::Error>();
            match usage {
                Some(usage) if prints => _ = usage.print(),
                None if prints => output::report(&error),
                _ => {}
            }
            ExitCode::from(usage.map_or(1 + u8::from(is_diff), |usage| usage.exit_code() as u8))
        }
    }
}

/// Rank 0 prints for all, and so has to learn of the others' errors.
fn run(ranks: &Ranks) -> Result<bool> {
    let is_first = ranks.rank() == 0;
    let out: &mut dyn Write = if is_first { &mut io::stdout() } else { &mut io::sink() };
    let (out, mut is_success) = (&mut io::BufWriter::new(out), true);
    let outcome = match flags::parse::<Arguments>(ranks)?.command {
        Command::Sum(arguments) => sum::run(&arguments, ranks, out),
        Command::Measure(arguments) => measure::run(&arguments, ranks, out),
        Command::Convert(arguments) => convert::run(&arguments, ranks),
        Command::Fingerprint(arguments) => fingerprint::run(&arguments, ranks, out),
        Command::Diff(arguments) => {
            diff::run(&arguments, ranks, out).map(|are_equal| is_success = are_equal)
        }
        Command::Check(arguments) => check::run(&arguments, ranks, out),
        Command::Info | Command::Bench(_) if !is_first => Ok(()),
        Command::Info => info::run(ranks, out),
        Command::Bench(arguments) => bench::run(&arguments, out),
    };
    let outcome =
        outcome.and(out.flush().map_err(Into::into)).and(logbook::finish().map_err(Into::into));
    ranks.agree(outcome).map(|()| is_success)
}

/// As in `latsum sum big.npy | head`.
fn is_closed_pipe(error: &Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
