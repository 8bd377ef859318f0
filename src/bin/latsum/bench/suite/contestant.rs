//! Each back end with its peers.

use anyhow::Result;
use latsum::{Buffer, Cpu, Cuda, Element, Field, Simd, Site};

use super::cpu_peers::{self, Summable};
use super::cublas::Routine;
use super::gpu_peers::{GpuPeers, Reals};
use super::lender::Lender;
use super::plain_cg::PlainCg;
use super::{Call, Peers, call};

pub(crate) trait Contestant {
    type Backend: Lender;

    const LARGE_BYTES: usize;

    fn backend(&self) -> &Self::Backend;

    /// Picks its own from the two.
    fn target(on_gpu: f64, on_cpu: f64) -> f64;

    /// The size of a vector in a build of Grid for this hardware.
    fn grid_vector_bytes(&self) -> usize {
        64
    }

    /// Plain, inexact sums over the field's own memory.
    fn readers<'a, S: Site<Real: Summable>>(
        &'a self,
        field: &'a Field<S, Self::Backend>,
    ) -> Result<Peers<'a>>;

    /// The routine on the field's memory, which it may overwrite, where there is cuBLAS.
    fn cublas<'a, S: Site>(
        &'a self,
        _routine: Routine,
        _field: &'a Field<S, Self::Backend>,
    ) -> Result<Option<Box<Call<'a>>>> {
        Ok(None)
    }

    /// Iterations of CG's algebra with plain sums, on fields of this many f64, where cuBLAS is not that.
    fn plain_cg(&self, _reals: usize, _iterations: usize) -> Option<Box<Call<'_>>> {
        None
    }

    /// An inclusive sum from the one's memory to the other's, where there is CUB.
    fn cub_scan<T: Summable + Element>(
        &self,
        _from: &Buffer<T, 1, Self::Backend>,
        _to: &Buffer<T, 1, Self::Backend>,
    ) -> Result<Option<Box<Call<'_>>>> {
        Ok(None)
    }
}

impl Contestant for Cpu {
    type Backend = Self;

    const LARGE_BYTES: usize = 256 << 20;

    fn backend(&self) -> &Self {
        self
    }

    fn target(_: f64, on_cpu: f64) -> f64 {
        on_cpu
    }

    fn grid_vector_bytes(&self) -> usize {
        if self.simd() == Simd::Avx512 { 64 } else { 32 }
    }

    fn plain_cg(&self, reals: usize, iterations: usize) -> Option<Box<Call<'_>>> {
        let solver = PlainCg::new(self.simd(), reals);
        Some(Box::new(move || {
            solver.run(iterations);
            Ok(())
        }))
    }

    fn readers<'a, S: Site<Real: Summable>>(
        &'a self,
        field: &'a Field<S, Self>,
    ) -> Result<Peers<'a>> {
        let (simd, reals) = (self.simd(), field.packed());
        let mut peers: Peers<'a> =
            vec![("SIMD sum", call(move || Ok(cpu_peers::on_all_threads(simd, reals))))];
        if size_of_val(reals) < Self::LARGE_BYTES {
            peers.push(("1-thread sum", call(move || Ok(cpu_peers::on_this_thread(simd, reals)))));
        }
        Ok(peers)
    }
}

impl Contestant for GpuPeers {
    type Backend = Cuda;

    const LARGE_BYTES: usize = 1 << 30;

    fn backend(&self) -> &Cuda {
        &self.gpu
    }

    fn target(on_gpu: f64, _: f64) -> f64 {
        on_gpu
    }

    fn readers<'a, S: Site<Real: Summable>>(
        &'a self,
        field: &'a Field<S, Cuda>,
    ) -> Result<Peers<'a>> {
        let reals = Reals::of(field)?;
        let mut peers: Peers<'a> = vec![("plain kernel", call(move || self.plain_sum(reals)))];
        if let Some(cub) = &self.cub {
            peers.push(("CUB", call(move || cub.sum(reals))));
        }
        Ok(peers)
    }

    fn cublas<'a, S: Site>(
        &'a self,
        routine: Routine,
        field: &'a Field<S, Cuda>,
    ) -> Result<Option<Box<Call<'a>>>> {
        let reals = Reals::of(field)?;
        Ok(self.cublas.as_ref().map(|cublas| call(move || cublas.run(routine, reals))))
    }

    fn cub_scan<T: Summable + Element>(
        &self,
        from: &Buffer<T, 1, Cuda>,
        to: &Buffer<T, 1, Cuda>,
    ) -> Result<Option<Box<Call<'_>>>> {
        let (address, to) = (from.device_address()?, to.device_address()?);
        let from = Reals { address, count: from.len(), real_bytes: size_of::<T>() };
        Ok(self.cub.as_ref().map(|cub| call(move || cub.scan(from, to))))
    }
}
