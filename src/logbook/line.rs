//! The text of a log, which `docs/formats.md` defines. Every later release must read it.

use std::fmt::Write;

use super::Detail;
use crate::base::Fingerprint;

pub(super) const MAGIC: &str = "latsum log ";
const STEP: &str = "step ";

/// Longer names are cut.
const MOST_NAME_CHARS: usize = 200;

/// The first line, without its end.
pub(super) fn heading(detail: Detail) -> String {
    let content = if detail == Detail::Operands { "results and operands" } else { "results" };
    format!("{MAGIC}1: {content}")
}

/// One call.
#[derive(Default)]
pub(super) struct Call {
    /// From 1.
    pub(super) number: u64,
    pub(super) operation: String,
    pub(super) operands: Vec<(String, Fingerprint)>,
    /// Each has a space before it. Equal results have equal text.
    pub(super) results: String,
}

pub(super) enum Line {
    Call(Call),
    /// The name, quoted.
    Step(String),
}

/// A name as one word.
pub(super) fn word(name: &str) -> String {
    let kept = |c: char| if c.is_alphanumeric() || "[]".contains(c) { c } else { '_' };
    let word: String = name.chars().take(MOST_NAME_CHARS).map(kept).collect();
    if word.is_empty() { "_".into() } else { word }
}

/// Any text within one line.
pub(super) fn quoted(name: &str) -> String {
    format!("{:?}", name.chars().take(MOST_NAME_CHARS).collect::<String>())
}

impl Line {
    /// With its checksum and its end.
    pub(super) fn text(&self) -> String {
        let mut text = String::with_capacity(128);
        match self {
            Self::Step(name) => text.extend([STEP, name]),
            Self::Call(Call { number, operation, operands, results }) => {
                _ = write!(text, "{number} {operation}");
                operands.iter().for_each(|(name, own)| _ = write!(text, " {name}={own}"));
                text.extend([if results.is_empty() { "" } else { " =" }, results]);
            }
        }
        let checksum = crc32fast::hash(text.as_bytes());
        _ = writeln!(text, " #{checksum:08x}");
        text
    }

    /// An error tells what is wrong with the line.
    pub(super) fn parse(line: &[u8]) -> Result<Self, &'static str> {
        let line = str::from_utf8(line).map_err(|_| "is not text")?;
        let (text, stated) = line.rsplit_once(" #").ok_or("has no checksum")?;
        if u32::from_str_radix(stated, 16) != Ok(crc32fast::hash(text.as_bytes())) {
            return Err("does not agree with its checksum");
        }
        let entry = match text.strip_prefix(STEP) {
            _ if text.contains(char::is_control) => None,
            Some(name) => Some(Self::Step(name.into())),
            None => Call::parse(text).map(Self::Call),
        };
        entry.ok_or("is neither a call nor a step")
    }
}

impl Call {
    fn parse(text: &str) -> Option<Self> {
        let (head, results) = text.split_once(" =").unwrap_or((text, ""));
        let mut words = head.split(' ');
        let (number, operation) = (words.next()?.parse().ok()?, words.next()?.into());
        let operand = |word: &str| {
            let (name, fingerprint) = word.split_once('=')?;
            Some((name.into(), fingerprint.parse().ok()?))
        };
        let operands = words.map(operand).collect::<Option<_>>()?;
        Some(Self { number, operation, operands, results: results.into() })
    }
}
