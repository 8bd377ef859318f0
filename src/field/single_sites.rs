//! Reading and writing one site. On a GPU each call is a round trip.

use std::ops::Range;

use latsum_lattice::{ShapeError, Site};

use super::host_copies::LaneWriter;
use super::{Field, Lattice};
use crate::backend::Backend;
use crate::error::Result;

impl<S: Site, B: Backend> Field<S, B> {
    /// The site at `coordinates`, x first. Every rank gets it.
    pub fn peek(&self, coordinates: impl AsRef<[usize]>) -> Result<S> {
        let reals = match self.find(coordinates.as_ref()) {
            Ok(Some((outer, lane))) => self.extract_lane(outer, lane).map(|site| site.to_reals()),
            outcome => outcome.map(|_| vec![S::Real::default(); self.packing.reals]),
        };
        Ok(S::from_reals(self.backend.ranks().unite(coordinates.as_ref(), reals)?.into_iter()))
    }

    /// Sets the site at `coordinates`, x first. Only the rank that has it needs to make the call.
    pub fn poke(&mut self, coordinates: impl AsRef<[usize]>, site: &S) -> Result<()> {
        let place = self.find(coordinates.as_ref())?;
        ShapeError::check_length("elements a site", self.packing.site_len, site.elements().len())?;
        place.map_or(Ok(()), |(outer, lane)| self.insert_lane(outer, lane, site))
    }

    /// The outer site and the lane of a site of the lattice, if this rank has it.
    fn find(&self, coordinates: &[usize]) -> Result<Option<(usize, usize)>> {
        self.geometry().index(coordinates)?;
        let own = self.layout().part().own(coordinates);
        Ok(own.map(|own| self.layout().locate(own)).transpose()?)
    }

    /// The site in one lane of an outer site of this rank: Grid's `extractLane`.
    pub fn extract_lane(&self, outer: usize, lane: usize) -> Result<S> {
        let lanes = self.layout().lanes();
        self.backend.inspect(&self.buffer, self.row_bytes(outer, lane)?, |row| {
            let row: &[S::Real] = bytemuck::cast_slice(row);
            S::from_reals(row.chunks_exact(lanes).map(|component| component[lane]))
        })
    }

    /// Sets the site in one lane of an outer site: Grid's `insertLane`.
    pub fn insert_lane(&mut self, outer: usize, lane: usize, site: &S) -> Result<()> {
        let bytes = self.row_bytes(outer, lane)?;
        let mut row: Vec<S::Real> = (self.backend)
            .inspect(&self.buffer, bytes.clone(), |row| bytemuck::cast_slice(row).to_vec())?;
        LaneWriter { packing: &self.packing, row: &mut row, lane }.set(site)?;
        self.backend.overwrite(&mut self.buffer, bytes.start, bytemuck::cast_slice(&row))
    }

    /// The bytes of an outer site, provided that `lane` holds a site.
    fn row_bytes(&self, outer: usize, lane: usize) -> Result<Range<usize>> {
        self.layout().slot(outer, lane)?;
        let bytes = self.packing.row_len() * size_of::<S::Real>();
        Ok(outer * bytes..(outer + 1) * bytes)
    }
}
