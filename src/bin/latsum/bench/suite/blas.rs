//! A CBLAS of the user's, such as OpenBLAS, on flat arrays of complex f64.

use std::path::Path;

use anyhow::{Context, Result};
use latsum::Complex64;
use libloading::Library;

use super::Call;

// The numbers of cblas.h.
const COLUMN_MAJOR: i32 = 102;
const PLAIN: i32 = 111;
const ADJOINT: i32 = 113;

type In = *const Complex64;
type Out = *mut Complex64;

pub(crate) struct Blas {
    gemv: unsafe extern "C" fn(i32, i32, i32, i32, In, In, i32, In, i32, In, Out, i32),
    gemm: unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, In, In, i32, In, i32, In, Out, i32),
    _library: Library,
}

impl Blas {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        // SAFETY: the user says that this is a CBLAS, which has these functions.
        let load = || unsafe {
            let library = Library::new(path)?;
            anyhow::Ok(Self {
                gemv: *library.get("cblas_zgemv")?,
                gemm: *library.get("cblas_zgemm")?,
                _library: library,
            })
        };
        load().with_context(|| format!("cannot load CBLAS from {}", path.display()))
    }

    /// The inner products of so many vectors of this length with so many others.
    pub(super) fn product(&self, [rows, columns]: [usize; 2], len: usize) -> Box<Call<'_>> {
        let vectors: Vec<_> =
            (0..(rows + columns) * len).map(|k| Complex64::new((k % 97) as f64, 0.3)).collect();
        let mut products = vec![Complex64::ZERO; rows * columns];
        Box::new(move || {
            let (x, y, out) =
                (vectors.as_ptr(), vectors[rows * len..].as_ptr(), products.as_mut_ptr());
            let ([m, n, k], one, zero) =
                ([rows, columns, len].map(|size| size as i32), &Complex64::ONE, &Complex64::ZERO);
            // SAFETY: the arrays have those sizes.
            unsafe {
                match columns {
                    1 => (self.gemv)(COLUMN_MAJOR, ADJOINT, k, m, one, x, k, y, 1, zero, out, 1),
                    _ => (self.gemm)(
                        COLUMN_MAJOR,
                        ADJOINT,
                        PLAIN,
                        m,
                        n,
                        k,
                        one,
                        x,
                        k,
                        y,
                        k,
                        zero,
                        out,
                        m,
                    ),
                }
            }
            Ok(())
        })
    }
}
