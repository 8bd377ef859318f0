//! cuBLAS, on flat arrays of complex numbers that are as large as latsum's fields.

use std::sync::Arc;

use anyhow::Result;
use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_C, CUBLAS_OP_N};
use cudarc::cublas::{CudaBlas, sys};
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr};

use super::gpu_peers::Reals;

/// What is asked of it. The vectors are equal parts of one array.
#[derive(Clone, Copy)]
pub(crate) enum Routine {
    /// `dotc` of one vector with itself, which is quicker than `nrm2`.
    Norm2,
    /// `dotc`.
    InnerProduct,
    /// `axpy` on two of three vectors, and then `dotc`.
    AxpyNorm2,
    /// `gemm` of some vectors with others, or `gemv` with one.
    Block { rows: usize, columns: usize },
    /// `dotc`, `AxpyNorm2` and two more `axpy`, on four vectors of this length.
    CgAlgebra { len: usize, iterations: usize },
}

pub(super) struct Cublas {
    blas: CudaBlas,
    stream: Arc<CudaStream>,
    block: CudaSlice<f64>,
}

const BLOCK_REALS: usize = 1 << 13;

impl Cublas {
    /// `None` if the library is not installed.
    pub(super) fn load(stream: &Arc<CudaStream>) -> Result<Option<Self>> {
        // SAFETY: loading NVIDIA's library runs only its own initialisers.
        if !unsafe { sys::is_culib_present() } {
            return Ok(None);
        }
        let (blas, block) = (CudaBlas::new(stream.clone())?, stream.alloc_zeros(BLOCK_REALS)?);
        Ok(Some(Self { blas, stream: stream.clone(), block }))
    }

    /// Up to the result on the host.
    pub(super) fn run(&self, routine: Routine, array: Reals) -> Result<()> {
        let all = array.count / 2;
        let len = match routine {
            Routine::Norm2 => all,
            Routine::InnerProduct => all / 2,
            Routine::AxpyNorm2 => all / 3,
            Routine::Block { rows, columns } => all / (rows + columns),
            Routine::CgAlgebra { len, .. } => len.min(all / 4),
        };
        let vector = |k: usize| array.address + (2 * k * len * array.real_bytes) as u64;
        let (handle, n, x) = (*self.blas.handle(), i32::try_from(len)?, vector(0));

        macro_rules! in_precision {
            ($complex:ident, $dotc:ident, $axpy:ident, $gemv:ident, $gemm:ident) => {{
                let (one, zero) =
                    (sys::$complex { x: 1.0, y: 0.0 }, sys::$complex { x: 0.0, y: 0.0 });
                // SAFETY: the vectors lie in the array, which serves nothing but the peers.
                let dot = |y: u64| unsafe {
                    sys::$dotc(handle, n, x as _, 1, y as _, 1, &mut { zero }).result()
                };
                let small = sys::$complex { x: 1e-6, y: 0.0 };
                // SAFETY: as above.
                let axpy = |y: usize, x: usize| unsafe {
                    sys::$axpy(handle, n, &small, vector(x) as _, 1, vector(y) as _, 1).result()
                };
                match routine {
                    Routine::Norm2 => dot(x)?,
                    Routine::InnerProduct => dot(vector(1))?,
                    Routine::AxpyNorm2 => {
                        axpy(0, 1)?;
                        dot(x)?;
                    }
                    Routine::CgAlgebra { iterations, .. } => {
                        for _ in 0..iterations {
                            dot(vector(1))?;
                            axpy(0, 1)?;
                            dot(x)?;
                            axpy(2, 3)?;
                            axpy(3, 0)?;
                        }
                        self.stream.synchronize()?;
                    }
                    Routine::Block { rows, columns } => {
                        let block = self.block.slice(..2 * rows * columns);
                        let (y, c) = (vector(rows) as _, block.device_ptr(&self.stream).0 as _);
                        let (adjoint, plain, m, k) =
                            (CUBLAS_OP_C, CUBLAS_OP_N, rows as i32, columns as i32);
                        // SAFETY: as above, and the result has room.
                        unsafe {
                            match columns {
                                1 => sys::$gemv(
                                    handle, adjoint, n, m, &one, x as _, n, y, 1, &zero, c, 1,
                                ),
                                _ => sys::$gemm(
                                    handle, adjoint, plain, m, k, n, &one, x as _, n, y as _, n,
                                    &zero, c, m,
                                ),
                            }
                        }
                        .result()?;
                        self.stream.clone_dtoh(&block)?;
                        self.stream.synchronize()?;
                    }
                }
            }};
        }
        if array.real_bytes == 4 {
            in_precision!(
                cuComplex,
                cublasCdotc_v2,
                cublasCaxpy_v2,
                cublasCgemv_v2,
                cublasCgemm_v2
            );
        } else {
            in_precision!(
                cuDoubleComplex,
                cublasZdotc_v2,
                cublasZaxpy_v2,
                cublasZgemv_v2,
                cublasZgemm_v2
            );
        }
        Ok(())
    }
}
