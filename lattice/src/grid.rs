//! The ways to cut a lattice over a number of ranks. A grid has the ranks along each direction but s.

use std::cmp::Reverse;

use crate::{Geometry, ShapeError};

/// An error lists no more grids than this.
const MOST_LISTED: usize = 12;

/// Checks the grid that was asked for, or else picks the best. The lattice must have sites.
pub(crate) fn choose(
    lattice: &Geometry,
    ranks: usize,
    asked: Option<&[usize]>,
) -> Result<Vec<usize>, ShapeError> {
    let extents = &lattice.extents()[lattice.x_direction()..];
    let most: Vec<_> = extents.iter().map(|n| n >> u32::from(lattice.parity().is_some())).collect();
    let fits = |grid: &&[usize]| {
        grid.len() == most.len() && grid.iter().zip(&most).all(|(ranks, most)| ranks <= most)
    };
    let chosen = match asked {
        Some(grid) => Some(grid).filter(fits).map(<[_]>::to_vec),
        None => grids(&most, ranks).into_iter().min_by_key(|grid| cost(extents, grid)),
    };
    chosen.ok_or_else(|| {
        let (geometry, grid) = (lattice.clone().into(), asked.map(<[_]>::to_vec));
        ShapeError::Split { geometry, ranks, grid, possible: best(extents, &most, ranks, |_| true) }
    })
}

/// The best grids that `work`, of these ranks or else of the most that have any.
pub(crate) fn best(
    extents: &[usize],
    most: &[usize],
    ranks: usize,
    works: impl Fn(&Vec<usize>) -> bool,
) -> Vec<Vec<usize>> {
    let counts = (1..=ranks.min(most.iter().product())).rev();
    let mut all =
        counts.map(|ranks| grids(most, ranks).into_iter().filter(&works).collect::<Vec<_>>());
    let mut possible = all.find(|all| !all.is_empty()).unwrap_or_default();
    possible.sort_by_key(|grid| cost(extents, grid));
    possible.truncate(MOST_LISTED);
    possible
}

/// Cuts keep pairs of sites together where they can, as a checkerboard needs that.
pub(crate) fn grain(extents: &[usize], grid: &[usize]) -> usize {
    let has_pairs = |(extent, ranks): (&usize, &usize)| extent % 2 == 0 && extent / 2 >= *ranks;
    if extents.iter().zip(grid).all(has_pairs) { 2 } else { 1 }
}

/// All those with at most so many ranks along each direction.
fn grids(most: &[usize], ranks: usize) -> Vec<Vec<usize>> {
    match most {
        [] => Vec::new(),
        [only] => (ranks <= *only).then(|| vec![ranks]).into_iter().collect(),
        [first, others @ ..] => (1..=ranks.min(*first))
            .filter(|&along| ranks.is_multiple_of(along))
            .flat_map(|along| {
                grids(others, ranks / along)
                    .into_iter()
                    .map(move |rest| [vec![along], rest].concat())
            })
            .collect(),
    }
}

/// Best is a grid that checkerboards can share; then one whose largest box is small, and has little
/// surface; and then one that cuts t first, which keeps the runs in a file long.
fn cost(extents: &[usize], grid: &[usize]) -> impl Ord + use<> {
    let grain = grain(extents, grid);
    let sides = || extents.iter().zip(grid).map(|(n, &ranks)| (n / grain).div_ceil(ranks) * grain);
    let volume: usize = sides().product();
    let faces = sides().zip(grid).filter(|&(_, &ranks)| ranks > 1);
    let surface: u128 = faces.map(|(side, _)| (volume / side) as u128).sum();
    (Reverse(grain), volume, surface, grid.to_vec())
}

/// The message of [`ShapeError::Split`].
pub(crate) fn refusal(
    geometry: &Geometry,
    ranks: usize,
    grid: &Option<Vec<usize>>,
    possible: &[Vec<usize>],
) -> String {
    let dotted =
        |grid: &Vec<usize>| grid.iter().map(usize::to_string).collect::<Vec<_>>().join(".");
    let asked = grid.as_ref().map_or(String::new(), |grid| format!(" as {}", dotted(grid)));
    let listed = possible.iter().map(dotted).collect::<Vec<_>>().join(", ");
    let others = match possible.first().map_or(1, |grid| grid.iter().product()) {
        fewer if fewer < ranks => format!("the most that can is {fewer},"),
        _ => "they can".into(),
    };
    format!("{ranks} ranks cannot split a {geometry} lattice{asked}; {others} as {listed}")
}
