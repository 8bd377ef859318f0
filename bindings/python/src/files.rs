//! Reads and measures files, for `_files.py`.

use std::path::PathBuf;

use latsum::io::{FileError, ReadOptions, Reader};
use latsum::{
    Backend, Cpu, Error, Geometry, Lattice, LatticeMut, Order, Precision, Real, Result, ViewMut,
    qcd,
};
use latsum_erased::Device;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::errors::raised;
use crate::{devices, worker};

/// `_Source` in `_files.py`.
pub(crate) struct Source {
    path: PathBuf,
    verify: bool,
    field: Option<usize>,
    dims: Option<Vec<usize>>,
    is_double: Option<bool>,
    axes: Option<String>,
}

/// It is taken as a tuple, for the reason that an `Operand` is.
impl FromPyObject<'_, '_> for Source {
    type Error = PyErr;

    fn extract(source: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (path, verify, field, dims, is_double, axes) = source.extract()?;
        Ok(Self { path, verify, field, dims, is_double, axes })
    }
}

impl Source {
    fn open(&self) -> Result<Reader> {
        let precision =
            self.is_double.map(|is_double| if is_double { Precision::F64 } else { Precision::F32 });
        let axes = self.axes.as_deref().map(str::parse).transpose()?;
        let options = ReadOptions::new().with_verification(self.verify);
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

#[derive(IntoPyObject)]
pub(crate) struct Contents<'py> {
    reals: Bound<'py, PyByteArray>,
    shape: Vec<usize>,
    is_complex: bool,
    is_double: bool,
    warnings: Vec<String>,
}

#[pyfunction]
pub(crate) fn read(py: Python<'_>, source: Source) -> PyResult<Contents<'_>> {
    let reader = py.detach(|| source.open()).map_err(raised)?;
    let is_double = reader.precision() == Precision::F64;
    let (reals, reader) =
        if is_double { site_major::<f64>(py, reader) } else { site_major::<f32>(py, reader) }?;
    let lattice = reader.geometry().stored_extents().rev();
    Ok(Contents {
        reals,
        shape: lattice.chain(reader.site_shape().iter().copied()).collect(),
        is_complex: reader.is_complex(),
        is_double,
        warnings: reader.warnings(),
    })
}

fn site_major<T: Real>(
    py: Python<'_>,
    reader: Reader,
) -> PyResult<(Bound<'_, PyByteArray>, Reader)> {
    let (field, reader) = worker::run(py, || Ok((reader.read::<Vec<T>, _>(&Cpu::new())?, reader)))?;
    let len = field.geometry().volume() * field.reals_per_site() * size_of::<T>();
    latsum::internal::check_room(len).map_err(raised)?;
    let reals = PyByteArray::new_with(py, len, |bytes| {
        // An empty array has no alignment.
        let reals = if len == 0 { &mut [] } else { bytemuck::cast_slice_mut(bytes) };
        py.detach(|| {
            ViewMut::<Vec<T>, _>::from_slice(
                field.backend(),
                field.shape(),
                Order::SiteMajor,
                reals,
            )?
            .assign(&field)
        })
        .map_err(raised)
    })?;
    Ok((reals, reader))
}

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

/// Also gives the warnings.
#[pyfunction]
pub(crate) fn measure(
    py: Python<'_>,
    source: Source,
    gpu: Option<usize>,
) -> PyResult<(Measurement, Vec<String>)> {
    let device = devices::open(py, gpu)?;
    let work = move || {
        let reader = source.open()?;
        let measurement = match (&device, reader.precision()) {
            (Device::Cpu(cpu), Precision::F32) => measure_in::<f32, _>(&reader, cpu),
            (Device::Cpu(cpu), _) => measure_in::<f64, _>(&reader, cpu),
            (Device::Cuda(gpu), Precision::F32) => measure_in::<f32, _>(&reader, gpu),
            (Device::Cuda(gpu), _) => measure_in::<f64, _>(&reader, gpu),
        };
        Ok(measurement.map(|measurement| (measurement, reader.warnings())))
    };
    worker::run(py, work)?.map_err(|error| devices::failed(gpu, error))
}

fn measure_in<T: Real, B: Backend>(reader: &Reader, backend: &B) -> Result<Measurement> {
    let (u, checksum) = reader.read_links::<T, B>(backend)?;
    let (plaquette, polyakov, clover) =
        (qcd::plaquette(&u)?, qcd::polyakov_loop(&u)?, qcd::clover(&u)?);
    Ok(Measurement {
        format: reader.format().to_string(),
        dims: reader.geometry().extents().into(),
        checksum: checksum.to_string(),
        plaquette: plaquette.all,
        plaquette_spatial: plaquette.spatial,
        plaquette_temporal: plaquette.temporal,
        link_trace: qcd::link_trace(&u)?,
        polyakov_loop: (polyakov.re, polyakov.im),
        topological_charge: clover.topological_charge,
        energy_density: clover.energy_density,
    })
}
