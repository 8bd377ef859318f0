//! From the axes of some arrays to the directions of a lattice.
//!
//! Most results do not depend on the order of the sites. So the axes are taken in the order in which they
//! lie in memory, and neighbours are merged into as few directions as a call needs.

use std::sync::Arc;

use latsum::internal::{Steps, check_room};
use latsum::{Geometry, Shape};
use latsum_erased::{Array, Entry, Failure};

use super::{Memory, PerAxis, Tensor, product};

/// What a call needs of an axis of the lattice.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Nothing.
    Free,
    /// It is an axis of the result, which is in C's order.
    Kept,
    /// It is a direction by itself.
    Alone,
}

/// That of the sites.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    Any,
    OfC,
}

#[derive(Clone, Copy)]
pub(crate) struct Direction {
    /// The fastest and the slowest of the axes that make it.
    pub(crate) axis: usize,
    last_axis: usize,
    pub(crate) extent: usize,
    pub(crate) role: Role,
}

/// The fastest comes first.
pub(crate) struct Directions {
    pub(crate) all: Vec<Direction>,
    /// The others are those of a site.
    lattice_axes: usize,
}

impl Directions {
    /// `axes` are all those of the lattice, the fastest first, and `roles` are in the arrays' order.
    pub(crate) fn merging<'a>(
        arrays: impl Iterator<Item = &'a Memory> + Clone,
        axes: &[usize],
        roles: &[Role],
    ) -> Self {
        let shape = &arrays.clone().next().expect("a call has arrays").shape;
        let (mut all, is_empty) = (Vec::<Direction>::new(), shape.contains(&0));
        for &axis in axes.iter().filter(|&&axis| shape[axis] != 1 || roles[axis] == Role::Alone) {
            let (extent, role) = (shape[axis], roles[axis]);
            let continues = |last: &&mut Direction| {
                let is_next_of_result = || {
                    let kept = |&between: &usize| roles[between] == role && shape[between] != 1;
                    (0..last.last_axis).rfind(kept) == Some(axis)
                };
                let is_next_in = |array: &Memory| {
                    array.strides[axis]
                        == array.strides[last.axis].wrapping_mul(last.extent as isize)
                };
                last.role == role
                    && (role == Role::Free || (role == Role::Kept && is_next_of_result()))
                    && (is_empty || arrays.clone().all(is_next_in))
            };
            match all.last_mut().filter(continues) {
                Some(last) => {
                    (last.extent, last.last_axis) = (last.extent.saturating_mul(extent), axis)
                }
                None => all.push(Direction { axis, last_axis: axis, extent, role }),
            }
        }
        Self { all, lattice_axes: roles.len() }
    }

    pub(crate) fn fit(&self) -> bool {
        self.all.len() <= Geometry::MAX_DIMENSIONS
    }

    /// The number of the direction that starts with an axis.
    pub(crate) fn of_axis(&self, axis: usize) -> usize {
        self.all.iter().position(|direction| direction.axis == axis).expect("it has one")
    }

    /// The position of a site among all, if they are in C's order.
    pub(crate) fn position(
        &self,
        coordinates: impl DoubleEndedIterator<Item = usize> + ExactSizeIterator,
    ) -> usize {
        self.all
            .iter()
            .zip(coordinates)
            .rev()
            .fold(0, |position, (own, x)| position * own.extent + x)
    }

    pub(crate) fn geometry(&self) -> Result<Geometry, Failure> {
        let extents: PerAxis<_> = self.all.iter().map(|direction| direction.extent).collect();
        Ok(Geometry::new(if extents.is_empty() { &[1] } else { &extents[..] })?)
    }

    /// The field in a tensor's memory.
    pub(crate) fn array(&self, tensor: &Tensor<'_>, shape: Shape) -> Result<Array, Failure> {
        self.array_in(tensor, tensor.entry, shape, None)
    }

    /// The first axis of its site may be taken in another order.
    pub(crate) fn array_in(
        &self,
        memory: &Memory,
        entry: Entry,
        shape: Shape,
        first_indices: Option<&[usize]>,
    ) -> Result<Array, Failure> {
        let site = || {
            memory.shape.iter().copied().zip(memory.strides.iter().copied()).skip(self.lattice_axes)
        };
        let sites =
            || self.all.iter().map(|direction| (direction.extent, memory.strides[direction.axis]));
        let extend = |bytes: usize, (len, stride): (usize, isize)| {
            (len == 1 || stride == bytes as isize).then(|| bytes.saturating_mul(len))
        };
        let is_sorted = first_indices.is_none_or(<[usize]>::is_sorted);
        let dense_site = site().rev().try_fold(entry.bytes(), extend).filter(|_| is_sorted);
        let entries = product(&memory.shape[self.lattice_axes..]);
        let array = |address, bytes, shape| site_major((address, bytes), (entry, entries), shape);
        let dense = dense_site.and_then(|bytes| sites().try_fold(bytes, extend));
        if let Some(bytes) = memory.shape.contains(&0).then_some(0).or(dense) {
            return Ok(array(memory.address, bytes, shape));
        }

        let real = (entry.bytes() >> u8::from(entry.is_complex())) as isize;
        let mut steps =
            Steps { sites: sites().map(|(_, stride)| stride / real).collect(), entries: None };
        steps.sites.extend(self.all.is_empty().then_some(0));
        if dense_site.is_none() {
            check_room(entries.saturating_mul(4 * size_of::<usize>()))?;
            let mut offsets = vec![0];
            for (axis, (len, stride)) in site().enumerate() {
                let index =
                    move |k: usize| first_indices.filter(|_| axis == 0).map_or(k, |all| all[k]);
                let row = |first: isize| {
                    (0..len).map(move |k| first + index(k) as isize * (stride / real))
                };
                offsets = offsets.into_iter().flat_map(row).collect();
            }
            steps.entries = Some(Arc::from(offsets));
        }
        let (mut lowest, mut bytes) = (memory.address, entry.bytes());
        for reach in
            site().chain(sites()).map(|(len, stride)| stride.saturating_mul(len as isize - 1))
        {
            lowest = lowest.wrapping_add_signed(reach.min(0));
            bytes = bytes.saturating_add(reach.unsigned_abs());
        }
        Ok(array(lowest, bytes, shape.with_steps(steps)))
    }
}

/// An array of a `Call`, which checks for overlaps itself. Any steps in the shape take the place of the order.
pub(crate) fn site_major(
    (address, bytes): (usize, usize),
    (entry, entries): (Entry, usize),
    shape: Shape,
) -> Array {
    let (name, order) = ("an array".into(), latsum::Order::SiteMajor);
    Array {
        name,
        address,
        bytes,
        entry,
        entries,
        site_stride: 0,
        tail: 0,
        shape,
        order,
        is_apart: true,
    }
}
