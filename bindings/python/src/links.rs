//! Finds gauge links in a file or in an array, and runs a job on them that Ctrl-C can stop.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use latsum::io::{Axes, Checksum, Reader, check_colours, doubt_of_group};
use latsum::qcd::Gauge;
use latsum::{Complex, Lattice, Precision, Real, logbook};
use latsum_erased::{Array, Borrower, Device, Failure};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::arrays::{Directions, Memory, PerAxis, Role, Tensor, tuple};
use crate::call::Call;
use crate::errors::raised;
use crate::files::Source;
use crate::{devices, worker};

/// Work on links of any back end.
pub(crate) trait Job: Send {
    type Output: Send;

    /// Long work calls `go_on` between its steps.
    fn run<B: Borrower>(self, u: &Gauge<'_, B>, go_on: &GoOn<'_>) -> Result<Self::Output, Failure>;
}

pub(crate) type GoOn<'a> = dyn Fn() -> Result<(), Failure> + 'a;

fn interrupted() -> Failure {
    Failure::Argument("the call was interrupted".into())
}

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

/// Also gives the reader, and what it has found of the checksum.
pub(crate) fn on_file<J: Job<Output: 'static> + 'static>(
    py: Python<'_>,
    (source, gpu): (Source, Option<usize>),
    job: J,
) -> PyResult<(J::Output, Reader, Checksum)> {
    let (device, is_abandoned) = (devices::open(py, gpu, None)?, Arc::new(AtomicBool::new(false)));
    let flag = is_abandoned.clone();
    let work = move || {
        let go_on = || if flag.load(Ordering::Relaxed) { Err(interrupted()) } else { Ok(()) };
        let reader = source.open()?;
        let outcome = by_device!(&device, reader.precision() == Precision::F64, |backend, T| {
            let read = reader.read_links::<Vec<T>, _>(backend).map_err(Failure::from);
            read.and_then(|(u, checksum)| Ok((job.run(&Gauge::of(&u)?, &go_on)?, checksum)))
        });
        Ok(outcome.map(|(output, checksum)| (output, reader, checksum)))
    };
    let outcome =
        worker::run(py, work).inspect_err(|_| is_abandoned.store(true, Ordering::Relaxed))?;
    outcome.map_err(|failure| devices::failed(gpu, failure))
}

/// It runs where the call's first array is, unless that is the host and there is a `gpu`. Also gives the warning, if there is one.
pub(crate) fn on_array<J: Job>(
    call: &Call<'_>,
    (axes, gpu): (&str, Option<usize>),
    job: J,
) -> PyResult<(J::Output, Option<String>)> {
    /// # Safety
    /// The array must be the back end's, and must not be written meanwhile.
    unsafe fn run<T: Real, J: Job>(
        (array, backend): (&Array, &impl Borrower),
        other: &Device,
        (job, go_on): (J, &GoOn<'_>),
    ) -> Result<(J::Output, Option<String>), Failure> {
        fn checked<J: Job>(
            u: &Gauge<'_, impl Borrower>,
            job: J,
            go_on: &GoOn<'_>,
        ) -> Result<(J::Output, Option<String>), Failure> {
            let doubt = doubt_of_group(u)?.map(|doubt| format!("the array {doubt}"));
            Ok((job.run(u, go_on)?, doubt))
        }

        // SAFETY: the caller's promise.
        let u = unsafe { array.view::<Vec<Complex<T>>, _>(backend) }?;
        let Device::Cuda(gpu) = other else { return checked(&Gauge::of(&u)?, job, go_on) };
        let pause = logbook::pause();
        let copy = u.to_field()?.to(gpu)?;
        drop(pause);
        checked(&Gauge::of(&copy)?, job, go_on)
    }

    let (tensor, links) = (&call.tensors[0], links_in(&call.tensors[0], axes)?.array);
    if let Some(asked) = gpu.filter(|&asked| tensor.gpu.is_some_and(|own| own != asked)) {
        return Err(PyValueError::new_err(format!(
            "the array is on {}, and not on GPU {asked}",
            tensor.place()
        )));
    }
    let other = devices::open(call.py, gpu.filter(|_| tensor.gpu.is_none()), None)?;
    let (_visit, signal) = (devices::visit(&other)?, OnceLock::new());
    let work = |device: &Device| {
        let go_on = || {
            Python::attach(|py| py.check_signals()).map_err(|error| {
                _ = signal.set(error);
                interrupted()
            })
        };
        // SAFETY: as in `Call::run`.
        by_device!(device, links.entry.is_double(), |backend, T| unsafe {
            run::<T, J>((&links, backend), &other, (job, &go_on))
        })
    };
    let outcome = call.in_order(work);
    outcome.map_err(|failure| {
        signal.into_inner().unwrap_or_else(|| devices::failed(gpu.or(tensor.gpu), failure))
    })
}

/// Refuses an array that does not hold links.
pub(crate) fn links_in(tensor: &Tensor<'_>, axes: &str) -> PyResult<Named> {
    let named = Named::new(tensor, axes)?;
    if !tensor.entry.is_complex() {
        return Err(PyTypeError::new_err(format!("links are complex, and not {}", tensor.dtype())));
    }
    match named.shape[4..] {
        [4, rows, columns] if rows == columns && named.has_directions && tensor.len() > 0 => {
            check_colours(rows)
                .map(|_| named)
                .map_err(|error| PyValueError::new_err(error.to_string()))
        }
        _ => Err(PyValueError::new_err(format!(
            "links need some sites, an axis of directions and then two axes of N, but the axes {axes:?} have the shape {}",
            tuple(&tensor.shape)
        ))),
    }
}

/// An array whose axes have names, in latsum's own order.
pub(crate) struct Named {
    pub(crate) array: Array,
    pub(crate) shape: Vec<usize>,
    has_directions: bool,
}

impl Named {
    pub(crate) fn new(tensor: &Tensor<'_>, axes: &str) -> PyResult<Self> {
        let parsed = axes.parse::<Axes>().map_err(raised)?;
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
