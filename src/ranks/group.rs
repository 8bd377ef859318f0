//! How ranks stay in step, and learn of each other's errors.
//!
//! Every collective step starts with a *roll call*: an all-reduce of integers, always of one size.
//! So whatever the ranks are doing, their roll calls match. A rank that has failed, that is leaving
//! or that is making another call is seen by all, and nobody is left waiting for it.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use super::RankError;
use super::transport::Transport;
use crate::exact::WORDS;

/// The words that a roll call adds for its caller: the three sums of `inner_product_norm2`.
pub(super) const PAYLOAD: usize = 3 * WORDS;

// The words before those.
const FAILED: usize = 0;
const LEFT: usize = 1;
const FINGERPRINT: usize = 2;
const HEADER: usize = 3;

/// Other ranks get this much of an error's message.
const CAUSE_BYTES: usize = 2048;

/// What Open MPI, MPICH's family and Slurm set to the number of processes.
const LAUNCHERS: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

/// Two or more ranks.
pub(super) struct Group {
    transport: Transport,
    pub(super) seat: Seat,
    /// How many ranks had left when that was first seen. No roll call follows it.
    left: OnceLock<usize>,
}

/// Where a rank is.
pub(super) struct Seat {
    pub(super) rank: usize,
    pub(super) size: usize,
    pub(super) node_rank: usize,
    /// The ranks that may run on just the same cores, this one included.
    pub(super) core_sharers: usize,
}

pub(super) fn fingerprint(purpose: impl Hash) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    purpose.hash(&mut hasher);
    hasher.finalize()
}

impl Group {
    pub(super) fn new(transport: Transport) -> Arc<Self> {
        Arc::new(Self { seat: transport.seat(), transport, left: OnceLock::new() })
    }

    /// One group serves all callers, as ranks that wait in two would not see each other.
    pub(super) fn world() -> Result<Option<Arc<Self>>, RankError> {
        static WORLD: Mutex<Weak<Group>> = Mutex::new(Weak::new());
        let mut world = WORLD.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(group) = world.upgrade() {
            return Ok(Some(group));
        }
        let launched = LAUNCHERS.iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
        let group = Transport::world(launched.unwrap_or(1))?.map(Self::new);
        *world = group.as_ref().map_or(Weak::new(), Arc::downgrade);
        Ok(group)
    }

    /// `cause` is that of this rank's own failure.
    pub(super) fn meet(
        &self,
        fingerprint: u32,
        cause: Option<String>,
        payload: &mut [i64],
    ) -> Result<Meeting<'_>, RankError> {
        let (meeting, ranks) =
            (Meeting(Some((&self.transport, self.transport.turn()?))), self.seat.size);
        let mut words = [0; HEADER + PAYLOAD];
        if self.left.get().is_none() {
            (words[FAILED], words[FINGERPRINT]) = (cause.is_some().into(), fingerprint.into());
            words[HEADER..][..payload.len()].copy_from_slice(payload);
            self.transport.add(&mut words);
        }
        if words[LEFT] > 0 || self.left.get().is_some() {
            return Err(RankError::Left {
                left: *self.left.get_or_init(|| words[LEFT] as usize),
                ranks,
            });
        }
        if words[FAILED] > 0 {
            return Err(self.first_failure(cause));
        }
        if words[FINGERPRINT] != i64::from(fingerprint) * ranks as i64 {
            return Err(RankError::OutOfStep);
        }
        payload.copy_from_slice(&words[HEADER..][..payload.len()]);
        Ok(meeting)
    }

    fn first_failure(&self, cause: Option<String>) -> RankError {
        let mut first = [if cause.is_some() { -(self.seat.rank as i64) } else { i64::MIN }];
        self.transport.greatest(&mut first);
        let (rank, mut text) = (-first[0] as usize, [0; CAUSE_BYTES]);
        if let Some(cause) = cause.filter(|_| rank == self.seat.rank) {
            let len = cause.floor_char_boundary(CAUSE_BYTES);
            text[..len].copy_from_slice(&cause.as_bytes()[..len]);
        }
        self.transport.unite(&mut text);
        RankError::Failed {
            rank,
            cause: String::from_utf8_lossy(&text).trim_end_matches('\0').into(),
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let (None, Ok(_turn)) = (self.left.get(), self.transport.turn()) {
            let mut words = [0; HEADER + PAYLOAD];
            words[LEFT] = 1;
            self.transport.add(&mut words);
        }
    }
}

/// All ranks have answered a roll call. Until this is dropped they must make the same calls on it,
/// and nothing may fail in between.
pub(crate) struct Meeting<'a>(Option<(&'a Transport, MutexGuard<'a, ()>)>);

impl Meeting<'_> {
    pub(super) const ALONE: Self = Self(None);

    pub(super) fn add(&self, words: &mut [i64]) {
        self.0.iter().for_each(|(transport, _)| transport.add(words));
    }

    pub(super) fn greatest(&self, words: &mut [i64]) {
        self.0.iter().for_each(|(transport, _)| transport.greatest(words));
    }

    pub(super) fn unite(&self, bytes: &mut [u8]) {
        self.0.iter().for_each(|(transport, _)| transport.unite(bytes));
    }

    /// Only the ranks that are named take part. Messages between two of them keep their order.
    pub(crate) fn exchange(&self, sent: Vec<(usize, &[u8])>, received: Vec<(usize, &mut [u8])>) {
        if let Some((transport, _)) = &self.0 {
            transport.exchange(sent, received);
        }
    }
}
