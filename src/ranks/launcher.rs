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
        let number = |names: &[&str]| -> Option<usize> {
            names.iter().find_map(|name| env::var(name).ok()?.parse().ok())
        };
        let (size, rank) = (number(&SIZES), number(&RANKS));
        match (size, rank) {
            (_, Some(rank)) if size.is_none_or(|size| size <= rank) => {
                Self { processes: rank.saturating_add(1), may_be_more: true }
            }
            _ => Self { processes: size.unwrap_or(1), may_be_more: false },
        }
    }
}
