//! Puts reals in their places in a packed field, one by one, in the order in which a file has them.
//!
//! It serves arrays that do not come in pieces of whole sites, with x running fastest.

use std::fs::File;
use std::io;

use latsum_lattice::Real;
use latsum_lattice::part::Indices;
use latsum_lattice::strides::{Cycle, Digit, Strides};

use super::gauge::DIRECTIONS;
use super::payload::Payload;
use crate::work::Packing;

/// What a step along one of a file's axes changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileAxis {
    /// The coordinate along this direction.
    Along(usize),
    /// The component of the site.
    Within(Digit),
    /// Which quarter of the site. Each index stands for the direction that is listed for it.
    Directions([usize; DIRECTIONS]),
}

impl FileAxis {
    /// Those of whole sites, with x running fastest.
    pub(super) fn site_major(reals: usize, dimensions: usize) -> Vec<Self> {
        let site = Self::Within(Digit { count: reals, stride: 1 });
        [site].into_iter().chain((0..dimensions).map(Self::Along)).collect()
    }
}

pub(super) struct Scatter<'a, T> {
    packing: &'a Packing,
    packed: &'a mut [T],
    /// The components of one site that lie together in the file.
    run: Cycle,
    /// The next three move on after each run.
    slot: Cycle,
    first_component: Cycle,
    direction: Cycle,
    /// The first component for each index on the axis of directions.
    quarters: [usize; DIRECTIONS],
    /// Where this rank's reals lie in the file.
    positions: Indices,
}

impl<'a, T: Real> Scatter<'a, T> {
    /// `axes` are all those of the file's reals, the fastest first.
    pub(super) fn new(packing: &'a Packing, packed: &'a mut [T], axes: &[FileAxis]) -> Self {
        let ranges: Vec<_> = packing.layout.part().stored_ranges().collect();
        let range = |axis: &FileAxis| match *axis {
            FileAxis::Along(direction) => ranges[direction].clone(),
            FileAxis::Within(Digit { count, .. }) => (count, 0..count),
            FileAxis::Directions(_) => (DIRECTIONS, 0..DIRECTIONS),
        };
        // A cycle steps through every axis, and stands still on those for which it has no digits.
        let cycle = |axes: &[FileAxis], digits: &dyn Fn(FileAxis) -> Option<Vec<Digit>>| {
            let still = |axis| vec![Digit { count: range(axis).1.len(), stride: 0 }];
            let all = axes.iter().flat_map(|axis| digits(*axis).unwrap_or_else(|| still(axis)));
            all.collect::<Strides>().into_cycle()
        };
        let slots = packing.layout.slot_digits();
        let of_slot = |axis| match axis {
            FileAxis::Along(direction) => Some(slots[direction].to_vec()),
            _ => None,
        };
        let of_component = |axis| match axis {
            FileAxis::Within(digit) => Some(vec![digit]),
            _ => None,
        };
        let order = |axis| match axis {
            FileAxis::Directions(order) => Some(order),
            _ => None,
        };
        let of_direction = |axis| order(axis).map(|_| vec![Digit { count: DIRECTIONS, stride: 1 }]);

        let within = axes.iter().take_while(|axis| matches!(axis, FileAxis::Within(_))).count();
        let (run, slower) = axes.split_at(within);
        let directions = axes.iter().copied().find_map(order).unwrap_or_default();
        Self {
            packing,
            packed,
            run: cycle(run, &of_component),
            slot: cycle(slower, &of_slot),
            first_component: cycle(slower, &of_component),
            direction: cycle(slower, &of_direction),
            quarters: directions.map(|direction| direction * (packing.reals / DIRECTIONS)),
            positions: Indices::of(axes.iter().map(range).collect()),
        }
    }

    pub(super) fn read<Stored: Real>(mut self, file: &File, payload: Payload) -> io::Result<()> {
        let steps = &self.positions.steps;
        let together = steps.digits().first().filter(|digit| digit.stride == 1);
        let (len, count) = (together.map_or(1, |digit| digit.count), steps.count());
        (0..count).step_by(len).try_for_each(|real| {
            let first = self.positions.map(real);
            payload
                .for_each_piece(file, first..first + len, 1, |piece: &[Stored]| self.extend(piece))
        })
    }

    fn extend<From: Real>(&mut self, reals: &[From]) {
        let Packing { layout, reals: site_reals, .. } = self.packing;
        for &real in reals {
            let first = self.quarters[self.direction.current()] + self.first_component.current();
            let site = layout.offset(self.slot.current(), *site_reals);
            self.packed[site + (first + self.run.current()) * layout.lanes()] =
                T::from_f64(real.into());
            if self.run.advance() {
                self.slot.advance();
                self.first_component.advance();
                self.direction.advance();
            }
        }
    }
}
