//! The `latsum` command.

mod bench;
mod demo;
mod flags;
mod info;
mod input;
mod measure;
mod options;
mod output;
mod slices;
mod sum;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Error, Result};
use clap::{Parser, Subcommand};
use latsum::Ranks;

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
    /// Measure the plaquette and other observables of gauge configurations
    Measure(measure::Arguments),
    /// Show the SIMD tier, the threads and the GPUs, or why no GPU is usable
    Info,
    /// Measure the speed targets, each beside its peer
    Bench(bench::Arguments),
}

fn main() -> ExitCode {
    // MPI ends when the ranks are dropped, and mpirun may then stop a rank that has not yet printed.
    match Ranks::world() {
        Ok(ranks) => status(run(&ranks), ranks.rank() == 0),
        Err(error) => status(Err(error.into()), true),
    }
}

/// Rank 0 prints for all, and so has to learn of the others' errors.
fn run(ranks: &Ranks) -> Result<()> {
    let is_first = ranks.rank() == 0;
    let out: &mut dyn Write = if is_first { &mut io::stdout() } else { &mut io::sink() };
    let out = &mut io::BufWriter::new(out);
    let outcome = match flags::parse::<Arguments>(ranks)?.command {
        Command::Sum(arguments) => sum::run(&arguments, ranks, out),
        Command::Measure(arguments) => measure::run(&arguments, ranks, out),
        Command::Info | Command::Bench(_) if !is_first => Ok(()),
        Command::Info => info::run(ranks, out),
        Command::Bench(arguments) => bench::run(&arguments, out),
    };
    ranks.agree(outcome.and(out.flush().map_err(Into::into)))
}

fn status(outcome: Result<()>, prints: bool) -> ExitCode {
    let Some(error) = outcome.err().filter(|error| !is_closed_pipe(error)) else {
        return ExitCode::SUCCESS;
    };
    let usage = error.downcast_ref::<clap::Error>();
    match usage {
        Some(usage) if prints => _ = usage.print(),
        None if prints => output::report(&error),
        _ => {}
    }
    ExitCode::from(usage.map_or(1, |usage| usage.exit_code() as u8))
}

/// As in `latsum sum big.npy | head`.
fn is_closed_pipe(error: &Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
