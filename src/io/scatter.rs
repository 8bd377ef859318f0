//! Puts reals in their places in a packed field, one by one, in the order in which a file has them.
//!
//! It serves arrays that do not come in pieces of whole sites.

use std::fs::File;
use std::io;

use latsum_lattice::part::Indices;
use latsum_lattice::strides::{Cycle, Digit, Strides};

use super::payload::Payload;
use crate::Real;
use crate::field::Packing;

pub(super) struct Scatter<'a, T> {
    packing: &'a Packing,
    packed: &'a mut [T],
    /// The components that lie together in the file: a whole site, or one number of it.
    run: Cycle,
    /// The sites, which follow each run.
    slots: Cycle,
    /// The first component of the run, which moves on after all the sites.
    first_component: Cycle,
    /// Where this rank's reals lie in the file.
    positions: Indices,
}

impl<'a, T: Real> Scatter<'a, T> {
    /// For whole sites, with x running fastest.
    pub(super) fn site_major(packing: &'a Packing, packed: &'a mut [T]) -> Self {
        let sites = (packing.layout.slots(), packing.layout.part().indices());
        Self::new(packing, packed, packing.reals, sites, Strides::from_iter([]))
    }

    /// For an array in Fortran order, where the first axis runs fastest and the site's last axis
    /// slowest. `parts` is 2 for complex numbers, and 1 for real ones.
    pub(super) fn transposed(
        packing: &'a Packing,
        packed: &'a mut [T],
        site_shape: &[usize],
        parts: usize,
    ) -> Self {
        let mut axes: Vec<_> = Strides::dense(site_shape.iter().rev().copied()).collect();
        axes.reverse();
        let numbers = axes.into_iter().map(|axis| Digit { stride: axis.stride * parts, ..axis });
        let sites = (packing.layout.transposed_slots(), packing.layout.part().transposed_indices());
        Self::new(packing, packed, parts, sites, numbers.collect())
    }

    fn new(
        packing: &'a Packing,
        packed: &'a mut [T],
        run: usize,
        (slots, indices): (Strides, Indices),
        first_components: Strides,
    ) -> Self {
        let volume = packing.layout.part().lattice().volume();
        let sites =
            indices.steps.digits().iter().map(|&site| Digit { stride: site.stride * run, ..site });
        let runs = Digit { count: first_components.count(), stride: volume * run };
        let (first, run) = (indices.first * run, Digit { count: run, stride: 1 });
        let positions =
            Indices { first, steps: [run].into_iter().chain(sites).chain([runs]).collect() };
        let run = Strides::from_iter([run]).into_cycle();
        let (slots, first_component) = (slots.into_cycle(), first_components.into_cycle());
        Self { packing, packed, run, slots, first_component, positions }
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
            let component = self.first_component.current() + self.run.current();
            let site = layout.offset(self.slots.current(), *site_reals);
            self.packed[site + component * layout.lanes()] = T::from_f64(real.into());
            if self.run.advance() && self.slots.advance() {
                self.first_component.advance();
            }
        }
    }
}
