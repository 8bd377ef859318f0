//! The `latsum` command.

mod bench;
mod demo;
mod info;
mod input;
mod measure;
mod options;
mod output;
mod slices;
#[path = "../../../benches/suite/mod.rs"]
mod suite;
mod sum;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
    let command = Arguments::parse().command;
    let out = &mut io::BufWriter::new(io::stdout());
    let outcome = match command {
        Command::Sum(arguments) => sum::run(&arguments, out),
        Command::Measure(arguments) => measure::run(&arguments, out),
        Command::Info => info::run(out),
        Command::Bench(arguments) => bench::run(&arguments, out),
    };
    match outcome.and(out.flush().map_err(Into::into)) {
        Err(error) if !is_closed_pipe(&error) => {
            output::report(&error);
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// As in `latsum sum big.npy | head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
