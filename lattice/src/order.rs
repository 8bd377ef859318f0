//! Where the components of a site lie in memory.

use crate::{FixedSite, Layout, Parity, Real, ShapeError, Site};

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
    /// `[parity][site][entry]`: the even sites of the field or its box, and then the odd ones, as in
    /// MILC. Parity is that on the whole lattice. The shape's lanes are ignored.
    EvenThenOdd,
    /// The same with the odd sites first.
    OddThenEven,
}

impl Order {
    fn first_parity(self) -> Option<Parity> {
        match self {
            Self::EvenThenOdd => Some(Parity::Even),
            Self::OddThenEven => Some(Parity::Odd),
            _ => None,
        }
    }
}

/// Where a site lies in an order that keeps the parities apart. `kernels/sites/addressing.cuh` has
/// its twin.
#[derive(Clone, Copy, Debug)]
pub struct Halves {
    /// How many sites in a row have one parity: the extent of s, or 1.
    pub run: usize,
    /// The parity of the first half, in the coordinates of the box.
    pub first_parity: usize,
    /// The sites in that half.
    pub first_len: usize,
}

impl Halves {
    /// `None` for any other order.
    pub fn new(order: Order, layout: &Layout) -> Option<Self> {
        let (first, sites) = (order.first_parity()?, layout.geometry());
        let (fifth, spacetime) = sites.extents().split_at(sites.x_direction());
        let first_parity =
            (first as usize + layout.origin()[fifth.len()..].iter().sum::<usize>()) % 2;
        let (run, runs): (usize, usize) = (fifth.iter().product(), spacetime.iter().product());
        Some(Self { run, first_parity, first_len: (runs + 1 - first_parity) / 2 * run })
    }

    /// The place of the site with this index. Runs 2k and 2k + 1 differ in parity, whatever the extents.
    #[inline]
    pub fn slot(self, index: usize, parity: usize) -> usize {
        let within = index / self.run / 2 * self.run + index % self.run;
        within + (parity ^ self.first_parity) * self.first_len
    }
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
    /// Whether it needs a [`Strided`](crate::strided::Strided) to find a site.
    pub is_strided: bool,
}

impl Placement {
    /// That of a `Field` with this many reals a site.
    pub fn packed(layout: &Layout, reals: usize) -> Self {
        let (order, lanes) = (Order::Packed, layout.lanes());
        let (outer_stride, entry_stride) = (reals * lanes, lanes);
        Self { order, lanes, parts: 1, copies: 1, outer_stride, entry_stride, is_strided: false }
    }

    /// For a layout whose packed size does not overflow. It has one lane if the order has none.
    /// `site_stride` is in bytes.
    pub fn new<S: Site>(
        order: Order,
        layout: &Layout,
        reals: usize,
        site_stride: Option<usize>,
    ) -> Result<Self, ShapeError> {
        let own = Self::without_gaps::<S>(order, layout, reals)?;
        let (real_bytes, Some(stride)) = (S::Real::PRECISION.bytes(), site_stride) else {
            return Ok(own);
        };
        if order != Order::SiteMajor && order.first_parity().is_none() {
            return Err(ShapeError::StridedOrder { stride, order });
        }
        if stride < reals * real_bytes || !stride.is_multiple_of(real_bytes) {
            return Err(ShapeError::SiteStride { stride, reals, real_bytes });
        }
        let outer_stride = stride / real_bytes;
        Ok(if outer_stride == reals { own } else { Self { order, outer_stride, ..own } })
    }

    fn without_gaps<S: Site>(
        order: Order,
        layout: &Layout,
        reals: usize,
    ) -> Result<Self, ShapeError> {
        let packed = Self::packed(layout, reals);
        if order.first_parity().is_some() {
            let geometry = layout.part().lattice();
            return match geometry.parity() {
                Some(_) => Err(ShapeError::OneParity { order, geometry: geometry.clone().into() }),
                None => Ok(Self { order, ..packed }),
            };
        }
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
                Self { order, parts, copies, outer_stride, entry_stride, ..packed }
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

    /// Whether the reals of each site lie side by side.
    pub fn is_site_major(&self) -> bool {
        self.lanes == 1 && !matches!(self.order, Order::Grid | Order::ComponentMajor)
    }

    /// Whether there may be other memory between sites of this many reals.
    pub fn has_gaps(&self, reals: usize) -> bool {
        self.is_strided || (self.is_site_major() && self.outer_stride != reals)
    }

    /// Whether it needs [`Halves`] to find a site.
    pub fn has_halves(&self) -> bool {
        self.order.first_parity().is_some()
    }

    /// The same memory, for work that does not ask which site is which.
    #[must_use]
    pub fn without_halves(self, reals: usize) -> Self {
        let order = if self.has_gaps(reals) { Order::SiteMajor } else { Order::Packed };
        if self.has_halves() { Self { order, ..self } } else { self }
    }

    /// How many reals lie from the first to the last of a field that is not strided.
    pub fn span(&self, layout: &Layout, reals: usize) -> usize {
        match layout.outer_sites().checked_sub(1) {
            Some(last) if self.has_gaps(reals) => {
                last.saturating_mul(self.outer_stride).saturating_add(reals)
            }
            _ => layout.outer_sites() * self.lanes * reals * self.copies,
        }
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
