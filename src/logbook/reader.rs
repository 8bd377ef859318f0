//! Reads a log, a line at a time.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::line::{Call, Line, MAGIC, heading};
use super::{Detail, LogError};
use crate::error::Result;

/// Room for a call with a million operands.
const MOST_LINE_BYTES: usize = 64 << 20;
const MOST_HEADING_BYTES: usize = 80;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub(super) struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    pub(super) detail: Detail,
    /// The last that has begun.
    pub(super) step: Option<String>,
    /// How many of each have been read.
    lines: u64,
    calls: u64,
}

/// The file after its first line, and that line.
fn start(path: &Path) -> io::Result<(BufReader<File>, String)> {
    // Opening a pipe could block.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let (mut file, mut line) = (BufReader::new(File::open(path)?), Vec::new());
    file.by_ref().take(MOST_HEADING_BYTES as u64).read_until(b'\n', &mut line)?;
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line);
    Ok((file, String::from_utf8_lossy(line.trim_ascii()).into()))
}

pub(super) fn is_log(path: &Path) -> bool {
    start(path).is_ok_and(|(_, line)| line.replace(['\0', '\u{fffd}'], "").starts_with(MAGIC))
}

impl Reader {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Self::new(path).map_err(|cause| cause.at(path))
    }

    pub(super) fn new(path: &Path) -> Result<Self, LogError> {
        let (file, line) = start(path)?;
        let known = [Detail::Results, Detail::Operands].into_iter().find(|&d| heading(d) == line);
        let detail = known.ok_or_else(|| {
            let problem = if line.starts_with(MAGIC) {
                format!("is {line:?}, and this release reads only logs of version 1")
            } else if is_log(path) {
                "was saved as UTF-16, and a log is UTF-8".into()
            } else {
                format!("is {line:?}, and not the heading of a latsum log")
            };
            LogError::Damaged { line: 1, problem }
        })?;
        Ok(Self { path: path.into(), file, detail, step: None, lines: 1, calls: 0 })
    }

    /// The next call; or without operands, the next that has results.
    pub(super) fn next_with(&mut self, has_operands: bool) -> Result<Option<Call>> {
        loop {
            match self.next().map_err(|cause| cause.at(&self.path))? {
                call if has_operands => return Ok(call),
                Some(call) if call.results.is_empty() => {}
                call => return Ok(call.map(|call| Call { operands: Vec::new(), ..call })),
            }
        }
    }

    pub(super) fn next(&mut self) -> Result<Option<Call>, LogError> {
        let mut bytes = Vec::new();
        loop {
            bytes.clear();
            self.lines += 1;
            let len =
                self.file.by_ref().take(MOST_LINE_BYTES as u64).read_until(b'\n', &mut bytes)?;
            let damaged = |problem: String| Err(LogError::Damaged { line: self.lines, problem });
            match Line::parse(bytes.trim_ascii()) {
                Ok(Line::Step(name)) => self.step = Some(name),
                Ok(Line::Call(call)) if call.number == self.calls + 1 => {
                    self.calls += 1;
                    return Ok(Some(call));
                }
                Ok(Line::Call(Call { number, .. })) => {
                    return damaged(format!("has call {number}, where {} is due", self.calls + 1));
                }
                Err(_) if len == MOST_LINE_BYTES => {
                    return damaged(format!("is longer than {MOST_LINE_BYTES} bytes"));
                }
                // A job that is killed may leave half a line.
                Err(_) if !bytes.ends_with(b"\n") => return Ok(None),
                Err(_) if bytes.trim_ascii().is_empty() => {}
                Err(problem) => return damaged(problem.into()),
            }
        }
    }
}
