/// Why ranks could not work together.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant's fields")]
pub enum RankError {
    /// The call failed on another rank, which got the error itself.
    #[error("on rank {rank}: {cause}")]
    #[non_exhaustive]
    Failed { rank: usize, cause: String },

    /// An earlier call failed on some ranks only, where the others could not learn of it. The ranks
    /// may no longer be at the same place in the program, so no collective call can work again.
    #[error("the ranks cannot go on, after an error on rank {rank}: {cause}")]
    #[non_exhaustive]
    Diverged { rank: usize, cause: String },

    /// Some rank has dropped its last [`Ranks`](crate::Ranks), so no collective call can work again.
    #[error("{left} of {ranks} ranks have left the job")]
    #[non_exhaustive]
    Left { left: usize, ranks: usize },

    /// The ranks did not all make this call, or made it on different lattices, sites or files.
    #[error(
        "the ranks are out of step: all must make the same calls, on the same shapes and files"
    )]
    #[non_exhaustive]
    OutOfStep,

    /// A grid with another number of ranks than there are.
    #[error("the ranks of the grid {grid:?} must multiply to {ranks}, which is how many there are")]
    #[non_exhaustive]
    Grid { grid: Vec<usize>, ranks: usize },

    /// Fields whose back ends have different ranks or grids.
    #[error(
        "one call cannot mix fields of different `Ranks`: clone one, or copy a field with `to`"
    )]
    #[non_exhaustive]
    Mixed,

    /// A call on a thread that MPI does not allow.
    #[error("MPI was initialised below MPI_THREAD_SERIALIZED, so only its main thread may call it")]
    #[non_exhaustive]
    Thread,

    /// A communicator between two groups.
    #[error("an intercommunicator cannot share a lattice")]
    #[non_exhaustive]
    Intercommunicator,

    /// MPI cannot be used before it is initialised, and cannot be started again.
    #[error("MPI is not initialised, or has been finalised")]
    #[non_exhaustive]
    NotRunning,

    /// Several processes were started, but MPI did not join them.
    #[error("started on {ranks} ranks, but MPI has one: is the launcher that of another MPI?")]
    #[non_exhaustive]
    Launcher { ranks: usize },

    /// Several processes were started, and each would do all the work.
    #[error(
        "started on {ranks} ranks, but latsum was built without MPI: build it with `--features mpi`, \
         or set LATSUM_MPI=off for processes that each work alone"
    )]
    #[non_exhaustive]
    NotBuilt { ranks: usize },
}
