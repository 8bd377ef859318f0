//! Recording and replay.
//!
//! How a call is cut up depends on the strides and the device. So the package's calls are logged here, in the
//! caller's own terms, and not by latsum.

use std::borrow::Borrow;
use std::path::PathBuf;

use latsum::Fingerprint;
use latsum::logbook::{self, Detail, Pause};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::comparisons::{fingerprint_of, parsed};
use crate::errors::raised;
use crate::package::ask;

/// The entry of a call, if it has one.
pub(crate) struct Logged<'a>(Option<Entry<'a>>);

struct Entry<'a> {
    operation: &'a str,
    is_exact: bool,
    /// `None` if they are not wanted.
    operands: Option<Vec<(String, Fingerprint)>>,
    pause: Pause,
}

impl<'a> Logged<'a> {
    /// Exact sums are logged when they are rounded.
    pub(crate) fn begin(operation: &'a str, is_exact: bool) -> Self {
        Self(logbook::detail().map(|detail| Entry {
            operation,
            is_exact,
            operands: (detail == Detail::Operands).then(Vec::new),
            pause: logbook::pause(),
        }))
    }

    /// Adds arrays that the call reads. One whose name is empty is only set, and the last name serves for a list.
    pub(crate) fn read<'py>(
        mut self,
        names: &[&str],
        arrays: impl IntoIterator<Item: Borrow<Bound<'py, PyAny>>, IntoIter: ExactSizeIterator>,
        site_axes: isize,
    ) -> PyResult<Self> {
        let Some(operands) = self.0.as_mut().and_then(|entry| entry.operands.as_mut()) else {
            return Ok(self);
        };
        let (last, arrays) = (names.len() - 1, arrays.into_iter());
        let has_list = arrays.len() > names.len();
        for (k, array) in arrays.enumerate() {
            let name = match names[k.min(last)] {
                "" => continue,
                list if k >= last && has_list => format!("{list}[{}]", k - last),
                name => name.into(),
            };
            operands.push((name, fingerprint_of(array.borrow().clone(), None, site_axes)?));
        }
        Ok(self)
    }

    /// For the arrays `a` and `b` of a reduction.
    pub(crate) fn of(
        operation: &'a str,
        arrays: &Bound<'_, PyTuple>,
        site_axes: isize,
        is_exact: bool,
    ) -> PyResult<Self> {
        Self::begin(operation, is_exact).read(&["a", "b"], arrays, site_axes)
    }

    /// The result is a number, an array, a sequence of those, or `None`.
    pub(crate) fn end<'py>(self, result: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let Some(Entry { operation, is_exact, operands, pause }) = self.0 else {
            return Ok(result);
        };
        drop(pause);
        let bytes = ask(result.py(), "doubles_of", ((!is_exact).then_some(&result),))?;
        write(operation, bytes.extract()?, &operands.unwrap_or_default()).map(|()| result)
    }
}

fn write(operation: &str, doubles: &[u8], operands: &[(String, Fingerprint)]) -> PyResult<()> {
    let results: Vec<_> =
        doubles.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect();
    let operands: Vec<_> = operands.iter().map(|(name, own)| (name.as_str(), *own)).collect();
    logbook::note(operation, &results, &operands).map_err(raised)
}

#[pyfunction]
pub(crate) fn note(
    operation: &str,
    doubles: &[u8],
    operands: Vec<(String, String)>,
) -> PyResult<()> {
    if logbook::detail().is_none() {
        return Ok(());
    }
    let operands = operands.into_iter().map(|(name, text)| Ok((name, parsed(&text)?)));
    write(operation, doubles, &operands.collect::<PyResult<Vec<_>>>()?)
}

#[pyfunction]
pub(crate) fn record(path: PathBuf, operands: bool) -> PyResult<()> {
    logbook::record(path, if operands { Detail::Operands } else { Detail::Results }).map_err(raised)
}

#[pyfunction]
pub(crate) fn replay(path: PathBuf) -> PyResult<()> {
    logbook::replay(path).map_err(raised)
}

#[pyfunction]
pub(crate) fn finish() -> PyResult<()> {
    logbook::finish().map_err(raised)
}

#[pyfunction]
pub(crate) fn step(name: &str) {
    logbook::step(name);
}

/// The members of `logbook::Divergence`, and its text.
type Parted = (u64, String, Option<String>, Vec<String>, String);

#[pyfunction]
pub(crate) fn compare(py: Python<'_>, first: PathBuf, second: PathBuf) -> PyResult<Option<Parted>> {
    let found = crate::worker::run(py, || logbook::compare(first, second))?;
    Ok(found.map(|found| {
        let message = found.to_string();
        (found.call, found.operation, found.step, found.operands, message)
    }))
}

/// A pause of the thread that makes it.
#[pyclass(unsendable)]
pub(crate) struct Paused(Option<Pause>);

#[pymethods]
impl Paused {
    #[new]
    fn new() -> Self {
        Self(Some(logbook::pause()))
    }

    fn end(&mut self) {
        self.0 = None;
    }
}
