//! The named values of a header. Letter case and surrounding space do not matter.

use std::num::NonZero;

use super::FileError;
use super::error::quoted;

#[derive(Debug, Default)]
pub(super) struct Entries {
    format: &'static str,
    /// What a message puts before a key.
    prefix: String,
    pairs: Vec<(String, String)>,
}

impl Entries {
    /// `part` names the part of the header, if it has several.
    pub(super) fn new(format: &'static str, part: &str, pairs: Vec<(String, String)>) -> Self {
        let prefix = if part.is_empty() { part.into() } else { format!("{part}: ") };
        Self { format, prefix, pairs }
    }

    /// Takes lines of `key = value`.
    pub(super) fn of_lines(format: &'static str, part: &str, text: &str) -> Self {
        let pairs = text.lines().map(|line| {
            // A line that has lost its "=" is its own value, so a damaged key is not just absent.
            let line = line.trim();
            let key = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
            let (key, value) = line.split_once('=').unwrap_or((key.unwrap_or(line), line));
            (key.trim().into(), value.into())
        });
        Self::new(format, part, pairs.collect())
    }

    /// The keys and their values, empty ones left out.
    pub(super) fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        let trimmed = self.pairs.iter().map(|(key, value)| (key.as_str(), value.trim()));
        trimmed.filter(|(_, value)| !value.is_empty())
    }

    /// Those of one key.
    pub(super) fn values<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a str> {
        self.all().filter(move |(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    /// The meaning of a key, if it has a value. `parse` gets the value in capitals.
    pub(super) fn optional<T: PartialEq>(
        &self,
        key: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, FileError> {
        let mut found = None;
        for value in self.values(key) {
            let text = quoted(value);
            let meaning = parse(&value.to_ascii_uppercase())
                .ok_or_else(|| self.fault(format!("{key} is {text}, not {expected}")))?;
            match &found {
                Some((first, first_text)) if *first != meaning => {
                    return Err(self.fault(format!("{key} is both {first_text} and {text}")));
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
        self.optional(key, expected, parse)?.ok_or_else(|| self.fault(format!("{key} is missing")))
    }

    pub(super) fn count(&self, key: &str) -> Result<usize, FileError> {
        self.required(key, "a positive integer", parse_count)
    }

    pub(super) fn number(&self, key: &str) -> Result<Option<f64>, FileError> {
        // Fortran writes the exponent of a double after a D.
        self.optional(key, "a number", |value| value.replace('D', "E").parse().ok())
    }

    /// A checksum, with or without `0x` and leading zeros.
    pub(super) fn word(&self, key: &str) -> Result<Option<u32>, FileError> {
        let parse = |value: &str| u32::from_str_radix(value.trim_start_matches("0X"), 16).ok();
        self.optional(key, "a 32-bit hexadecimal number", parse)
    }

    pub(super) fn fault(&self, problem: String) -> FileError {
        FileError::Header { kind: self.format, problem: self.prefix.clone() + &problem }
    }
}

pub(super) fn parse_count(value: &str) -> Option<usize> {
    value.parse().ok().map(NonZero::get)
}
