use std::fmt;
use std::ops::Not;

use crate::ShapeError;

/// Whether the sum of a site's coordinates is even or odd. `!` gives the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parity {
    /// The half of the lattice that has the origin.
    Even,
    /// The other half.
    Odd,
}

impl Not for Parity {
    type Output = Self;

    fn not(self) -> Self {
        if self == Self::Even { Self::Odd } else { Self::Even }
    }
}

/// A lattice, or its even or odd half. It is given by its extents, x first.
///
/// Sites are numbered with x running fastest. An extent may be odd or prime. An extent of zero gives
/// an empty lattice, whose sums are zero.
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
    has_fifth_dimension: bool,
    parity: Option<Parity>,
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
        Ok(Self { extents, dimensions: given.len(), has_fifth_dimension: false, parity: None })
    }

    /// This lattice with an extra direction, s, as domain wall fermions have.
    ///
    /// As in Grid, s is direction 0, runs fastest, and does not count in the parity.
    pub fn with_fifth_dimension(&self, extent: usize) -> Result<Self, ShapeError> {
        if self.has_fifth_dimension {
            return Err(ShapeError::FifthDimension { geometry: self.clone().into() });
        }
        let mut extents = [extent; Self::MAX_DIMENSIONS + 1];
        extents[1..].copy_from_slice(&self.extents);
        let longer = Self::new(&extents[..=self.dimensions])?;
        Ok(Self { has_fifth_dimension: true, parity: self.parity, ..longer })
    }

    /// The sites of this lattice that have one parity. Each extent but that of s must be even.
    ///
    /// They keep their coordinates, and are numbered among themselves.
    ///
    /// ```
    /// # use latsum_lattice::*;
    /// let odd = Geometry::new([4, 4])?.checkerboard(Parity::Odd)?;
    /// assert_eq!((odd.extents(), odd.volume()), (&[4, 4][..], 8));
    /// assert_eq!(odd.coordinates(2)?, [0, 1]);
    /// # Ok::<(), ShapeError>(())
    /// ```
    pub fn checkerboard(&self, parity: Parity) -> Result<Self, ShapeError> {
        if self.extents()[self.x_direction()..].iter().any(|extent| extent % 2 == 1) {
            return Err(ShapeError::OddExtent { geometry: self.clone().into() });
        }
        Ok(Self { parity: Some(parity), ..self.clone() })
    }

    /// The lattice that has a site for each block of these sizes, one for each direction. It has both
    /// parities, whether this one has or not.
    ///
    /// ```
    /// # use latsum_lattice::*;
    /// assert_eq!(Geometry::new([4, 4, 4, 12])?.coarsened([2, 2, 4, 3])?.extents(), [2, 2, 1, 4]);
    /// # Ok::<(), ShapeError>(())
    /// ```
    pub fn coarsened(&self, blocks: impl AsRef<[usize]>) -> Result<Self, ShapeError> {
        let (blocks, mut coarse) = (blocks.as_ref(), self.whole());
        let divides = |(&extent, &size): (&usize, &usize)| size > 0 && extent.is_multiple_of(size);
        if blocks.len() != self.dimensions || !self.extents.iter().zip(blocks).all(divides) {
            return Err(ShapeError::Blocks {
                blocks: blocks.into(),
                geometry: self.clone().into(),
            });
        }
        coarse.extents.iter_mut().zip(blocks).for_each(|(extent, size)| *extent /= size);
        Ok(coarse)
    }

    /// The lattice with the sites of both parities.
    #[must_use]
    pub fn whole(&self) -> Self {
        Self { parity: None, ..self.clone() }
    }

    /// The parity of a checkerboard, or `None` for a whole lattice.
    pub fn parity(&self) -> Option<Parity> {
        self.parity
    }

    /// The length of each direction. A checkerboard has those of the whole lattice.
    pub fn extents(&self) -> &[usize] {
        &self.extents[..self.dimensions]
    }

    /// The number of sites.
    pub fn volume(&self) -> usize {
        self.extents.iter().product::<usize>() >> u32::from(self.parity.is_some())
    }

    /// The index of the site at `coordinates`.
    pub fn index(&self, coordinates: impl AsRef<[usize]>) -> Result<usize, ShapeError> {
        let coordinates = coordinates.as_ref();
        let mut directions = coordinates.iter().zip(self.extents());
        if coordinates.len() != self.dimensions || directions.any(|(c, extent)| c >= extent) {
            return Err(ShapeError::Coordinates {
                coordinates: coordinates.to_vec(),
                extents: self.extents().to_vec(),
            });
        }
        let x = self.x_direction();
        if self.parity.is_some_and(|p| coordinates[x..].iter().sum::<usize>() % 2 != p as usize) {
            let (coordinates, geometry) = (coordinates.to_vec(), self.clone().into());
            return Err(ShapeError::Parity { coordinates, geometry });
        }
        let directions = self.stored_extents().enumerate().rev();
        Ok(directions
            .fold(0, |index, (d, extent)| index * extent + (coordinates[d] >> self.halving(d))))
    }

    /// The coordinates of the site with this index.
    pub fn coordinates(&self, index: usize) -> Result<Vec<usize>, ShapeError> {
        if index >= self.volume() {
            return Err(ShapeError::SiteIndex { index, volume: self.volume() });
        }
        Ok(self.split_index(index)[..self.dimensions].to_vec())
    }
}

// What back ends need, and users do not.
#[doc(hidden)]
impl Geometry {
    /// The coordinates of a valid index, padded with zeros so that nothing is allocated.
    pub fn split_index(&self, mut index: usize) -> [usize; Self::MAX_DIMENSIONS] {
        let mut coordinates = [0; Self::MAX_DIMENSIONS];
        for (coordinate, extent) in coordinates.iter_mut().zip(self.stored_extents()) {
            (index, *coordinate) = (index / extent, index % extent);
        }
        if let Some(parity) = self.parity {
            restore_x(&mut coordinates[self.x_direction()..], parity);
        }
        coordinates
    }

    /// The first direction that counts in the parity, and the one that a checkerboard halves.
    pub fn x_direction(&self) -> usize {
        self.has_fifth_dimension.into()
    }

    /// The extents of the box that the sites fill once a checkerboard's x has been halved.
    pub fn stored_extents(&self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        (0..self.dimensions).map(|d| self.extents[d] >> self.halving(d))
    }

    /// Ones stand for the directions that the lattice does not have.
    pub(crate) fn padded_extents(&self) -> &[usize; Self::MAX_DIMENSIONS] {
        &self.extents
    }

    /// For extents that are no larger, and even on a checkerboard.
    pub(crate) fn with_extents(&self, extents: [usize; Self::MAX_DIMENSIONS]) -> Self {
        Self { extents, ..self.clone() }
    }

    pub(crate) fn halving(&self, direction: usize) -> u32 {
        (self.parity.is_some() && direction == self.x_direction()).into()
    }

    pub fn extent(&self, direction: usize) -> Result<usize, ShapeError> {
        let missing = || ShapeError::Direction { direction, geometry: self.clone().into() };
        self.extents().get(direction).copied().ok_or_else(missing)
    }

    /// Whether a stencil can lead from these sites into a field on `field`: parities aside, that is
    /// the same lattice, or the same without its fifth dimension.
    pub fn can_reach(&self, field: &Self) -> bool {
        self.x_direction()
            .checked_sub(field.x_direction())
            .is_some_and(|dropped| self.extents()[dropped..] == *field.extents())
    }

    /// Checks that a shift leads from each of these sites to one that `field` has.
    pub fn check_shift(&self, shift: &[isize], field: &Self) -> Result<(), ShapeError> {
        let shift = &shift[..self.dimensions];
        let crosses = shift[self.x_direction()..].iter().fold(0, |sum, steps| sum ^ steps) & 1 == 1;
        let reached = self.parity.map(|parity| if crosses { !parity } else { parity });
        if field.parity.is_none() || field.parity == reached {
            return Ok(());
        }
        let (sites, field) = (self.clone().into(), field.clone().into());
        Err(ShapeError::NeighbourParity { shift: shift.to_vec(), sites, field })
    }
}

/// Undoes the halving of x, which is the first of these coordinates.
#[inline]
pub(crate) fn restore_x(coordinates: &mut [usize], parity: Parity) {
    let others: usize = coordinates[1..].iter().sum();
    coordinates[0] = 2 * coordinates[0] + (parity as usize + others) % 2;
}

impl fmt::Debug for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Geometry({self})")
    }
}

/// Writes `4x4x4x8`, or `12(s)x4x4x4x8 even` for a checkerboard with a fifth dimension.
impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut extents: Vec<_> = self.extents().iter().map(usize::to_string).collect();
        if self.has_fifth_dimension {
            extents[0] += "(s)";
        }
        let half = self.parity.map_or("", |parity| [" even", " odd"][parity as usize]);
        f.pad(&(extents.join("x") + half))
    }
}
