//! From the axes of an array to a lattice and its site.

use latsum_lattice::Geometry;
use latsum_lattice::strides::{Digit, Strides};

use crate::io::axes::{Axes, Axis};
use crate::io::contents::Arrangement;
use crate::io::gauge::{COLOURS, DIRECTIONS, colours_in};
use crate::io::scatter::FileAxis;
use crate::io::{FileError, ReadOptions};

/// An empty array has no data to bound its site, whose sum is still that many zeros.
const MAX_EMPTY_SITE_REALS: usize = 1 << 20;

pub(super) struct Array<'a> {
    /// Its product does not overflow.
    pub(super) shape: &'a [usize],
    /// 2 for complex numbers, and 1 for real ones.
    pub(super) parts: usize,
    pub(super) is_fortran: bool,
}

pub(super) struct Reading {
    pub(super) geometry: Geometry,
    pub(super) site_shape: Vec<usize>,
    pub(super) arrangement: Arrangement,
    pub(super) colours: Option<usize>,
}

impl Array<'_> {
    pub(super) fn reading(&self, options: &ReadOptions) -> Result<Reading, FileError> {
        let named = match &options.axes {
            Some(axes) => self.named(axes, options.site_axes)?,
            None => self.in_own_order(options.site_axes),
        };
        let mut extents =
            vec![0; named.iter().filter(|axis| matches!(axis, Axis::Along(_))).count()];
        let mut site_shape = self.shape[named.len()..].to_vec();
        for (axis, &len) in named.iter().zip(self.shape) {
            match *axis {
                Axis::Along(direction) => extents[direction] = len,
                Axis::Directions(_) => site_shape.insert(0, len),
            }
        }
        let axes = options.site_axes.unwrap_or(site_shape.len());
        let misfit = |problem: String| FileError::SiteAxes {
            axes,
            shape: self.shape.into(),
            problem: format!("the shape {:?}: {problem}", self.shape),
        };
        let geometry = Geometry::new(extents).map_err(|error| misfit(error.to_string()))?;
        if geometry.volume() == 0
            && site_shape.iter().product::<usize>() * self.parts > MAX_EMPTY_SITE_REALS
        {
            return Err(misfit(format!(
                "an empty array's site is over {MAX_EMPTY_SITE_REALS} reals"
            )));
        }
        // Names that leave out the directions do not say in which order those come.
        let colours = colours_in(&site_shape).filter(|colours| {
            let is_meant =
                if options.axes.is_some() { named.len() > DIRECTIONS } else { *colours == 3 };
            let is_spacetime = geometry.extents().len() == DIRECTIONS && geometry.volume() > 0;
            self.parts == 2 && is_spacetime && is_meant && COLOURS.contains(colours)
        });
        Ok(Reading { geometry, site_shape, arrangement: self.arrangement(&named), colours })
    }

    fn named(&self, axes: &Axes, site_axes: Option<usize>) -> Result<Vec<Axis>, FileError> {
        let problem = if let Err(problem) = axes.find_in(self.shape) {
            problem
        } else if let Some(asked) =
            site_axes.filter(|&asked| asked != self.shape.len() - DIRECTIONS)
        {
            format!("they do not leave {asked} site axes")
        } else {
            return Ok(axes.0.clone());
        };
        Err(FileError::Axes { axes: axes.clone(), shape: self.shape.into(), problem })
    }

    /// All the axes before those of the site, with x last.
    fn in_own_order(&self, site_axes: Option<usize>) -> Vec<Axis> {
        // Seven axes are too many for a lattice, so this takes no other reading away.
        let has_links = self.parts == 2
            && self.shape.get(DIRECTIONS..).and_then(colours_in).is_some()
            && !self.shape.contains(&0);
        let site_axes = site_axes.unwrap_or(if has_links { 3 } else { 0 });
        (0..self.shape.len().saturating_sub(site_axes)).rev().map(Axis::Along).collect()
    }

    fn arrangement(&self, named: &[Axis]) -> Arrangement {
        let own_order = (0..DIRECTIONS).eq(named.iter().flat_map(|axis| match *axis {
            Axis::Directions(order) => order.to_vec(),
            Axis::Along(_) => Vec::new(),
        }));
        let lattice = if own_order { &named[..named.len() - 1] } else { named };
        if !self.is_fortran && lattice.iter().rev().copied().eq((0..lattice.len()).map(Axis::Along))
        {
            return Arrangement::Sites;
        }
        let unnamed = self.shape[named.len()..].iter().rev().copied();
        let within =
            Strides::dense(unnamed).map(|axis| Digit { stride: axis.stride * self.parts, ..axis });
        let leading = named.iter().rev().map(|axis| match *axis {
            Axis::Along(direction) => FileAxis::Along(direction),
            Axis::Directions(order) => FileAxis::Directions(order),
        });
        let mut axes: Vec<_> = within.map(FileAxis::Within).chain(leading).collect();
        if self.is_fortran {
            axes.reverse();
        }
        axes.insert(0, FileAxis::Within(Digit { count: self.parts, stride: 1 }));
        Arrangement::Permuted(axes)
    }
}
