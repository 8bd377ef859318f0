//! From sums on the host to Python's numbers, arrays and `ExactSum`s.

use latsum::ExactSum;
use latsum::internal::{Sums, check_room};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyComplex, PyFloat, PyTuple};

use crate::arrays::{Tensor, Use, product};
use crate::errors::raised;
use crate::package::ask;

/// An array of results in C's order, while it is being filled.
pub(crate) struct Results<'py> {
    shape: Bound<'py, PyTuple>,
    is_complex: bool,
    /// An `ndarray`, or the bytes of exact sums.
    object: Bound<'py, PyAny>,
    memory: *mut [u8],
}

/// A result has one real sum, or two if it is complex. Those of a product are two apart even if it is real.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub(crate) is_complex: bool,
    pub(crate) is_exact: bool,
    pub(crate) is_product: bool,
}

impl Kind {
    fn parts(self) -> usize {
        1 + usize::from(self.is_complex)
    }

    /// The place of the first sum of a result.
    pub(crate) fn first_sum(self, result: usize) -> usize {
        result * if self.is_product { 2 } else { self.parts() }
    }

    /// All the results, in the order of the sums. With no shape, a rounded one is a number.
    pub(crate) fn all<'py>(
        self,
        py: Python<'py>,
        shape: &[usize],
        sums: &Sums,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.picked(py, shape, sums, |result| self.first_sum(result))
    }

    /// The same from any places.
    pub(crate) fn picked<'py>(
        self,
        py: Python<'py>,
        shape: &[usize],
        sums: &Sums,
        first_sum: impl Fn(usize) -> usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        if shape.is_empty() && !self.is_exact {
            return Ok(match sums.rounded()[first_sum(0)..] {
                [re, im, ..] if self.is_complex => PyComplex::from_doubles(py, re, im).into_any(),
                ref sums => PyFloat::new(py, sums[0]).into_any(),
            });
        }
        let mut results = self.start(py, shape)?;
        (0..product(shape)).for_each(|result| results.set(result, sums, first_sum(result)));
        results.finish()
    }

    pub(crate) fn start<'py>(self, py: Python<'py>, shape: &[usize]) -> PyResult<Results<'py>> {
        let sum_bytes =
            if self.is_exact { ExactSum::new().to_bytes().len() } else { size_of::<f64>() };
        let len = product(shape).saturating_mul(self.parts() * sum_bytes);
        check_room(len).map_err(raised)?;
        let shape = PyTuple::new(py, shape)?;
        let (object, first) = if self.is_exact {
            let bytes = PyBytes::new_with(py, len, |_| Ok(()))?;
            // SAFETY: it is a `bytes`. One that nothing else has seen may still be written.
            let first = unsafe { pyo3::ffi::PyBytes_AsString(bytes.as_ptr()) };
            (bytes.into_any(), first.cast())
        } else {
            let array = ask(py, "empty", (py.None(), &shape, self.dtype()))?;
            let address = Tensor::of(&array, Use::Written)?.address;
            (array, std::ptr::with_exposed_provenance_mut(address))
        };
        let memory = std::ptr::slice_from_raw_parts_mut(first, len);
        Ok(Results { shape, is_complex: self.is_complex, object, memory })
    }

    pub(crate) fn dtype(self) -> &'static str {
        if self.is_complex { "complex128" } else { "float64" }
    }
}

impl<'py> Results<'py> {
    pub(crate) fn set(&mut self, result: usize, sums: &Sums, first_sum: usize) {
        // SAFETY: the object has this memory, and nothing else has the object yet.
        let (memory, parts) = (unsafe { &mut *self.memory }, 1 + usize::from(self.is_complex));
        for part in 0..parts {
            let mut put = |bytes: &[u8]| {
                memory[(result * parts + part) * bytes.len()..][..bytes.len()]
                    .copy_from_slice(bytes);
            };
            match sums.exact().get(first_sum + part) {
                Some(sum) => put(&sum.to_bytes()),
                None => put(&sums.rounded()[first_sum + part].to_ne_bytes()),
            }
        }
    }

    pub(crate) fn finish(self) -> PyResult<Bound<'py, PyAny>> {
        if self.object.is_instance_of::<PyBytes>() {
            return ask(self.object.py(), "exact_sum", (self.shape, self.is_complex, &self.object));
        }
        Ok(self.object)
    }
}
