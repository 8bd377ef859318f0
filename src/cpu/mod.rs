//! The CPU back end: SIMD lanes within a thread, and rayon across threads.

mod columns;
mod float_mode;
mod simd;
mod sites;
mod sum;
mod workers;

use std::ops::Range;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};

pub(crate) use float_mode::with_default_float_mode;
pub use simd::Simd;

use crate::backend::{Engine, Operand, Sink, SiteCall};
use crate::host_memory::HostBuffer;
use crate::site_function::SiteFunction;
use crate::{Backend, Error, Layout, Precision, Result};

/// The CPU back end.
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
    pool: Option<Arc<ThreadPool>>,
}

impl Cpu {
    /// The most threads that [`with_threads`](Self::with_threads) starts.
    pub const MAX_THREADS: usize = 1024;

    /// Uses the widest SIMD tier that the processor has, and the rayon pool of whoever calls.
    pub fn new() -> Self {
        Self { simd: Simd::available().last().unwrap_or(Simd::Portable), pool: None }
    }

    /// Uses a pool of its own, with this many threads.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        if !(1..=Self::MAX_THREADS).contains(&threads) {
            return Err(Error::Threads { threads, reason: "out of range".into() });
        }
        let pool = (ThreadPoolBuilder::new().num_threads(threads).build())
            .map_err(|error| Error::Threads { threads, reason: error.to_string() })?;
        Ok(Self { pool: Some(Arc::new(pool)), ..self })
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
        self.pool
            .as_deref()
            .map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads)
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
}

impl Engine for Cpu {
    type Buffer = HostBuffer;

    const COMPONENTS_PER_PASS: usize = 512;

    fn preferred_lanes(&self) -> usize {
        columns::COLUMNS
    }

    fn on_host<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match &self.pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    fn zeroed(&self, bytes: usize) -> Result<HostBuffer> {
        self.on_host(|| HostBuffer::zeroed(bytes))
    }

    fn upload(&self, host: HostBuffer) -> Result<HostBuffer> {
        Ok(host)
    }

    fn inspect<R>(
        &self,
        buffer: &HostBuffer,
        bytes: Range<usize>,
        look: impl FnOnce(&[u8]) -> R,
    ) -> Result<R> {
        Ok(look(&buffer[bytes]))
    }

    fn overwrite(&self, buffer: &mut HostBuffer, offset: usize, bytes: &[u8]) -> Result<()> {
        buffer[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn sum(
        &self,
        layout: &Layout,
        field: Operand<&HostBuffer>,
        components: Range<usize>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        if field.precision == Precision::F32 {
            self.run(&sum::ComponentSums::<f32, _>::new(layout, field, components), sink);
        } else {
            self.run(&sum::ComponentSums::<f64, _>::new(layout, field, components), sink);
        }
        Ok(())
    }

    fn for_each_site<F: SiteFunction>(
        &self,
        call: SiteCall<'_, HostBuffer>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        self.run(&sites::SiteLoop::<F>::new(call), sink);
        Ok(())
    }
}
