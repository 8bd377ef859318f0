//! Arrays with any strides, such as NumPy's. Their sites are found from coordinates.

use std::sync::Arc;

use crate::addressing::{Addressing, Point};
use crate::order::Placement;
use crate::{Layout, Order, PerDirection, ShapeError};

/// How such an array lies in memory, in reals. A step may be zero or negative.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Steps {
    /// From a site to the next, along each direction.
    pub sites: PerDirection<isize>,
    /// From a site's first entry to each, unless they lie side by side.
    pub entries: Option<Arc<[isize]>>,
}

/// What a [`Placement`] that `is_strided` leaves out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strided {
    /// These two are in slots, which are `outer_stride` apart. A negative stride has wrapped.
    strides: Point,
    origin: usize,
    /// Where each component lies past a site's lowest, unless the placement tells.
    pub offsets: Option<Arc<[usize]>>,
    /// How many reals lie from the lowest to the highest.
    pub span: usize,
}

impl Steps {
    /// Chooses a plainer order wherever one describes the memory, as that is faster.
    ///
    /// The layout has one lane, and a site so many `entries` of so many `parts`.
    pub fn resolve(
        &self,
        layout: &Layout,
        [entries, parts]: [usize; 2],
    ) -> Result<(Placement, Option<Strided>), ShapeError> {
        let (reals, volume) = (entries * parts, layout.geometry().volume());
        let (packed, dense) = (Placement::packed(layout, reals), layout.addressing());
        ShapeError::check_length("strides", dense.axes().len(), self.sites.len())?;
        if let Some(given) = &self.entries {
            ShapeError::check_length("offsets of entries", entries, given.len())?;
        }
        if volume == 0 || reals == 0 {
            return Ok((packed, None));
        }
        let (within, offsets) = self.within_a_site(packed, parts);
        let long = || dense.axes().iter().zip(&self.sites).filter(|(axis, _)| axis.block > 1);
        let outer_stride = match long().fold(0, |unit, (_, step)| gcd(unit, step.unsigned_abs())) {
            0 => reals,
            unit => unit,
        };
        let placement = Placement { outer_stride, ..within };

        let (mut strides, mut origin, mut last) = (Point::default(), 0_usize, 0_usize);
        for ((stride, axis), &step) in strides.iter_mut().zip(dense.axes()).zip(&self.sites) {
            let slots = step / outer_stride as isize;
            let reach = slots.unsigned_abs().saturating_mul(axis.block - 1);
            *stride = if axis.block > 1 { slots as usize } else { axis.stride };
            origin = origin.saturating_add(if slots < 0 { reach } else { 0 });
            last = last.saturating_add(reach);
        }
        let highest = offsets.as_ref().and_then(|offsets| offsets.iter().copied().max());
        let highest = highest.unwrap_or_else(|| placement.component(reals - 1));
        let span = last.saturating_mul(outer_stride).saturating_add(highest + 1);

        let is_in_order = dense.axes().iter().zip(strides).all(|(axis, own)| axis.stride == own);
        let has_arrays = (outer_stride, placement.entry_stride) == (parts, parts * volume);
        Ok(match placement.order {
            Order::SiteMajor if is_in_order && outer_stride == reals => (packed, None),
            Order::SiteMajor if is_in_order && outer_stride > reals => (placement, None),
            Order::ComponentMajor if is_in_order && has_arrays => (placement, None),
            _ => (
                Placement { is_strided: true, ..placement },
                Some(Strided { strides, origin, offsets, span }),
            ),
        })
    }

    /// Components need offsets of their own unless the entries ascend in equal steps.
    fn within_a_site(&self, packed: Placement, parts: usize) -> (Placement, Option<Arc<[usize]>>) {
        let entries = self.entries.as_deref().unwrap_or_default();
        let step = entries.get(1).map_or(parts as isize, |second| second - entries[0]);
        let apart = Placement { order: Order::ComponentMajor, parts, ..packed };
        if step < 0 || entries.windows(2).any(|pair| pair[1] - pair[0] != step) {
            let lowest = entries.iter().copied().min().unwrap_or(0);
            let components = |entry: &isize| (entry.abs_diff(lowest)..).take(parts);
            let offsets = entries.iter().flat_map(components).collect();
            return (Placement { entry_stride: 0, ..apart }, Some(offsets));
        }
        match step as usize {
            step if step == parts => (Placement { order: Order::SiteMajor, ..packed }, None),
            entry_stride => (Placement { entry_stride, ..apart }, None),
        }
    }
}

impl Strided {
    /// The array's own, from that of its layout.
    pub fn addressing(&self, dense: Addressing) -> Addressing {
        dense.with_strides(self.strides, self.origin)
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
