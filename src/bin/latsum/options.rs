//! The flags that choose where the work runs.

use anyhow::{Context, Result};
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use latsum::{Cpu, Cuda};

#[derive(Args)]
pub(crate) struct Hardware {
    /// Where to reduce
    #[arg(long, value_enum, default_value_t = Choice::Auto)]
    backend: Choice,

    /// CPU threads [default: all]
    #[arg(long, value_name = "N", value_parser = thread_count())]
    threads: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Choice {
    /// The GPU if one is usable, else the CPU; the built-in field and `bench` use both
    Auto,
    /// The CPU
    Cpu,
    /// The first GPU; it is an error if that is not usable
    Cuda,
}

fn thread_count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=Cpu::MAX_THREADS as u64)
}

/// The back ends that the flags allow and the machine has: at least one.
pub(crate) struct Backends {
    pub(crate) cpu: Option<Cpu>,
    pub(crate) gpu: Option<Cuda>,
}

impl Hardware {
    pub(crate) fn open(&self) -> Result<Backends> {
        // The global pool, so that packing for the GPU and the benchmarks' peers obey too.
        (rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).build_global())
            .context("cannot start the threads; ask for fewer with --threads")?;
        let gpu = match self.backend {
            Choice::Auto => Cuda::new(0).ok(),
            Choice::Cpu => None,
            Choice::Cuda => Some(Cuda::new(0)?),
        };
        Ok(Backends { cpu: (self.backend != Choice::Cuda).then(Cpu::new), gpu })
    }
}
