//! Reads what NumPy's array interface and DLPack say of an array. No capsule is consumed, so each keeps
//! its memory alive, and frees it in the end.

use std::ffi::{c_char, c_int, c_void};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::{PerAxis, product};

/// Where the elements of an array lie, and what they are.
#[derive(Clone)]
pub(crate) struct Memory {
    pub(crate) address: usize,
    /// As in NumPy's `dtype.kind`, with `B` for bfloat.
    pub(crate) kind: u8,
    pub(crate) item_bytes: usize,
    pub(crate) shape: PerAxis<usize>,
    /// In bytes.
    pub(crate) strides: PerAxis<isize>,
    pub(crate) gpu: Option<usize>,
    /// Whether that is one of AMD's.
    pub(crate) is_hip: bool,
    /// Whether it is aligned, and has this machine's byte order.
    pub(crate) is_native: bool,
    pub(crate) is_writable: bool,
}

/// NumPy's `PyArrayInterface`.
#[repr(C)]
struct Interface {
    two: c_int,
    dimensions: c_int,
    kind: c_char,
    item_bytes: c_int,
    flags: c_int,
    shape: *const usize,
    strides: *const isize,
    data: *mut c_void,
}

/// `NPY_ARRAY_ALIGNED | NPY_ARRAY_NOTSWAPPED`, and `NPY_ARRAY_WRITEABLE`.
const NATIVE: c_int = 0x300;
const WRITABLE: c_int = 0x400;

/// `DLTensor`, with which a `DLManagedTensor` starts.
#[repr(C)]
struct DlTensor {
    data: *mut c_void,
    device: [i32; 2],
    dimensions: c_int,
    type_code: u8,
    type_bits: u8,
    type_lanes: u16,
    shape: *const usize,
    /// In elements. It is null for C's order.
    strides: *const isize,
    byte_offset: usize,
}

/// `kDLROCM`.
const ROCM: c_int = 10;

/// `DLManagedTensorVersioned`, of major version 1.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    manager: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    tensor: DlTensor,
}

/// # Safety
/// The list must have that many.
unsafe fn listed<T: Copy>(first: *const T, len: c_int) -> PerAxis<T> {
    // SAFETY: the caller's promise.
    (0..len as usize).map(|k| unsafe { *first.add(k) }).collect()
}

impl Memory {
    /// From the `__array_struct__` of an `ndarray`.
    pub(super) fn of_numpy(capsule: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        // SAFETY: NumPy defines what that holds.
        unsafe {
            let array: &Interface = capsule.pointer_checked(None)?.cast().as_ref();
            Ok(Self {
                address: array.data.expose_provenance(),
                kind: array.kind as u8,
                item_bytes: array.item_bytes as usize,
                shape: listed(array.shape, array.dimensions),
                strides: listed(array.strides, array.dimensions),
                gpu: None,
                is_hip: false,
                is_native: array.flags & NATIVE == NATIVE,
                is_writable: array.flags & WRITABLE != 0,
            })
        }
    }

    /// Whether it may be written is for its library to say.
    pub(super) fn of_dlpack(capsule: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        let tensor = tensor_in(capsule)?;
        let gpu = match tensor.device {
            // The host's, and pinned.
            [1 | 3 | 11, _] => None,
            // CUDA's, and managed.
            [2 | 13 | ROCM, ordinal] => Some(ordinal as usize),
            [kind, _] => {
                return Err(PyTypeError::new_err(format!(
                    "latsum runs on CPUs and on CUDA and ROCm GPUs, not on DLPack's device {kind}"
                )));
            }
        };
        let kinds = if tensor.type_lanes == 1 { &b"iufVBcb"[..] } else { &[] };
        let (address, item_bytes) = (
            tensor.data.expose_provenance() + tensor.byte_offset,
            usize::from(tensor.type_bits / 8),
        );
        // SAFETY: each list that is there has an element for each dimension.
        let (shape, strides) = unsafe {
            let strides =
                (!tensor.strides.is_null()).then(|| listed(tensor.strides, tensor.dimensions));
            (listed(tensor.shape, tensor.dimensions), strides)
        };
        let dense = || (1..=shape.len()).map(|next| product(&shape[next..]) as isize).collect();
        let strides: PerAxis<_> = strides.unwrap_or_else(dense);
        Ok(Self {
            address,
            kind: kinds.get(usize::from(tensor.type_code)).copied().unwrap_or(b'V'),
            item_bytes,
            strides: strides.iter().map(|step| step.wrapping_mul(item_bytes as isize)).collect(),
            shape,
            gpu,
            is_hip: tensor.device[0] == ROCM,
            is_native: true,
            is_writable: true,
        })
    }

    /// As NumPy and most others call it.
    pub(crate) fn dtype(&self) -> String {
        let kind = match self.kind {
            b'b' => return "bool".into(),
            b'i' => "int",
            b'u' => "uint",
            b'f' => "float",
            b'B' => "bfloat",
            b'c' => "complex",
            _ => "void",
        };
        format!("{kind}{}", 8 * self.item_bytes)
    }
}

fn tensor_in<'a>(capsule: &'a Bound<'_, PyCapsule>) -> PyResult<&'a DlTensor> {
    if capsule.is_valid_checked(Some(c"dltensor")) {
        // SAFETY: DLPack defines what a capsule of this name holds.
        return Ok(unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast().as_ref() });
    }
    let versioned = capsule.pointer_checked(Some(c"dltensor_versioned"))?;
    // SAFETY: likewise. Every version starts with its number.
    unsafe {
        match versioned.cast::<u32>().read() {
            1 => Ok(&versioned.cast::<Versioned>().as_ref().tensor),
            major => {
                Err(PyTypeError::new_err(format!("an array has version {major} of DLPack, not 1")))
            }
        }
    }
}
