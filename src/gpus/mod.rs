//! Opens a GPU of either vendor.

mod trial;

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::sync::Mutex;

use crate::backend::Backend;
use crate::base::unpoisoned;
use crate::error::{Error, Result};
use crate::gpu::{Cuda, Runtime, present_count, usable_count};
use crate::ranks::Ranks;

/// AMD's GPUs. They have the same back end as NVIDIA's, so these functions give a [`Cuda`], whose
/// [name](Backend::name) is `"hip"`.
///
/// It needs libamdhip64 and hiprtc of ROCm 6 or later at run time, and nothing at build time. It must not be used
/// after `hipDeviceReset`.
///
/// This driver has never run on AMD's hardware. So the first back end on each GPU holds some hard sums against
/// the CPU's, and is an error if a bit differs.
///
/// ```
/// use latsum::{Field, Geometry, Hip, Lattice};
///
/// if let Ok(gpu) = Hip::new(0) {
///     assert_eq!(Field::from_fn(&gpu, Geometry::new([4, 4])?, |_| 0.5)?.sum_d()?, 8.0);
/// }
/// # Ok::<(), latsum::Error>(())
/// ```
#[derive(Debug)]
pub enum Hip {}

impl Hip {
    /// Opens a new stream on the GPU with this ordinal, or says why there is no such GPU.
    #[expect(
        clippy::new_ret_no_self,
        reason = "one type for both vendors halves the code to compile"
    )]
    pub fn new(ordinal: usize) -> Result<Cuda> {
        // SAFETY: it borrows no stream.
        unsafe { Self::open(ordinal, None) }
    }

    /// Queues its work on a `hipStream_t` of the caller's, as [`Cuda::on_stream`] does.
    ///
    /// # Safety
    /// The stream must belong to that GPU, and must outlive the back end and all its fields and results.
    pub unsafe fn on_stream(ordinal: usize, stream: *mut c_void) -> Result<Cuda> {
        // SAFETY: the caller's promise.
        unsafe { Self::open(ordinal, Some(stream)) }
    }

    /// The number of AMD GPUs, or the reason why none is usable.
    pub fn device_count() -> Result<usize> {
        usable_count(Runtime::Hip)
    }

    /// Those that the runtime finds, usable or not.
    #[doc(hidden)]
    pub fn present() -> Result<usize> {
        present_count(Runtime::Hip)
    }

    unsafe fn open(ordinal: usize, stream: Option<*mut c_void>) -> Result<Cuda> {
        static PASSED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
        // SAFETY: the callers' promise.
        let gpu = unsafe { Cuda::open(Runtime::Hip, ordinal, stream) }?;
        if !unpoisoned(PASSED.lock()).contains(&ordinal) {
            trial::run(&gpu)?;
            unpoisoned(PASSED.lock()).insert(ordinal);
        }
        Ok(gpu)
    }
}

impl Ranks {
    /// A GPU back end with these ranks: NVIDIA's if one is usable, and else AMD's. The ranks of a node take its GPUs in turn.
    pub fn gpu(&self) -> Result<Cuda> {
        let first = self.cuda();
        let Err(Error::NoGpu { reason: cuda }) = first else { return first };
        self.hip().map_err(|error| match error {
            Error::NoGpu { reason: hip } => Error::NoGpu { reason: format!("{cuda}; and {hip}") },
            error => error,
        })
    }

    /// The same, for NVIDIA's GPUs alone.
    pub fn cuda(&self) -> Result<Cuda> {
        Ok(Cuda::new(self.node_rank() % Cuda::device_count()?)?.with_ranks(self))
    }

    /// The same, for AMD's.
    pub fn hip(&self) -> Result<Cuda> {
        Ok(Hip::new(self.node_rank() % Hip::device_count()?)?.with_ranks(self))
    }
}
