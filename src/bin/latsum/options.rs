//! The flags that choose where the work runs.

use anyhow::{Context, Result};
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use latsum::{Backend, Cpu, Cuda, Error, Hip, Ranks};

#[derive(Args)]
pub(crate) struct Hardware {
    /// Where to reduce
    #[arg(long, value_enum, default_value_t = Choice::Auto)]
    backend: Choice,

    /// CPU threads [default: all, or under mpirun a share of them]
    #[arg(long, value_name = "N", value_parser = thread_count())]
    threads: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Choice {
    /// The GPU if one is usable, else the CPU; the built-in field, `check` and `bench` use both
    Auto,
    /// The CPU
    Cpu,
    /// An NVIDIA GPU; it is an error if that is not usable
    Cuda,
    /// An AMD GPU, likewise
    Hip,
}

fn thread_count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=Cpu::MAX_THREADS as u64)
}

/// One vendor's GPUs.
pub(crate) struct Runtime {
    pub(crate) name: &'static str,
    pub(crate) count: fn() -> latsum::Result<usize>,
    pub(crate) open: fn(usize) -> latsum::Result<Cuda>,
}

pub(crate) const RUNTIMES: [Runtime; 2] = [
    Runtime { name: "cuda", count: Cuda::present, open: Cuda::new },
    Runtime { name: "hip", count: Hip::present, open: Hip::new },
];

/// The back ends that the flags allow and the machine has: at least one.
pub(crate) struct Backends {
    pub(crate) cpu: Option<Cpu>,
    pub(crate) gpu: Option<Cuda>,
}

impl Hardware {
    /// Whether the flags ask for the back end of this name.
    pub(crate) fn names(&self, name: &str) -> bool {
        Choice::from_str(name, false) == Ok(self.backend)
    }

    pub(crate) fn allows(&self, name: &str) -> bool {
        self.backend == Choice::Auto || self.names(name)
    }

    pub(crate) fn open(&self, ranks: &Ranks) -> Result<Backends> {
        let threads = self.threads.or((ranks.size() > 1).then(|| ranks.cores()));
        // The global pool, so that packing for the GPU and the benchmarks' peers obey too.
        (rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build_global())
            .context("cannot start the threads; ask for fewer with --threads")?;
        let gpu = match self.backend {
            Choice::Auto => match ranks.gpu() {
                Err(Error::NoGpu { .. }) => None,
                found => Some(found?),
            },
            Choice::Cpu => None,
            Choice::Cuda => Some(ranks.cuda()?),
            Choice::Hip => Some(ranks.hip()?),
        };
        // Every rank must do the same work, whatever it has.
        let has_cpu = gpu.is_none() || (self.backend == Choice::Auto && ranks.size() == 1);
        Ok(Backends { cpu: has_cpu.then(|| Cpu::new().with_ranks(ranks)), gpu })
    }
}

/// Evaluates `$body` with the GPU among some [`Backends`], or else with the CPU.
macro_rules! on_backend {
    ($backends:expr, $backend:ident => $body:expr) => {
        match $backends {
            $crate::options::Backends { gpu: Some(ref $backend), .. } => $body,
            $crate::options::Backends { cpu, .. } => {
                let $backend = &cpu.unwrap_or_default();
                $body
            }
        }
    };
}
pub(crate) use on_backend;
