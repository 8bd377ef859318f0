//! Reads the tensor in a DLPack capsule. The capsule is not consumed, so it keeps the memory alive
//! and frees it in the end.

use std::ffi::c_void;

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

type Description = (usize, (u8, u8, u16), Vec<i64>, Option<Vec<i64>>);

/// The address, the type, the shape and the strides.
#[pyfunction]
pub(crate) fn describe(capsule: &Bound<'_, PyCapsule>) -> PyResult<Description> {
    // SAFETY: DLPack defines what a capsule of this name holds.
    let tensor = unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_ref() };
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
