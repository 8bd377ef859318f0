//! Splits a block into teams, so that groups which read the same memory do so at the same time.

use latsum_lattice::addressing::{Addressing, Axis};

use super::SUMS_PER_BLOCK;
use crate::gpu::Cuda;
use crate::work::{SiteSignature, SiteWork};

/// The teams of batches are at least this large, so that their loads coalesce.
const LEAST_TEAM: usize = 32;

/// The groups that one block serves: batches, or the slices that share their outer sites.
#[derive(Clone, Copy, Hash)]
pub(in crate::gpu) struct Teams {
    pub(in crate::gpu) count: usize,
    /// The virtual nodes among them: all along the axis, or 1 if they are batches.
    pub(in crate::gpu) nodes: usize,
    /// How many neighbouring threads are in one team.
    pub(in crate::gpu) run: usize,
}

impl Teams {
    pub(super) const SINGLE: Self = Self { count: 1, nodes: 1, run: 1 };

    pub(in crate::gpu) fn of(
        SiteSignature { sums, maxima, .. }: SiteSignature,
        work: &SiteWork<'_, Cuda>,
        sites: &Addressing,
        threads: usize,
    ) -> Self {
        if sums == 0 || maxima > 0 {
            return Self::SINGLE;
        }
        let Some(direction) = work.axis else {
            let count = work.batches.next_power_of_two().min(threads / LEAST_TEAM);
            return Self { count, nodes: 1, run: LEAST_TEAM };
        };
        let Axis { nodes, lane_stride, .. } = sites.axes()[direction];
        if nodes * sums <= SUMS_PER_BLOCK && sites.halved() != work.axis {
            Self { count: nodes, nodes, run: lane_stride }
        } else {
            Self::SINGLE
        }
    }
}
