//! How ranks stay in step, and learn of each other's errors.
//!
//! Every collective step starts with a *roll call*: an all-reduce of integers, always of one size.
//! So whatever the ranks are doing, their roll calls match. A rank that has failed, that is leaving
//! or that is making another call is seen by all, and nobody is left waiting for it.
//!
//! An error outside a roll call is only *noted*. If all ranks have noted one, they are still in
//! step. If only some have, those may have skipped calls, so no later result could be trusted.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use super::RankError;
use super::launcher::{self, Launch};
use super::transport::Transport;
use crate::base::Message;
use crate::base::unpoisoned;

/// The words that a roll call adds for its caller: a flag, and room for up to three sums of everyday sizes.
pub(crate) const PAYLOAD: usize = 37;

// The words before those.
const FAILED: usize = 0;
const LEFT: usize = 1;
const NOTED: usize = 2;
const DIGEST: usize = 3;
const HEADER: usize = 4;

/// Other ranks get this much of a message.
const TEXT_BYTES: usize = 2048;

/// The ranks that share lattices through MPI.
pub(super) struct Group {
    transport: Transport,
    pub(super) seat: Seat,
    /// The first error since the last roll call.
    noted: Mutex<Option<String>>,
    /// All ranks learn of this together, and no roll call follows it.
    end: OnceLock<RankError>,
}

/// Where a rank is.
pub(super) struct Seat {
    pub(super) rank: usize,
    pub(super) size: usize,
    pub(super) node_rank: usize,
    /// The ranks that may run on just the same cores, this one included.
    pub(super) core_sharers: usize,
    /// Whether its MPI says that it takes CUDA's device memory.
    pub(super) takes_cuda: bool,
    pub(super) takes_hip: bool,
}

pub(super) fn digest(purpose: impl Hash) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    purpose.hash(&mut hasher);
    hasher.finalize()
}

impl Group {
    pub(super) fn new(transport: Transport) -> Arc<Self> {
        let (seat, noted, end) = (transport.seat(), Mutex::new(None), OnceLock::new());
        Arc::new(Self { transport, seat, noted, end })
    }

    /// One group serves all callers, as ranks that wait in two would not see each other.
    pub(super) fn world() -> Result<Option<Arc<Self>>, RankError> {
        static WORLD: Mutex<Weak<Group>> = Mutex::new(Weak::new());
        let mut world = unpoisoned(WORLD.lock());
        if let Some(group) = world.upgrade() {
            return Ok(Some(group));
        }
        if launcher::is_alone() {
            return Ok(None);
        }
        let group = Transport::world(Launch::of_this_process())?.map(Self::new);
        *world = group.as_ref().map_or(Weak::new(), Arc::downgrade);
        Ok(group)
    }

    pub(super) fn note(&self, cause: String) {
        unpoisoned(self.noted.lock()).get_or_insert(cause);
    }

    /// `cause` is that of this rank's own failure.
    pub(super) fn begin_collective(
        &self,
        digest: u32,
        cause: Option<String>,
        payload: &mut [i64],
    ) -> Result<Collective<'_>, RankError> {
        let collective = Collective(Some((&self.transport, self.transport.turn()?)));
        let mut words = [0; HEADER + PAYLOAD];
        (words[FAILED], words[DIGEST]) = (cause.is_some().into(), digest.into());
        words[HEADER..][..payload.len()].copy_from_slice(payload);
        self.roll_call(&mut words)?;
        if words[FAILED] > 0 {
            let (rank, cause) = self.first_text(cause.as_deref()).unwrap_or_default();
            return Err(RankError::Failed { rank, cause });
        }
        if words[DIGEST] != i64::from(digest) * self.seat.size as i64 {
            return Err(RankError::OutOfStep);
        }
        payload.copy_from_slice(&words[HEADER..][..payload.len()]);
        Ok(collective)
    }

    /// Fails if the group is at its end.
    fn roll_call(&self, words: &mut [i64; HEADER + PAYLOAD]) -> Result<(), RankError> {
        if self.end.get().is_none() {
            let noted = unpoisoned(self.noted.lock()).take();
            words[NOTED] = noted.is_some().into();
            self.transport.add(words);
            let (left, ranks) = (words[LEFT] as usize, self.seat.size);
            if (1..ranks).contains(&(words[NOTED] as usize)) {
                let (rank, cause) = self.first_text(noted.as_deref()).unwrap_or_default();
                self.end.get_or_init(|| RankError::Diverged { rank, cause });
            } else if left > 0 {
                self.end.get_or_init(|| RankError::Left { left, ranks });
            }
        }
        self.end.get().cloned().map_or(Ok(()), Err)
    }

    /// The first rank that has a text, and that text. All ranks must call it within one collective.
    pub(super) fn first_text(&self, own: Option<&str>) -> Option<(usize, String)> {
        let mut first = [if own.is_some() { -(self.seat.rank as i64) } else { i64::MIN }];
        self.transport.greatest(&mut first);
        let (rank, mut text) = (first[0].checked_neg()? as usize, [0; TEXT_BYTES]);
        if let Some(own) = own.filter(|_| rank == self.seat.rank) {
            let len = own.floor_char_boundary(TEXT_BYTES);
            text[..len].copy_from_slice(&own.as_bytes()[..len]);
        }
        self.transport.unite(&mut text);
        Some((rank, String::from_utf8_lossy(&text).trim_end_matches('\0').into()))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Ok(_turn) = self.transport.turn() {
            _ = self.roll_call(&mut std::array::from_fn(|word| (word == LEFT).into()));
        }
    }
}

/// All ranks have answered a roll call. Until this is dropped they must make the same calls on it,
/// and nothing may fail in between.
pub(crate) struct Collective<'a>(Option<(&'a Transport, MutexGuard<'a, ()>)>);

impl Collective<'_> {
    pub(super) const ALONE: Self = Self(None);

    pub(crate) fn add(&self, words: &mut [i64]) {
        self.0.iter().for_each(|(transport, _)| transport.add(words));
    }

    pub(crate) fn greatest(&self, words: &mut [i64]) {
        self.0.iter().for_each(|(transport, _)| transport.greatest(words));
    }

    pub(super) fn unite(&self, bytes: &mut [u8]) {
        self.0.iter().for_each(|(transport, _)| transport.unite(bytes));
    }

    /// Only the ranks that are named take part. Messages between two of them keep their order. `meanwhile` runs while
    /// those travel, and must not be collective.
    pub(crate) fn exchange(
        &self,
        sent: &[Message<'_>],
        received: &[Message<'_>],
        meanwhile: &mut dyn FnMut(),
    ) {
        match &self.0 {
            Some((transport, _)) => transport.exchange(sent, received, meanwhile),
            None => meanwhile(),
        }
    }
}
