//! The one log of a process.
//!
//! All processes of a job know its detail, as fingerprints are collective. Only the first has its file.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, Once};

use super::line::{Call, Line, heading, quoted};
use super::reader::Reader;
use super::{Detail, Divergence, LogError};
use crate::base::exit::at_exit;
use crate::base::unpoisoned;
use crate::error::Result;
use crate::ranks::is_first_process;

/// A copy of the book's detail, so that a call takes no lock to learn that there is none.
static STATE: AtomicU8 = AtomicU8::new(ENVIRONMENT_UNREAD);
const ENVIRONMENT_UNREAD: u8 = 0;
const OFF: u8 = 1;
const RESULTS: u8 = 2;
const OPERANDS: u8 = 3;

/// The process that has opened the book. One that is forked from it keeps away.
static OWNER: AtomicU32 = AtomicU32::new(0);

static BOOK: Mutex<Option<Book>> = Mutex::new(None);

struct Book {
    path: PathBuf,
    role: Role,
    calls: u64,
    /// Quoted.
    step: Option<String>,
    /// That of the first call, and whether any other has made one.
    thread: Option<usize>,
    has_threads: bool,
}

enum Role {
    Recording(File),
    Replaying(Reader),
    /// Another process has the file.
    Following,
    /// Each call gives this error, so that none can be missed.
    Failed {
        cause: LogError,
        is_reported: bool,
    },
}

#[inline]
pub(super) fn detail() -> Option<Detail> {
    if STATE.load(Ordering::Relaxed) == OFF { None } else { detail_if_own() }
}

fn detail_if_own() -> Option<Detail> {
    if STATE.load(Ordering::Acquire) == ENVIRONMENT_UNREAD {
        read_environment();
    }
    let detail = match STATE.load(Ordering::Acquire) {
        RESULTS => Detail::Results,
        OPERANDS => Detail::Operands,
        _ => return None,
    };
    (OWNER.load(Ordering::Relaxed) == std::process::id()).then_some(detail)
}

/// What is wrong here is the error of the first call that is logged.
fn read_environment() {
    let [record, replay, operands] = ["LATSUM_RECORD", "LATSUM_REPLAY", "LATSUM_OPERANDS"]
        .map(|name| env::var_os(name).filter(|value| !value.is_empty()));
    let Some(path) = record.as_ref().or(replay.as_ref()).map(Path::new) else {
        _ = STATE.compare_exchange(ENVIRONMENT_UNREAD, OFF, Ordering::AcqRel, Ordering::Acquire);
        return;
    };
    let mut book = unpoisoned(BOOK.lock());
    if STATE.load(Ordering::Acquire) != ENVIRONMENT_UNREAD {
        return;
    }
    let usage = |problem: String| (Detail::Results, Err(LogError::Usage { problem }));
    let (detail, role) = match operands.as_ref().map(|switch| switch.to_str()) {
        _ if record.is_none() => take_role(path, None),
        _ if replay.is_some() => usage("LATSUM_RECORD and LATSUM_REPLAY are both set".into()),
        None | Some(Some("0")) => take_role(path, Some(Detail::Results)),
        Some(Some("1")) => take_role(path, Some(Detail::Operands)),
        _ => {
            usage(format!("LATSUM_OPERANDS is {:?}, and not 0 or 1", operands.unwrap_or_default()))
        }
    };
    let role = role.unwrap_or_else(|cause| Role::Failed { cause, is_reported: false });
    install(&mut book, path, detail, role);
}

/// Without a detail to record, it replays.
fn take_role(path: &Path, recorded: Option<Detail>) -> (Detail, Result<Role, LogError>) {
    let create = |detail| {
        let mut file = File::create_new(path)?;
        file.write_all((heading(detail) + "\n").as_bytes())?;
        Ok(Role::Recording(file))
    };
    match recorded {
        Some(detail) if is_first_process() => (detail, create(detail)),
        Some(detail) => (detail, Ok(Role::Following)),
        None => match Reader::new(path) {
            Ok(log) if is_first_process() => (log.detail, Ok(Role::Replaying(log))),
            Ok(log) => (log.detail, Ok(Role::Following)),
            Err(cause) => (Detail::Results, Err(cause)),
        },
    }
}

fn install(book: &mut MutexGuard<'_, Option<Book>>, path: &Path, detail: Detail, role: Role) {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| at_exit(report_at_exit));
    let path = path.into();
    **book = Some(Book { path, role, calls: 0, step: None, thread: None, has_threads: false });
    OWNER.store(std::process::id(), Ordering::Relaxed);
    STATE.store(if detail == Detail::Operands { OPERANDS } else { RESULTS }, Ordering::Release);
}

pub(super) fn open(path: &Path, recorded: Option<Detail>) -> Result<()> {
    let is_open = detail().is_some();
    let mut book = unpoisoned(BOOK.lock());
    if let Some(other) = book.as_ref().filter(|_| is_open) {
        let problem = format!("the log {:?} is still open, and a process has only one", other.path);
        return Err(LogError::Usage { problem }.at(path));
    }
    let (detail, role) = take_role(path, recorded);
    install(&mut book, path, detail, role.map_err(|cause| cause.at(path))?);
    Ok(())
}

pub(super) fn close() -> Result<()> {
    if detail().is_none() {
        return Ok(());
    }
    let mut book = unpoisoned(BOOK.lock());
    STATE.store(OFF, Ordering::Release);
    book.take().map_or(Ok(()), Book::finish)
}

extern "C" fn report_at_exit() {
    // Another thread may be in the middle of a call.
    let book = detail().and_then(|_| BOOK.try_lock().ok()?.take());
    let book = book.filter(|book| !matches!(book.role, Role::Failed { is_reported: true, .. }));
    if let Some(Err(error)) = book.map(Book::finish) {
        _ = writeln!(io::stderr(), "latsum: {error}");
    }
}

pub(super) fn step(name: &str) {
    let mut book = unpoisoned(BOOK.lock());
    let Some(book) = book.as_mut() else { return };
    let name = book.step.insert(quoted(name));
    if let Role::Recording(file) = &mut book.role
        && let Err(error) = file.write_all(Line::Step(name.clone()).text().as_bytes())
    {
        book.role = Role::Failed { cause: error.into(), is_reported: false };
    }
}

pub(super) fn enter(call: Call, thread: usize) -> Result<()> {
    let mut book = unpoisoned(BOOK.lock());
    let Some(book) = book.as_mut() else { return Ok(()) };
    book.calls += 1;
    book.has_threads |= *book.thread.get_or_insert(thread) != thread;
    book.take(Some(Call { number: book.calls, ..call })).map_err(|cause| {
        book.role = Role::Failed { cause: cause.clone(), is_reported: true };
        cause.at(&book.path)
    })
}

impl Book {
    fn finish(mut self) -> Result<()> {
        self.take(None).map_err(|cause| cause.at(&self.path))
    }

    /// Takes the run's next call, or else its end.
    fn take(&mut self, call: Option<Call>) -> Result<(), LogError> {
        match (&mut self.role, call) {
            // One write for each line leaves nothing in a buffer if the job is killed.
            (Role::Recording(file), Some(call)) => {
                Ok(file.write_all(Line::Call(call).text().as_bytes())?)
            }
            (Role::Recording(_) | Role::Following, _) => Ok(()),
            (Role::Failed { cause, .. }, _) => Err(cause.clone()),
            (Role::Replaying(log), call) => {
                let logged = log.next()?;
                let step = self.step.as_deref().filter(|_| call.is_some()).or(log.step.as_deref());
                let sides = [("this run", call.as_ref()), ("the log", logged.as_ref())];
                let Some(mut divergence) = Divergence::between(sides, step) else { return Ok(()) };
                if self.has_threads {
                    divergence
                        .causes
                        .push("several threads make calls, in an order that may vary".into());
                }
                Err(LogError::Differs(divergence.into()))
            }
        }
    }
}
