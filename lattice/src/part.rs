//! The box of a lattice that one rank holds.
//!
//! How a lattice is cut depends only on its extents and on the grid. So a rank has the same box of a
//! lattice, of its checkerboards, and of both with a fifth dimension, which is never cut. A caller may
//! also *give* a box, and then nothing is known of the others. A coarse lattice is the exception: it
//! takes the cut that fits its fine one.

use std::ops::Range;

use crate::addressing::Point;
use crate::strides::{Digit, Strides};
use crate::{Geometry, PerDirection, ShapeError, blocks, grid};

/// One rank's box of a lattice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    lattice: Geometry,
    /// The ranks along each direction. Boxes are numbered with x running fastest.
    grid: Point,
    place: Point,
    origin: Point,
    /// The coordinates past the box's last corner.
    end: Point,
    is_given: bool,
    /// Every cut is at a multiple of this. It is 2 if the boxes can be checkerboards.
    grain: usize,
    is_coarse: bool,
}

/// How a lattice is cut over ranks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cut {
    /// As `Part::new` takes it.
    pub grid: Vec<usize>,
    /// Whether it was made to fit a fine lattice, and so need not be the lattice's own.
    pub is_coarse: bool,
    grain: usize,
}

impl Part {
    /// All of a lattice.
    pub fn whole(lattice: &Geometry) -> Self {
        let (lattice, end) = (lattice.clone(), *lattice.padded_extents());
        Self {
            lattice,
            grid: [1; _],
            place: [0; _],
            origin: [0; _],
            end,
            is_given: false,
            grain: 1,
            is_coarse: false,
        }
    }

    /// A box of the caller's choice.
    pub fn given(lattice: &Geometry, ranges: &[Range<usize>]) -> Result<Self, ShapeError> {
        let fits = |(direction, (range, &extent)): (usize, (&Range<usize>, &usize))| {
            let is_paired = lattice.parity().is_some() && direction >= lattice.x_direction();
            let cuts_pairs = is_paired && (range.start | range.end) % 2 == 1;
            (!range.is_empty() || *range == (0..extent)) && range.end <= extent && !cuts_pairs
        };
        let extents = lattice.extents();
        if ranges.len() != extents.len() || !ranges.iter().zip(extents).enumerate().all(fits) {
            return Err(ShapeError::NoBox {
                ranges: ranges.into(),
                geometry: lattice.clone().into(),
            });
        }
        let mut part = Self { is_given: true, ..Self::whole(lattice) };
        for (direction, range) in ranges.iter().enumerate() {
            (part.origin[direction], part.end[direction]) = (range.start, range.end);
        }
        Ok(part)
    }

    /// That of one of some ranks. `asked` has the ranks along each direction but s. An empty
    /// lattice is whole on every rank.
    pub fn new(
        lattice: &Geometry,
        ranks: usize,
        asked: Option<&[usize]>,
        rank: usize,
    ) -> Result<Self, ShapeError> {
        if ranks == 1 || lattice.volume() == 0 {
            return Ok(Self::whole(lattice));
        }
        let (cuts, mut part) = (grid::choose(lattice, ranks, asked)?, Self::whole(lattice));
        let x = lattice.x_direction();
        part.grid[x..][..cuts.len()].copy_from_slice(&cuts);
        part.grain = grid::grain(&lattice.extents()[x..], &cuts);
        Ok(part.at(Strides::digits_of(rank, &part.grid)))
    }

    /// The same with a known cut. A checkerboard must keep its pairs of sites together.
    pub fn with_cut(lattice: &Geometry, cut: &Cut, rank: usize) -> Result<Self, ShapeError> {
        let own = Self::new(lattice, cut.grid.iter().product(), Some(&cut.grid), rank)?;
        let part =
            Self { grain: cut.grain.min(own.grain), is_coarse: cut.is_coarse, ..own.clone() }
                .at(own.place);
        if lattice.parity().is_some() && !part.has_boxes_of(&own) {
            return Err(ShapeError::NoBox {
                ranges: part.ranges(),
                geometry: lattice.clone().into(),
            });
        }
        Ok(part)
    }

    /// The cut, if there is one.
    pub fn cut(&self) -> Option<Cut> {
        (self.grid != [1; _]).then(|| Cut {
            grid: self.spacetime_grid().into(),
            is_coarse: self.is_coarse,
            grain: self.grain,
        })
    }

    fn has_boxes_of(&self, other: &Self) -> bool {
        self.is_cut_as(other, &[1; Geometry::MAX_DIMENSIONS][..self.lattice.extents().len()])
    }

    fn spacetime_grid(&self) -> &[usize] {
        &self.grid[self.lattice.x_direction()..self.lattice.extents().len()]
    }

    /// The part of a coarse lattice that has this one's blocks.
    pub fn coarsened(&self, coarse: &Geometry) -> Result<Self, ShapeError> {
        let sizes = blocks::sizes_between(&self.lattice, coarse)?;
        if self.is_given {
            let blocks =
                |(range, size): (Range<usize>, &usize)| range.start / size..range.end / size;
            let ranges: Vec<_> = self.ranges().into_iter().zip(&sizes).map(blocks).collect();
            let part =
                Self::given(coarse, &ranges).ok().filter(|part| self.is_cut_as(part, &sizes));
            return part.ok_or_else(|| ShapeError::BlockBox {
                ranges: self.ranges(),
                blocks: sizes.to_vec(),
            });
        }
        self.find_coarsened(coarse, &sizes).ok_or_else(|| {
            let (x, grid) = (self.lattice.x_direction(), self.spacetime_grid().to_vec());
            let works = |grid: &Vec<usize>| {
                let part = Self::new(&self.lattice, grid.iter().product(), Some(grid), 0);
                part.is_ok_and(|part| part.find_coarsened(coarse, &sizes).is_some())
            };
            let (extents, most) =
                (&self.lattice.extents()[x..], &coarse.extents()[coarse.x_direction()..]);
            let possible = grid::best(extents, most, grid.iter().product(), works);
            ShapeError::BlockSplit {
                blocks: sizes.to_vec(),
                geometry: self.lattice.clone().into(),
                grid,
                possible,
            }
        })
    }

    fn find_coarsened(&self, coarse: &Geometry, sizes: &[usize]) -> Option<Self> {
        if self.is_whole() {
            return Some(Self::whole(coarse));
        }
        let part = |grain| {
            Self::with_cut(
                coarse,
                &Cut { grid: self.spacetime_grid().into(), is_coarse: true, grain },
                self.rank(),
            )
        };
        [2, 1]
            .into_iter()
            .filter_map(|grain| part(grain).ok())
            .find(|part| self.is_cut_as(part, sizes))
    }

    /// Whether each box of `coarse` is that of this lattice, in blocks of these sizes. All ranks agree on it.
    /// That lattice may lack the fifth dimension.
    pub(crate) fn is_cut_as(&self, coarse: &Self, sizes: &[usize]) -> bool {
        let dropped = sizes.len() - coarse.lattice.extents().len();
        let agrees = |direction: usize| {
            let (own, size) = (direction + dropped, sizes[direction + dropped]);
            let (Range { start, end }, ranks) = (coarse.range(direction), self.grid[own]);
            if self.is_given || coarse.is_given {
                return self.range(own) == (start * size..end * size);
            }
            ranks == coarse.grid[direction]
                && (1..ranks)
                    .all(|place| self.start(own, place) == coarse.start(direction, place) * size)
        };
        (dropped == 0 || self.range(0).len() == self.lattice.extents()[0])
            && (0..sizes.len() - dropped).all(agrees)
    }

    fn at(&self, place: Point) -> Self {
        let origin = std::array::from_fn(|direction| self.start(direction, place[direction]));
        let end = std::array::from_fn(|direction| self.start(direction, place[direction] + 1));
        Self { place, origin, end, ..self.clone() }
    }

    /// The part that is some ranks further on along each direction, with periodic wrap.
    #[must_use]
    pub fn after(&self, hops: impl Fn(usize) -> isize) -> Self {
        let moved = |d: usize| (self.place[d] as isize + hops(d)).rem_euclid(self.grid[d] as isize);
        self.at(std::array::from_fn(|direction| moved(direction) as usize))
    }

    /// The lattice that is cut.
    pub fn lattice(&self) -> &Geometry {
        &self.lattice
    }

    /// The ranks along each direction.
    pub fn grid(&self) -> &Point {
        &self.grid
    }

    /// Where this part's rank lies in the grid.
    pub fn place(&self) -> &Point {
        &self.place
    }

    /// The number of the box, and of its rank unless the program has placed the ranks itself.
    pub fn rank(&self) -> usize {
        self.grid.iter().zip(self.place).rev().fold(0, |rank, (ranks, k)| rank * ranks + k)
    }

    /// Whether no other rank has any of the lattice.
    pub fn is_whole(&self) -> bool {
        self.grid == [1; _] && !self.is_given
    }

    /// Whether the caller has given the box, and nothing is known of the others.
    #[inline]
    pub fn is_given(&self) -> bool {
        self.is_given
    }

    /// The box, if the caller has given it.
    pub fn given_ranges(&self) -> Option<Vec<Range<usize>>> {
        self.is_given.then(|| self.ranges())
    }

    /// Refuses a given box to work that needs the sites of others.
    pub fn check_not_given(&self, work: &'static str) -> Result<(), ShapeError> {
        let geometry = || self.lattice.clone().into();
        let refusal = |ranges| ShapeError::OutsideBox { work, ranges, geometry: geometry() };
        self.given_ranges().map(refusal).map_or(Ok(()), Err)
    }

    /// Checks that a field which these sites can reach has the same box of them.
    pub fn check_box_of(&self, field: &Self) -> Result<(), ShapeError> {
        let is_usual = !self.is_coarse && !field.is_coarse;
        if !self.is_given && !field.is_given && (is_usual || self.has_boxes_of(field)) {
            return Ok(());
        }
        let ranges = |part: &Self| -> PerDirection<_> {
            (0..part.lattice.extents().len()).map(|direction| part.range(direction)).collect()
        };
        if self.is_given && field.is_given && ranges(self).ends_with(&ranges(field)) {
            return Ok(());
        }
        Err(ShapeError::BoxMismatch { expected: self.ranges(), found: field.ranges() })
    }

    /// The coordinates of the box's first corner.
    #[inline]
    pub fn origin(&self) -> &Point {
        &self.origin
    }

    /// The coordinates that the box has along a direction of the lattice.
    pub fn range(&self, direction: usize) -> Range<usize> {
        self.origin[direction]..self.end[direction]
    }

    /// Those along each direction.
    pub fn ranges(&self) -> Vec<Range<usize>> {
        (0..self.lattice.extents().len()).map(|direction| self.range(direction)).collect()
    }

    /// The first coordinate of the rank at a place along a direction. Longer boxes come first.
    pub(crate) fn start(&self, direction: usize, place: usize) -> usize {
        let (extent, ranks) = (self.lattice.padded_extents()[direction], self.grid[direction]);
        let grain = if ranks == 1 { 1 } else { self.grain };
        let grains = extent / grain;
        (grains / ranks * place + place.min(grains % ranks)) * grain
    }

    /// The box as a lattice of its own.
    pub fn sites(&self) -> Geometry {
        self.lattice.with_extents(std::array::from_fn(|direction| self.range(direction).len()))
    }

    /// The coordinates in the box of a site of the lattice, if the box has it.
    pub fn own(&self, site: &[usize]) -> Option<Vec<usize>> {
        let inside =
            |(d, c): (usize, &usize)| self.range(d).contains(c).then(|| c - self.origin[d]);
        site.iter().enumerate().map(inside).collect()
    }

    /// The coordinates on the lattice of a site of the box.
    #[inline]
    pub fn global(&self, point: &Point) -> Point {
        std::array::from_fn(|direction| self.origin[direction] + point[direction])
    }

    /// The index of a site of the box on the lattice of both parities.
    #[inline]
    pub fn global_index(&self, point: &Point) -> usize {
        let directions = self.lattice.extents().iter().zip(self.global(point));
        directions.rev().fold(0, |index, (extent, coordinate)| index * extent + coordinate)
    }

    /// The map from the index of a site in the box to its index on the lattice.
    pub fn indices(&self) -> Indices {
        Indices::of(self.stored_ranges().collect())
    }

    /// Each extent of the lattice with the box's share of it, once x has been halved.
    pub fn stored_ranges(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.lattice.stored_extents().enumerate().map(|(direction, extent)| {
            let (range, halving) = (self.range(direction), self.lattice.halving(direction));
            (extent, range.start >> halving..range.end >> halving)
        })
    }
}

/// The indices that the sites of a box have on their lattice. They ascend.
pub struct Indices {
    /// That of the first site.
    pub first: usize,
    /// How far each other site is from it.
    pub steps: Strides,
}

impl Indices {
    /// Those of a box in a dense array: each extent, fastest first, with the box's share of it.
    pub fn of(ranges: Vec<(usize, Range<usize>)>) -> Self {
        let digits = || Strides::dense(ranges.iter().map(|(extent, _)| *extent)).zip(&ranges);
        Self {
            first: digits().map(|(digit, (_, own))| own.start * digit.stride).sum(),
            steps: digits().map(|(digit, (_, own))| Digit { count: own.len(), ..digit }).collect(),
        }
    }

    /// That of the site with this index in the box.
    #[inline]
    pub fn map(&self, index: usize) -> usize {
        self.first + self.steps.map(index)
    }
}
