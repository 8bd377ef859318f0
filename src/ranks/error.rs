//! The errors of ranks.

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

    /// The ranks did not all make this call, or made it on different lattices or sites.
    #[error("the ranks are out of step: all must make the same calls, on the same shapes")]
    #[non_exhaustive]
    OutOfStep,

    /// The ranks do not have the same file, seed or parameter.
    #[error("the ranks differ in {what}: rank 0 has {first}, and rank {rank} has {other}")]
    #[non_exhaustive]
    Differ { what: String, first: String, rank: usize, other: String },

    /// Coordinates that are outside the grid, or are those of another rank too.
    #[error(
        "rank {rank} has the coordinates {coordinates:?}, which are no free place in the grid {grid:?}"
    )]
    #[non_exhaustive]
    Place { rank: usize, coordinates: Vec<usize>, grid: Vec<usize> },

    /// Memory in Grid's order, on ranks that have not been told their boxes.
    #[error(
        "Grid numbers the ranks of the grid {grid:?} otherwise than latsum: make the `Ranks` from \
         its Cartesian communicator, or state each rank's coordinates with `Ranks::with_place`"
    )]
    #[non_exhaustive]
    Unplaced { grid: Vec<usize> },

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
    #[error(
        "started on {ranks}{} ranks, but MPI has one: is the launcher that of another MPI? Set \
         LATSUM_MPI=off for processes that each work alone",
        if *may_be_more { " or more" } else { "" }
    )]
    #[non_exhaustive]
    Launcher { ranks: usize, may_be_more: bool },

    /// Several processes were started, and each would do all the work.
    #[error(
        "started on {ranks}{} ranks, but latsum was built without MPI: build it with \
         `--features mpi`, or set LATSUM_MPI=off for processes that each work alone",
        if *may_be_more { " or more" } else { "" }
    )]
    #[non_exhaustive]
    NotBuilt { ranks: usize, may_be_more: bool },
}
