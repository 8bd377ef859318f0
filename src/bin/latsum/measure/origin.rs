//! What a file's header and name tell of the chain that it is from.

use std::fs;
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use latsum::io::{Reader, path_text};

/// What sets an ensemble apart besides its lattice and group: a name in the output, on which programs rely,
/// and the keys of headers that may have it.
pub(super) const PARAMETERS: [(&str, &[&str]); 8] = [
    ("beta", &["BETA", "gauge.beta11"]),
    ("kappa", &["KAPPA"]),
    ("mu", &["MU"]),
    ("c2_rec", &["C2_REC"]),
    ("mass1", &["quark.mass1"]),
    ("mass2", &["quark.mass2"]),
    ("ensemble_id", &["ENSEMBLE_ID"]),
    ("ensemble_label", &["ENSEMBLE_LABEL"]),
];

#[derive(Clone, PartialEq, PartialOrd, derive_more::Display)]
pub(super) enum Parameter {
    /// It is finite, and 6.0 is the same as 6.000000.
    #[display("{_0:?}")]
    Number(f64),
    Text(String),
}

#[derive(Clone, PartialEq, PartialOrd)]
pub(super) struct Ensemble {
    pub(super) dims: Vec<usize>,
    pub(super) colours: usize,
    pub(super) parameters: [Option<Parameter>; PARAMETERS.len()],
}

pub(super) struct Origin {
    pub(super) ensemble: Ensemble,
    pub(super) seed: Option<String>,
    pub(super) trajectory: Option<u128>,
    pub(super) is_warm_up: bool,
    /// The device and the inode, which all names of one file share.
    pub(super) identity: (u64, u64),
    pub(super) is_link: bool,
    /// It is absolute, so it does not depend on how the folder was spelt.
    pub(super) path: String,
    /// Where the path has digits, from its end backwards.
    numbers: Vec<Range<usize>>,
}

impl Origin {
    pub(super) fn of(path: &Path, reader: &Reader) -> io::Result<Self> {
        let parameters = PARAMETERS.map(|(name, keys)| {
            let text = keys.iter().find_map(|key| reader.entry(key))?;
            let number =
                text.parse().ok().filter(|x: &f64| x.is_finite() && !name.starts_with("ensemble"));
            Some(number.map_or_else(|| Parameter::Text(text.into()), Parameter::Number))
        });
        let count = |key| reader.entry(key)?.parse::<u128>().ok();
        let (trajectory, metadata) = (count("SEQUENCE_NUMBER"), fs::metadata(path)?);
        // The name itself stays, as a link may have a number that its target lacks.
        let folder = fs::canonicalize(Path::new(".").join(path).with_file_name("."))?;
        let whole = path_text(&folder.join(path.file_name().unwrap_or_default()));
        Ok(Self {
            ensemble: Ensemble {
                dims: reader.extents().into(),
                colours: reader.colours().unwrap_or(0),
                parameters,
            },
            seed: reader.entry("HMC_SEED").map(String::from),
            trajectory,
            is_warm_up: trajectory.zip(count("HMC_WARMUP")).is_some_and(|(own, last)| own <= last),
            identity: (metadata.dev(), metadata.ino()),
            is_link: path.is_symlink(),
            numbers: runs_of_digits(&whole),
            path: whole,
        })
    }

    /// How many numbers the path has, and how many of those are in the file's own name.
    pub(super) fn number_counts(&self) -> (usize, usize) {
        let name = self.path.rfind('/').unwrap_or(0);
        (self.numbers.len(), self.numbers.iter().filter(|digits| digits.start > name).count())
    }

    /// One of the numbers in the path, counted from the end.
    pub(super) fn number(&self, place: usize) -> Option<u128> {
        self.path[self.numbers.get(place)?.clone()].parse().ok()
    }

    /// The path without that number.
    pub(super) fn path_without(&self, place: Option<usize>) -> String {
        let mut rest = self.path.clone();
        if let Some(digits) = place.and_then(|place| self.numbers.get(place)) {
            rest.replace_range(digits.clone(), "");
        }
        rest
    }
}

fn runs_of_digits(text: &str) -> Vec<Range<usize>> {
    let (mut runs, mut end) = (Vec::new(), text.len());
    for run in text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).rev() {
        runs.extend(run[0].is_ascii_digit().then_some(end - run.len()..end));
        end -= run.len();
    }
    runs
}
