//! Reductions of arrays whose type and back end are known only at run time, for the C and Python
//! bindings. It turns each array into a view, and calls latsum on that.

mod array;
mod reduction;

use latsum::internal::{Flat, Sums};
use latsum::{Complex, Cpu, Cuda, Extremum, Lattice};

pub use self::array::{Array, Entry};
pub use self::reduction::Reduction;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// An argument that latsum's types would have ruled out.
    #[error("{0}")]
    Argument(String),
    /// latsum's own error.
    #[error(transparent)]
    Latsum(#[from] latsum::Error),
}

impl From<latsum::ShapeError> for Failure {
    fn from(error: latsum::ShapeError) -> Self {
        Self::Latsum(error.into())
    }
}

/// Either back end.
#[derive(Clone)]
pub enum Device {
    /// For host memory.
    Cpu(Cpu),
    /// For device and managed memory.
    Cuda(Cuda),
}

/// Evaluates `$body` with the back end as `$backend` and the type of an entry as `$E`.
macro_rules! with_types {
    ($device:expr, $entry:expr, |$backend:ident, $E:ident| $body:expr) => {
        match $device {
            Device::Cpu($backend) => with_types!($entry, $E, $body),
            Device::Cuda($backend) => with_types!($entry, $E, $body),
        }
    };
    ($entry:expr, $E:ident, $body:expr) => {
        with_types!($entry, $E, $body; F32: f32, F64: f64, Complex32: Complex<f32>, Complex64: Complex<f64>)
    };
    ($entry:expr, $E:ident, $body:expr; $($variant:ident: $type:ty),*) => {
        match $entry {
            $(Entry::$variant => {
                type $E = $type;
                $body
            })*
        }
    };
}

impl Device {
    /// Waits for the sums, which are rounded unless they are wanted `exact`.
    ///
    /// # Safety
    /// Each array must be memory of this device, which nothing else writes during the call, nor
    /// reads if the reduction writes it.
    pub unsafe fn reduce(&self, reduction: Reduction<'_>, exact: bool) -> Result<Sums, Failure> {
        // SAFETY: the caller's promise.
        with_types!(self, reduction.entry(), |backend, E| unsafe {
            reduction.run::<E, _>(backend, Flat { is_exact: exact })
        })
    }

    /// The largest squared norm of a site.
    ///
    /// # Safety
    /// As for [`reduce`](Self::reduce).
    pub unsafe fn max_site_norm2(&self, x: &Array) -> Result<Option<Extremum>, Failure> {
        // SAFETY: the caller's promise.
        with_types!(self, x.entry, |backend, E| Ok(
            unsafe { x.view::<E, _>(backend) }?.max_site_norm2()?
        ))
    }
}
