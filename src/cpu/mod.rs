//! The CPU back end: SIMD lanes within a thread, and a share of the field for each thread.

mod columns;
mod float_mode;
mod ranges;
mod selections;
mod shares;
mod simd;
mod sites;
mod stack;
mod streams;
mod sum;
mod threads;
mod workers;

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use latsum_lattice::reduce::Plan;

pub use float_mode::with_default_float_mode;
pub(crate) use ranges::{IndexVector, Visit};
pub(crate) use simd::Floats;
pub use simd::{Arithmetic, Simd};
pub(crate) use sites::{SiteVector, Step};
pub(crate) use stack::Stack;
pub use threads::Threads;
#[cfg(feature = "mpi")]
pub(crate) use threads::on_all_cores;
pub(crate) use threads::{Source, cores};

use crate::backend::{Engine, Operand};
use crate::cuda::{RangeRecorder, Recorder};
use crate::host_memory::{HostBuffer, Scratch};
use crate::range::RangeWork;
use crate::ranks::Selection;
use crate::site_function::{SiteFunction, SiteWork};
use crate::totals::{Pending, Totals};
use crate::{Backend, Error, Layout, Precision, Ranks, Result};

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
#[derive(Clone, Debug)]
pub struct Cpu {
    /// Always a tier that the processor has.
    simd: Simd,
    threads: Source,
    ranks: Ranks,
}

impl Cpu {
    /// The most threads that [`with_threads`](Self::with_threads) starts.
    pub const MAX_THREADS: usize = 1024;

    /// Uses the widest SIMD tier that the processor has, and the rayon pool of whoever calls. From
    /// outside any, it has as many threads as rayon's global pool: by default one for each core that
    /// the job was given, even if OpenMP has pinned the calling thread.
    pub fn new() -> Self {
        let simd = Simd::available().last().unwrap_or(Simd::Portable);
        Self { simd, threads: Source::Callers, ranks: Ranks::single() }
    }

    /// Uses a pool of its own, with this many threads.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        if !(1..=Self::MAX_THREADS).contains(&threads) {
            return Err(Error::Threads { threads, reason: "out of range".into() });
        }
        Ok(Self { threads: Source::start(threads)?, ..self })
    }

    /// Runs reductions, updates, site functions and loops on the program's own threads. Copies and
    /// files still use rayon's.
    #[must_use]
    pub fn on_threads(self, threads: impl Threads) -> Self {
        Self { threads: Source::Host(Arc::new(threads)), ..self }
    }

    /// Uses this SIMD tier, if the processor has it.
    pub fn with_simd(self, simd: Simd) -> Result<Self> {
        if !Simd::available().any(|tier| tier == simd) {
            return Err(Error::UnsupportedSimd { simd });
        }
        Ok(Self { simd, ..self })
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

impl Backend for Cpu {
    fn name(&self) -> &'static str {
        "cpu"
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn with_ranks(self, ranks: &Ranks) -> Self {
        Self { ranks: ranks.clone(), ..self }
    }

    fn ranks(&self) -> &Ranks {
        &self.ranks
    }
}

impl Engine for Cpu {
    type Memory = [u8];
    type Buffer = HostBuffer;
    type Scratch = Scratch;
    type Pinned = HostBuffer;
    type RangeBody<'a> = Box<ranges::Body<'a>>;
    type Ticket = Infallible;

    const MAX_SLICED_NODES: usize = Layout::MAX_LANES;

    fn preferred_lanes(&self) -> usize {
        columns::COLUMNS
    }

    fn check_shares_memory(&self, _: &Self) -> Result<()> {
        Ok(())
    }

    fn on_host<R: Send>(&self, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
        self.threads.install(work)
    }

    fn zeroed(&self, bytes: usize) -> Result<HostBuffer> {
        self.on_host(|| HostBuffer::zeroed(bytes))
    }

    fn scratch(&self, bytes: usize) -> Result<Scratch> {
        Scratch::new(bytes)
    }

    fn upload(&self, host: HostBuffer) -> Result<HostBuffer> {
        Ok(host)
    }

    fn bytes(memory: &[u8]) -> usize {
        memory.len()
    }

    fn inspect<R>(
        &self,
        memory: &[u8],
        bytes: Range<usize>,
        look: impl FnOnce(&[u8]) -> R,
    ) -> Result<R> {
        Ok(look(&memory[bytes]))
    }

    fn overwrite(&self, memory: &mut [u8], offset: usize, bytes: &[u8]) -> Result<()> {
        memory[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn gather(&self, memory: &[u8], selection: &Selection, to: &mut [u8]) -> Result<()> {
        selections::gather(self, memory, selection, to)
    }

    fn scatter(&self, memory: &mut [u8], selection: &Selection, from: &[u8]) -> Result<()> {
        selections::scatter(memory, selection, from);
        Ok(())
    }

    fn copy(&self, to: &mut [u8], from: &[u8]) -> Result<()> {
        self.overwrite(to, 0, from)
    }

    fn copy_from_pinned(&self, to: &mut [u8], from: &HostBuffer) -> Result<()> {
        self.copy(to, from)
    }

    fn copy_to_pinned(&self, to: &mut HostBuffer, from: &[u8]) -> Result<()> {
        self.copy(to, from)
    }

    fn pinned(&self, bytes: usize) -> Result<HostBuffer> {
        self.zeroed(bytes)
    }

    fn settled(pinned: &HostBuffer) -> Result<&[u8]> {
        Ok(pinned)
    }

    fn settled_mut(pinned: &mut HostBuffer) -> Result<&mut [u8]> {
        Ok(pinned)
    }

    fn sum(
        &self,
        field: &Operand<'_, Self>,
        axis: Option<usize>,
        mut totals: Totals,
    ) -> Result<Pending<Self>> {
        if field.precision == Precision::F32 {
            self.run(&sum::ComponentSums::<f32, _>::new(field, axis), &mut totals)?;
        } else {
            self.run(&sum::ComponentSums::<f64, _>::new(field, axis), &mut totals)?;
        }
        Ok(totals.into())
    }

    fn for_each_site(
        &self,
        function: &SiteFunction<impl Fn(&Step<'_>) + Sync, impl Fn(Recorder<'_>)>,
        work: SiteWork<'_, Self>,
        totals: Totals,
    ) -> Result<Pending<Self>> {
        sites::run(self, function.signature, &function.on_cpu, work, totals).map(Pending::from)
    }

    fn range_body<'a>(
        on_cpu: impl Fn(&Visit<'_>) + Sync + 'a,
        _: impl Fn(RangeRecorder<'_>) + 'a,
    ) -> Self::RangeBody<'a> {
        Box::new(on_cpu)
    }

    fn for_each_index<P: Plan>(
        &self,
        body: &Self::RangeBody<'_>,
        work: &mut RangeWork<'_, Self>,
    ) -> Result<Pending<Self>> {
        ranges::run::<P>(self, body, work).map(Pending::from)
    }

    fn redeem(ticket: &Infallible, _: &mut Totals) -> Result<()> {
        match *ticket {}
    }

    fn resident_address(ticket: &Infallible) -> Option<u64> {
        match *ticket {}
    }

    fn fault_address(ticket: &Infallible) -> Option<u64> {
        match *ticket {}
    }
}
