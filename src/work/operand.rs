//! A field as a back end sees it: its memory, and where its sites lie in that.

use std::sync::Arc;

use latsum_lattice::addressing::Addressing;
use latsum_lattice::order::{Halves, Placement};
use latsum_lattice::strided::Strided;
use latsum_lattice::{FixedSite, Geometry, Layout, Precision, Real, ShapeError, Site};

use super::{Ghosts, Memory};

/// A shape with nothing left open, whose size is known not to overflow.
#[derive(Clone)]
pub(crate) struct Packing {
    pub(crate) layout: Layout,
    /// Only a view has any but the packed one.
    pub(crate) placement: Placement,
    pub(crate) strided: Option<Strided>,
    pub(crate) site_len: usize,
    pub(crate) reals: usize,
    /// Whether reductions count only this rank's sites.
    pub(crate) is_local: bool,
}

impl Packing {
    /// The reals in one outer site.
    pub(crate) fn row_len(&self) -> usize {
        self.reals * self.layout.lanes()
    }

    /// Whether reductions count the sites of the whole lattice.
    #[inline]
    pub(crate) fn is_global(&self) -> bool {
        !self.is_local && !self.layout.part().is_given()
    }

    /// How many reals lie from the lowest to the highest.
    pub(crate) fn span(&self) -> usize {
        let regular = || self.placement.span(&self.layout, self.reals);
        self.strided.as_ref().map_or_else(regular, |strided| strided.span)
    }

    pub(crate) fn bytes<T: Real>(&self) -> usize {
        self.layout.outer_sites() * self.row_len() * size_of::<T>()
    }
}

/// A field's memory, with zeros in any padding. It is aligned only to a real.
pub(crate) struct Operand<'a, B: Memory> {
    pub(crate) access: Access<'a, B::Bytes>,
    pub(crate) layout: &'a Layout,
    pub(crate) placement: Placement,
    pub(crate) strided: Option<&'a Strided>,
    pub(crate) precision: Precision,
    pub(crate) reals: usize,
    /// Whether the site's type fixes `reals`.
    pub(crate) is_fixed: bool,
    /// The reals that a built-in operation loads at a time: a number, or a struct.
    pub(crate) unit_reals: usize,
    /// Narrows the field down to one coordinate of its last direction.
    pub(crate) time: Option<usize>,
    /// Whether it has a site for each of the call's blocks, which the block's sites read. It is then site-major.
    pub(crate) is_coarse: bool,
    /// Whether it starts a *list* of fields like it, which are chosen at run time.
    pub(crate) is_listed: bool,
    /// The rest of that.
    pub(crate) others: Vec<Access<'a, B::Bytes>>,
    /// The sites of other ranks that are read. The field is then not written.
    pub(crate) ghosts: Option<Box<Ghosts<B>>>,
}

pub(crate) enum Access<'a, Bytes: ?Sized> {
    Read(&'a Bytes),
    Write(&'a mut Bytes),
}

impl<Bytes: ?Sized> Access<'_, Bytes> {
    pub(crate) fn memory(&self) -> &Bytes {
        match self {
            Self::Read(memory) => memory,
            Self::Write(memory) => memory,
        }
    }

    pub(crate) fn is_written(&self) -> bool {
        matches!(self, Self::Write(_))
    }
}

impl Access<'_, [u8]> {
    /// It may be written through only if the access is a write.
    pub(crate) fn pointer(&mut self) -> *mut u8 {
        match self {
            Self::Read(memory) => memory.as_ptr().cast_mut(),
            Self::Write(memory) => memory.as_mut_ptr(),
        }
    }
}

impl<'a, B: Memory> Operand<'a, B> {
    pub(crate) fn new<S: Site>(access: Access<'a, B::Bytes>, packing: &'a Packing) -> Self {
        let &Packing { ref layout, placement, reals, .. } = packing;
        // The skeletons index through raw pointers, and rely on this for their bounds.
        assert!(B::bytes(access.memory()) >= packing.span() * size_of::<S::Real>());
        Self {
            access,
            layout,
            placement,
            strided: packing.strided.as_ref(),
            precision: S::Real::PRECISION,
            reals,
            is_fixed: S::FIXED,
            unit_reals: <S::Element as FixedSite>::Unit::REALS,
            time: None,
            is_coarse: false,
            is_listed: false,
            others: Vec::new(),
            ghosts: None,
        }
    }

    /// One member of its list, or itself, as the only field of another call.
    pub(crate) fn alone_in(&self, access: Access<'a, B::Bytes>) -> Self {
        let (time, others, ghosts) = (None, Vec::new(), None);
        Self { access, time, is_coarse: false, is_listed: false, others, ghosts, ..*self }
    }

    /// Adds a field to this one's list.
    pub(crate) fn append(&mut self, field: Self) -> Result<(), ShapeError> {
        let (own, theirs) = (self.layout.part(), field.layout.part());
        if own.lattice() != theirs.lattice() {
            return Err(ShapeError::mismatch(own.lattice(), theirs.lattice()));
        }
        own.check_box_of(theirs)?;
        ShapeError::check_length("reals a site", self.reals, field.reals)?;
        let memory = |field: &Self| (field.placement, field.strided, field.layout.split());
        if memory(self) != memory(&field) {
            return Err(ShapeError::unlike(
                1 + self.others.len(),
                self.describe(),
                field.describe(),
            ));
        }
        self.others.push(field.access);
        Ok(())
    }

    fn describe(&self) -> String {
        let Placement { order, lanes, outer_stride, .. } = self.placement;
        let split =
            self.layout.split().map_or(String::new(), |split| format!(" split as {split:?}"));
        format!(
            "{lanes} lanes{split} in the order {order:?}, with a stride of {outer_stride} reals"
        )
    }

    /// Finds the field's slots from the coordinates of the visited sites.
    pub(crate) fn addressing(&self, sites: &Geometry) -> Addressing {
        let dense = self.layout.addressing();
        let own = if let Some(strided) = self.strided { strided.addressing(dense) } else { dense };
        match self.time {
            _ if self.is_coarse => own,
            Some(time) => own.at_last(time),
            None => own.seen_from(sites),
        }
    }

    /// What to do with those slots, if the field keeps the parities apart.
    pub(crate) fn halves(&self) -> Option<Halves> {
        let own = Halves::new(self.placement.order, self.layout)?;
        Some(Halves { first_parity: (own.first_parity + self.time.unwrap_or(0)) % 2, ..own })
    }

    /// Where each component lies past a site's lowest, unless the placement tells.
    pub(crate) fn offsets(&self) -> Option<&'a Arc<[usize]>> {
        self.strided?.offsets.as_ref()
    }

    pub(crate) fn site_bytes(&self) -> usize {
        self.reals * self.precision.bytes()
    }
}
