//! What tmLQCD and Grid note of a configuration's chain, under the keys of a NERSC header.

use crate::io::entries::Entries;

/// The words in tmLQCD's free text, each with its key.
const IN_XLF_INFO: [(&str, &str); 6] = [
    ("plaquette", "PLAQUETTE"),
    ("trajectory nr", "SEQUENCE_NUMBER"),
    ("beta", "BETA"),
    ("kappa", "KAPPA"),
    ("mu", "MU"),
    ("c2_rec", "C2_REC"),
];

const IN_GRID_FORMAT: [&str; 3] = ["SEQUENCE_NUMBER", "ENSEMBLE_ID", "ENSEMBLE_LABEL"];

pub(super) fn entries(xlf_info: &str, grid: &Entries) -> Entries {
    let text = xlf_info.to_ascii_lowercase();
    let noted =
        IN_XLF_INFO.iter().filter_map(|(word, key)| Some((*key, value_after(&text, word)?)));
    let recorded = IN_GRID_FORMAT.iter().filter_map(|key| Some((*key, grid.values(key).next()?)));
    let pairs = noted.chain(recorded).map(|(key, value)| (key.into(), value.into()));
    Entries::new("LIME", "xlf-info", pairs.collect())
}

/// Finds `word = value`.
fn value_after<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    text.split(word).skip(1).find_map(|rest| {
        let value = rest.trim_start().strip_prefix('=')?;
        value.split([' ', '\t', '\r', '\n', ',']).find(|word| !word.is_empty())
    })
}
