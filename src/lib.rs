//! Exact reductions over lattice fields, at memory bandwidth on CPUs and GPUs.
//!
//! A sum is the true sum of the stored numbers, rounded once. So its bits do not depend on the
//! back end, the thread count, the SIMD width or the layout.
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
//! - [`Lattice`] has the reductions, and states what they promise.
//! - [`ExactSum`] is a sum that has not been rounded yet.
//! - [`io`] reads NERSC and NumPy files.

#![deny(unsafe_code)]

mod backend;
#[allow(unsafe_code)]
mod cpu;
#[allow(unsafe_code)]
mod cuda;
mod error;
mod exact;
mod field;
mod host_memory;
pub mod io;
mod lattice;
mod ops;
mod site_function;

pub use latsum_lattice::random::Seed;
pub use latsum_lattice::{
    ColourMatrix, ColourVector, Complex, FixedSite, Geometry, Lanes, Layout, Links, Matrix, Number,
    Precision, Propagator, Real, Scalar, ShapeError, Site, Spinor, Vector, site_struct,
};
pub use num_complex::{Complex32, Complex64};

pub use backend::Backend;
pub use cpu::{Cpu, Simd};
pub use cuda::Cuda;
pub use error::{Error, Result};
pub use exact::ExactSum;
pub use field::{Field, Shape};
pub use lattice::Lattice;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
