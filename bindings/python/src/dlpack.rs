//! Reads the tensor in a DLPack capsule. The capsule is not consumed, so it keeps the memory alive
//! and frees it in the end.

use std::ffi::c_void;

use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// `DLTensor`, with which a `DLManagedTensor` starts.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    dimensions: i32,
    type_code: u8,
    type_bits: u8,
    type_lanes: u16,
    shape: *const i64,
    /// In elements. It is null for C's order.
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`, of major version 1.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    manager: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    tensor: Tensor,
}

fn tensor<'a>(capsule: &'a Bound<'_, PyCapsule>) -> PyResult<&'a Tensor> {
    let Ok(versioned) = capsule.pointer_checked(Some(c"dltensor_versioned")) else {
        // SAFETY: DLPack defines what a capsule of this name holds.
        return Ok(unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast().as_ref() });
    };
    // SAFETY: likewise. Every version starts with its number.
    unsafe {
        match versioned.cast::<u32>().read() {
            1 => Ok(&versioned.cast::<Versioned>().as_ref().tensor),
            major => {
                Err(PyBufferError::new_err(format!("it has version {major} of DLPack, not 1")))
            }
        }
    }
}

type Description = (usize, (u8, u8, u16), Vec<i64>, Option<Vec<i64>>);

/// The address, the type, the shape and the strides.
#[pyfunction]
pub(crate) fn describe(capsule: &Bound<'_, PyCapsule>) -> PyResult<Description> {
    let tensor = tensor(capsule)?;
    let list = |first: *const i64| {
        // SAFETY: each list that is there has an element for each dimension.
        (0..tensor.dimensions as usize).map(|k| unsafe { *first.add(k) }).collect()
    };
    Ok((
        tensor.data.addr() + tensor.byte_offset as usize,
        (tensor.type_code, tensor.type_bits, tensor.type_lanes),
        list(tensor.shape),
        (!tensor.strides.is_null()).then(|| list(tensor.strides)),
    ))
}
