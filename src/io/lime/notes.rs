//! What tmLQCD, Grid and latsum note of a field, under the keys of a NERSC header.

use latsum_lattice::Parity;
use quick_xml::escape::{partial_escape, unescape};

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

/// The key of an ILDG file's logical name.
pub(in crate::io) const LOGICAL_NAME: &str = "ILDG_LFN";

/// What latsum keeps in the record that SciDAC leaves to the user. `docs/formats.md` defines it.
#[derive(Default)]
pub(super) struct Own {
    pub(super) parity: Option<Parity>,
    pub(super) x_direction: Option<usize>,
    /// Each is `key = value`.
    pub(super) lines: String,
}

impl Own {
    const ROOT: &str = "<latsum><version>1</version>";

    pub(super) fn to_xml(&self) -> String {
        let element = |name, value: Option<String>| {
            value.map_or(String::new(), |value| format!("<{name}>{value}</{name}>"))
        };
        let elements = element("parity", self.parity.map(|parity| (parity as usize).to_string()))
            + &element("x_direction", self.x_direction.map(|direction| direction.to_string()))
            + &element(
                "entries",
                (!self.lines.is_empty()).then(|| partial_escape(&self.lines).into()),
            );
        if elements.is_empty() {
            "<info>Written by latsum</info>".into()
        } else {
            format!("{}{elements}</latsum>", Self::ROOT)
        }
    }

    /// The record of any other code says nothing.
    pub(super) fn of_xml(record: &str) -> Self {
        let own = record.split_once(Self::ROOT).map_or("", |(_, own)| own);
        let value = |name| Some(own.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
        let bit = |name| ["0", "1"].iter().position(|&digit| value(name) == Some(digit));
        Self {
            parity: bit("parity").map(|bit| [Parity::Even, Parity::Odd][bit]),
            x_direction: bit("x_direction"),
            lines: value("entries")
                .map(|lines| unescape(lines).unwrap_or(lines.into()).into())
                .unwrap_or_default(),
        }
    }
}

pub(super) fn entries(own: &Own, logical_name: &str, xlf_info: &str, grid: &Entries) -> Entries {
    let own = Entries::of_lines("LIME", "", &own.lines);
    let text = xlf_info.to_ascii_lowercase();
    let noted =
        IN_XLF_INFO.iter().filter_map(|(word, key)| Some((*key, value_after(&text, word)?)));
    let recorded = IN_GRID_FORMAT.iter().filter_map(|key| Some((*key, grid.values(key).next()?)));
    let all = own.all().chain(noted).chain(recorded).chain([(LOGICAL_NAME, logical_name)]);
    let pairs = all.map(|(key, value)| (key.into(), value.into()));
    Entries::new("LIME", "xlf-info", pairs.collect())
}

/// Finds `word = value`.
fn value_after<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    text.split(word).skip(1).find_map(|rest| {
        let value = rest.trim_start().strip_prefix('=')?;
        value.split([' ', '\t', '\r', '\n', ',']).find(|word| !word.is_empty())
    })
}
