//! Which rank holds which box, where the program has settled that itself.
//!
//! latsum numbers the boxes with x running fastest, and by default rank k holds box k. MPI's
//! Cartesian communicators, and so Grid, have the last direction running fastest.

use latsum_lattice::Geometry;

use super::RankError;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Places {
    /// The ranks along each direction.
    pub(super) grid: Vec<usize>,
    /// For each box, the rank that holds it.
    pub(super) holders: Vec<usize>,
    /// The number of this rank's box.
    pub(super) own: usize,
}

impl Places {
    /// `coordinates` has those of each rank in turn, and the grid must have as many places.
    pub(super) fn new(
        grid: &[usize],
        coordinates: &[usize],
        rank: usize,
    ) -> Result<Self, RankError> {
        let (mut holders, mut own) = (vec![None; grid.iter().product()], 0);
        for (holder, place) in coordinates.chunks(grid.len().max(1)).enumerate() {
            let directions = || grid.iter().zip(place).rev();
            let number = directions()
                .all(|(ranks, k)| k < ranks)
                .then(|| directions().fold(0, |number, (ranks, k)| number * ranks + k));
            let Some(number) = number.filter(|&number| holders[number].is_none()) else {
                let (grid, coordinates) = (grid.into(), place.into());
                return Err(RankError::Place { rank: holder, coordinates, grid });
            };
            holders[number] = Some(holder);
            own = if holder == rank { number } else { own };
        }
        Ok(Self { grid: grid.into(), holders: holders.into_iter().flatten().collect(), own })
    }

    /// The grid, if it has the directions of this lattice. It may have an s that is not cut.
    pub(super) fn grid_for(&self, lattice: &Geometry) -> Option<&[usize]> {
        let directions = lattice.extents().len() - lattice.x_direction();
        match &self.grid[..] {
            grid if grid.len() == directions => Some(grid),
            [1, grid @ ..] if grid.len() == directions => Some(grid),
            _ => None,
        }
    }
}
