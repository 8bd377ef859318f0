//! Views of device memory that the caller owns.

use cudarc::driver::sys::CUpointer_attribute::{
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_IS_MANAGED,
    CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
};
use cudarc::driver::sys::{CUmemorytype, cuPointerGetAttributes};

use super::failed_to;
use super::memory::DeviceBytes;
use crate::{Cuda, Error, Order, Result, Shape, Site, View, ViewMut};

impl<'a, S: Site> View<'a, S, Cuda> {
    /// Borrows `len` reals of device or managed memory, as [`View::from_slice`] does on the host.
    ///
    /// They need be aligned only to a real. Host memory, or that of another GPU, is an error.
    ///
    /// # Safety
    /// The reals must lie in one allocation. Work on the view is queued on the back end's stream,
    /// and may outlast the view. Until it is done, they must not be freed or written, except in the
    /// order of that stream.
    pub unsafe fn from_device_pointer(
        gpu: &'a Cuda,
        shape: impl Into<Shape>,
        order: Order,
        reals: *const S::Real,
        len: usize,
    ) -> Result<Self> {
        Self::borrowing(gpu, shape.into(), order, checked(gpu, reals, len).map(|bytes| &*bytes))
    }
}

impl<'a, S: Site> ViewMut<'a, S, Cuda> {
    /// Borrows reals as [`View::from_device_pointer`] does.
    ///
    /// # Safety
    /// As there. Nor may they be read out of the stream's order, or by another field of a call that
    /// writes this one.
    pub unsafe fn from_device_pointer(
        gpu: &'a Cuda,
        shape: impl Into<Shape>,
        order: Order,
        reals: *mut S::Real,
        len: usize,
    ) -> Result<Self> {
        Self::borrowing(gpu, shape.into(), order, checked(gpu, reals, len))
    }
}

/// A kernel that met a wrong pointer would spoil the context for the whole process.
fn checked<'a, T>(gpu: &Cuda, reals: *const T, len: usize) -> Result<&'a mut DeviceBytes> {
    let (address, bytes, device) =
        (reals.addr(), len.saturating_mul(size_of::<T>()), gpu.ordinal());
    let refusal = |reason: String| Error::DevicePointer { address, bytes, device, reason };
    gpu.queue.device.check_alive()?;
    if bytes > 0 {
        if !reals.is_aligned() {
            return Err(refusal(format!("they are not aligned to {} bytes", size_of::<T>())));
        }
        for (which, byte) in [("first", address), ("last", address.saturating_add(bytes - 1))] {
            match owner(gpu, byte)? {
                Some(owner) if owner == device => {}
                Some(owner) => return Err(refusal(format!("the {which} is on GPU {owner}"))),
                None => {
                    return Err(refusal(format!("the {which} is not device or managed memory")));
                }
            }
        }
    }
    Ok(DeviceBytes::at(address as u64, bytes))
}

/// The GPU that has a byte. Managed memory counts as this one's.
fn owner(gpu: &Cuda, address: usize) -> Result<Option<usize>> {
    let mut attributes = [
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
    ];
    let (mut values, failed) = ([0_u32; 3], failed_to("look up a pointer"));
    let mut places = values.each_mut().map(|value| std::ptr::from_mut(value).cast());
    gpu.queue.device.context.bind_to_thread().map_err(&failed)?;
    // SAFETY: each attribute takes 32 bits at most. An unknown address gives defaults, not an error.
    unsafe {
        cuPointerGetAttributes(3, attributes.as_mut_ptr(), places.as_mut_ptr(), address as u64)
    }
    .result()
    .map_err(failed)?;
    let [kind, is_managed, ordinal] = values;
    let is_on_a_device = kind == CUmemorytype::CU_MEMORYTYPE_DEVICE as u32;
    Ok(if is_managed != 0 {
        Some(gpu.ordinal())
    } else {
        is_on_a_device.then_some(ordinal as usize)
    })
}
