//! Reads the files of openQCD and HiRep, which list their sites with t slowest, then x and y, and z fastest.

use std::fs::File;
use std::io;

use latsum_lattice::addressing::{Addressing, Point, Shift};
use latsum_lattice::part::Part;
use latsum_lattice::{Layout, Parity, Real};

use super::payload::Payload;
use super::site_order::spread;
use crate::base::{parallel, with_default_float_mode};
use crate::work::Packing;

const TIME: usize = 3;

/// Our number for each of the file's directions.
pub(super) const DIRECTIONS: [usize; 4] = [TIME, 0, 1, 2];

/// What a file has for each site that it lists. Those are its *objects*.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Listing {
    /// The site itself.
    Sites,
    /// The link that leaves it, for each direction.
    Links,
    /// The same, with each link of SU(2) as the four reals of a quaternion.
    Quaternions,
    /// For each direction, the link that leaves it and the link that arrives at it.
    LinksOfOddSites,
}

/// A task has the outer sites of about one time slice to itself, and goes through the file's slices
/// that hold their objects.
pub(super) fn read<T: Real>(
    file: &File,
    payload: Payload,
    listing: Listing,
    packing: &Packing,
    packed: &mut [T],
) -> io::Result<()> {
    let (layout, sites, reals) = (&packing.layout, &packing.layout.addressing(), packing.reals);
    let (part, volume) = (layout.part(), layout.geometry().volume());
    let times = part.lattice().extents()[TIME];
    let block_slots = layout.outer_sites().div_ceil(sites.axes()[TIME].block) * layout.lanes();
    let objects = listing.objects();
    let object_reals = reals / objects.min(DIRECTIONS.len());
    let stored = if listing == Listing::Quaternions { 4 } else { object_reals };

    parallel::try_for_each(packed.chunks_mut(block_slots * reals).enumerate(), |(number, block)| {
        let slots = number * block_slots..volume.min((number + 1) * block_slots);
        let mut is_needed = vec![false; times];
        for time in slots.clone().map(|slot| part.global(&sites.point(slot))[TIME]) {
            (is_needed[time], is_needed[(time + listing.reach()) % times]) = (true, true);
        }
        (0..times).filter(|&time| is_needed[time]).try_for_each(|time| {
            let mut homes = (listing.sites(part, time)).flat_map(|site| {
                (0..objects).map(move |object| listing.home(layout, sites, site, object))
            });
            let mut take = |piece: &[f64]| {
                for (object, (slot, place)) in piece.chunks_exact(stored).zip(&mut homes) {
                    if let Some(slot) = slot.filter(|slot| slots.contains(slot)) {
                        let site = layout.offset(slot - slots.start, reals);
                        let home = &mut block[site + place * object_reals * layout.lanes()..];
                        match *object {
                            [a, b, c, d] if stored < object_reals => {
                                spread(&[a, d, -c, b, c, b, a, -d], home, layout.lanes())
                            }
                            _ => spread(object, home, layout.lanes()),
                        }
                    }
                }
            };
            let numbers: Vec<_> =
                listing.sites(part, time).map(|site| listing.number(part, site)).collect();
            numbers.chunk_by(|a, b| a + 1 == *b).try_for_each(|run| {
                let [first, end] = [run[0], run[0] + run.len()].map(|site| site * objects * stored);
                with_default_float_mode(|| {
                    payload.for_each_piece(file, first..end, stored, &mut take)
                })
            })
        })
    })
}

impl Listing {
    fn objects(self) -> usize {
        match self {
            Self::Sites => 1,
            Self::Links | Self::Quaternions => DIRECTIONS.len(),
            Self::LinksOfOddSites => 2 * DIRECTIONS.len(),
        }
    }

    /// That of the listed sites, unless all are.
    fn parity(self, part: &Part) -> Option<Parity> {
        if self == Self::LinksOfOddSites { Some(Parity::Odd) } else { part.lattice().parity() }
    }

    /// How many steps back from a listed site its objects may belong.
    fn reach(self) -> usize {
        usize::from(self == Self::LinksOfOddSites)
    }

    /// The listed sites of one time slice that may hold objects of a part, in the order of the file.
    fn sites(self, part: &Part, t: usize) -> impl Iterator<Item = Point> {
        let along = move |direction: usize| {
            let (own, extent) = (part.range(direction), part.lattice().extents()[direction]);
            let wraps = own.end + self.reach() > extent && own.start > 0;
            wraps.then_some(0).into_iter().chain(own.start..extent.min(own.end + self.reach()))
        };
        let rows = along(0).flat_map(move |x| along(1).map(move |y| (x, y)));
        rows.flat_map(move |(x, y)| {
            let is_listed = move |z: &usize| {
                self.parity(part).is_none_or(|parity| (x + y + z + t) % 2 == parity as usize)
            };
            along(2).filter(is_listed).map(move |z| [x, y, z, t, 0, 0])
        })
    }

    /// How many sites are listed before this one.
    fn number(self, part: &Part, site: Point) -> usize {
        let index = DIRECTIONS
            .into_iter()
            .fold(0, |index, d| index * part.lattice().extents()[d] + site[d]);
        index >> u32::from(self.parity(part).is_some())
    }

    /// Where one of a listed site's objects belongs: its slot if it is on this rank, and its place
    /// among the objects there.
    fn home(
        self,
        layout: &Layout,
        sites: &Addressing,
        mut site: Point,
        object: usize,
    ) -> (Option<usize>, usize) {
        let (part, own) = (layout.part(), layout.geometry().extents());
        let direction = if self == Self::Sites { 0 } else { DIRECTIONS[object >> self.reach()] };
        if object & self.reach() == 1 {
            site[direction] =
                site[direction].checked_sub(1).unwrap_or(part.lattice().extents()[direction] - 1);
        }
        let home: Point = std::array::from_fn(|d| site[d].wrapping_sub(part.origin()[d]));
        let is_own = home.iter().zip(own).all(|(coordinate, extent)| coordinate < extent);
        (is_own.then(|| sites.slot(&home, &Shift::default())), direction)
    }
}
