//! Where recorded code finds the reals of a site.

use std::fmt;

use latsum_lattice::Precision;

use super::index::Index;
use super::tape::{self, Variable};
use super::values::Integer;
use crate::gpu::codegen::real_type;
use crate::gpu::codegen::sites::{FieldVariant, SiteVariant};
use crate::work::Steps;

/// With a field's number, this names its `Staged` site. See `kernels/sites/staged.cuh`.
pub(super) const STAGED: &str = "staged_";

#[derive(Clone, Copy)]
pub struct Place {
    number: usize,
    pub(super) field: FieldVariant,
    slot: Integer,
    /// How many bytes a member of a list lies past the first.
    distance: Option<Integer>,
}

impl Place {
    pub(super) fn own(variant: &SiteVariant, number: usize) -> Self {
        Self::new(variant, number, &[0.into(); _])
    }

    pub(super) fn new(variant: &SiteVariant, number: usize, shift: &Steps<Index>) -> Self {
        let (mut field, is_shifted) =
            (variant.fields[number], shift.iter().any(|steps| steps.constant() != Some(0)));
        field.halo = field.halo.filter(|_| is_shifted);
        let steps = shift.map(|steps| format!("(i64){steps}"))[..variant.dimensions].join(", ");
        let slot = match (field.halo, field.layout) {
            _ if field.is_coarse => Integer::of(format_args!("site.bin()")),
            (Some(halo), layout) => {
                Integer::of(format_args!("site.slot_near({halo}, {layout}, {{{steps}}})"))
            }
            (None, layout) if field.has_halves => {
                Integer::of(format_args!("site.slot_in_halves({number}, {layout}, {{{steps}}})"))
            }
            (None, 0) if !is_shifted => Integer::of(format_args!("site.slot")),
            (None, layout) => Integer::of(format_args!("site.slot_in({layout}, {{{steps}}})")),
        };
        Self { number, field, slot, distance: None }
    }

    pub(super) fn of_member(self, member: Index) -> Self {
        Self {
            distance: Some(Integer::of(format_args!("site.distance({}, {member})", self.number))),
            ..self
        }
    }

    /// Declares a pointer into the first field of a list, moved to this member.
    fn pointer(self, first: fmt::Arguments<'_>) -> Variable {
        match self.distance {
            Some(distance) => tape::declare("auto", format_args!("moved({first}, {distance})")),
            None => tape::declare("auto", first),
        }
    }

    pub(super) fn reals(self) -> Index {
        let unknown = || Index::of(format_args!("site.reals({})", self.number));
        self.field.reals.map_or_else(unknown, Index::from)
    }

    /// Declares the copy in registers, for a field that has one.
    pub(super) fn stage(self) {
        let (real, reals) = (real_type(self.field.precision), self.reals());
        let (name, packet) = self.staged_name().zip(self.field.packet).expect("it is staged");
        if self.field.is_staged_in_pairs {
            return tape::write(format_args!("StagedInPairs<{reals}> {name}({});", self.first()));
        }
        let stride = match self.field {
            FieldVariant { is_site_major: true, .. } => 1.into(),
            FieldVariant { is_packed: true, lanes, .. } => lanes.into(),
            _ => self.entry_stride() / packet.into(),
        };
        let site = self.first();
        tape::write(format_args!("Staged<{real}, {reals}, {packet}> {name}({site}, {stride});"));
    }

    fn staged_name(self) -> Option<String> {
        self.field.packet.map(|_| format!("{STAGED}{}", self.number))
    }

    fn entry_stride(self) -> Index {
        Index::of(format_args!("site.entry_stride({})", self.number))
    }

    /// The address of the first component.
    fn first(self) -> String {
        let (Self { number, field, slot, .. }, real) = (self, real_type(self.field.precision));
        let (lanes, reals_per_lane) = (field.lanes, field.parts * field.copies);
        format!("site.first<{real}, {lanes}, {reals_per_lane}>({number}, {slot})")
    }

    /// What a launch does not write may be loaded ahead of its stores.
    pub(super) fn load_function(self) -> &'static str {
        if self.field.is_written || self.field.packet.is_some() { "load" } else { "__ldg" }
    }

    /// Names the address of each of `len` components in turn, from `first` on.
    pub(super) fn components(
        self,
        precision: Precision,
        first: Index,
        len: usize,
    ) -> impl FnMut() -> String {
        assert_eq!(self.field.precision, precision);
        if let (Some(first), Some(reals)) = (first.constant(), self.field.reals) {
            assert!(first + len <= reals);
        }
        let (address, mut components) = (self.addresses(first), 0..);
        move || address(components.next().expect("the range has no end"))
    }

    /// Stores each of them in turn.
    pub(super) fn storing(
        self,
        precision: Precision,
        first: Index,
        len: usize,
    ) -> impl FnMut(&dyn fmt::Display) {
        assert!(self.field.is_written);
        let mut next = self.components(precision, first, len);
        move |real| {
            let pointer = next();
            (0..self.field.copies)
                .for_each(|twin| tape::write(format_args!("({pointer})[{twin}] = {real};")));
        }
    }

    fn addresses(self, first: Index) -> Box<dyn Fn(usize) -> String> {
        let Self { number, field: FieldVariant { lanes, parts, halo, .. }, slot, .. } = self;
        if let Some(name) = self.staged_name() {
            tape::count(|counts| counts.staged += 1);
            return Box::new(move |k| format!("{name}.reals + {first} + {k}"));
        }
        if self.field.has_offsets {
            let site = self.pointer(format_args!("{}", self.first()));
            return Box::new(move |k| format!("{site} + site.offset({number}, {first} + {k})"));
        }
        if !self.field.is_packed {
            let (site, stride) =
                (self.pointer(format_args!("{}", self.first())), self.entry_stride());
            return Box::new(move |k| {
                format!("{site} + ({first} + {k}) / {parts} * {stride} + ({first} + {k}) % {parts}")
            });
        }
        let (real, reals) = (real_type(self.field.precision), self.reals());
        let halo = halo.map_or(String::new(), |halo| format!("{halo}, "));
        let address =
            format_args!("site.address<{real}, {lanes}>({halo}{number}, {slot}, {reals}, {first})");
        let pointer = self.pointer(address);
        Box::new(move |k| format!("{pointer} + {}", k * lanes))
    }
}
