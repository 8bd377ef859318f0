//! What the environment tells of how this process was started.

use std::env;

/// What Open MPI, MPICH's family and Slurm set to the number of processes.
const SIZES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

/// PMIx and Cray's launchers tell a process only its own number.
const RANKS: [&str; 4] = ["PMIX_RANK", "PALS_RANKID", "ALPS_APP_PE", "PMI_RANK"];

/// The processes that were started together.
#[derive(Clone, Copy)]
pub(super) struct Launch {
    pub(super) processes: usize,
    /// Whether that is only the least that there can be.
    pub(super) may_be_more: bool,
}

impl Launch {
    pub(super) fn of_this_process() -> Self {
        let (size, rank) = (number(&SIZES), number(&RANKS));
        match (size, rank) {
            (_, Some(rank)) if size.is_none_or(|size| size <= rank) => {
                Self { processes: rank.saturating_add(1), may_be_more: true }
            }
            _ => Self { processes: size.unwrap_or(1), may_be_more: false },
        }
    }
}

/// Whether `LATSUM_MPI=off` makes this process work alone.
pub(super) fn is_alone() -> bool {
    env::var_os("LATSUM_MPI").is_some_and(|switch| switch == "off")
}

/// Whether this is process 0 of its job. That is known even if only the program itself calls MPI.
pub(crate) fn is_first_process() -> bool {
    // Slurm's comes last, as a launcher within a job passes on the number of its own task.
    let names = [&["OMPI_COMM_WORLD_RANK"][..], &RANKS, &["SLURM_PROCID"]].concat();
    is_alone() || number(&names).is_none_or(|rank| rank == 0)
}

fn number(names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| env::var(name).ok()?.parse().ok())
}
