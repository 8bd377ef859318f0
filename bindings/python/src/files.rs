//! Reads and writes files, for `_files.py`.

use std::path::PathBuf;

use latsum::io::{FileError, Format, ReadOptions, Reader, Writer};
use latsum::{Complex, Cpu, Error, Geometry, Lanes, Precision, Real, Result};
use latsum_erased::{Device, Entry};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Order, Role, Tensor, Use};
use crate::call::{Call, Fields};
use crate::errors::raised;
use crate::links::{Named, by_device, links_in};
use crate::package::ask;
use crate::worker;

/// `Source` in `_files.py`.
pub(crate) struct Source {
    path: PathBuf,
    verify: bool,
    field: Option<usize>,
    dims: Option<Vec<usize>>,
    is_double: Option<bool>,
    axes: Option<String>,
}

/// It is taken as a tuple. pyo3 would look names up behind a lock, which a fork may leave locked for ever.
impl FromPyObject<'_, '_> for Source {
    type Error = PyErr;

    fn extract(source: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (path, verify, field, dims, is_double, axes) = source.extract()?;
        Ok(Self { path, verify, field, dims, is_double, axes })
    }
}

impl Source {
    pub(crate) fn open(&self) -> Result<Reader> {
        self.open_in(Lanes::Auto)
    }

    fn open_in(&self, lanes: Lanes) -> Result<Reader> {
        let precision =
            self.is_double.map(|is_double| if is_double { Precision::F64 } else { Precision::F32 });
        let axes = self.axes.as_deref().map(str::parse).transpose()?;
        let options = ReadOptions::new().with_lanes(lanes).with_verification(self.verify);
        let options = self.field.into_iter().fold(options, ReadOptions::with_field);
        let options = self.dims.iter().fold(options, ReadOptions::with_extents);
        let options = precision.into_iter().fold(options, ReadOptions::with_precision);
        let options = axes.into_iter().fold(options, ReadOptions::with_axes);
        match Reader::open_with(&self.path, &options) {
            // An array comes back in its own shape, whichever of its axes are taken for the site.
            Err(Error::File { cause: FileError::SiteAxes { shape, .. }, .. })
                if shape.len() > Geometry::MAX_DIMENSIONS && self.axes.is_none() =>
            {
                Reader::open_with(
                    &self.path,
                    &options.with_site_axes(shape.len() - Geometry::MAX_DIMENSIONS),
                )
            }
            outcome => outcome,
        }
    }
}

fn shape_of(reader: &Reader) -> Vec<usize> {
    let lattice = reader.geometry().stored_extents().rev();
    lattice.chain(reader.site_shape().iter().copied()).collect()
}

fn dtype_of(reader: &Reader) -> &'static str {
    let entry = Entry::new(reader.is_complex(), reader.precision() == Precision::F64);
    ["float32", "float64", "complex64", "complex128"][entry as usize]
}

/// The members of `Header` in `_files.py`.
#[derive(IntoPyObject)]
pub(crate) struct Header {
    format: String,
    dims: Vec<usize>,
    shape: Vec<usize>,
    dtype: &'static str,
    entries: Vec<(String, String)>,
}

#[pyfunction]
pub(crate) fn header(py: Python<'_>, source: Source) -> PyResult<Header> {
    let reader = py.detach(|| source.open()).map_err(raised)?;
    Ok(Header {
        format: reader.format().to_string(),
        dims: reader.extents().into(),
        shape: shape_of(&reader),
        dtype: dtype_of(&reader),
        entries: reader.entries().map(|(key, value)| (key.into(), value.into())).collect(),
    })
}

/// A field that has become the memory of an `ndarray`.
#[pyclass(frozen)]
struct Loan(#[expect(dead_code, reason = "NumPy has its address")] Box<dyn Send + Sync>);

/// Also gives the warnings.
#[pyfunction]
pub(crate) fn read(py: Python<'_>, source: Source) -> PyResult<(Bound<'_, PyAny>, Vec<String>)> {
    fn lend<T: Real>(reader: &Reader) -> Result<(usize, Loan)> {
        let field = reader.read::<Vec<T>, _>(&Cpu::new())?;
        Ok((field.packed().as_ptr().expose_provenance(), Loan(Box::new(field))))
    }

    let ((address, loan), reader) = worker::run(py, move || {
        // A field of one lane is in C's order already.
        let reader = source.open_in(Lanes::Count(1))?;
        let is_double = reader.precision() == Precision::F64;
        Ok((if is_double { lend::<f64>(&reader) } else { lend::<f32>(&reader) }?, reader))
    })?;
    let shape = PyTuple::new(py, shape_of(&reader))?;
    Ok((ask(py, "view", (address, shape, py.None(), dtype_of(&reader), loan))?, reader.warnings()))
}

/// Only a `.npy` file can do without `axes`.
#[pyfunction]
pub(crate) fn write(
    path: PathBuf,
    array: &Bound<'_, PyAny>,
    format: &str,
    axes: Option<&str>,
    entries: Vec<(String, String)>,
    logical_name: &str,
) -> PyResult<()> {
    let mut call = Call::new(Tensor::of(array, Use::Saved)?)?;
    let formats = [Format::Nersc, Format::Ildg, Format::Scidac];
    let format = formats.into_iter().find(|own| own.to_string() == format).unwrap_or(Format::Npy);
    let (array, shape) = if let Some(axes) = axes {
        let named =
            if matches!(format, Format::Nersc | Format::Ildg) { links_in } else { Named::new };
        named(&call.tensors[0], axes).map(|named| (named.array, named.shape))?
    } else {
        let fields = Fields::all(&mut call, 0)?;
        let (_, mut arrays) = fields.laid_out(&mut call, Order::OfC, &fields.roles(Role::Free))?;
        (arrays.remove(0), fields.lattice().into())
    };
    let entries: Vec<_> = entries.iter().map(|(key, value)| (&key[..], &value[..])).collect();
    let writer = Writer::new(format).with_entries(&entries).with_logical_name(logical_name);
    let writer = writer.with_array(shape, array.entry.is_complex());
    let work = |device: &Device| {
        // SAFETY: as in `Call::run`.
        Ok(by_device!(device, array.entry.is_double(), |backend, T| unsafe {
            match array.entry.is_complex() {
                true => writer.write(&path, &array.view::<Vec<Complex<T>>, _>(backend)?),
                false => writer.write(&path, &array.view::<Vec<T>, _>(backend)?),
            }
        })?)
    };
    call.in_order(work).map_err(|failure| call.raised(failure))
}
