//! The part of latsum that needs no back end: geometry, memory layout, site objects, and the
//! number trait that site arithmetic is generic over.
//!
//! Depend on `latsum`, which re-exports the stable part of this crate. The rest serves latsum's
//! back ends and may change in any release.

#![forbid(unsafe_code)]

#[cfg(not(target_pointer_width = "64"))]
compile_error!("latsum keeps every index in a 64-bit usize");

mod elementary;
mod error;
mod geometry;
mod layout;
mod number;
pub mod primitives;
pub mod random;
mod real;
mod site;
pub mod strides;

pub use error::ShapeError;
pub use geometry::Geometry;
pub use layout::{Lanes, Layout};
pub use number::Number;
pub use real::{Precision, Real, Scalar};
pub use site::{
    ColourMatrix, ColourVector, Complex, FixedSite, Links, Matrix, Propagator, Site, Spinor, Vector,
};
