//! Describes the fields of a call more simply, where its operation cannot tell the difference.

use latsum_lattice::order::Placement;
use latsum_lattice::part::Part;
use latsum_lattice::{Geometry, Layout, Order};

use crate::work::{Memory, Operand, SiteWork};

/// What an operation must know of where a number belongs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    /// Only which entries of its fields go together. An entry has this many reals.
    Entries { reals: usize },
    /// Also which entries make a site.
    Sites,
    /// Also where on the lattice that site is.
    Places,
}

impl Needs {
    /// Forgets the order of the sites if it can, and tells whether to regroup the entries too.
    /// `must_be_small` says that the operation is slow on large sites in any order.
    pub(super) fn simplify<B: Memory>(
        self,
        backend: &B,
        work: &mut SiteWork<'_, B>,
        must_be_small: bool,
    ) -> Option<Line> {
        if self == Self::Places || work.axis.is_some() || !work.stencils.is_empty() {
            return None;
        }
        let first = work.fields[0].placement;
        if first.has_halves()
            && work.fields.iter().all(|field| field.placement.order == first.order)
        {
            for field in &mut work.fields {
                field.placement = field.placement.without_halves(field.reals);
            }
        }
        match self {
            Self::Entries { reals } if must_be_small || first.lanes == 1 => {
                Line::of(work, reals, backend.preferred_sites())
            }
            _ => None,
        }
    }
}

/// The memory of a call's fields as a line of small sites.
pub(super) struct Line {
    layout: Layout,
    placement: Placement,
    reals: usize,
    entry_reals: usize,
}

impl Line {
    /// `None` unless the fields are laid out alike, and have no gaps or padding.
    fn of<B: Memory>(
        SiteWork { layout, fields, .. }: &SiteWork<'_, B>,
        entry_reals: usize,
        [best_lanes, most_reals]: [usize; 2],
    ) -> Option<Self> {
        let (old, volume) = (fields[0].placement, layout.geometry().volume());
        let are_alike = fields
            .iter()
            .all(|field| field.placement == old && field.layout.split() == layout.split());
        let is_dense =
            old.copies == 1 && !old.has_gaps(fields[0].reals) && volume.is_multiple_of(old.lanes);
        if !are_alike || !is_dense {
            return None;
        }
        // Where `re` and `im` lie a row of lanes apart, the lanes have to stay.
        let has_pairs = entry_reals == 2 && (old.parts == 2 || old.lanes == 1);
        let all = volume * fields[0].reals;
        let lanes = match best_lanes {
            _ if entry_reals == 2 && !has_pairs => old.lanes,
            lanes if all.is_multiple_of(lanes * entry_reals) => lanes,
            _ => 1,
        };
        let reals = if lanes > 1 {
            most_reals.min(1 << (all / lanes).trailing_zeros())
        } else {
            entry_reals
        };
        let sites = Geometry::new([all / reals]).ok()?;
        let layout = Layout::of_split_part(Part::whole(&sites), &[lanes]).ok()?;
        let packed = Placement::packed(&layout, reals);
        let paired = Placement { order: Order::Grid, parts: 2, entry_stride: 2 * lanes, ..packed };
        let placement = if has_pairs && lanes > 1 { paired } else { packed };
        Some(Self { layout, placement, reals, entry_reals })
    }

    pub(super) fn regroup<'a, 'w: 'a, B: Memory>(
        &'a self,
        work: SiteWork<'w, B>,
    ) -> SiteWork<'a, B> {
        let &Self { ref layout, placement, reals, entry_reals: unit_reals } = self;
        let SiteWork {
            fields,
            stencils,
            arguments,
            batches,
            axis,
            zone,
            blocks,
            kept,
            in_rooms,
            largest_object,
            is_local_operation,
            ..
        } = work;
        let on_line = |field: Operand<'w, B>| Operand {
            layout,
            placement,
            reals,
            unit_reals,
            is_fixed: true,
            ..field
        };
        let fields = fields.into_iter().map(on_line).collect();
        SiteWork {
            layout,
            fields,
            stencils,
            arguments,
            batches,
            axis,
            zone,
            blocks,
            kept,
            in_rooms,
            largest_object,
            is_local_operation,
        }
    }
}
