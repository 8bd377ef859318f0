//! The CPU back end: SIMD lanes within a thread, and a share of the field for each thread.

mod columns;
mod memory;
pub(crate) mod ranges;
mod selections;
mod shares;
mod simd;
pub(crate) mod sites;
mod streams;
pub(crate) mod sum;
mod table;
mod workers;

use std::sync::Arc;

pub(crate) use self::ranges::{IndexVector, Visit};
pub(crate) use self::simd::architecture::{self, with_tiers};
pub use self::simd::{Arithmetic, Simd};
pub(crate) use self::simd::{Floats, on_tier};
pub(crate) use self::sites::{SiteVector, Step};
use crate::base::threads::{self, ThreadSource, Threads};
use crate::error::{Error, Result};
use crate::ranks::Ranks;
use crate::work::SharedDepot;

/// The CPU back end.
///
/// In a forked process it starts its threads anew. While none can be started, reductions run on the
/// calling thread, and making or copying a field is an error.
///
/// ```
/// use latsum::{Cpu, Simd};
///
/// let cpu = Cpu::new().with_threads(2)?.with_simd(Simd::Portable)?;
/// assert_eq!(cpu.threads(), 2);
/// # Ok::<(), latsum::Error>(())
/// ```
#[derive(Clone, derive_more::Debug)]
pub struct Cpu {
    /// Always a tier that the processor has.
    simd: Simd,
    threads: ThreadSource,
    pub(crate) ranks: Ranks,
    #[debug(skip)]
    pub(crate) depot: SharedDepot<Self>,
}

impl Cpu {
    /// The most threads that [`with_threads`](Self::with_threads) starts: 1024.
    pub const MAX_THREADS: usize = threads::MAX_THREADS;

    /// Uses the widest SIMD tier that the processor has, and the rayon pool of whoever calls. From
    /// outside any, it has as many threads as rayon's global pool: by default one for each core that
    /// the job was given, even if OpenMP has pinned the calling thread.
    pub fn new() -> Self {
        let simd = Simd::available().last().unwrap_or(Simd::Portable);
        Self { simd, threads: ThreadSource::Callers, ranks: Ranks::single(), depot: None }
    }

    /// Uses a pool of its own, with this many threads.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        if !(1..=Self::MAX_THREADS).contains(&threads) {
            return Err(Error::Threads { threads, reason: "out of range".into() });
        }
        Ok(Self { threads: ThreadSource::start(threads)?, ..self })
    }

    /// Runs reductions, updates, site functions and loops on the program's own threads. Copies and
    /// files still use rayon's.
    #[must_use]
    pub fn on_threads(self, threads: impl Threads) -> Self {
        Self { threads: ThreadSource::Host(Arc::new(threads)), ..self }
    }

    /// Uses this SIMD tier, if the processor has it.
    pub fn with_simd(self, simd: Simd) -> Result<Self> {
        let found = Simd::available().find(|&tier| tier == simd || simd == Simd::Portable);
        Ok(Self { simd: found.ok_or(Error::UnsupportedSimd { simd })?, ..self })
    }

    /// The number of threads that a large reduction runs on.
    pub fn threads(&self) -> usize {
        self.threads.count()
    }

    /// The SIMD tier in use.
    pub fn simd(&self) -> Simd {
        self.simd
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}
