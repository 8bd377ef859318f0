//! Reads and measures files, for `_files.py`.

use std::path::PathBuf;

use latsum::io::{Checksum, ReadOptions, Reader};
use latsum::{
    Backend, Cpu, Field, Lattice, LatticeMut, Links, Order, Precision, Real, ViewMut, qcd,
};
use latsum_erased::Device;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::devices;
use crate::errors::{LatsumError, raised};

/// `_Source` in `_files.py`.
#[derive(FromPyObject)]
pub(crate) struct Source {
    path: PathBuf,
    verify: bool,
    field: Option<usize>,
    dims: Option<Vec<usize>>,
    is_double: Option<bool>,
}

impl Source {
    fn open(&self, py: Python<'_>) -> PyResult<Reader> {
        let precision =
            self.is_double.map(|is_double| if is_double { Precision::F64 } else { Precision::F32 });
        let options = ReadOptions::new().with_verification(self.verify);
        let options = self.field.into_iter().fold(options, ReadOptions::with_field);
        let options = self.dims.iter().fold(options, ReadOptions::with_extents);
        let options = precision.into_iter().fold(options, ReadOptions::with_precision);
        py.detach(|| Reader::open_with(&self.path, &options)).map_err(raised)
    }
}

#[derive(IntoPyObject)]
pub(crate) struct Contents<'py> {
    reals: Bound<'py, PyByteArray>,
    dims: Vec<usize>,
    entries: usize,
    is_complex: bool,
    is_double: bool,
    is_gauge: bool,
    format: String,
    checksum: String,
}

#[pyfunction]
pub(crate) fn read(py: Python<'_>, source: Source) -> PyResult<Contents<'_>> {
    let Device::Cpu(cpu) = devices::open(py, None).map_err(raised)? else {
        unreachable!("no GPU was named")
    };
    let reader = source.open(py)?;
    let (is_complex, is_double) = (reader.is_complex(), reader.precision() == Precision::F64);
    let (reals, checksum) = if is_double {
        site_major::<f64>(py, &reader, &cpu)
    } else {
        site_major::<f32>(py, &reader, &cpu)
    }?;
    Ok(Contents {
        reals,
        dims: reader.geometry().extents().into(),
        entries: reader.reals_per_site() >> u32::from(is_complex),
        is_complex,
        is_double,
        is_gauge: reader.is_gauge(),
        format: reader.format().to_string(),
        checksum: checksum.to_string(),
    })
}

fn site_major<'py, T: Real>(
    py: Python<'py>,
    reader: &Reader,
    cpu: &Cpu,
) -> PyResult<(Bound<'py, PyByteArray>, Checksum)> {
    let (field, checksum) =
        py.detach(|| reader.read_with_checksum::<Vec<T>, _>(cpu)).map_err(raised)?;
    let len = field.geometry().volume() * field.reals_per_site() * size_of::<T>();
    let reals = PyByteArray::new_with(py, len, |bytes| {
        // An empty array has no alignment.
        let reals = if len == 0 { &mut [] } else { bytemuck::cast_slice_mut(bytes) };
        py.detach(|| {
            ViewMut::<Vec<T>, _>::from_slice(cpu, field.shape(), Order::SiteMajor, reals)?
                .assign(&field)
        })
        .map_err(raised)
    })?;
    Ok((reals, checksum))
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

#[pyfunction]
pub(crate) fn measure(py: Python<'_>, source: Source, gpu: Option<usize>) -> PyResult<Measurement> {
    let (device, reader) = (devices::open(py, gpu).map_err(raised)?, source.open(py)?);
    if !reader.is_gauge() {
        let (path, sites, reals) =
            (source.path.display(), reader.geometry(), reader.reals_per_site());
        return Err(LatsumError::new_err(format!(
            "{path}: its {sites} sites have {reals} reals each, and are not those of an SU(3) configuration"
        )));
    }
    let work = || match (&device, reader.precision()) {
        (Device::Cpu(cpu), Precision::F32) => measure_in::<f32, _>(&reader, cpu),
        (Device::Cpu(cpu), _) => measure_in::<f64, _>(&reader, cpu),
        (Device::Cuda(gpu), Precision::F32) => measure_in::<f32, _>(&reader, gpu),
        (Device::Cuda(gpu), _) => measure_in::<f64, _>(&reader, gpu),
    };
    py.detach(|| devices::aside(work)).map_err(raised)
}

fn measure_in<T: Real, B: Backend>(reader: &Reader, backend: &B) -> latsum::Result<Measurement> {
    let (u, checksum): (Field<Links<T>, B>, _) = reader.read_with_checksum(backend)?;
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
