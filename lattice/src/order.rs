//! Where the components of a site lie in memory.

use crate::{FixedSite, Layout, ShapeError, Site};

/// How borrowed memory holds the reals of a field. No result depends on it.
///
/// Sites are numbered with x running fastest, and those of a checkerboard among themselves. An
/// *entry* is a real or a complex number of a site, and complex ones have `re` before `im`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// `[site][entry]`: an array of site objects. The shape's lanes are ignored.
    SiteMajor,
    /// `[entry][site]`: an array for each entry. The shape's lanes are ignored.
    ComponentMajor,
    /// `[outer site][entry][lane]`, as in the Grid library. The shape's lanes must be Grid's
    /// `simd_layout`. A real entry is held twice, in the places of `re` and `im`.
    Grid,
    /// `[outer site][real][lane]`, with zeros in any padding, as in a `Field` and in Grid's
    /// `GPU-RRII` builds. The shape's lanes must be given.
    Packed,
}

/// An order as data. All strides are in reals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// It is `Packed` wherever that describes the same memory.
    pub order: Order,
    /// A power of two.
    pub lanes: usize,
    /// How many components of a site lie side by side: 1, or 2 for `re` and `im`.
    pub parts: usize,
    /// How often each real is held: 1 or 2.
    pub copies: usize,
    /// From one outer site to the next.
    pub outer_stride: usize,
    /// From some parts of a site to the next.
    pub entry_stride: usize,
}

impl Placement {
    /// That of a `Field` with this many reals a site.
    pub fn packed(layout: &Layout, reals: usize) -> Self {
        let (order, lanes) = (Order::Packed, layout.lanes());
        Self { order, lanes, parts: 1, copies: 1, outer_stride: reals * lanes, entry_stride: lanes }
    }

    /// For a layout whose packed size does not overflow. It has one lane if the order has none.
    pub fn new<S: Site>(order: Order, layout: &Layout, reals: usize) -> Result<Self, ShapeError> {
        let packed = Self::packed(layout, reals);
        if matches!(order, Order::Packed | Order::SiteMajor) || reals == 0 {
            return Ok(packed);
        }
        let parts = S::Element::REALS / S::Element::ENTRIES;
        if parts * S::Element::ENTRIES != S::Element::REALS {
            return Err(ShapeError::MixedEntries { order, site_type: std::any::type_name::<S>() });
        }
        let (lanes, volume) = (layout.lanes(), layout.geometry().volume());
        Ok(match order {
            Order::Grid if layout.split().is_none() => {
                return Err(ShapeError::unknown_lanes(order, layout.geometry()));
            }
            Order::Grid if lanes > 1 || parts == 1 => {
                let (copies, entry_stride) = (2 / parts, 2 * lanes);
                let outer_stride = reals / parts * entry_stride;
                Self { order, lanes, parts, copies, outer_stride, entry_stride }
            }
            Order::ComponentMajor if reals > parts => {
                Self { order, parts, outer_stride: parts, entry_stride: parts * volume, ..packed }
            }
            _ => packed,
        })
    }

    /// Whether it is that of a `Field`.
    #[inline(always)]
    pub fn is_packed(&self) -> bool {
        self.order == Order::Packed
    }

    /// From one lane to the next.
    #[inline(always)]
    pub fn lane_stride(&self) -> usize {
        self.parts * self.copies
    }

    /// Where the first component of a slot lies.
    #[inline(always)]
    pub fn site(&self, slot: usize) -> usize {
        (slot >> self.lanes.trailing_zeros()) * self.outer_stride
            + (slot & (self.lanes - 1)) * self.lane_stride()
    }

    /// How far a component lies from that.
    #[inline(always)]
    pub fn component(&self, component: usize) -> usize {
        let is_paired = self.parts - 1;
        (component >> is_paired) * self.entry_stride + (component & is_paired)
    }
}
