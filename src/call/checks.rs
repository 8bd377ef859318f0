//! A call takes its arguments one by one, with no chance to fail. So what is wrong with them is kept
//! until it starts.

use std::ops::Range;

use crate::backend::{Backend, Deferred};
use crate::error::{Error, Result};
use crate::work::Arguments;

pub(crate) struct Checks<'a, B> {
    /// That of the first argument which has one.
    pub(crate) backend: Option<&'a B>,
    first_error: Option<Error>,
}

impl<'a, B: Backend> Checks<'a, B> {
    pub(super) fn new(backend: Option<&'a B>) -> Self {
        Self { backend, first_error: None }
    }

    /// Keeps an error, and gives a stand-in for the value.
    pub(crate) fn require<T: Default>(&mut self, outcome: Result<T>) -> T {
        outcome.unwrap_or_else(|error| {
            self.first_error.get_or_insert(error);
            T::default()
        })
    }

    pub(super) fn use_backend(&mut self, backend: &'a B) {
        let shared = self.backend.get_or_insert(backend).check_shares_memory(backend);
        self.require(shared);
    }

    /// Gives the position of the result's first word.
    pub(crate) fn pass_deferred<T>(
        &mut self,
        result: &'a Deferred<T, B>,
        to: &mut Arguments,
    ) -> usize {
        let first = to.words.len();
        self.pass_sums(result, 0..result.pending.totals.sums(), to);
        first
    }

    pub(super) fn pass_sums<T>(
        &mut self,
        result: &'a Deferred<T, B>,
        sums: Range<usize>,
        to: &mut Arguments,
    ) {
        self.use_backend(&result.backend);
        self.require(to.pass_pending(&result.pending, sums));
    }

    pub(super) fn outcome(&mut self) -> Result<()> {
        self.first_error.take().map_or(Ok(()), Err)
    }
}
