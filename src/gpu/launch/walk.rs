//! Deals the members of regular bins to threads, so that a warp's loads coalesce.

use bytemuck::{Pod, Zeroable};
use latsum_lattice::addressing::Addressing;
use latsum_lattice::blocks::BinDigit;
use latsum_lattice::strides::{Digit, Strides};

use super::Operands;
use super::addressing::digit_words;

/// A thread should get this many members of its bin, and this many bytes, as it then merges and adds atomically.
const LEAST_MEMBERS: usize = 8;
const LEAST_BYTES: usize = 128;

/// The start of `Walk` in `kernels/sites/site.cuh`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Twin {
    lanes: usize,
    has_nodes: usize,
    member_lanes: usize,
    batch_shift: usize,
    bins: usize,
    members: usize,
    shares: usize,
}

pub(super) struct Walk {
    twin: Twin,
    bins: Strides,
    members: Strides,
}

impl Walk {
    pub(super) fn new(
        digits: &[BinDigit],
        sites: &Addressing,
        batches: usize,
        warp_size: usize,
    ) -> Self {
        let has_nodes = sites.has_nodes && sites.lanes > 1;
        let (in_lanes, outer) =
            digits.split_at(digits.partition_point(|digit| has_nodes && digit.slots < sites.lanes));
        let slots = |of_members: bool| -> Strides {
            let own = outer.iter().filter(|digit| (digit.bins == 0) == of_members);
            own.map(|digit| Digit { count: digit.count, stride: digit.slots }).collect()
        };
        let (bins, members) = (slots(false), slots(true));
        // The batches of a site-major field are what lies side by side.
        let batches_come_first = sites.lanes == 1 && batches > 1;
        let (lanes, member_lanes) = match members.digits().first() {
            _ if has_nodes => {
                let own = in_lanes.iter().filter(|digit| digit.bins == 0);
                (sites.lanes, own.map(|digit| (digit.count - 1) * digit.slots).sum())
            }
            Some(&Digit { count, stride: 1 }) if !batches_come_first => {
                let team =
                    1 << count.min(members.count() / LEAST_MEMBERS).clamp(1, warp_size).ilog2();
                (team, team - 1)
            }
            _ => (1, 0),
        };
        let twin = Twin {
            lanes,
            has_nodes: has_nodes.into(),
            member_lanes,
            batch_shift: if batches_come_first { 0 } else { lanes.max(warp_size).ilog2() as usize },
            bins: bins.count(),
            members: members.count(),
            shares: 1,
        };
        Self { twin, bins, members }
    }

    pub(super) fn has_one_digit(&self) -> bool {
        self.members.digits().len() <= 1
    }

    /// Cuts the bins into shares for about the `resident` threads, and tells how many threads that makes.
    pub(super) fn share_out(
        &mut self,
        resident: usize,
        batches: usize,
        site_bytes: usize,
    ) -> usize {
        let Twin { lanes, has_nodes, batch_shift, bins, members, .. } = self.twin;
        let least = LEAST_BYTES.div_ceil(site_bytes) * if has_nodes == 1 { 1 } else { lanes };
        let shares = (resident / (lanes * bins * batches)).min(members / least).max(1);
        self.twin.shares = members.div_ceil(members.div_ceil(shares));
        (lanes * bins * self.twin.shares).next_multiple_of(1 << batch_shift) * batches
    }

    pub(super) fn push_to(&self, operands: &mut Operands, dimensions: usize) {
        operands.push(self.twin);
        operands.extend(
            [&self.bins, &self.members]
                .into_iter()
                .flat_map(|slots| digit_words(slots, dimensions)),
        );
    }
}
