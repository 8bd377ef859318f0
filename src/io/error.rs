use std::path::Path;

use latsum_lattice::Geometry;

use super::axes::KNOWN_ORDERS;
use super::gauge::COLOURS;
use super::{Axes, Format};
use crate::error::Error;

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant's fields")]
pub enum FileError {
    /// The system could not open, read or write it.
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// It is a folder, a pipe or a device.
    #[error("not a regular file")]
    #[non_exhaustive]
    NotAFile,

    /// It is in no format that latsum reads.
    #[error("not a NERSC, ILDG, SciDAC, MILC, openQCD, HiRep or .npy file: {found}")]
    #[non_exhaustive]
    UnknownFormat { found: String },

    /// Its header is damaged, or describes something that latsum does not read.
    #[error("{kind} header: {problem}")]
    #[non_exhaustive]
    Header { kind: &'static str, problem: String },

    /// It is shorter or longer than its header says.
    #[error(
        "the header describes {expected} bytes of data, but {found} follow it{}{}",
        match u128::from(*found).checked_sub(*expected) {
            None => ": the file is cut short",
            Some(excess) if excess <= expected / 64 => ": was it saved or copied as text?",
            Some(_) => "",
        },
        guess.map_or(String::new(), |guess| format!(" (it was taken for {guess})"))
    )]
    #[non_exhaustive]
    Length { expected: u128, found: u64, guess: Option<&'static str> },

    /// Its data is damaged.
    #[error("the header's checksum is {stated}, but the data's is {computed}")]
    #[non_exhaustive]
    Checksum { stated: String, computed: String },

    /// Its field does not have the plaquette, the link trace or the norm that its header states.
    #[error(
        "the header's {quantity} is {stated:?}, but the data's is {computed:?}{}",
        match (format, *quantity) {
            (Format::OpenQcd, "plaquette") => {
                " (it is damaged, or has SF boundaries whose field it does not hold, or is from \
                 DDalphaAMG, which is not supported)"
            }
            (Format::HiRep, _) => " (it is damaged, or its plaquettes have weights, as with SF boundaries or an anisotropy)",
            _ => "",
        }
    )]
    #[non_exhaustive]
    Disagreement { format: Format, quantity: &'static str, stated: f64, computed: f64 },

    /// It needs [`with_extents`](super::ReadOptions::with_extents) or
    /// [`with_precision`](super::ReadOptions::with_precision).
    #[error("the file does not state its {missing}")]
    #[non_exhaustive]
    Undescribed { missing: &'static str },

    /// It needs [`with_field`](super::ReadOptions::with_field), or lacks the field that was chosen.
    #[error(
        "the file holds {fields} {}, numbered from 0, and {}",
        if *fields == 1 { "field" } else { "fields" },
        chosen.map_or("none was chosen".into(), |field| format!("has no field {field}"))
    )]
    #[non_exhaustive]
    FieldChoice { fields: usize, chosen: Option<usize> },

    /// A gauge link holds an infinity or a NaN.
    #[error("the link in direction {direction} at the site {coordinates:?} is not finite")]
    #[non_exhaustive]
    NonFiniteLink { coordinates: Vec<usize>, direction: usize },

    /// The site axes leave no lattice. The shape is empty if the file is not an array.
    #[error("{axes} site axes do not fit {problem}")]
    #[non_exhaustive]
    SiteAxes { axes: usize, shape: Vec<usize>, problem: String },

    /// The axes that were named are not those of the array.
    #[error("the axes {axes} do not fit the shape {shape:?}: {problem}")]
    #[non_exhaustive]
    Axes { axes: Axes, shape: Vec<usize>, problem: String },

    /// It is an array, and needs [`with_axes`](super::ReadOptions::with_axes) to be taken for links.
    #[error("an array does not say what its axes are: of links, {KNOWN_ORDERS}")]
    #[non_exhaustive]
    UnnamedAxes,

    /// The extents that were given would fit it too, but its header has others.
    #[error("its header gives the extents {stated:?}, and not {given:?}")]
    #[non_exhaustive]
    Extents { stated: Vec<usize>, given: Vec<usize> },

    /// It holds another field than links.
    #[error(
        "its {geometry} sites have {reals} reals each, and are not those of a gauge configuration"
    )]
    #[non_exhaustive]
    NotLinks { geometry: Box<Geometry>, reals: usize },

    /// Its links are of a group that is past the limit.
    #[error("the links are of SU({colours}), and the limit is SU({}) to SU({})", COLOURS.start(), COLOURS.end())]
    #[non_exhaustive]
    Group { colours: usize },

    /// It was not to be [replaced](super::Writer::with_replacing).
    #[error("the file exists")]
    #[non_exhaustive]
    Exists,

    /// Its sites are not of the type that was asked for.
    #[error("its sites have {reals} reals, which do not make a `{site_type}`")]
    #[non_exhaustive]
    SiteType { reals: usize, site_type: &'static str },

    /// What was to be written does not fit the format.
    #[error("cannot be written: {problem}")]
    #[non_exhaustive]
    Unwritable { problem: String },
}

impl FileError {
    pub(super) fn at(self, path: &Path) -> Error {
        Error::File { path: path.into(), cause: self }
    }
}

/// A path as text. Bytes that are not UTF-8 become `\xE9` and so on, and no two paths print alike.
pub fn path_text(path: &Path) -> String {
    match path.to_str() {
        Some(text) if !text.contains("\\x") => text.into(),
        _ => (path.as_os_str().as_encoded_bytes().utf8_chunks())
            .flat_map(|chunk| {
                let invalid = chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}"));
                [chunk.valid().replace('\\', "\\\\")].into_iter().chain(invalid)
            })
            .collect(),
    }
}

/// The start of a file's own text, quoted and safe to print.
pub(super) fn quoted(text: &str) -> String {
    const SHOWN: usize = 80;
    let shown: String = text.chars().take(SHOWN).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "…" } else { "" })
}
