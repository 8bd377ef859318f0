//! The part of latsum that needs no back end: geometry, memory layout, site objects, and the
//! number trait that site arithmetic is generic over.
//!
//! Depend on `latsum`, which re-exports the stable part of this crate. The rest serves latsum's
//! back ends and may change in any release.

#![forbid(unsafe_code)]

#[cfg(not(target_pointer_width = "64"))]
compile_error!("latsum keeps every index in a 64-bit usize");

pub mod addressing;
pub mod algebra;
pub mod blocks;
pub mod elementary;
mod error;
mod geometry;
mod grid;
pub mod halo;
mod integer;
mod layout;
mod number;
pub mod order;
pub mod part;
pub mod primitives;
pub mod random;
mod real;
pub mod reduce;
pub mod site;
pub mod strided;
pub mod strides;
pub mod terms;
pub mod value;

pub use algebra::{Algebra, Gamma, Projector};
pub use error::ShapeError;
pub use geometry::{Geometry, Parity};
pub use integer::Int;
pub use layout::{Lanes, Layout, PerDirection};
pub use number::{Mask, Number};
pub use order::Order;
pub use primitives::Double;
pub use real::{Precision, Real, Scalar};
pub use site::{
    ColourMatrix, ColourVector, Complex, FixedSite, HalfSpinor, Links, Matrix, Propagator,
    Sequence, Site, Spinor, Vector,
};
pub use terms::{Extremum, Max, Min};
