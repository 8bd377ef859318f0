//! Runs an example as one process or under `mpirun`, on the CPU or a GPU.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgAction, Args, Parser, ValueEnum};
use latsum::{Cpu, Cuda, Ranks, logbook};

#[derive(Args)]
pub(crate) struct Hardware {
    /// Where to run; `auto` takes a GPU if one is usable
    #[arg(long, value_enum, default_value_t = Choice::Auto)]
    backend: Choice,

    /// Under mpirun, the ranks along each direction [default: the smallest surface]
    #[arg(long, value_name = "X.Y.Z.T", value_delimiter = '.', action = ArgAction::Set)]
    mpi: Option<Vec<usize>>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Choice {
    Auto,
    Cpu,
    Cuda,
    Hip,
}

pub(crate) enum Opened {
    Cpu(Cpu),
    Gpu(Cuda),
}

impl Hardware {
    pub(crate) fn open(&self, world: &Ranks) -> Result<Opened> {
        let ranks = self.mpi.iter().try_fold(world.clone(), Ranks::with_grid)?;
        Ok(match self.backend {
            Choice::Auto if let Ok(gpu) = ranks.gpu() => Opened::Gpu(gpu),
            Choice::Auto | Choice::Cpu => Opened::Cpu(ranks.cpu()?),
            Choice::Cuda => Opened::Gpu(ranks.cuda()?),
            Choice::Hip => Opened::Gpu(ranks.hip()?),
        })
    }
}

/// Only rank 0 prints, and that includes an error of any other.
pub(crate) fn main<Options: Parser>(
    run: impl FnOnce(Options, &Ranks, &mut dyn Write) -> Result<()>,
) -> Result<ExitCode> {
    let ranks = Ranks::world()?;
    let is_first = ranks.rank() == 0;
    let out: &mut dyn Write = if is_first { &mut io::stdout() } else { &mut io::sink() };
    let options = super::flags::parse(&ranks);
    let run = |options| run(options, &ranks, out).and(logbook::finish().map_err(Into::into));
    let Err(error) = options.and_then(|options| ranks.agree(run(options))) else {
        return Ok(ExitCode::SUCCESS);
    };
    // This comes before MPI ends, as mpirun stops all ranks once one has failed.
    let usage = error.downcast_ref::<clap::Error>();
    match usage {
        Some(usage) if is_first => usage.print()?,
        None if is_first => writeln!(io::stderr(), "error: {error:#}")?,
        _ => {}
    }
    Ok(ExitCode::from(usage.map_or(1, |usage| usage.exit_code() as u8)))
}
