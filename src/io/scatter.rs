//! Puts reals in their places in a packed field, one by one, in the order in which a file has them.
//!
//! It serves arrays that do not come in pieces of whole sites.

use latsum_lattice::strides::{Cycle, Digit, Strides};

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
}

impl<'a, T: Real> Scatter<'a, T> {
    /// For whole sites, with x running fastest.
    pub(super) fn site_major(packing: &'a Packing, packed: &'a mut [T]) -> Self {
        Self::new(packing, packed, packing.reals, packing.layout.slots(), Strides::from_iter([]))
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
        Self::new(packing, packed, parts, packing.layout.transposed_slots(), numbers.collect())
    }

    fn new(
        packing: &'a Packing,
        packed: &'a mut [T],
        run: usize,
        slots: Strides,
        first_components: Strides,
    ) -> Self {
        let run = Strides::from_iter([Digit { count: run, stride: 1 }]).into_cycle();
        let (slots, first_component) = (slots.into_cycle(), first_components.into_cycle());
        Self { packing, packed, run, slots, first_component }
    }

    pub(super) fn extend<From: Real>(&mut self, reals: &[From]) {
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
