//! Conversions that must not lose a subnormal number, whatever the mode of the host or the GPU.

use latsum::internal::with_default_float_mode;
use latsum::{Cpu, Cuda, Field, Geometry, Lanes, Lattice, Order, Result, Shape, View};
use latsum_erased::Device;
use pyo3::prelude::*;

use crate::devices;

const MOST_LANES: usize = 32;

/// Calls a function with round-to-nearest, subnormals and no traps.
#[pyfunction]
pub(crate) fn in_default_mode<'py>(function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    with_default_float_mode(|| function.call0())
}

/// A copy in f64 of some f32, in the same order and on the same device. GPU libraries may flush
/// subnormals as they widen.
#[pyclass(frozen)]
pub(crate) struct Widened {
    #[pyo3(get)]
    address: usize,
    _field: Box<dyn Send + Sync>,
}

#[pymethods]
impl Widened {
    #[new]
    fn new(py: Python<'_>, address: usize, reals: usize, gpu: Option<usize>) -> PyResult<Self> {
        let device = devices::open(py, gpu)?;
        // SAFETY: the package gives the aligned reals of an array that it keeps alive.
        let widened = py.detach(|| unsafe { Self::of(&device, address, reals) });
        widened.map_err(|error| devices::failed(gpu, error))
    }
}

impl Widened {
    /// # Safety
    /// The device must have these reals, and there must be some.
    unsafe fn of(device: &Device, address: usize, reals: usize) -> Result<Self> {
        // Both fields have these lanes and no padding, so each real keeps its place.
        let lanes = Lanes::Count(1 << (reals | MOST_LANES).trailing_zeros());
        let shape = Shape::from(Geometry::new([reals])?).with_lanes(lanes);
        let first = std::ptr::with_exposed_provenance(address);
        Ok(match device {
            Device::Cpu(cpu) => {
                // SAFETY: the caller's promise.
                let narrow = unsafe { std::slice::from_raw_parts(first, reals) };
                let narrow = View::<f32, Cpu>::from_slice(cpu, shape, Order::Packed, narrow)?;
                let field: Field<f64, _> = narrow.to_precision()?;
                Self {
                    address: field.packed().as_ptr().expose_provenance(),
                    _field: Box::new(field),
                }
            }
            Device::Cuda(gpu) => {
                // SAFETY: the caller's promise, and `device_address` waits for the copy.
                let narrow = unsafe {
                    View::<f32, Cuda>::from_device_pointer(gpu, shape, Order::Packed, first, reals)
                }?;
                let field: Field<f64, _> = narrow.to_precision()?;
                Self { address: field.device_address()? as usize, _field: Box::new(field) }
            }
        })
    }
}
