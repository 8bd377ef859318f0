//! The text header of a NERSC file. Letter case, spacing and line ends do not matter.

use std::io::{BufRead, BufReader, Read};

use super::FileError;
use super::error::quoted;

const MAX_BYTES: u64 = 1 << 20;

pub(super) struct Header {
    entries: Vec<(String, String)>,
    /// Where the data starts.
    pub(super) bytes: u64,
}

pub(super) fn bad_header(problem: String) -> FileError {
    FileError::Header { format: "NERSC", problem }
}

pub(super) fn begins(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start).to_ascii_uppercase();
    text.trim_start_matches('\u{feff}').trim_start().starts_with("BEGIN_HEADER")
}

impl Header {
    pub(super) fn read(file: impl Read) -> Result<Self, FileError> {
        let mut text = BufReader::new(file.take(MAX_BYTES));
        let mut header = Self { entries: Vec::new(), bytes: 0 };
        loop {
            let mut line = Vec::new();
            if text.read_until(b'\n', &mut line)? == 0 {
                let seen = header.bytes;
                return Err(bad_header(format!("no END_HEADER line in the first {seen} bytes")));
            }
            header.bytes += line.len() as u64;
            let line = String::from_utf8_lossy(&line);
            if line.trim().eq_ignore_ascii_case("END_HEADER") {
                return Ok(header);
            }
            // A line that has lost its "=" is its own value, so a damaged key is not just absent.
            let line = line.trim();
            let key = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
            let (key, value) = line.split_once('=').unwrap_or((key.unwrap_or(line), line));
            header.entries.push((key.trim().to_ascii_uppercase(), value.trim().into()));
        }
    }

    /// The meaning of a key, if it has a value. `parse` gets the value in capitals.
    pub(super) fn optional<T: PartialEq>(
        &self,
        key: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, FileError> {
        let mut found = None;
        for (_, value) in self.entries.iter().filter(|(k, value)| k == key && !value.is_empty()) {
            let text = quoted(value);
            let meaning = parse(&value.to_ascii_uppercase())
                .ok_or_else(|| bad_header(format!("{key} is {text}, not {expected}")))?;
            match &found {
                Some((first, first_text)) if *first != meaning => {
                    return Err(bad_header(format!("{key} is both {first_text} and {text}")));
                }
                _ => found = Some((meaning, text)),
            }
        }
        Ok(found.map(|(meaning, _)| meaning))
    }

    pub(super) fn required<T: PartialEq>(
        &self,
        key: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<T, FileError> {
        self.optional(key, expected, parse)?.ok_or_else(|| bad_header(format!("{key} is missing")))
    }
}
