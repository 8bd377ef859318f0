/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant's fields")]
pub enum FileError {
    /// The system could not open or read it.
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// It is a folder, a pipe or a device.
    #[error("not a regular file")]
    NotAFile,

    /// It is in no format that latsum reads.
    #[error("neither a NERSC configuration nor a .npy array: {found}")]
    #[non_exhaustive]
    UnknownFormat { found: String },

    /// Its header is damaged, or describes something that latsum does not read.
    #[error("{format} header: {problem}")]
    #[non_exhaustive]
    Header { format: &'static str, problem: String },

    /// It is shorter or longer than its header says.
    #[error(
        "the header describes {expected} bytes of data, but {found} follow it{}",
        if u128::from(*found) < *expected { ": the file is cut short" } else { "" }
    )]
    #[non_exhaustive]
    Length { expected: u128, found: u64 },

    /// Its data is damaged.
    #[error("the header's checksum is {stated:08x}, but the data's is {computed:08x}")]
    #[non_exhaustive]
    Checksum { stated: u32, computed: u32 },

    /// A gauge link holds an infinity or a NaN.
    #[error("the link in direction {direction} at the site {coordinates:?} is not finite")]
    #[non_exhaustive]
    NonFiniteLink { coordinates: Vec<usize>, direction: usize },

    /// The site axes leave no lattice.
    #[error("{axes} site axes do not fit {problem}")]
    #[non_exhaustive]
    SiteAxes { axes: usize, problem: String },

    /// Its sites are not of the type that was asked for.
    #[error("its sites have {reals} reals, which do not make a `{site_type}`")]
    #[non_exhaustive]
    SiteType { reals: usize, site_type: &'static str },
}

/// Files that users are likely to try, by their first bytes.
const NEAR_MISSES: [(&[u8], &str); 4] = [
    (b"\x1f\x8b", "it is compressed with gzip, so unpack it first"),
    (b"PK\x03\x04", "it is a zip or .npz archive, so unpack it first"),
    (b"\x45\x67\x89\xab", "it is a LIME (ILDG or SciDAC) file"),
    (b"\x89HDF", "it is an HDF5 file"),
];

impl FileError {
    pub(super) fn unknown_format(start: &[u8]) -> Self {
        let found = match NEAR_MISSES.iter().find(|(magic, _)| start.starts_with(magic)) {
            Some((_, kind)) => kind.to_string(),
            None if start.is_empty() => "it is empty".into(),
            None => format!("it starts with \"{}\"", start[..start.len().min(16)].escape_ascii()),
        };
        Self::UnknownFormat { found }
    }
}

/// The start of a file's own text, quoted and safe to print.
pub(super) fn quoted(text: &str) -> String {
    const SHOWN: usize = 80;
    let shown: String = text.chars().take(SHOWN).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "…" } else { "" })
}
