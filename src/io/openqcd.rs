//! The configurations that openQCD exports.
//!
//! The file has only the odd sites, with t slowest and z fastest. Each holds, for t, x, y and z in
//! turn, the link that leaves it and the link that arrives at it.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;

use latsum_lattice::addressing::{Addressing, Point, Shift};
use latsum_lattice::part::Part;
use rayon::prelude::*;

use super::contents::{Arrangement, Contents};
use super::gauge::{LINK_REALS, SITE_REALS};
use super::payload::{ByteOrder, Payload};
use super::site_order::spread;
use super::{FileError, Format};
use crate::cpu::with_default_float_mode;
use crate::field::Packing;
use crate::{Geometry, Layout, Precision, Real};

const HEADER_BYTES: usize = 24;
const TIME: usize = 3;

/// Our number for each of the file's directions.
const DIRECTIONS: [usize; 4] = [TIME, 0, 1, 2];

/// There is no magic number, so the format is known by four even extents in this range.
const EXTENTS: RangeInclusive<usize> = 2..=4096;

pub(super) struct Header {
    geometry: Geometry,
    /// Not divided by 3.
    plaquette_trace: f64,
}

impl Header {
    pub(super) fn of(start: &[u8]) -> Option<Self> {
        let (words, trace) = start.get(..HEADER_BYTES)?.split_last_chunk()?;
        let mut extents = [0; 4];
        for (direction, &word) in DIRECTIONS.into_iter().zip(words.as_chunks().0) {
            extents[direction] = u32::from_le_bytes(word) as usize;
        }
        let is_likely = extents.iter().all(|extent| EXTENTS.contains(extent) && extent % 2 == 0);
        let geometry = Geometry::new(extents).ok().filter(|_| is_likely)?;
        Some(Self { geometry, plaquette_trace: f64::from_le_bytes(*trace) })
    }

    pub(super) fn open(self, file: &File) -> Result<Contents, FileError> {
        let (precision, order) = (Precision::F64, ByteOrder::Little);
        let payload = Payload { start: HEADER_BYTES as u64, precision, order };
        let payload = payload.filling(file, (self.geometry.volume() * SITE_REALS) as u128)?;
        Ok(Contents {
            arrangement: Arrangement::OpenQcd,
            plaquette: Some(with_default_float_mode(|| self.plaquette_trace / 3.0)),
            ..Contents::gauge(Format::OpenQcd, self.geometry, payload)
        })
    }
}

/// A task has the outer sites of about one time slice to itself, and goes through the file's slices
/// that hold their links.
pub(super) fn read<T: Real>(
    file: &File,
    payload: Payload,
    packing: &Packing,
    packed: &mut [T],
) -> io::Result<()> {
    let (layout, sites) = (&packing.layout, &packing.layout.addressing());
    let (part, volume) = (layout.part(), layout.geometry().volume());
    let times = part.lattice().extents()[TIME];
    let block_slots = layout.outer_sites().div_ceil(sites.axes()[TIME].block) * layout.lanes();

    packed.par_chunks_mut(block_slots * SITE_REALS).enumerate().try_for_each(|(number, block)| {
        let slots = number * block_slots..volume.min((number + 1) * block_slots);
        let mut is_needed = vec![false; times];
        for time in slots.clone().map(|slot| part.global(&sites.point(slot))[TIME]) {
            (is_needed[time], is_needed[(time + 1) % times]) = (true, true);
        }
        (0..times).filter(|&time| is_needed[time]).try_for_each(|time| {
            let mut homes = odd_sites(part, time).flat_map(|odd| homes(layout, sites, odd));
            let mut take = |links: &[f64]| {
                for (link, (slot, direction)) in links.chunks_exact(LINK_REALS).zip(&mut homes) {
                    if let Some(slot) = slot.filter(|slot| slots.contains(slot)) {
                        let site = layout.offset(slot - slots.start, SITE_REALS);
                        let first = site + direction * LINK_REALS * layout.lanes();
                        spread(link, &mut block[first..], layout.lanes());
                    }
                }
            };
            let numbers: Vec<_> = odd_sites(part, time).map(|odd| number_of(part, odd)).collect();
            numbers.chunk_by(|a, b| a + 1 == *b).try_for_each(|run| {
                let reals = run[0] * 2 * SITE_REALS..(run[0] + run.len()) * 2 * SITE_REALS;
                with_default_float_mode(|| {
                    payload.for_each_piece(file, reals, LINK_REALS, &mut take)
                })
            })
        })
    })
}

/// Those of one time slice that may hold links of a part, in the order of the file: the part's own,
/// and those one step further.
fn odd_sites(part: &Part, t: usize) -> impl Iterator<Item = Point> {
    let along = move |direction: usize| {
        let (own, extent) = (part.range(direction), part.lattice().extents()[direction]);
        let wraps = own.end == extent && own.start > 0;
        wraps.then_some(0).into_iter().chain(own.start..extent.min(own.end + 1))
    };
    let rows = along(0).flat_map(move |x| along(1).map(move |y| (x, y)));
    rows.flat_map(move |(x, y)| {
        along(2).filter(move |z| (x + y + z + t) % 2 == 1).map(move |z| [x, y, z, t, 0, 0])
    })
}

/// How many odd sites come before one in the file.
fn number_of(part: &Part, odd: Point) -> usize {
    DIRECTIONS.into_iter().fold(0, |index, d| index * part.lattice().extents()[d] + odd[d]) / 2
}

/// For each of an odd site's eight links, its slot if it is on this rank, and its direction.
fn homes(layout: &Layout, sites: &Addressing, odd: Point) -> [(Option<usize>, usize); 8] {
    let (part, own) = (layout.part(), layout.geometry().extents());
    std::array::from_fn(|link| {
        let (direction, mut home) = (DIRECTIONS[link / 2], odd);
        if link % 2 == 1 {
            home[direction] =
                odd[direction].checked_sub(1).unwrap_or(part.lattice().extents()[direction] - 1);
        }
        let home: Point = std::array::from_fn(|d| home[d].wrapping_sub(part.origin()[d]));
        let is_own = home.iter().zip(own).all(|(coordinate, extent)| coordinate < extent);
        (is_own.then(|| sites.slot(&home, &Shift::default())), direction)
    })
}
