//! From the arrays of any library to fields in the same memory.

mod lattice;
mod protocols;
mod tensor;

use smallvec::SmallVec;

pub(crate) use self::lattice::{Directions, Order, Role, site_major};
pub(crate) use self::protocols::Memory;
pub(crate) use self::tensor::{Tensor, Use};

pub(crate) type PerAxis<T> = SmallVec<[T; 8]>;

/// A shape as Python prints it.
pub(crate) fn tuple(shape: &[usize]) -> String {
    let all: Vec<_> = shape.iter().map(ToString::to_string).collect();
    format!("({}{})", all.join(", "), if all.len() == 1 { "," } else { "" })
}

pub(crate) fn product(shape: &[usize]) -> usize {
    shape.iter().fold(1, |all, &len| all.saturating_mul(len))
}

/// The indices of the element that is this far into an array in C's order.
pub(crate) fn unravel(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let mut indices = vec![0; shape.len()];
    for (index, &len) in indices.iter_mut().zip(shape).rev() {
        (*index, position) = (position % len, position / len);
    }
    indices
}
