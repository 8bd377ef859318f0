//! Copies of the few arrays that cannot be read where they lie. latsum makes them itself, as GPU libraries
//! may flush subnormals when they widen.

use std::ops::Range;

use latsum::internal::Flat;
use latsum::{Buffer, Geometry, Shape, logbook};
use latsum_erased::{Device, Entry, Failure, Operation};
use pyo3::prelude::*;

use super::Call;
use crate::arrays::{Directions, Memory, PerAxis, Role, product, unravel};

pub(super) type Storage = Box<dyn Send + Sync>;

impl Call<'_> {
    /// Gives the arrays of a list that is only read one dtype, and with `are_alike` one layout too.
    pub(crate) fn unify(&mut self, list: Range<usize>, are_alike: bool) -> PyResult<()> {
        let tensors = &self.tensors[list.clone()];
        let Some(first) = tensors.first() else { return Ok(()) };
        let entry =
            Entry::new(first.entry.is_complex(), tensors.iter().any(|own| own.entry.is_double()));
        let differ = tensors.iter().any(|own| (own.entry, &own.strides) != (entry, &first.strides));
        for number in list {
            let own = &self.tensors[number];
            if own.entry != entry
                || (are_alike && differ && own.strides != dense(&own.shape, entry, &[]))
            {
                self.copy(number, entry, &[])?;
            }
        }
        Ok(())
    }

    /// Replaces an array by a copy with no gaps, as [`dense`] orders it. A real may become complex.
    pub(crate) fn copy(&mut self, number: usize, entry: Entry, axes: &[usize]) -> PyResult<()> {
        let (from, old) = (self.tensors[number].memory.clone(), self.tensors[number].entry);
        let (strides, bytes) =
            (dense(&from.shape, entry, axes), product(&from.shape).saturating_mul(entry.bytes()));
        let kind = if entry.is_complex() && !old.is_complex() { b'c' } else { from.kind };
        let _pause = logbook::pause();
        let copied = self.in_order(|device| {
            let (storage, address) = zeros(device, bytes)?;
            let to = Memory { address, kind, item_bytes: entry.bytes(), strides, ..from.clone() };
            assign(device, (&to, Entry::new(old.is_complex(), entry.is_double())), (&from, old))?;
            device.synchronize().map(|()| (storage, to))
        });
        let (storage, memory) = copied.map_err(|failure| self.raised(failure))?;
        self.copies.push(storage);
        (self.tensors[number].memory, self.tensors[number].entry) = (memory, entry);
        Ok(())
    }
}

/// The strides of C's order, but with the first axes as they are listed, the fastest first.
fn dense(shape: &[usize], entry: Entry, axes: &[usize]) -> PerAxis<isize> {
    let (mut strides, mut bytes) = (PerAxis::from_elem(0, shape.len()), entry.bytes());
    for axis in (axes.len()..shape.len()).rev().chain(axes.iter().copied()) {
        (strides[axis], bytes) = (bytes as isize, bytes.saturating_mul(shape[axis]));
    }
    strides
}

fn zeros(device: &Device, bytes: usize) -> latsum::Result<(Storage, usize)> {
    let len = [bytes.div_ceil(size_of::<f64>())];
    Ok(match device {
        Device::Cpu(cpu) => {
            let mut buffer = Buffer::<f64, 1, _>::zeros(cpu, len)?;
            let address = buffer.as_mut_slice().as_mut_ptr().expose_provenance();
            (Box::new(buffer), address)
        }
        Device::Cuda(gpu) => {
            let buffer = Buffer::<f64, 1, _>::zeros(gpu, len)?;
            let address = buffer.device_address()? as usize;
            (Box::new(buffer), address)
        }
    })
}

/// The axes beyond those that a lattice can have are gone through here.
fn assign(device: &Device, to: (&Memory, Entry), from: (&Memory, Entry)) -> Result<(), Failure> {
    let shape = &to.0.shape;
    let mut axes: PerAxis<_> = (0..shape.len()).collect();
    axes.sort_by_key(|&axis| to.0.strides[axis]);
    let mut inner =
        Directions::merging([to.0, from.0].into_iter(), &axes, &vec![Role::Free; shape.len()]);
    let outer: Vec<_> = inner.all.drain(inner.all.len().min(Geometry::MAX_DIMENSIONS)..).collect();
    let extents: Vec<_> = outer.iter().map(|direction| direction.extent).collect();
    let lattice = Shape::from(inner.geometry()?);
    for position in 0..product(&extents) {
        let part = |(whole, entry): (&Memory, Entry)| {
            let steps = outer.iter().zip(unravel(position, &extents));
            let offset =
                steps.map(|(direction, k)| whole.strides[direction.axis] * k as isize).sum();
            let part =
                Memory { address: whole.address.wrapping_add_signed(offset), ..whole.clone() };
            inner.array_in(&part, entry, lattice.clone(), None)
        };
        // SAFETY: the call keeps the one alive, and the other is new.
        unsafe {
            device.start(Operation::Assign { y: &part(to)?, x: &part(from)? }, Flat::default())
        }?;
    }
    Ok(())
}
