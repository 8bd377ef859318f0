use crate::{Backend, FixedSite, Geometry, Lanes, Layout, Ranks, Real, Result, ShapeError, Site};

/// What a new field looks like: its geometry, its lanes, and the length of a `Vec` site.
///
/// Constructors take a plain `&Geometry` too, and then choose the lanes themselves.
///
/// ```
/// # use latsum::*;
/// let geometry = Geometry::new([4, 4, 4, 8])?;
/// let shape = Shape::from(&geometry).with_lanes(Lanes::Count(4)).with_site_len(17);
/// let field = Field::<Vec<Complex64>, _>::gaussian(&Cpu::new(), shape, 1)?;
/// assert_eq!(field.sum_d()?.len(), 17);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    geometry: Geometry,
    lanes: Lanes,
    site_len: Option<usize>,
}

impl Shape {
    /// Chooses the lanes. Across ranks, they are those of this rank's box.
    #[must_use]
    pub fn with_lanes(self, lanes: Lanes) -> Self {
        Self { lanes, ..self }
    }

    /// Sets the number of elements in a `Vec` site. Sites of a fixed size have no use for it.
    #[must_use]
    pub fn with_site_len(self, len: usize) -> Self {
        Self { site_len: Some(len), ..self }
    }

    pub(crate) fn or_site_len(self, len: usize) -> Self {
        Self { site_len: self.site_len.or(Some(len)), ..self }
    }

    /// Settles what was left open, for sites `S` on this back end.
    pub(crate) fn resolve<S: Site>(&self, backend: &impl Backend) -> Result<Packing, ShapeError> {
        let part = backend.ranks().part_of(&self.geometry)?;
        let layout = Layout::of_part(part, &self.lanes, backend.preferred_lanes())?;
        let len = if S::FIXED { 1 } else { self.site_len.ok_or(ShapeError::MissingSiteLength)? };
        let reals = len as u128 * S::Element::REALS as u128;
        let slots = layout.outer_sites().max(1) as u128 * layout.lanes() as u128;
        let bytes = reals.saturating_mul(slots * S::Real::PRECISION.bytes() as u128);
        if bytes > isize::MAX as u128 {
            return Err(ShapeError::size_overflow(&self.geometry, reals));
        }
        Ok(Packing { layout, site_len: len, reals: reals as usize, is_local: false })
    }
}

impl From<Geometry> for Shape {
    fn from(geometry: Geometry) -> Self {
        Self { geometry, lanes: Lanes::Auto, site_len: None }
    }
}

impl From<&Geometry> for Shape {
    fn from(geometry: &Geometry) -> Self {
        geometry.clone().into()
    }
}

/// A shape with nothing left open, whose size is known not to overflow.
#[derive(Clone)]
pub(crate) struct Packing {
    pub(crate) layout: Layout,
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

    pub(crate) fn bytes<T: Real>(&self) -> usize {
        self.layout.outer_sites() * self.row_len() * size_of::<T>()
    }

    /// Makes a new field, or the failure to make it, that of all ranks.
    pub(crate) fn agreed<S: Site, T>(
        ranks: &Ranks,
        outcome: Result<(Self, T)>,
    ) -> Result<(Self, T)> {
        let purpose = outcome.as_ref().ok().map(|(packing, _)| {
            let part = packing.layout.part();
            (part.lattice().clone(), *part.grid(), packing.reals, size_of::<S::Real>())
        });
        ranks.meet(("field", purpose), outcome, &mut []).map(|(field, _)| field)
    }

    /// Checks that these reals could be those of a field with this packing.
    pub(crate) fn checked_against<T: Real>(self, reals: &[T]) -> Result<Self, ShapeError> {
        let (lanes, row_len) = (self.layout.lanes(), self.row_len());
        ShapeError::check_length("reals", self.layout.outer_sites() * row_len, reals.len())?;
        let live = self.layout.geometry().volume() % lanes;
        let last_row = reals.len() - if live == 0 { 0 } else { row_len }..reals.len();
        let is_set = |&k: &usize| bytemuck::bytes_of(&reals[k]).iter().any(|&byte| byte != 0);
        last_row
            .filter(|k| k % lanes >= live)
            .find(is_set)
            .map_or(Ok(self), |k| Err(ShapeError::padding(k)))
    }

    /// A shape that resolves to this packing on any back end with the same ranks.
    pub(crate) fn shape(&self) -> Shape {
        let lanes = match self.layout.split() {
            Some(split) => Lanes::Split(split.to_vec()),
            None => Lanes::Count(self.layout.lanes()),
        };
        Shape::from(self.layout.part().lattice()).with_lanes(lanes).with_site_len(self.site_len)
    }
}
