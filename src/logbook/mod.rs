//! Records the results of a run, and holds another run against them.
//!
#![doc = include_str!("../../docs/differences.md")]

mod book;
mod divergence;
mod entry;
mod error;
mod line;
mod reader;
mod results;

use std::path::Path;

pub use self::divergence::Divergence;
pub(crate) use self::entry::Entry;
pub use self::entry::{Pause, pause, without_results};
pub use self::error::LogError;
use self::reader::Reader;
pub(crate) use self::results::Results;
use crate::base::Fingerprint;
use crate::error::Result;
use crate::ranks::SINGLE;

/// How much a log holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// The results of each reduction.
    Results,
    /// Also the fingerprints of the fields that each call reads, be it a reduction or not.
    Operands,
}

/// Starts to write a log, as `LATSUM_RECORD` does. It is an error if the file exists.
///
/// ```
/// # use latsum::*;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("run.log");
/// let mut x = Field::<f64, _>::gaussian(&Cpu::new(), Geometry::new([8, 8])?, 1)?;
/// logbook::record(&path, logbook::Detail::Operands)?;
/// x.norm2()?;
/// logbook::finish()?;
///
/// x.poke([2, 3], &x.peek([2, 3])?.next_up())?;
/// logbook::replay(&path)?;
/// assert!(x.norm2().unwrap_err().to_string().contains("the operand x"));
/// # assert!(logbook::finish().is_err());
/// # Ok::<(), Error>(())
/// ```
pub fn record(path: impl AsRef<Path>, detail: Detail) -> Result<()> {
    book::open(path.as_ref(), Some(detail))
}

/// Starts to hold each call against a log, as `LATSUM_REPLAY` does. The log tells the [`Detail`].
///
/// The first call that differs is an error, and so is each later one until [`finish`].
pub fn replay(path: impl AsRef<Path>) -> Result<()> {
    book::open(path.as_ref(), None)
}

/// Ends the recording or the replay, if there is one. It is an error if a replay has differed from its
/// log, or has not reached the end.
pub fn finish() -> Result<()> {
    book::close()
}

/// What is wanted of this thread's calls now, if anything.
pub fn detail() -> Option<Detail> {
    book::detail().filter(|_| !entry::is_paused())
}

/// Names the part of the run that starts here, such as `trajectory 12`. Errors and logs show the name,
/// but a replay does not compare it. A failure to write it is the error of the next call.
pub fn step(name: impl std::fmt::Display) {
    if detail().is_some() {
        book::step(&name.to_string());
    }
}

/// Logs a call of your own: its results, and the names and fingerprints of what it has read.
///
/// In a name, any character but a letter, a digit, `[` and `]` becomes `_`.
pub fn note(operation: &str, results: &[f64], operands: &[(&str, Fingerprint)]) -> Result<()> {
    let Some(mut entry) = Entry::begin(operation, !results.is_empty(), &SINGLE) else {
        return Ok(());
    };
    for &(name, fingerprint) in operands {
        entry.read(name, || Ok(fingerprint))?;
    }
    entry.end(|all| results.iter().for_each(|&result| all.number(result)))
}

/// The first call at which two logs differ. If only one has operands, it compares the results alone.
pub fn compare(first: impl AsRef<Path>, second: impl AsRef<Path>) -> Result<Option<Divergence>> {
    let mut logs = [Reader::open(first.as_ref())?, Reader::open(second.as_ref())?];
    let has_operands = logs.iter().all(|log| log.detail == Detail::Operands);
    loop {
        let [a, b] = logs.each_mut().map(|log| log.next_with(has_operands));
        let (a, b) = (a?, b?);
        if a.is_none() && b.is_none() {
            return Ok(None);
        }
        let step = logs.iter().find_map(|log| log.step.as_deref());
        let sides = [("the first log", a.as_ref()), ("the second", b.as_ref())];
        if let Some(divergence) = Divergence::between(sides, step) {
            return Ok(Some(divergence));
        }
    }
}

/// Whether a file starts as a log of any version does.
#[doc(hidden)]
pub fn is_log(path: &Path) -> bool {
    reader::is_log(path)
}
