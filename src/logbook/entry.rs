//! A call that is being logged.
//!
//! A log must not depend on the back end, the layout or the ranks, but the steps of a call do. So a call
//! *pauses* its thread's logging until it ends, and only the outermost has an entry.

use std::cell::Cell;
use std::marker::PhantomData;

use super::line::{Call, word};
use super::{Detail, Results, book};
use crate::base::{Fingerprint, with_default_float_mode};
use crate::error::Result;
use crate::ranks::Ranks;

thread_local! {
    static PAUSES: Cell<usize> = const { Cell::new(0) };
    static HAS_ONLY_SHARES: Cell<bool> = const { Cell::new(false) };
}

/// While it lives, the calls of its thread are not logged.
#[derive(Debug)]
#[must_use = "the pause ends when this is dropped"]
pub struct Pause(PhantomData<*const ()>);

/// Keeps this thread's calls out of the log, until the result is dropped. It is for work that differs
/// from run to run, such as tuning. All ranks must pause for the same collective calls.
pub fn pause() -> Pause {
    PAUSES.set(PAUSES.get() + 1);
    Pause(PhantomData)
}

impl Drop for Pause {
    fn drop(&mut self) {
        PAUSES.set(PAUSES.get() - 1);
    }
}

/// Runs calls whose results are only one rank's share of a sum, and so are left out of the log.
#[doc(hidden)]
pub fn without_results<R>(work: impl FnOnce() -> R) -> R {
    let before = HAS_ONLY_SHARES.replace(true);
    let outcome = work();
    HAS_ONLY_SHARES.set(before);
    outcome
}

pub(super) fn is_paused() -> bool {
    PAUSES.get() > 0
}

/// If it is dropped, as when its call fails, nothing is logged.
pub(crate) struct Entry {
    call: Call,
    detail: Detail,
    /// Those that make the call together.
    ranks: Ranks,
    _pause: Pause,
}

impl Entry {
    /// `None` if the call is not logged.
    #[inline]
    pub(crate) fn begin(operation: &str, has_results: bool, ranks: &Ranks) -> Option<Box<Self>> {
        let is_wanted = |&detail: &Detail| {
            detail == Detail::Operands || (has_results && !HAS_ONLY_SHARES.get())
        };
        super::detail().filter(is_wanted).map(|detail| Self::new(operation, detail, ranks))
    }

    fn new(operation: &str, detail: Detail, ranks: &Ranks) -> Box<Self> {
        let call = Call { operation: word(operation), ..Call::default() };
        Box::new(Self { call, detail, ranks: ranks.clone(), _pause: pause() })
    }

    /// Adds an operand, if the log has those.
    pub(crate) fn read(
        &mut self,
        name: &str,
        fingerprint: impl FnOnce() -> Result<Fingerprint>,
    ) -> Result<()> {
        if self.detail == Detail::Operands {
            self.call.operands.push((word(name), fingerprint()?));
        }
        Ok(())
    }

    /// Writes it, or holds it against the log. One process does that, and the call's ranks learn the outcome.
    pub(crate) fn end(self, fill: impl FnOnce(&mut Results)) -> Result<()> {
        let mut results = Results::default();
        if !HAS_ONLY_SHARES.get() {
            with_default_float_mode(|| fill(&mut results));
        }
        let call = Call { results: results.into_text(), ..self.call };
        if call.results.is_empty() && call.operands.is_empty() {
            return Ok(());
        }
        let thread = PAUSES.with(|own| std::ptr::from_ref(own).addr());
        self.ranks.agree(book::enter(call, thread))
    }
}
