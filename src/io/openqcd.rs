//! The configurations and the spinor fields that openQCD exports.
//!
//! Sites come with t slowest and z fastest. A configuration has only the odd ones. Each holds, for
//! t, x, y and z in turn, the link that leaves it and the link that arrives at it. A spinor field
//! has all sites, or the even ones.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;

use latsum_lattice::addressing::{Addressing, Point, Shift};
use latsum_lattice::part::Part;
use latsum_lattice::{FixedSite, Geometry, Layout, Parity, Precision, Real, Spinor};

use super::contents::{Arrangement, Contents};
use super::gauge::{LINK_REALS, SITE_REALS};
use super::payload::{ByteOrder, Payload};
use super::site_order::spread;
use super::{FileError, Format};
use crate::base::{parallel, with_default_float_mode};
use crate::work::Packing;

const EXTENTS_BYTES: usize = 16;
const SPINOR_REALS: usize = Spinor::<f64>::REALS;
const TIME: usize = 3;

/// Our number for each of the file's directions.
const DIRECTIONS: [usize; 4] = [TIME, 0, 1, 2];

/// There is no magic number, so the format is known by four even extents in this range.
const EXTENTS: RangeInclusive<usize> = 2..=4096;

pub(super) struct Header {
    geometry: Geometry,
    /// What follows the extents: a plaquette, or else a flag for even sites and a norm.
    rest: [u8; 12],
}

impl Header {
    pub(super) fn of(start: &[u8]) -> Option<Self> {
        let (words, rest) = start.split_at_checked(EXTENTS_BYTES)?;
        let mut extents = [0; 4];
        for (direction, &word) in DIRECTIONS.into_iter().zip(words.as_chunks().0) {
            extents[direction] = u32::from_le_bytes(word) as usize;
        }
        let is_likely = extents.iter().all(|extent| EXTENTS.contains(extent) && extent % 2 == 0);
        let geometry = Geometry::new(extents).ok().filter(|_| is_likely)?;
        Some(Self { geometry, rest: *rest.first_chunk()? })
    }

    /// Only the length tells the two kinds apart.
    pub(super) fn open(self, file: &File) -> Result<Contents, FileError> {
        match self.as_configuration(file) {
            Err(FileError::Length { expected, found, .. }) => self.as_spinors(file).ok_or(FileError::Length {
                expected,
                found,
                guess: Some("an openQCD configuration, as it starts with four even extents; no spinor field has that length either"),
            }),
            outcome => outcome,
        }
    }

    fn as_configuration(&self, file: &File) -> Result<Contents, FileError> {
        let payload = payload(8).filling(file, (self.geometry.volume() * SITE_REALS) as u128)?;
        let trace = f64::from_le_bytes(self.rest.as_chunks().0[0]);
        Ok(Contents { plaquette: Some(trace / 3.0), ..contents(self.geometry.clone(), payload) })
    }

    fn as_spinors(&self, file: &File) -> Option<Contents> {
        let (flag, norm2) = self.rest.split_last_chunk()?;
        let geometry = match flag {
            [0, 0, 0, 0] => self.geometry.clone(),
            [1, 0, 0, 0] => self.geometry.checkerboard(Parity::Even).ok()?,
            _ => return None,
        };
        let reals = (geometry.volume() * SPINOR_REALS) as u128;
        let payload = payload(self.rest.len()).filling(file, reals).ok()?;
        let spinors = contents(geometry, payload).of_other_field(SPINOR_REALS, true);
        Some(Contents { norm2: Some(f64::from_le_bytes(*norm2)), ..spinors })
    }
}

/// The data that starts so many bytes after the extents.
fn payload(after_extents: usize) -> Payload {
    let start = (EXTENTS_BYTES + after_extents) as u64;
    Payload { start, precision: Precision::F64, order: ByteOrder::Little }
}

fn contents(geometry: Geometry, payload: Payload) -> Contents {
    Contents {
        arrangement: Arrangement::OpenQcd,
        ..Contents::gauge(Format::OpenQcd, geometry, payload)
    }
}

/// What the file has for each site that it lists.
#[derive(Clone, Copy)]
struct Listing {
    /// That of the listed sites, unless all are.
    parity: Option<Parity>,
    /// Links or spinors.
    objects: usize,
    object_reals: usize,
}

/// A task has the outer sites of about one time slice to itself, and goes through the file's slices
/// that hold their objects.
pub(super) fn read<T: Real>(
    file: &File,
    payload: Payload,
    packing: &Packing,
    packed: &mut [T],
) -> io::Result<()> {
    let (layout, sites, reals) = (&packing.layout, &packing.layout.addressing(), packing.reals);
    let (part, volume) = (layout.part(), layout.geometry().volume());
    let times = part.lattice().extents()[TIME];
    let block_slots = layout.outer_sites().div_ceil(sites.axes()[TIME].block) * layout.lanes();
    let listing @ Listing { objects, object_reals, .. } = match reals {
        SITE_REALS => Listing { parity: Some(Parity::Odd), objects: 8, object_reals: LINK_REALS },
        _ => Listing { parity: part.lattice().parity(), objects: 1, object_reals: reals },
    };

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
                for (object, (slot, first)) in piece.chunks_exact(object_reals).zip(&mut homes) {
                    if let Some(slot) = slot.filter(|slot| slots.contains(slot)) {
                        let site = layout.offset(slot - slots.start, reals);
                        spread(object, &mut block[site + first * layout.lanes()..], layout.lanes());
                    }
                }
            };
            let numbers: Vec<_> =
                listing.sites(part, time).map(|site| listing.number(part, site)).collect();
            numbers.chunk_by(|a, b| a + 1 == *b).try_for_each(|run| {
                let [first, end] =
                    [run[0], run[0] + run.len()].map(|site| site * objects * object_reals);
                with_default_float_mode(|| {
                    payload.for_each_piece(file, first..end, object_reals, &mut take)
                })
            })
        })
    })
}

impl Listing {
    /// How many steps back from a listed site its objects may belong.
    fn reach(self) -> usize {
        usize::from(self.objects > 1)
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
                self.parity.is_none_or(|parity| (x + y + z + t) % 2 == parity as usize)
            };
            along(2).filter(is_listed).map(move |z| [x, y, z, t, 0, 0])
        })
    }

    /// How many sites are listed before this one.
    fn number(self, part: &Part, site: Point) -> usize {
        let index = DIRECTIONS
            .into_iter()
            .fold(0, |index, d| index * part.lattice().extents()[d] + site[d]);
        index >> u32::from(self.parity.is_some())
    }

    /// Where one of a listed site's objects belongs: its slot if it is on this rank, and its first
    /// component.
    fn home(
        self,
        layout: &Layout,
        sites: &Addressing,
        mut site: Point,
        object: usize,
    ) -> (Option<usize>, usize) {
        let (part, own) = (layout.part(), layout.geometry().extents());
        let direction = if self.objects > 1 { DIRECTIONS[object / 2] } else { 0 };
        if object % 2 == 1 {
            site[direction] =
                site[direction].checked_sub(1).unwrap_or(part.lattice().extents()[direction] - 1);
        }
        let home: Point = std::array::from_fn(|d| site[d].wrapping_sub(part.origin()[d]));
        let is_own = home.iter().zip(own).all(|(coordinate, extent)| coordinate < extent);
        (is_own.then(|| sites.slot(&home, &Shift::default())), direction * self.object_reals)
    }
}
