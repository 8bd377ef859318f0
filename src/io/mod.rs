//! Reads fields from files: NERSC gauge configurations and NumPy `.npy` arrays.
//!
//! ```no_run
//! use latsum::io::Reader;
//! use latsum::{Cpu, Field, Lattice, Links};
//!
//! let links: Field<Links<f64>, _> = Reader::open("ckpoint_lat.1000")?.read(&Cpu::new())?;
//! println!("{}", links.norm2()?);
//! # Ok::<(), latsum::Error>(())
//! ```

mod error;
mod nersc;
mod nersc_header;
mod npy;
mod payload;
mod scatter;

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

pub use error::FileError;

use self::nersc::Nersc;
use self::npy::Npy;
use self::payload::Payload;
use crate::cpu::with_default_float_mode;
use crate::{Backend, Error, Field, FixedSite, Lanes, Precision, Result, Shape, Site};

/// A file whose header has been read, and found to agree with the file's length.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    payload: Payload,
    format: Format,
    site_axes: usize,
    lanes: Lanes,
}

#[derive(Debug)]
enum Format {
    Nersc(Nersc),
    Npy(Npy),
}

impl Reader {
    /// Opens a file, and recognises its format by its content.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_path_buf();
        match open(&path) {
            Ok((format, payload)) => {
                Ok(Self { path, payload, format, site_axes: 0, lanes: Lanes::Auto })
            }
            Err(cause) => Err(Error::File { path, cause }),
        }
    }

    /// Takes an array's last `axes` axes as the site object; the axis before them is x. The
    /// default is 0, and a gauge configuration allows no other.
    #[must_use]
    pub fn with_site_axes(self, axes: usize) -> Self {
        Self { site_axes: axes, ..self }
    }

    /// Chooses the lanes of the field.
    #[must_use]
    pub fn with_lanes(self, lanes: Lanes) -> Self {
        Self { lanes, ..self }
    }

    /// `"nersc"` or `"npy"`.
    pub fn format(&self) -> &'static str {
        match self.format {
            Format::Nersc(_) => "nersc",
            Format::Npy(_) => "npy",
        }
    }

    /// The precision of the numbers in the file.
    pub fn precision(&self) -> Precision {
        self.payload.precision
    }

    /// Whether the numbers in the file are complex.
    pub fn is_complex(&self) -> bool {
        match &self.format {
            Format::Nersc(_) => true,
            Format::Npy(npy) => npy.is_complex,
        }
    }

    /// Whether the file has a checksum. If so, [`read`](Self::read) verifies it.
    pub fn has_checksum(&self) -> bool {
        matches!(&self.format, Format::Nersc(nersc) if nersc.has_checksum())
    }

    /// Reads the field, rounding to the precision of `S` if that is narrower than the file's.
    ///
    /// A site of the file must have as many reals as `S`, or a whole number of elements if `S` is
    /// a `Vec`. A gauge site has 72, as [`Links`](crate::Links) does.
    pub fn read<S: Site, B: Backend>(mut self, backend: &B) -> Result<Field<S, B>> {
        let in_file = |cause| Error::File { path: self.path.clone(), cause };
        let (geometry, reals) = match &self.format {
            Format::Nersc(nersc) => nersc.sites(self.site_axes),
            Format::Npy(npy) => npy.sites(self.site_axes),
        }
        .map_err(in_file)?;
        let site_len = site_len::<S>(reals).map_err(in_file)?;

        let shape = Shape::from(geometry).with_lanes(self.lanes).with_site_len(site_len);
        Field::packed_on_host(backend, shape, |packing, packed| {
            with_default_float_mode(|| match &self.format {
                Format::Nersc(nersc) => nersc.read(&mut self.payload, packing, packed),
                Format::Npy(npy) => npy.read(&mut self.payload, packing, packed),
            })
            .map_err(in_file)
        })
    }
}

fn open(path: &Path) -> Result<(Format, Payload), FileError> {
    // Opening a pipe could block, and its length could not be checked.
    if !fs::metadata(path)?.is_file() {
        return Err(FileError::NotAFile);
    }
    let mut file = File::open(path)?;
    let mut start = Vec::new();
    file.by_ref().take(256).read_to_end(&mut start)?;
    file.rewind()?;
    if start.starts_with(npy::MAGIC) {
        Npy::open(file).map(|(npy, payload)| (Format::Npy(npy), payload))
    } else if nersc_header::begins(&start) {
        Nersc::open(file).map(|(nersc, payload)| (Format::Nersc(nersc), payload))
    } else {
        Err(FileError::unknown_format(&start))
    }
}

/// How many elements of `S` make a site of this many reals.
fn site_len<S: Site>(reals: usize) -> Result<usize, FileError> {
    let element = S::Element::REALS;
    let len = if S::FIXED { 1 } else { reals / element.max(1) };
    if len * element == reals {
        return Ok(len);
    }
    Err(FileError::SiteType { reals, site_type: std::any::type_name::<S>() })
}
