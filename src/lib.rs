//! Exact reductions over lattice fields, at memory bandwidth on CPUs and GPUs.
//!
//! A sum is the true sum of the stored numbers, rounded once. So its bits do not depend on the
//! back end, the thread count, the SIMD width, the layout or the number of ranks.
//!
//! ```
//! use latsum::{Cpu, Cuda, Field, Geometry, Lattice, Spinor};
//!
//! let geometry = Geometry::new([8, 8, 8, 16])?;
//! let psi = Field::<Spinor<f32>, _>::gaussian(&Cpu::new(), &geometry, 42)?;
//! println!("|psi|² = {}", psi.norm2()?);
//!
//! if let Ok(gpu) = Cuda::new(0) {
//!     assert_eq!(psi.to(&gpu)?.sum_d()?, psi.sum_d()?);
//! }
//! # Ok::<(), latsum::Error>(())
//! ```
//!
//! - A [`Field`] holds one [`Site`] object on each site of a [`Geometry`], on a [`Backend`].
//! - A [`View`] is a field in memory of your own, in your own [`Order`].
//! - [`Lattice`] has the reductions, and states what they promise. [`LatticeMut`] has the updates.
//! - A [`Partition`] gives many results at once, and [`basis`] has what multigrid and deflation need.
//! - [`site_fn!`] writes an operation of your own, once for all back ends.
//! - [`range_fn!`] writes a loop, a reduction or a scan over indices, on [`Buffer`]s.
//! - [`deferred`] has reductions that do not wait, and [`ExactSum`] is a sum not yet rounded.
//! - [`Fingerprint`], [`Difference`] and the [`logbook`] find where two runs part.
//! - [`Ranks`] spreads lattices over MPI ranks.
//! - [`qcd`] has gauge observables and HMC diagnostics, and [`io`] reads and writes files.
//!
//! [The guide](guide) leads from a first sum to a solver with a fused kernel.

#![deny(unsafe_code)]

// Each module uses only those before it in docs/architecture.md, which tests/layers.rs checks.
mod backend;
mod base;
mod buffer;
mod call;
#[allow(unsafe_code)]
mod cpu;
mod error;
mod field;
#[allow(unsafe_code)]
mod gpu;
#[allow(unsafe_code)]
mod gpus;
#[doc = include_str!("../docs/guide.md")]
pub mod guide {
    #[doc = include_str!("../docs/bins.md")]
    pub mod bins {}
}
pub mod io;
pub mod logbook;
pub mod qcd;
pub mod range;
mod ranks;
pub mod reduce;
mod site_function;
mod work;

pub use latsum_lattice::random::Seed;
pub use latsum_lattice::{
    Algebra, ColourMatrix, ColourVector, Complex, Double, Extremum, FixedSite, Gamma, Geometry,
    HalfSpinor, Int, Lanes, Layout, Links, Mask, Matrix, Max, Min, Number, Order, Parity,
    Precision, Projector, Propagator, Real, Scalar, Sequence, ShapeError, Site, Spinor, Vector,
    site_helper, site_struct,
};
#[cfg(feature = "mpi")]
pub use mpi;
pub use num_complex::{Complex32, Complex64};

pub use backend::Backend;
pub use base::{Element, ExactSum, Fingerprint, Threads};
pub use buffer::{Buffer, Pinned};
pub use cpu::{Arithmetic, Cpu, Simd};
#[doc(no_inline)]
pub use deferred::Deferred;
pub use error::{Error, Result};
pub use field::{
    Difference, Factor, Field, Lattice, LatticeMut, Like, Partition, Shape, View, ViewMut, basis,
    block_inner_product, cg_update, deferred, exact_block_inner_product, gram_matrix,
    slice_block_inner_product,
};
pub use gpu::Cuda;
pub use gpus::Hip;
pub use ranks::{RankError, Ranks};
pub use site_function::{
    Argument, Coordinates, Key, Neighbours, Output, Position, SiteFn, Stencil,
};
#[doc(hidden)]
pub use site_function::{Reborrow, bind};

/// What the command and the bindings share with the library. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use latsum_lattice::strided::Steps;

    pub use crate::base::host_memory::{check_address_space, check_room, reserve};
    pub use crate::base::replacement::replace_file;
    pub use crate::base::with_default_float_mode;
    pub use crate::field::{AnyFactor, Flat, InBins, Operator, Started, Sums};
    pub use crate::gpu::Visit;
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
