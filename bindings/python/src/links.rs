//! Measures gauge links, in a file or in an array.

use latsum::io::{Axes, Checksum, Reader, doubt_of_group};
use latsum::{Backend, Lattice, Links, Precision, Real, Result, View, logbook, qcd};
use latsum_erased::{Array, Borrower, Device, Failure};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::arrays::{Directions, Memory, PerAxis, Role, Tensor, Use, tuple};
use crate::call::Call;
use crate::errors::raised;
use crate::files::Source;
use crate::{devices, worker};

/// The keys are those of `latsum measure --json`.
#[derive(IntoPyObject)]
pub(crate) struct Measurement {
    format: String,
    dims: Vec<usize>,
    checksum: String,
    plaquette: f64,
    plaquette_spatial: f64,
    plaquette_temporal: f64,
    link_trace: f64,
    polyakov_loop: (f64, f64),
    topological_charge: f64,
    energy_density: f64,
}

impl Measurement {
    fn of<T: Real, B: Backend>(
        u: &View<'_, Links<T>, B>,
        format: String,
        checksum: Checksum,
    ) -> Result<Self> {
        let (plaquette, polyakov, clover) =
            (qcd::plaquette(u)?, qcd::polyakov_loop(u)?, qcd::clover(u)?);
        Ok(Self {
            format,
            dims: u.geometry().extents().into(),
            checksum: checksum.to_string(),
            plaquette: plaquette.all,
            plaquette_spatial: plaquette.spatial,
            plaquette_temporal: plaquette.temporal,
            link_trace: qcd::link_trace(u)?,
            polyakov_loop: (polyakov.re, polyakov.im),
            topological_charge: clover.topological_charge,
            energy_density: clover.energy_density,
        })
    }
}

/// With the warnings.
type Measured = (Measurement, Vec<String>);

/// Evaluates `$body` with the device's back end, and with `$T` as the type of the reals.
macro_rules! by_device {
    ($device:expr, $is_double:expr, |$backend:ident, $T:ident| $body:expr) => {
        match ($device, $is_double) {
            (Device::Cpu($backend), false) => by_device!(@ $T = f32, $body),
            (Device::Cpu($backend), true) => by_device!(@ $T = f64, $body),
            (Device::Cuda($backend), false) => by_device!(@ $T = f32, $body),
            (Device::Cuda($backend), true) => by_device!(@ $T = f64, $body),
        }
    };
    (@ $T:ident = $real:ty, $body:expr) => {{
        type $T = $real;
        $body
    }};
}
pub(crate) use by_device;

#[pyfunction]
pub(crate) fn measure_file(
    py: Python<'_>,
    source: Source,
    gpu: Option<usize>,
) -> PyResult<Measured> {
    fn measure<T: Real, B: Backend>(reader: &Reader, backend: &B) -> Result<Measured> {
        let (u, checksum) = reader.read_links::<T, B>(backend)?;
        Ok((Measurement::of(&u.view(), reader.format().to_string(), checksum)?, reader.warnings()))
    }

    let device = devices::open(py, gpu)?;
    let work = move || {
        let reader = source.open()?;
        let is_double = reader.precision() == Precision::F64;
        Ok(by_device!(&device, is_double, |backend, T| measure::<T, _>(&reader, backend)))
    };
    worker::run(py, work)?.map_err(|error| devices::failed(gpu, error))
}

/// It runs where the array is, unless that is the host and there is a `gpu`.
#[pyfunction]
pub(crate) fn measure_array(
    array: &Bound<'_, PyAny>,
    axes: &str,
    gpu: Option<usize>,
) -> PyResult<Measured> {
    /// # Safety
    /// The array must be the back end's, and must not be written meanwhile.
    unsafe fn measure<T: Real, B: Borrower>(
        array: &Array,
        backend: &B,
        other: &Device,
    ) -> Result<Measured, Failure> {
        fn all<T: Real, B: Backend>(u: &View<'_, Links<T>, B>) -> Result<Measured> {
            let doubts = doubt_of_group(u)?.map(|doubt| format!("the array {doubt}"));
            Ok((
                Measurement::of(u, "array".into(), Checksum::Absent)?,
                doubts.into_iter().collect(),
            ))
        }

        // SAFETY: the caller's promise.
        let u = unsafe { array.view::<Links<T>, B>(backend) }?;
        Ok(match other {
            Device::Cuda(gpu) => {
                let pause = logbook::pause();
                let copy = u.to_field()?.to(gpu)?;
                drop(pause);
                all(&copy.view())
            }
            Device::Cpu(_) => all(&u),
        }?)
    }

    let call = Call::new(Tensor::of(array, Use::Saved)?)?;
    let (tensor, links) = (&call.tensors[0], links_in(&call, axes)?);
    if let Some(asked) = gpu.filter(|&asked| tensor.gpu.is_some_and(|own| own != asked)) {
        return Err(PyValueError::new_err(format!(
            "the array is on {}, and not on GPU {asked}",
            tensor.place()
        )));
    }
    let other = devices::open(call.py, gpu.filter(|_| tensor.gpu.is_none()))?;
    let _visit = devices::visit(&other)?;
    let work = |device: &Device| {
        // SAFETY: as in `Call::run`.
        by_device!(device, links.entry.is_double(), |backend, T| unsafe {
            measure::<T, _>(&links, backend, &other)
        })
    };
    call.in_order(work).map_err(|failure| devices::failed(gpu.or(tensor.gpu), failure))
}

/// The field in a call's first array, which must be of SU(3) links.
pub(crate) fn links_in(call: &Call<'_>, axes: &str) -> PyResult<Array> {
    let (tensor, named) = (&call.tensors[0], Named::new(call, axes)?);
    if !tensor.entry.is_complex() {
        return Err(PyTypeError::new_err(format!("links are complex, and not {}", tensor.dtype())));
    }
    if named.has_directions && named.shape[4..] == [4, 3, 3] && tensor.len() > 0 {
        return Ok(named.array);
    }
    Err(PyValueError::new_err(format!(
        "links need some sites, an axis of directions and then two axes of 3, but the axes {axes:?} have the shape {}",
        tuple(&tensor.shape)
    )))
}

/// An array whose axes have names, in latsum's own order.
pub(crate) struct Named {
    pub(crate) array: Array,
    pub(crate) shape: Vec<usize>,
    has_directions: bool,
}

impl Named {
    pub(crate) fn new(call: &Call<'_>, axes: &str) -> PyResult<Self> {
        let (tensor, parsed) = (&call.tensors[0], axes.parse::<Axes>().map_err(raised)?);
        let found = parsed.find_in(&tensor.shape).map_err(|problem| {
            let shape = tuple(&tensor.shape);
            PyValueError::new_err(format!(
                "the axes {axes:?} do not fit an array of shape {shape}: {problem}"
            ))
        })?;
        let mut order: PerAxis<_> = found.lattice.into_iter().rev().collect();
        order.extend(found.directions.map(|(axis, _)| axis));
        order.extend(order.len()..tensor.shape.len());
        let memory = Memory {
            shape: order.iter().map(|&axis| tensor.shape[axis]).collect(),
            strides: order.iter().map(|&axis| tensor.strides[axis]).collect(),
            ..tensor.memory.clone()
        };
        let directions =
            Directions::merging([&memory].into_iter(), &[3, 2, 1, 0], &[Role::Alone; 4]);
        let indices = found.directions.as_ref().map(|(_, indices)| &indices[..]);
        let array = directions
            .geometry()
            .and_then(|sites| directions.array_in(&memory, tensor.entry, sites.into(), indices));
        Ok(Self {
            array: array.map_err(raised)?,
            shape: memory.shape.to_vec(),
            has_directions: indices.is_some(),
        })
    }
}
