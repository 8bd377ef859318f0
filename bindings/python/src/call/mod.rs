//! The arrays of one call, on their device and in order with their streams.

mod copies;
mod fields;

use std::ptr::without_provenance_mut;

use latsum::internal::{Flat, Sums, Visit};
use latsum_erased::{Device, Failure, Operation};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use smallvec::SmallVec;

use self::copies::Storage;
pub(crate) use self::fields::{Fields, Whole};
use crate::arrays::{Tensor, Use};
use crate::devices;
use crate::package::ask;

/// To let go of the GIL would take as long as the work on this many numbers.
const LEAST_DETACHED: usize = 1 << 12;

pub(crate) struct Call<'py> {
    pub(crate) py: Python<'py>,
    pub(crate) tensors: Vec<Tensor<'py>>,
    copies: Vec<Storage>,
    pub(crate) device: Device,
    /// It comes last, as to free the copies changes the current GPU too.
    visit: Option<Visit>,
}

impl<'py> Call<'py> {
    /// The first few arrays are `written`, and there is at least one array.
    pub(crate) fn of(
        arrays: impl IntoIterator<Item = Bound<'py, PyAny>>,
        written: usize,
    ) -> PyResult<Self> {
        let usage = |k| if k < written { Use::Written } else { Use::Read };
        let mut arrays = arrays.into_iter();
        let mut call = Self::new(Tensor::of(&arrays.next().expect("there is one"), usage(0))?)?;
        for (k, array) in (1..).zip(arrays) {
            call.add(Tensor::of(&array, usage(k))?)?;
        }
        call.check_apart(written).map(|()| call)
    }

    pub(crate) fn new(first: Tensor<'py>) -> PyResult<Self> {
        let (py, gpu) = (first.array.py(), first.gpu);
        let (device, mut tensors) =
            (devices::open(py, gpu, Some(first.is_hip))?, Vec::with_capacity(2));
        let visit = devices::visit(&device)?;
        tensors.push(first);
        Ok(Self { py, tensors, copies: Vec::new(), device, visit })
    }

    pub(crate) fn add(&mut self, tensor: Tensor<'py>) -> PyResult<()> {
        if tensor.gpu != self.tensors[0].gpu {
            let (one, other) = (self.tensors[0].place(), tensor.place());
            return Err(PyValueError::new_err(format!(
                "one array is on {one}, and another on {other}"
            )));
        }
        self.tensors.push(tensor);
        Ok(())
    }

    fn check_apart(&self, written: usize) -> PyResult<()> {
        for (k, own) in self.tensors[..written].iter().enumerate() {
            if own.may_repeat_an_element() {
                return Err(PyValueError::new_err(format!(
                    "an array that is to be set overlaps itself: its shape is {:?}, and its strides {:?}",
                    own.shape, own.strides
                )));
            }
            for (later, other) in self.tensors.iter().enumerate().skip(k + 1) {
                if own.shares_memory_with(other)? {
                    return Err(PyValueError::new_err(format!(
                        "array {k} of the call is to be set, and overlaps array {later}"
                    )));
                }
            }
        }
        Ok(())
    }

    /// For the arrays with these numbers, which are `what`.
    pub(crate) fn check_one_dtype(
        &self,
        numbers: impl IntoIterator<Item = usize>,
        what: &str,
    ) -> PyResult<()> {
        let mut all = numbers.into_iter().map(|number| &self.tensors[number]);
        let Some(first) = all.next() else { return Ok(()) };
        all.find(|other| other.entry != first.entry).map_or(Ok(()), |other| {
            let (one, other) = (first.dtype(), other.dtype());
            Err(PyTypeError::new_err(format!("{what} need one dtype, but have {one} and {other}")))
        })
    }

    /// Waits only for sums that come to the host.
    pub(crate) fn run(&self, operation: Operation<'_>, flat: Flat) -> PyResult<Sums> {
        self.try_run(operation, flat).map_err(|failure| self.raised(failure))
    }

    pub(crate) fn try_run(&self, operation: Operation<'_>, flat: Flat) -> Result<Sums, Failure> {
        // SAFETY: the call keeps the arrays alive, and has checked that those it writes are apart. As with NumPy's
        // own functions, the user must keep other threads from them.
        let work = |device: &Device| unsafe { device.start(operation, flat) }?.wait();
        let numbers = self.tensors[0].len().saturating_mul(self.tensors.len());
        if self.visit.is_none() && numbers < LEAST_DETACHED {
            work(&self.device)
        } else {
            self.in_order(work)
        }
    }

    /// Does work without the GIL, after that which the arrays' libraries have queued, and before their next.
    pub(crate) fn in_order<R: Send>(
        &self,
        work: impl FnOnce(&Device) -> Result<R, Failure> + Send,
    ) -> Result<R, Failure> {
        let device = &self.device;
        let Some(visit) = &self.visit else { return self.py.detach(|| work(device)) };
        // latsum's own is the legacy default stream, which is 0.
        let mut streams: SmallVec<[_; 2]> = self
            .tensors
            .iter()
            .filter_map(|own| own.stream.filter(|&stream| stream != 0))
            .collect();
        streams.dedup();
        let streams = streams.iter().map(|&stream| without_provenance_mut(stream));
        // SAFETY: each is its library's current one.
        streams.clone().try_for_each(|stream| unsafe { visit.follow(stream) })?;
        let is_queued = self.tensors.iter().any(|own| own.usage == Use::Written);
        let is_awaited = is_queued && self.tensors.iter().any(|own| own.stream.is_none());
        let outcome = self.py.detach(|| {
            let outcome = work(device);
            if is_awaited { device.synchronize().and(outcome) } else { outcome }
        });
        // SAFETY: as above.
        streams.filter(|_| is_queued).try_for_each(|stream| unsafe { visit.lead(stream) })?;
        outcome
    }

    /// Tells the libraries of the arrays that have been set.
    pub(crate) fn note_writes(&self) -> PyResult<()> {
        let written =
            self.tensors.iter().filter(|own| own.usage == Use::Written && !own.is_of_numpy());
        { written }.try_for_each(|own| ask(self.py, "note_written", (&own.array,)).map(drop))
    }

    pub(crate) fn raised(&self, failure: impl Into<Failure>) -> PyErr {
        devices::failed(self.tensors[0].gpu, failure)
    }
}
