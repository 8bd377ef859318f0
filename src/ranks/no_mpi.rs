//! The twin of `mpi.rs` for a build without MPI, where there is never a second rank.

use std::sync::MutexGuard;

use super::RankError;
use super::group::Seat;
use super::launcher::Launch;
use crate::base::Message;

pub(super) enum Transport {}

impl Transport {
    pub(super) fn world(launch: Launch) -> Result<Option<Self>, RankError> {
        let Launch { processes: ranks, may_be_more } = launch;
        if ranks > 1 { Err(RankError::NotBuilt { ranks, may_be_more }) } else { Ok(None) }
    }

    pub(super) fn seat(&self) -> Seat {
        match *self {}
    }

    pub(super) fn turn(&self) -> Result<MutexGuard<'_, ()>, RankError> {
        match *self {}
    }

    pub(super) fn add(&self, _: &mut [i64]) {}

    pub(super) fn greatest(&self, _: &mut [i64]) {}

    pub(super) fn unite(&self, _: &mut [u8]) {}

    pub(super) fn exchange(&self, _: &[Message<'_>], _: &[Message<'_>], _: &mut dyn FnMut()) {}
}
