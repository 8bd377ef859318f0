//! All of latsum's calls to MPI. A failure of MPI itself goes to the communicator's error handler,
//! which by default ends the job.

use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard};

use libloading::os::unix::Library;
use mpi::collective::SystemOperation;
use mpi::datatype::{DynBuffer, DynBufferMut};
use mpi::environment::{self, Threading, Universe};
use mpi::request::WaitGuard;
use mpi::topology::{IntoTopology, SimpleCommunicator, Topology};
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Equivalence, Source};

use super::group::{Group, Seat, digest};
use super::launcher::Launch;
use super::{Places, RankError, Ranks};
use crate::base::threads::on_all_cores;
use crate::base::{Message, unpoisoned};
use crate::error::Result;

/// MPI counts in 32 bits, and an all-reduce needs a copy of what it sends.
const BYTES_PER_MESSAGE: usize = 1 << 30;
const ITEMS_PER_REDUCTION: usize = 1 << 17;

/// Below `MPI_THREAD_MULTIPLE`, the threads of all communicators take turns.
static SHARED_TURN: Mutex<()> = Mutex::new(());

pub(super) struct Transport {
    /// latsum's own. Only `drop` takes it.
    communicator: Option<SimpleCommunicator>,
    threading: Threading,
    own_turn: Mutex<()>,
    /// Dropping it finalises MPI.
    universe: Option<Universe>,
}

// SAFETY: a communicator is a handle that any thread may hold. It is used only during a `turn`,
// which keeps to the level of threading that MPI provides.
unsafe impl Send for Transport {}
// SAFETY: as above.
unsafe impl Sync for Transport {}

impl Ranks {
    /// The ranks of a communicator. This is collective: latsum makes a duplicate, so that its
    /// messages never meet yours. It needs the `mpi` feature.
    ///
    /// A Cartesian communicator, such as Grid's, also gives the grid and each rank's place in it. Its
    /// first direction is x, or else an s that is not cut.
    ///
    /// Drop the last clone, and so every back end and field that has one, before MPI is finalised.
    pub fn new(communicator: &impl Communicator) -> Result<Self> {
        let transport = Transport::new(communicator)?;
        if transport.size() == 1 {
            return Ok(Self::single());
        }
        let places = transport.cartesian_places()?.map(Into::into);
        Ok(Self { group: Some(Group::new(transport)), grid: None, places })
    }
}

impl Transport {
    pub(super) fn world(launch: Launch) -> Result<Option<Self>, RankError> {
        let Launch { processes: ranks, may_be_more } = launch;
        if ranks <= 1 && !may_be_more && !environment::is_initialized() {
            return Ok(None);
        }
        let universe = mpi::initialize_with_threading(Threading::Serialized);
        let mut transport = Self::new(&SimpleCommunicator::world())?;
        transport.universe = universe.map(|(universe, _)| universe);
        match (transport.size(), &transport.universe) {
            (1, None) => Ok(None),
            (1, Some(_)) if ranks > 1 => Err(RankError::Launcher { ranks, may_be_more }),
            // Even a single rank has to finalise the MPI that it has started.
            _ => Ok(Some(transport)),
        }
    }

    fn new(communicator: &impl Communicator) -> Result<Self, RankError> {
        if !environment::is_initialized() || environment::is_finalized() {
            return Err(RankError::NotRunning);
        }
        let threading = environment::threading_support();
        let mut transport =
            Self { communicator: None, threading, own_turn: Mutex::new(()), universe: None };
        let turn = transport.turn()?;
        if communicator.test_inter() {
            return Err(RankError::Intercommunicator);
        }
        let duplicate = communicator.duplicate();
        drop(turn);
        transport.communicator = Some(duplicate);
        Ok(transport)
    }

    fn size(&self) -> usize {
        let _turn = self.turn();
        self.communicator().size() as usize
    }

    /// A duplicate keeps the topology of its communicator.
    fn cartesian_places(&self) -> Result<Option<Places>, RankError> {
        let (_turn, all) = (self.turn()?, self.communicator());
        if all.topology() != Topology::Cartesian {
            return Ok(None);
        }
        let IntoTopology::Cartesian(all) = all.duplicate().into_topology() else { return Ok(None) };
        let sizes = |numbers: Vec<c_int>| numbers.into_iter().map(|number| number as usize);
        let grid: Vec<_> = sizes(all.get_layout().dims).collect();
        let places = (0..all.size()).flat_map(|rank| sizes(all.rank_to_coordinates(rank)));
        Places::new(&grid, &places.collect::<Vec<_>>(), all.rank() as usize).map(Some)
    }

    fn communicator(&self) -> &SimpleCommunicator {
        self.communicator.as_ref().expect("only `drop` takes it")
    }

    pub(super) fn seat(&self) -> Seat {
        let (_turn, all) = (self.turn(), self.communicator());
        let node = all.split_shared(all.rank());
        // Linux tells which cores a process is bound to. Elsewhere, all ranks share all.
        let status = on_all_cores(|| std::fs::read_to_string("/proc/thread-self/status"));
        let status = status.unwrap_or_default();
        let own = digest(status.lines().find(|line| line.starts_with("Cpus_allowed:")));
        let mut bindings = vec![0; node.size() as usize];
        node.all_gather_into(&own, &mut bindings[..]);
        Seat {
            rank: all.rank() as usize,
            size: all.size() as usize,
            node_rank: node.rank() as usize,
            core_sharers: bindings.into_iter().filter(|&cores| cores == own).count(),
            takes_cuda: says_yes(&["MPIX_Query_cuda_support"]),
            takes_hip: says_yes(&["MPIX_Query_rocm_support", "MPIX_Query_hip_support"]),
        }
    }

    /// The right to call MPI, which the calls below need.
    pub(super) fn turn(&self) -> Result<MutexGuard<'_, ()>, RankError> {
        let turn =
            if self.threading == Threading::Multiple { &self.own_turn } else { &SHARED_TURN };
        let turn = unpoisoned(turn.lock());
        // The turn before may have been the one that finalised it.
        if environment::is_finalized() {
            return Err(RankError::NotRunning);
        }
        if self.threading < Threading::Serialized && !is_main_thread() {
            return Err(RankError::Thread);
        }
        Ok(turn)
    }

    pub(super) fn add(&self, words: &mut [i64]) {
        self.all_reduce(words, SystemOperation::sum());
    }

    pub(super) fn greatest(&self, words: &mut [i64]) {
        self.all_reduce(words, SystemOperation::max());
    }

    pub(super) fn unite(&self, bytes: &mut [u8]) {
        self.all_reduce(bytes, SystemOperation::bitwise_or());
    }

    fn all_reduce<T: Equivalence + Clone>(&self, items: &mut [T], operation: SystemOperation) {
        for chunk in items.chunks_mut(ITEMS_PER_REDUCTION) {
            let own = chunk.to_vec();
            self.communicator().all_reduce_into(&own[..], chunk, operation);
        }
    }

    pub(super) fn exchange(
        &self,
        sent: &[Message<'_>],
        received: &[Message<'_>],
        meanwhile: &mut dyn FnMut(),
    ) {
        fn pieces(messages: &[Message<'_>]) -> impl Iterator<Item = (c_int, *mut u8, c_int)> {
            messages.iter().flat_map(|&Message { rank, first, len, .. }| {
                let piece = move |start| {
                    (
                        rank as c_int,
                        first.wrapping_add(start),
                        BYTES_PER_MESSAGE.min(len - start) as c_int,
                    )
                };
                (0..len).step_by(BYTES_PER_MESSAGE).map(piece)
            })
        }

        let (process, byte) =
            (|rank| self.communicator().process_at_rank(rank), u8::equivalent_datatype());
        // SAFETY: each message has its bytes to itself, and outlives the requests.
        let (from, mut to): (Vec<_>, Vec<_>) = unsafe {
            (
                pieces(sent)
                    .map(|(rank, first, len)| (rank, DynBuffer::from_raw(first, len, byte)))
                    .collect(),
                pieces(received)
                    .map(|(rank, first, len)| (rank, DynBufferMut::from_raw(first, len, byte)))
                    .collect(),
            )
        };
        mpi::request::scope(|scope| {
            let receives =
                to.iter_mut().map(|(rank, to)| process(*rank).immediate_receive_into(scope, to));
            let _receives: Vec<_> = receives.map(WaitGuard::from).collect();
            let sends = from.iter().map(|(rank, from)| process(*rank).immediate_send(scope, from));
            let _sends: Vec<_> = sends.map(WaitGuard::from).collect();
            meanwhile();
        });
    }
}

/// Whether the MPI library has one of its family's own queries, and answers yes.
fn says_yes(queries: &[&str]) -> bool {
    let process = Library::this();
    // SAFETY: Open MPI and MPICH declare them so, and MPI is running.
    queries.iter().any(|&name| unsafe {
        process.get::<unsafe extern "C" fn() -> c_int>(name).is_ok_and(|ask| ask() == 1)
    })
}

impl Drop for Transport {
    fn drop(&mut self) {
        let (communicator, universe) = (self.communicator.take(), self.universe.take());
        let Ok(_turn) = self.turn() else { return std::mem::forget((communicator, universe)) };
        drop(communicator);
        // MPI lets only the thread that initialised it finalise it.
        if is_main_thread() { drop(universe) } else { std::mem::forget(universe) }
    }
}

fn is_main_thread() -> bool {
    let mut flag = 0;
    // SAFETY: the callers have a turn, so MPI is running. Any thread may ask this.
    unsafe { mpi::ffi::MPI_Is_thread_main(&raw mut flag) };
    flag != 0
}
