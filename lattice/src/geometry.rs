use std::fmt;

use crate::ShapeError;

/// The extents of a lattice, x first. Sites are numbered with x running fastest.
///
/// An extent may be odd or prime. An extent of zero gives an empty lattice, whose sums are zero.
///
/// ```
/// # use latsum_lattice::*;
/// let geometry = Geometry::new([4, 4, 4, 8])?;
/// assert_eq!(geometry.volume(), 512);
/// assert_eq!(geometry.index([1, 0, 0, 2])?, 129);
/// assert_eq!(geometry.coordinates(129)?, [1, 0, 0, 2]);
/// # Ok::<(), ShapeError>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Geometry {
    extents: [usize; Self::MAX_DIMENSIONS],
    dimensions: usize,
}

impl Geometry {
    /// The most directions that a lattice can have.
    pub const MAX_DIMENSIONS: usize = 6;

    /// A lattice of 1 to 6 dimensions and fewer than 2⁶³ sites.
    pub fn new(extents: impl AsRef<[usize]>) -> Result<Self, ShapeError> {
        let given = extents.as_ref();
        if !(1..=Self::MAX_DIMENSIONS).contains(&given.len()) {
            return Err(ShapeError::Dimensions { extents: given.to_vec() });
        }
        // A zero must not hide the overflow of the other extents: strides are made of them.
        let span = given.iter().try_fold(1_usize, |span, &extent| span.checked_mul(extent.max(1)));
        if span.is_none_or(|span| span > isize::MAX as usize) {
            return Err(ShapeError::VolumeOverflow { extents: given.to_vec() });
        }
        let mut extents = [1; Self::MAX_DIMENSIONS];
        extents[..given.len()].copy_from_slice(given);
        Ok(Self { extents, dimensions: given.len() })
    }

    /// The number of sites along each direction, x first.
    pub fn extents(&self) -> &[usize] {
        &self.extents[..self.dimensions]
    }

    /// The number of sites.
    pub fn volume(&self) -> usize {
        self.extents.iter().product()
    }

    /// The index of the site at `coordinates`.
    pub fn index(&self, coordinates: impl AsRef<[usize]>) -> Result<usize, ShapeError> {
        let coordinates = coordinates.as_ref();
        let directions = coordinates.iter().zip(self.extents());
        if coordinates.len() != self.dimensions || directions.clone().any(|(c, extent)| c >= extent)
        {
            return Err(ShapeError::Coordinates {
                coordinates: coordinates.to_vec(),
                extents: self.extents().to_vec(),
            });
        }
        Ok(directions.rev().fold(0, |index, (c, extent)| index * extent + c))
    }

    /// The coordinates of the site with this index.
    pub fn coordinates(&self, index: usize) -> Result<Vec<usize>, ShapeError> {
        if index >= self.volume() {
            return Err(ShapeError::SiteIndex { index, volume: self.volume() });
        }
        Ok(self.split_index(index)[..self.dimensions].to_vec())
    }

    /// The coordinates of a valid index, padded with zeros so that nothing is allocated.
    #[doc(hidden)]
    pub fn split_index(&self, mut index: usize) -> [usize; Self::MAX_DIMENSIONS] {
        let mut coordinates = [0; Self::MAX_DIMENSIONS];
        for (coordinate, extent) in coordinates.iter_mut().zip(self.extents()) {
            (index, *coordinate) = (index / extent, index % extent);
        }
        coordinates
    }
}

impl fmt::Debug for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Geometry").field(&self.extents()).finish()
    }
}

/// Writes the extents as `4x4x4x8`.
impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extents: Vec<_> = self.extents().iter().map(usize::to_string).collect();
        f.pad(&extents.join("x"))
    }
}
