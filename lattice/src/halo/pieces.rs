//! Which sites each rank sends and receives, to fill the halos of all.
//!
//! A *hop* leads through the grid of ranks. For each, a rank receives one box of sites from the rank
//! that it leads to, and sends one to the rank that it leads from. Both work out the same box.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Halo, Read, nearest};
use crate::addressing::{Point, Shift};
use crate::part::Part;
use crate::{Geometry, Layout};

/// What goes to or comes from one other rank in one message.
pub struct Piece {
    /// That rank.
    pub rank: usize,
    /// Those of the sites, in the order of the message.
    pub slots: Vec<usize>,
    /// The reals of each site.
    pub components: Range<usize>,
}

/// A rank's pieces for one field. Two ranks list the pieces that they share in the same order.
#[derive(Default)]
pub struct Trade {
    /// From the field's slots.
    pub sent: Vec<Piece>,
    /// To the halo's slots.
    pub received: Vec<Piece>,
}

/// Some coordinates of the lattice along each direction.
type Region = Vec<Range<usize>>;

impl Trade {
    /// The halo must have been made for these reads. `reserve` gives an empty list with some room.
    pub fn new<E>(
        layout: &Layout,
        halo: &Halo,
        reads: &[Read],
        reserve: impl Fn(usize) -> Result<Vec<usize>, E>,
    ) -> Result<Self, E> {
        let (part, field, mut trade) = (layout.part(), layout.addressing(), Self::default());
        let (lattice, to_box) = (part.lattice(), part.origin().map(|origin| -(origin as isize)));
        let piece = |other: &Part, (region, components): (Region, _)| {
            let mut slots = reserve(region.iter().map(Range::len).product())?;
            list_slots(lattice, &region, |site| halo.slot(&field, site, &to_box), &mut slots);
            Ok(Piece { rank: other.rank(), slots, components })
        };
        for (hop, reads) in hops(part, reads) {
            let (ahead, behind) = (part.after(|d| hop[d]), part.after(|d| -hop[d]));
            if ahead != *part {
                let (own, theirs) = (needs(part, &hop, &reads), needs(&behind, &hop, &reads));
                trade.received.extend(own.map(|needs| piece(&ahead, needs)).transpose()?);
                trade.sent.extend(theirs.map(|needs| piece(&behind, needs)).transpose()?);
            }
        }
        Ok(trade)
    }
}

/// Each hop that some rank may need, with the reads that it may be needed for.
fn hops<'a>(part: &Part, reads: &'a [Read]) -> BTreeMap<Shift, Vec<&'a Read>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for read in reads {
        let mut hops = vec![Shift::default()];
        for (direction, &extent) in part.lattice().extents().iter().enumerate() {
            let (ranks, steps) = (part.grid()[direction], nearest(read.shift[direction], extent));
            let shortest = extent - part.start(direction, ranks - 1);
            let most = if ranks == 1 { 0 } else { steps.unsigned_abs().div_ceil(shortest) };
            let extended = |mut hop: Shift| {
                (0..=most as isize).map(move |count| {
                    hop[direction] = count * steps.signum();
                    hop
                })
            };
            hops = hops.into_iter().flat_map(extended).collect();
        }
        hops.into_iter().for_each(|hop| all.entry(hop).or_default().push(read));
    }
    all
}

/// A box of sites and a range of components that hold all that a part reads from one hop away.
fn needs(part: &Part, hop: &Shift, reads: &[&Read]) -> Option<(Region, Range<usize>)> {
    let hull = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
    let of_read = |read: &&Read| {
        let directions = 0..part.lattice().extents().len();
        let region: Option<Region> =
            directions.map(|d| overlap(part, d, read.shift[d], hop[d])).collect();
        Some((region?, read.components.clone()))
    };
    reads.iter().filter_map(of_read).reduce(|a, b| {
        (a.0.into_iter().zip(b.0).map(|(a, b)| hull(a, b)).collect(), hull(a.1, b.1))
    })
}

/// The coordinates that some steps lead to from a part, and that lie some ranks away.
fn overlap(part: &Part, direction: usize, steps: isize, hops: isize) -> Option<Range<usize>> {
    let (own, ranks) = (part.range(direction), part.grid()[direction] as isize);
    if ranks == 1 {
        return Some(own);
    }
    let extent = part.lattice().extents()[direction];
    let place = part.place()[direction] as isize + hops;
    let (turns, place) = (place.div_euclid(ranks), place.rem_euclid(ranks) as usize);
    let steps = nearest(steps, extent) as i128 - turns as i128 * extent as i128;
    let (start, end) = (part.start(direction, place), part.start(direction, place + 1));
    let moved = |coordinate: usize| (coordinate as i128 + steps).clamp(start as i128, end as i128);
    Some(moved(own.start) as usize..moved(own.end) as usize).filter(|range| !range.is_empty())
}

/// Those of the lattice's sites in a region that one rank holds, with x running fastest.
///
/// There each coordinate moves the slot on its own, so a site costs one addition. Meanwhile each
/// slot is doubled, to keep the site's parity in the lowest bit.
fn list_slots(
    lattice: &Geometry,
    region: &Region,
    slot: impl Fn(&Point) -> usize,
    slots: &mut Vec<usize>,
) {
    let corner: Point = std::array::from_fn(|d| region.get(d).map_or(0, |range| range.start));
    let (first, x) = (slot(&corner), lattice.x_direction());
    slots.push(2 * first + corner[x..].iter().sum::<usize>() % 2);
    for (direction, range) in region.iter().enumerate() {
        let (mut site, len) = (corner, slots.len());
        for steps in 1..range.len() {
            site[direction] += 1;
            let distance = slot(&site).wrapping_sub(first).wrapping_mul(2);
            let parity = if direction < x { 0 } else { steps % 2 };
            slots.extend_from_within(..len);
            slots[steps * len..]
                .iter_mut()
                .for_each(|slot| *slot = slot.wrapping_add(distance) ^ parity);
        }
    }
    slots.retain(|slot| lattice.parity().is_none_or(|own| own as usize == slot % 2));
    slots.iter_mut().for_each(|slot| *slot /= 2);
}
