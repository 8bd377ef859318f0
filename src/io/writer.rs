//! What is asked of a file that is written, whatever its format.

use std::any::TypeId;
use std::path::Path;

use latsum_lattice::{Complex, FixedSite, Links, Real, Site};

use super::draft::Draft;
use super::error::quoted;
use super::gauge::{DIRECTIONS, check_colours, check_finite, colours_in};
use super::lime::LOGICAL_NAME;
use super::{FileError, Format, Reader, lime, nersc, npy};
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::field::{Lattice, UnitOf, View};
use crate::logbook;
use crate::qcd::Gauge;
use crate::ranks::Ranks;

/// The keys of a NERSC header that describe the data, without their numbers.
const OWN_KEYS: [&str; 8] = [
    "BEGIN_HEADER",
    "END_HEADER",
    "DATATYPE",
    "DIMENSION_",
    "FLOATING_POINT",
    "CHECKSUM",
    "PLAQUETTE",
    "LINK_TRACE",
];

/// Other codes add these, which are true of their own bytes alone.
const STALE_KEYS: [&str; 3] = ["SCIDAC_CHECKSUMA", "SCIDAC_CHECKSUMB", "STORAGE_FORMAT"];

/// Writes fields in their own precision. A file is replaced whole or not at all.
///
/// | Format | Takes |
/// |---|---|
/// | `Nersc`, `Ildg` | [`Links`] of SU(2) to SU(6) |
/// | `Scidac` | Any field that has some reals, also on a checkerboard or with a fifth dimension |
/// | `Npy` | Any field on a whole lattice, as [`write_npy`] does |
///
/// ```
/// # use latsum::{io::*, *};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("conf.250");
/// let u = Field::<Links<f64, 2>, _>::gaussian(&Cpu::new(), Geometry::new([4; 4])?, 1)?;
/// let writer = Writer::new(Format::Ildg).with_entries(&[("BETA", "2.3")]).with_replacing(false);
/// writer.write(&path, &u)?;
/// assert_eq!(Reader::open(&path)?.entry("BETA"), Some("2.3"));
/// assert!(writer.write(&path, &u).is_err());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Writer {
    format: Format,
    pub(super) entries: Vec<(String, String)>,
    pub(super) logical_name: String,
    replaces: bool,
    /// The shape, and whether the entries are complex, in place of what the field's type tells.
    array: Option<(Vec<usize>, bool)>,
}

impl Writer {
    /// It replaces old files, and adds nothing to their headers.
    pub fn new(format: Format) -> Self {
        Self {
            format,
            entries: Vec::new(),
            logical_name: String::new(),
            replaces: true,
            array: None,
        }
    }

    /// Adds lines to the header, which [`Reader::entry`] reads back. A `.npy` file has no room for them.
    ///
    /// A key is made of ASCII letters, digits, `_`, `.` and `-`, and a value is one line.
    pub fn with_entries(mut self, entries: &[(&str, &str)]) -> Self {
        self.entries.extend(entries.iter().map(|&(key, value)| (key.into(), value.into())));
        self
    }

    /// Adds those of a file, but for the ones that describe its data. It also gives the keys for which there is no room.
    pub fn with_entries_of(mut self, reader: &Reader) -> (Self, Vec<&str>) {
        let mut lost = Vec::new();
        let is_stale = |key: &str| STALE_KEYS.iter().any(|stale| stale.eq_ignore_ascii_case(key));
        for (key, value) in reader.entries().filter(|(key, _)| !is_own(key) && !is_stale(key)) {
            let entry = (key.into(), value.replace(char::is_control, " "));
            if self.format == Format::Ildg && key.eq_ignore_ascii_case(LOGICAL_NAME) {
                self.logical_name = entry.1;
            } else if self.check_entry(&entry).is_ok() {
                self.entries.push(entry);
            } else {
                lost.push(key);
            }
        }
        (self, lost)
    }

    /// The name under which a catalogue would know an ILDG file.
    pub fn with_logical_name(self, name: &str) -> Self {
        Self { logical_name: name.into(), ..self }
    }

    /// With `false`, it is an error if the file exists, even if it appears while the field is being written.
    pub fn with_replacing(self, replaces: bool) -> Self {
        Self { replaces, ..self }
    }

    /// Takes the field's reals as an array of this shape. Unless that is for a `.npy` file, it starts with the lattice.
    #[doc(hidden)]
    pub fn with_array(self, shape: Vec<usize>, is_complex: bool) -> Self {
        Self { array: Some((shape, is_complex)), ..self }
    }

    /// Under MPI it is collective, and each rank writes its own box.
    pub fn write<L: Lattice>(&self, path: impl AsRef<Path>, field: &L) -> Result<()> {
        let (shape, is_complex) = self.array.clone().unwrap_or_else(|| {
            let mut shape: Vec<_> = field.geometry().extents().iter().rev().copied().collect();
            shape.extend((!L::Site::FIXED).then_some(field.packing().site_len));
            shape.extend(<L::Site as Site>::Element::axes());
            (shape, TypeId::of::<UnitOf<L>>() == TypeId::of::<Complex<f64>>())
        });
        let job = Job {
            writer: self,
            path: path.as_ref(),
            ranks: field.backend().ranks(),
            shape,
            is_complex,
        };
        job.run(&View::of_reals(field))
    }

    fn check_entry(&self, (key, value): &(String, String)) -> Result<(), String> {
        if self.format == Format::Npy {
            Err(format!("a .npy file has no room for the key {}", quoted(key)))
        } else if key.is_empty()
            || !key.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        {
            Err(format!("the key {} is not made of ASCII letters, digits, _, . and -", quoted(key)))
        } else if is_own(key) {
            Err(format!("the key {} is latsum's to write", quoted(key)))
        } else if value.contains(char::is_control) {
            Err(format!(
                "the value {} has a line break or another control character",
                quoted(value)
            ))
        } else {
            Ok(())
        }
    }
}

fn is_own(key: &str) -> bool {
    OWN_KEYS.contains(&key.to_ascii_uppercase().trim_end_matches(char::is_numeric))
}

/// One file that is to be written.
pub(super) struct Job<'a> {
    pub(super) writer: &'a Writer,
    path: &'a Path,
    ranks: &'a Ranks,
    /// That of the field as an array.
    pub(super) shape: Vec<usize>,
    pub(super) is_complex: bool,
}

impl Job<'_> {
    fn run(&self, field: &impl Lattice) -> Result<()> {
        let (writer, _pause) = (self.writer, logbook::pause());
        writer
            .entries
            .iter()
            .try_for_each(|entry| writer.check_entry(entry))
            .map_err(|problem| self.refusal(problem))?;
        match writer.format {
            Format::Ildg => lime::write_ildg(self, field),
            other if !writer.logical_name.is_empty() => {
                Err(self.refusal(format!("the {other} format has no logical name")))
            }
            Format::Nersc => nersc::write(self, field),
            Format::Scidac => lime::write_scidac(self, field),
            Format::Npy => npy::write(self, field),
            other => Err(self.refusal(format!("latsum only reads the {other} format"))),
        }
    }

    pub(super) fn refusal(&self, problem: String) -> Error {
        FileError::Unwritable { problem }.at(self.path)
    }

    /// The N of the field, if it has the shape of links.
    pub(super) fn colours(&self) -> Option<usize> {
        colours_in(self.shape.get(DIRECTIONS..)?).filter(|_| self.is_complex)
    }

    /// Refuses any other field, and links that are not finite.
    pub(super) fn links<'f, L: Lattice>(&self, field: &'f L) -> Result<Gauge<'f, L::Backend>> {
        let u = Gauge::of(field)?;
        if self.colours().is_none() {
            return Err(self.refusal(format!(
                "the {} format holds links, and not an array of shape {:?}",
                self.writer.format, self.shape
            )));
        }
        check_colours(u.colours()).map_err(|cause| cause.at(self.path))?;
        check_finite(self.path, &u).map(|()| u)
    }

    /// The entries, as in a NERSC header.
    pub(super) fn lines(&self) -> String {
        self.writer.entries.iter().map(|(key, value)| format!("{key} = {value}\n")).collect()
    }

    /// `header` is all that this rank would write before the sites.
    pub(super) fn draft(&self, header: &[u8]) -> Result<Draft<'_>> {
        Draft::new(self.path, header, self.ranks, self.writer.replaces)
    }
}

/// Writes SU(3) links as a NERSC configuration, with further [entries](Writer::with_entries) in its header.
///
/// ```
/// # use latsum::{io::*, *};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("conf.250");
/// # let u = Field::<Links<f64>, _>::gaussian(&Cpu::new(), Geometry::new([4; 4])?, 1)?;
/// write_nersc(&path, &u, &[("SEQUENCE_NUMBER", "250")])?;
/// assert_eq!(Reader::open(&path)?.entry("SEQUENCE_NUMBER"), Some("250"));
/// # Ok::<(), Error>(())
/// ```
pub fn write_nersc<T: Real>(
    path: impl AsRef<Path>,
    u: &impl Lattice<Site = Links<T>>,
    entries: &[(&str, &str)],
) -> Result<()> {
    Writer::new(Format::Nersc).with_entries(entries).write(path, u)
}

/// Writes SU(3) links as an ILDG configuration. Its [logical name](Writer::with_logical_name) may be empty.
pub fn write_ildg<T: Real>(
    path: impl AsRef<Path>,
    u: &impl Lattice<Site = Links<T>>,
    logical_name: &str,
) -> Result<()> {
    Writer::new(Format::Ildg).with_logical_name(logical_name).write(path, u)
}

/// Writes a field on a whole lattice as a NumPy array, little-endian and in C order.
///
/// The shape is the extents with x last, and then the axes of the site object. So links make a
/// complex array of shape (T, Z, Y, X, 4, 3, 3). A struct of your own is one axis of reals.
pub fn write_npy<L: Lattice>(path: impl AsRef<Path>, field: &L) -> Result<()> {
    Writer::new(Format::Npy).write(path, field)
}
