//! The LIME container: records, each with a type and a length. Its flags say nothing reliable.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::bad_header;
use crate::io::FileError;
use crate::io::error::quoted;
use crate::io::payload::ends_in_blanks;

pub(in crate::io) const MAGIC: [u8; 4] = 0x4567_89ab_u32.to_be_bytes();
pub(super) const HEADER_BYTES: usize = 144;

pub(super) const BEGINS_MESSAGE: u16 = 0x8000;
pub(super) const ENDS_MESSAGE: u16 = 0x4000;

const MAX_RECORDS: usize = 1 << 16;

/// Only records that are parsed are held to this.
pub(super) const MAX_TEXT_BYTES: u64 = 1 << 20;

pub(super) struct Record {
    /// In lower case.
    pub(super) kind: String,
    /// Where its content starts.
    pub(super) start: u64,
    pub(super) len: u64,
}

/// Lists the records, which must fill the file. The padding of the last may be missing, and white
/// space may follow it.
pub(super) fn list(file: &File) -> Result<Vec<Record>, FileError> {
    let (end, mut position, mut records) = (file.metadata()?.len(), 0, Vec::new());
    while position < end && !ends_in_blanks(file, position)? {
        if records.len() == MAX_RECORDS {
            return Err(bad_header(format!("there are more than {MAX_RECORDS} records")));
        }
        let record = Record::at(file, position, end)?;
        position = record.start + record.len.next_multiple_of(8);
        records.push(record);
    }
    Ok(records)
}

impl Record {
    fn at(file: &File, position: u64, end: u64) -> Result<Self, FileError> {
        let mut header = [0; HEADER_BYTES];
        let present = &mut header[..HEADER_BYTES.min((end - position) as usize)];
        file.read_exact_at(present, position)?;
        if !present.iter().zip(MAGIC).all(|(&found, magic)| found == magic) {
            let found = present[..present.len().min(16)].escape_ascii();
            return Err(bad_header(format!(
                "no record starts at byte {position}, but \"{found}\""
            )));
        }
        let start = position + HEADER_BYTES as u64;
        if start > end {
            return Err(bad_header(format!(
                "the file is cut short in the record at byte {position}"
            )));
        }
        let len = u64::from_be_bytes(header.as_chunks().0[1]);
        let name = header[16..].split(|&byte| byte == 0).next().unwrap_or_default();
        let kind = String::from_utf8_lossy(name).trim().to_ascii_lowercase();
        if len > end - start {
            let (kind, found) = (quoted(&kind), end - start);
            return Err(bad_header(format!(
                "the record {kind} has {len} bytes, but {found} follow: the file is cut short"
            )));
        }
        Ok(Self { kind, start, len })
    }

    pub(super) fn text(&self, file: &File) -> Result<String, FileError> {
        if self.len > MAX_TEXT_BYTES {
            let Self { kind, len, .. } = self;
            return Err(bad_header(format!(
                "{kind} has {len} bytes, and the limit is {MAX_TEXT_BYTES}"
            )));
        }
        let mut bytes = vec![0; self.len as usize];
        file.read_exact_at(&mut bytes, self.start)?;
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').into())
    }
}

/// What comes before the content of a record.
pub(super) fn header(kind: &str, flags: u16, len: usize) -> Vec<u8> {
    const VERSION: u16 = 1;
    let numbers = [&VERSION.to_be_bytes()[..], &flags.to_be_bytes(), &(len as u64).to_be_bytes()];
    let mut header = [&MAGIC, &numbers.concat()[..], kind.as_bytes()].concat();
    header.resize(HEADER_BYTES, 0);
    header
}

/// A whole record of text. QIO counts a final NUL in the length.
pub(super) fn of_text(kind: &str, flags: u16, text: &str) -> Vec<u8> {
    let mut record = [&header(kind, flags, text.len() + 1), text.as_bytes(), &[0]].concat();
    record.resize(record.len().next_multiple_of(8), 0);
    record
}
