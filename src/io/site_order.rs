//! Moves whole sites between a packed field and a file in which x runs fastest, on all threads.
//!
//! A task has a block of outer sites to itself. The lanes of those are a few long runs in the file.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use latsum_lattice::Real;

use super::checksum::{Digest, Rule};
use super::contents::Arrangement;
use super::gauge::with_last_rows;
use super::payload::{PIECE_BYTES, Payload};
use crate::base::{parallel, unpoisoned, with_default_float_mode};
use crate::qcd::colours_of;
use crate::work::Packing;

/// A block stays in the cache while its lanes are filled in turn.
const BYTES_PER_BLOCK: usize = 2 << 20;

/// This bounds the list of a block's sites, where sites are small.
const SITES_PER_BLOCK: usize = 1 << 15;

/// A rank's box of a field that is not empty, and the field's place in a file.
pub(super) struct Transfer<'a> {
    pub(super) file: &'a File,
    pub(super) payload: Payload,
    pub(super) packing: &'a Packing,
    pub(super) rule: Option<Rule>,
}

/// A site's index on the lattice, and where its first component lies in its block.
type Place = (usize, usize);

impl Transfer<'_> {
    pub(super) fn read<Stored: Real, T: Real>(
        &self,
        arrangement: &Arrangement,
        packed: &mut [T],
    ) -> io::Result<Digest> {
        let (lanes, whole) = (self.packing.layout.lanes(), self.packing.reals);
        let colours = colours_of(whole).filter(|_| *arrangement == Arrangement::WithoutLastRows);
        let stored = colours.map_or(whole, |colours| whole - whole / colours);
        let blocks = packed.chunks_mut(self.block_len::<T>() * self.packing.row_len());
        self.merged(blocks, |number, block| {
            self.for_each_run::<T, Stored>(number, stored, |places, reals| {
                let position = self.payload.position(places[0].0 * stored);
                self.file.read_exact_at(bytemuck::cast_slice_mut(reals), position)?;
                let digest = self.digest(places, reals);
                self.payload.order.swap(reals);
                for (&(_, first), site) in places.iter().zip(reals.chunks_exact(stored)) {
                    match colours {
                        Some(colours) => spread(
                            &with_last_rows(site, colours)[..whole],
                            &mut block[first..],
                            lanes,
                        ),
                        None => spread(site, &mut block[first..], lanes),
                    }
                }
                Ok(digest)
            })
        })
    }

    pub(super) fn write<T: Real>(&self, packed: &[T]) -> io::Result<Digest> {
        let (lanes, stored) = (self.packing.layout.lanes(), self.packing.reals);
        let blocks = packed.chunks(self.block_len::<T>() * self.packing.row_len());
        self.merged(blocks, |number, block| {
            self.for_each_run::<T, T>(number, stored, |places, reals| {
                for (&(_, first), site) in places.iter().zip(reals.chunks_exact_mut(stored)) {
                    let components = block[first..].iter().step_by(lanes);
                    site.iter_mut().zip(components).for_each(|(real, packed)| *real = *packed);
                }
                self.payload.order.swap(reals);
                let position = self.payload.position(places[0].0 * stored);
                self.file.write_all_at(bytemuck::cast_slice(reals), position)?;
                Ok(self.digest(places, reals))
            })
        })
    }

    /// The outer sites in a block.
    fn block_len<T>(&self) -> usize {
        let most = SITES_PER_BLOCK / self.packing.layout.lanes();
        (BYTES_PER_BLOCK / (self.packing.row_len() * size_of::<T>())).clamp(1, most)
    }

    /// Hands over runs of a block's sites that follow each other in the file, each with room for
    /// `stored` reals a site.
    fn for_each_run<T, Stored: Real>(
        &self,
        block: usize,
        stored: usize,
        mut transfer: impl FnMut(&[Place], &mut [Stored]) -> io::Result<Digest>,
    ) -> io::Result<Digest> {
        let places = self.places(block * self.block_len::<T>(), self.block_len::<T>());
        let most = PIECE_BYTES.div_ceil(stored * size_of::<Stored>()).min(places.len());
        let mut buffer = vec![Stored::default(); most * stored];
        let mut runs = places.chunk_by(|a, b| a.0 + 1 == b.0).flat_map(|run| run.chunks(most));
        with_default_float_mode(|| {
            runs.try_fold(Digest::default(), |digest, run| {
                Ok(self.merge(digest, transfer(run, &mut buffer[..run.len() * stored])?))
            })
        })
    }

    /// Those of up to `len` outer sites, in the order of the file.
    fn places(&self, first: usize, len: usize) -> Vec<Place> {
        let layout = &self.packing.layout;
        let (lanes, sites) = (layout.lanes(), layout.sites());
        let rows = first..layout.outer_sites().min(first + len);
        let rows: Vec<_> = rows.map(|outer| sites.map(outer * lanes)).collect();
        let mut places = Vec::with_capacity(rows.len() * lanes);
        for lane in 0..lanes {
            // A lane is the same distance from lane 0 in every outer site.
            let (distance, starts) = (sites.map(lane), (lane..).step_by(self.packing.row_len()));
            let live =
                (layout.geometry().volume().saturating_sub(first * lanes + lane)).div_ceil(lanes);
            places.extend(rows.iter().map(|site| site + distance).zip(starts).take(live));
        }
        // Each lane is in order already, which the stable sort makes use of.
        places.sort();
        let indices = layout.part().indices();
        places.iter_mut().for_each(|(index, _)| *index = indices.map(*index));
        places
    }

    fn digest<Stored: Real>(&self, places: &[Place], as_in_file: &[Stored]) -> Digest {
        let bytes: &[u8] = bytemuck::cast_slice(as_in_file);
        let (order, site_bytes) = (self.payload.order, bytes.len() / places.len());
        self.rule.map(|rule| rule.digest(bytes, order, places[0].0, site_bytes)).unwrap_or_default()
    }

    fn merge(&self, a: Digest, b: Digest) -> Digest {
        self.rule.map_or(a, |rule| rule.merge(a, b))
    }

    /// Transfers the blocks on all threads.
    fn merged<Block>(
        &self,
        blocks: impl ExactSizeIterator<Item = Block> + Send,
        transfer: impl Fn(usize, Block) -> io::Result<Digest> + Sync,
    ) -> io::Result<Digest> {
        let total = Mutex::new(Digest::default());
        parallel::try_for_each(blocks.enumerate(), |(number, block)| {
            transfer(number, block).map(|digest| {
                let mut total = unpoisoned(total.lock());
                *total = self.merge(*total, digest);
            })
        })?;
        Ok(unpoisoned(total.into_inner()))
    }
}

/// Puts components `lanes` apart.
#[inline]
pub(super) fn spread<Stored: Real, T: Real>(reals: &[Stored], packed: &mut [T], lanes: usize) {
    let components = packed.iter_mut().step_by(lanes);
    reals.iter().zip(components).for_each(|(&real, packed)| *packed = T::from_f64(real.into()));
}
