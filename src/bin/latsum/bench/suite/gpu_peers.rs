//! Drives the GPU's peers: the kernels of `plain.cu` and `atomics.cu`, and CUB through the library of `cub.cu`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::CU_MEMHOSTALLOC_DEVICEMAP;
use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
use cudarc::driver::{
    CudaContext, CudaFunction, CudaStream, DevicePtr, LaunchConfig, PinnedHostSlice, PushKernelArg,
};
use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};
use latsum::{Buffer, Cuda, Field, Lattice, Site};
use libloading::Library;

use super::cublas::Cublas;
use super::{Peers, call};

const THREADS: usize = 512;
const BLOCKS_PER_MULTIPROCESSOR: usize = 4;
const PACKET_BYTES: usize = 16;

/// A field's memory on the device, as a flat array.
#[derive(Clone, Copy)]
pub(super) struct Reals {
    pub(super) address: u64,
    pub(super) count: usize,
    pub(super) real_bytes: usize,
}

impl Reals {
    pub(super) fn of<S: Site>(field: &Field<S, Cuda>) -> Result<Self> {
        let count = field.layout().outer_sites() * field.layout().lanes() * field.reals_per_site();
        Ok(Self { address: field.device_address()?, count, real_bytes: size_of::<S::Real>() })
    }
}

pub(crate) struct GpuPeers {
    pub(super) gpu: Cuda,
    pub(super) cub: Option<Cub>,
    pub(super) cublas: Option<Cublas>,
    stream: Arc<CudaStream>,
    sum_f32: CudaFunction,
    sum_f64: CudaFunction,
    signal_host: CudaFunction,
    /// One for each block. With unified addressing, this is their address on the device too.
    partials: *mut f64,
    partials_memory: PinnedHostSlice<f64>,
}

impl GpuPeers {
    pub(crate) fn new(gpu: &Cuda, cub: Option<&Path>) -> Result<Self> {
        let context = CudaContext::new(gpu.ordinal())?;
        // SAFETY: loading NVIDIA's library runs only its own initialisers.
        let has_nvrtc = unsafe { cudarc::nvrtc::sys::is_culib_present() };
        anyhow::ensure!(has_nvrtc, "the peers need NVRTC 12 or 13 on the library path");
        let module = context.load_module(cudarc::nvrtc::compile_ptx(include_str!("plain.cu"))?)?;
        let multiprocessors = context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        let blocks = multiprocessors as usize * BLOCKS_PER_MULTIPROCESSOR;
        // SAFETY: each partial sum is written before it is read.
        let mut partials_memory =
            unsafe { context.alloc_pinned_with_flags(blocks, CU_MEMHOSTALLOC_DEVICEMAP) }?;
        let stream = context.new_stream()?;
        Ok(Self {
            gpu: gpu.clone(),
            cub: cub.map(Cub::load).transpose()?,
            cublas: Cublas::load(&stream)?,
            stream,
            sum_f32: module.load_function("sum_f32")?,
            sum_f64: module.load_function("sum_f64")?,
            signal_host: module.load_function("signal_host")?,
            partials: partials_memory.as_mut_ptr()?,
            partials_memory,
        })
    }

    pub(super) fn plain_sum(&self, reals: Reals) -> Result<f64> {
        let packets = reals.count * reals.real_bytes / PACKET_BYTES;
        let blocks = packets.div_ceil(THREADS).min(self.partials_memory.len());
        let kernel = if reals.real_bytes == 4 { &self.sum_f32 } else { &self.sum_f64 };
        let arguments = [reals.address, packets as u64, self.partials as u64];
        // SAFETY: the kernel reads the field, and writes the partial sums that are read after it.
        unsafe {
            launch(&self.stream, kernel, [blocks, THREADS], &arguments)?;
            self.stream.synchronize()?;
            Ok(std::slice::from_raw_parts(self.partials, blocks).iter().sum())
        }
    }

    /// Plain atomic additions, in global memory and, if the bins fit, in shared memory.
    pub(super) fn atomics(
        &self,
        x: &Buffer<f64, 1, Cuda>,
        index: &Buffer<i32, 1, Cuda>,
        bins: usize,
    ) -> Result<Peers<'static>> {
        // The default target of some releases has no such addition.
        let options = CompileOptions { arch: Some("compute_75"), ..CompileOptions::default() };
        let module = self
            .stream
            .context()
            .load_module(compile_ptx_with_opts(include_str!("atomics.cu"), options)?)?;
        let (inputs, blocks) = (
            [x.device_address()?, index.device_address()?, x.len() as u64],
            self.partials_memory.len(),
        );
        let kernels = [("global atomics", "in_global"), ("shared atomics", "in_shared")];
        let peer = |(name, kernel)| {
            let (kernel, stream) = (module.load_function(kernel)?, self.stream.clone());
            let mut sums = stream.alloc_zeros::<f64>(bins)?;
            let work = call(move || {
                stream.memset_zeros(&mut sums)?;
                let arguments = [&inputs[..], &[sums.device_ptr(&stream).0, bins as u64]].concat();
                // SAFETY: the row's buffers outlive its peers, and each index names a bin.
                unsafe { launch(&stream, &kernel, [blocks, THREADS], &arguments) }?;
                Ok(stream.synchronize()?)
            });
            Ok((name, work))
        };
        kernels.into_iter().take(if bins <= 4096 { 2 } else { 1 }).map(peer).collect()
    }

    /// Polled, which is the quickest way to learn that a kernel has run.
    pub(super) fn empty_launch(&self) -> Result<()> {
        // SAFETY: the kernel writes the first partial sum, and nothing else.
        unsafe {
            self.partials.write_volatile(0.0);
            launch(&self.stream, &self.signal_host, [1, 1], &[self.partials as u64])?;
            if !(0..1 << 24).any(|_| self.partials.read_volatile() != 0.0) {
                self.stream.synchronize()?;
            }
        }
        Ok(())
    }
}

unsafe fn launch(
    stream: &CudaStream,
    kernel: &CudaFunction,
    [blocks, threads]: [usize; 2],
    arguments: &[u64],
) -> Result<()> {
    let mut launch = stream.launch_builder(kernel);
    arguments.iter().for_each(|argument| _ = launch.arg(argument));
    let (grid_dim, block_dim) = ((blocks as u32, 1, 1), (threads as u32, 1, 1));
    // SAFETY: the caller gives the kernel's arguments.
    unsafe { launch.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 }) }?;
    Ok(())
}

pub(super) struct Cub {
    sum: unsafe extern "C" fn(u64, i32, i32, *mut f64) -> i32,
    scan: unsafe extern "C" fn(u64, u64, i32, i32) -> i32,
    _library: Library,
}

impl Cub {
    fn load(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        // SAFETY: the user says that this is the library of cub.cu, which has these functions.
        let load = || unsafe {
            let library = Library::new(&path)?;
            let (sum, scan) = (*library.get("cub_sum")?, *library.get("cub_scan")?);
            anyhow::Ok(Self { sum, scan, _library: library })
        };
        load().with_context(|| format!("cannot load CUB from {}", path.display()))
    }

    pub(super) fn sum(&self, reals: Reals) -> Result<f64> {
        let (count, mut total) = (reals.count.try_into()?, 0.0);
        // SAFETY: CUB reads the field, and writes the total.
        let status =
            unsafe { (self.sum)(reals.address, count, reals.real_bytes as i32, &raw mut total) };
        ensure!(status == 0, "CUB failed with CUDA error {status}");
        Ok(total)
    }

    pub(super) fn scan(&self, from: Reals, to: u64) -> Result<()> {
        // SAFETY: CUB reads the one buffer, and writes the other of that size.
        let status = unsafe {
            (self.scan)(from.address, to, from.count.try_into()?, from.real_bytes as i32)
        };
        ensure!(status == 0, "CUB failed with CUDA error {status}");
        Ok(())
    }
}
