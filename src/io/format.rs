//! Tells a file's format from its first bytes.

use std::fmt;
use std::fs::File;
use std::io::Read;

use super::contents::Contents;
use super::{FileError, ReadOptions, hirep, lime, milc, nersc, npy, openqcd};

/// A format that latsum reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// A gauge configuration under a NERSC text header.
    Nersc,
    /// A gauge configuration in an `ildg-binary-data` record of a LIME file.
    Ildg,
    /// Any other field in a LIME file.
    Scidac,
    /// A gauge configuration in MILC's version 5 format.
    Milc,
    /// A gauge configuration or a spinor field that openQCD has exported.
    OpenQcd,
    /// A NumPy array.
    Npy,
    /// A gauge configuration of HiRep.
    HiRep,
}

/// Writes `nersc`, `ildg`, `scidac`, `milc`, `openqcd`, `npy` or `hirep`.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nersc => "nersc",
            Self::Ildg => "ildg",
            Self::Scidac => "scidac",
            Self::Milc => "milc",
            Self::OpenQcd => "openqcd",
            Self::Npy => "npy",
            Self::HiRep => "hirep",
        })
    }
}

/// Files that users are likely to try, by their first bytes.
const NEAR_MISSES: [(&[u8], &str); 10] = [
    (b"\x1f\x8b", "it is compressed with gzip, so unpack it first"),
    (b"BZh", "it is compressed with bzip2, so unpack it first"),
    (b"\xfd7zXZ", "it is compressed with xz, so unpack it first"),
    (b"\x28\xb5\x2f\xfd", "it is compressed with zstd, so unpack it first"),
    (b"PK\x03\x04", "it is a zip or .npz archive, so unpack it first"),
    (b"\x89HDF", "it is an HDF5 file"),
    (b"\0\0\xe7\xda", "it is in another MILC format than version 5"),
    (b"\xda\xe7\0\0", "it is in another MILC format than version 5"),
    (b"\xff\xfeB\0", "it was saved as UTF-16 text"),
    (b"version https://git-lfs", "it is a Git LFS pointer, so fetch the file first"),
];

/// Reads the header of a file that is at its start.
pub(super) fn recognise(file: &File, options: &ReadOptions) -> Result<Contents, FileError> {
    let mut start = Vec::new();
    file.take(256).read_to_end(&mut start)?;
    if start.starts_with(npy::MAGIC) {
        npy::open(file, options)
    } else if start.starts_with(&lime::MAGIC) {
        lime::open(file, options)
    } else if nersc::begins(&start) {
        nersc::open(file, options)
    } else if let Some(order) = milc::byte_order(&start) {
        milc::open(file, &start, order)
    } else if let Some((_, kind)) = NEAR_MISSES.iter().find(|(magic, _)| start.starts_with(magic)) {
        Err(FileError::UnknownFormat { found: kind.to_string() })
    } else if let Some(header) = openqcd::Header::of(&start) {
        header.open(file)
    } else if let Some(header) = hirep::Header::of(&start) {
        header.open(file)
    } else if start.is_empty() {
        Err(FileError::UnknownFormat { found: "it is empty".into() })
    } else {
        let found = format!("it starts with \"{}\"", start[..start.len().min(16)].escape_ascii());
        Err(FileError::UnknownFormat { found })
    }
}
