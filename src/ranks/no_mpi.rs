//! The twin of `mpi.rs` for a build without MPI, where there is never a second rank.

use std::sync::MutexGuard;

use super::RankError;
use super::group::Seat;

pub(super) enum Transport {}

impl Transport {
    pub(super) fn world(launched: usize) -> Result<Option<Self>, RankError> {
        if launched > 1 { Err(RankError::NotBuilt { ranks: launched }) } else { Ok(None) }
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

    pub(super) fn exchange(&self, _: Vec<(usize, &[u8])>, _: Vec<(usize, &mut [u8])>) {}
}
