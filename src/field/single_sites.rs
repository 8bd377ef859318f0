//! Reading and writing one site. On a GPU each call is a round trip.

use std::ops::Range;

use super::host_copies::LaneWriter;
use crate::{Backend, Field, Lattice, Result, Site};

impl<S: Site, B: Backend> Field<S, B> {
    /// The site at `coordinates`, x first.
    pub fn peek(&self, coordinates: impl AsRef<[usize]>) -> Result<S> {
        let (outer, lane) = self.layout().locate(coordinates)?;
        self.extract_lane(outer, lane)
    }

    /// Sets the site at `coordinates`, x first.
    pub fn poke(&mut self, coordinates: impl AsRef<[usize]>, site: &S) -> Result<()> {
        let (outer, lane) = self.layout().locate(coordinates)?;
        self.insert_lane(outer, lane, site)
    }

    /// The site in one lane of an outer site: Grid's `extractLane`.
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
