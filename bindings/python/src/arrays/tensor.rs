//! One face for the arrays of all libraries.

use std::ops::{Deref, Range};

use latsum_erased::Entry;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};

use super::{Memory, product};
use crate::package::{self, ask};

/// What a call does with an array, which decides the dtypes that it takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    /// Any that converts exactly.
    Read,
    /// Integers. Its entry then tells only their size.
    Index,
    /// Only latsum's own four, as a file keeps the dtype.
    Saved,
    /// Only those, and never a copy.
    Written,
}

impl Use {
    fn entry(self, memory: &Memory) -> Option<Entry> {
        let entry = match (self == Self::Index, memory.kind, memory.item_bytes) {
            (true, b'i', 4) | (false, b'f', 4) => Entry::F32,
            (true, b'i', 8) | (false, b'f', 8) => Entry::F64,
            (false, b'c', 8) => Entry::Complex32,
            (false, b'c', 16) => Entry::Complex64,
            _ => return None,
        };
        memory.is_native.then_some(entry)
    }
}

/// An array whose entries latsum can load.
pub(crate) struct Tensor<'py> {
    pub(crate) memory: Memory,
    pub(crate) entry: Entry,
    pub(crate) usage: Use,
    /// The stream on which its library works now, unless that keeps it to itself.
    pub(crate) stream: Option<usize>,
    /// The caller's array, and what keeps the memory alive. That may be a copy's.
    pub(crate) array: Bound<'py, PyAny>,
    pub(crate) owner: Bound<'py, PyAny>,
}

impl Deref for Tensor<'_> {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

impl<'py> Tensor<'py> {
    /// Copies nothing that has one of the dtypes already.
    pub(crate) fn of(given: &Bound<'py, PyAny>, usage: Use) -> PyResult<Self> {
        let py = given.py();
        if usage == Use::Written && !is_ndarray(given) {
            ask(py, "check_writable", (given,))?;
        }
        let mut found = Self::described(given, usage)?;
        if usage == Use::Written && !found.is_writable {
            return Err(PyValueError::new_err("the array that is to be set is read-only"));
        }
        if usage.entry(&found).is_none() {
            let is_viewed = found.gpu.is_none() && found.kind != b'V' && !found.is_of_numpy();
            let array = if is_viewed { found.for_numpy()? } else { found.array.clone() };
            let purpose = ["read", "index", "saved", "written"][usage as usize];
            let copy = ask(py, "converted", (array, found.dtype(), purpose))?;
            found = Self { array: found.array, ..Self::described(&copy, usage)? };
        }
        let failed = || PyTypeError::new_err(format!("an array has stayed {}", found.dtype()));
        Ok(Self { entry: usage.entry(&found).ok_or_else(failed)?, ..found })
    }

    /// Its entry is yet to be set.
    fn described(given: &Bound<'py, PyAny>, usage: Use) -> PyResult<Self> {
        let (py, entry) = (given.py(), Entry::F64);
        let array = if is_ndarray(given) { given.clone() } else { ask(py, "exported", (given,))? };
        if is_ndarray(&array) {
            let owner = array.getattr(&package::get().array_struct)?;
            let memory = Memory::of_numpy(owner.cast()?)?;
            return Ok(Self { memory, entry, usage, stream: None, array, owner });
        }
        let (array, capsule, stream, ordinal): (_, Bound<'_, PyCapsule>, _, Option<usize>) =
            array.extract()?;
        let mut memory = Memory::of_dlpack(&capsule)?;
        // The capsule of managed memory may name GPU 0, wherever the array is.
        memory.gpu = memory.gpu.map(|named| ordinal.unwrap_or(named));
        Ok(Self { memory, entry, usage, stream, array, owner: capsule.into_any() })
    }

    /// An `ndarray` at the same addresses, which must not be read if those are a GPU's.
    pub(crate) fn for_numpy(&self) -> PyResult<Bound<'py, PyAny>> {
        let py = self.array.py();
        let (shape, strides) = (PyTuple::new(py, &self.shape)?, PyTuple::new(py, &self.strides)?);
        ask(py, "view", (self.address, shape, strides, self.dtype(), &self.owner))
    }

    pub(crate) fn len(&self) -> usize {
        product(&self.shape)
    }

    /// The bytes from its lowest to its highest.
    pub(crate) fn bounds(&self) -> Range<usize> {
        if self.len() == 0 {
            return 0..0;
        }
        let mut bounds = self.address..self.address + self.item_bytes;
        for (len, stride) in self.shape.iter().zip(&self.strides) {
            let end = if *stride < 0 { &mut bounds.start } else { &mut bounds.end };
            *end = end.wrapping_add_signed(stride.wrapping_mul(*len as isize - 1));
        }
        bounds
    }

    /// It errs towards yes, for axes that interleave.
    pub(crate) fn may_repeat_an_element(&self) -> bool {
        let axes = self.strides.iter().map(|stride| stride.unsigned_abs()).zip(&self.shape);
        let mut long: super::PerAxis<_> = axes.filter(|&(_, &len)| len > 1).collect();
        long.sort_unstable();
        let extend = |span: usize, &(step, len): &(usize, &usize)| {
            (step >= span).then(|| span.saturating_add(step.saturating_mul(len - 1)))
        };
        self.len() > 0 && long.iter().try_fold(self.item_bytes, extend).is_none()
    }

    pub(crate) fn shares_memory_with(&self, other: &Self) -> PyResult<bool> {
        let (own, theirs) = (self.bounds(), other.bounds());
        if own.start.max(theirs.start) >= own.end.min(theirs.end) {
            return Ok(false);
        }
        ask(self.array.py(), "overlap", (self.for_numpy()?, other.for_numpy()?))?.extract()
    }

    pub(crate) fn place(&self) -> String {
        self.gpu.map_or("the host".into(), |ordinal| format!("GPU {ordinal}"))
    }

    pub(crate) fn is_of_numpy(&self) -> bool {
        is_ndarray(&self.array)
    }
}

fn is_ndarray(object: &Bound<'_, PyAny>) -> bool {
    object.is_exact_instance(package::get().ndarray.bind(object.py()))
}
