//! The flag `--backend`.

use clap::ValueEnum;
use latsum::{Cuda, Result};

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Choice {
    Auto,
    Cpu,
    Cuda,
}

impl Choice {
    /// `None` leaves the work to the CPU.
    pub(crate) fn gpu(self) -> Result<Option<Cuda>> {
        match self {
            Self::Auto => Ok(Cuda::new(0).ok()),
            Self::Cpu => Ok(None),
            Self::Cuda => Cuda::new(0).map(Some),
        }
    }
}
