//! Results that may still be on their way.

use std::fmt;

use super::Backend;
use crate::error::Result;
use crate::work::{Pending, Totals};

/// The result `T` of a reduction that may still be running. See [`deferred`](crate::deferred).
///
/// It borrows nothing: the fields may be changed or dropped at once, as that is queued behind it.
#[must_use = "the work is done, but its result is lost"]
pub struct Deferred<T, B: Backend> {
    pub(crate) backend: B,
    pub(crate) pending: Pending<B>,
    finish: Box<Finish<T>>,
}

type Finish<T> = dyn Fn(&Totals) -> Result<T> + Send + Sync;

impl<T, B: Backend> Deferred<T, B> {
    pub(crate) fn new(
        backend: &B,
        pending: Pending<B>,
        finish: impl Fn(&Totals) -> T + Send + Sync + 'static,
    ) -> Self {
        Self::fallible(backend, pending, move |totals| Ok(finish(totals)))
    }

    pub(crate) fn fallible(
        backend: &B,
        pending: Pending<B>,
        finish: impl Fn(&Totals) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self { backend: backend.clone(), pending, finish: Box::new(finish) }
    }

    /// Waits for this result, but not for work that was queued after it. It can be called again.
    pub fn wait(&self) -> Result<T> {
        (self.finish)(&self.pending.wait_for_copy()?)
    }

    pub(crate) fn into_value(self) -> Result<T> {
        (self.finish)(&self.pending.wait()?)
    }
}

impl<T, B: Backend> fmt::Debug for Deferred<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Deferred").field("backend", &self.backend).finish_non_exhaustive()
    }
}
