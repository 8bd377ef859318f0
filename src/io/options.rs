use latsum_lattice::{Lanes, Parity, Precision};

use super::Axes;

/// What [`Reader::open_with`](super::Reader::open_with) cannot learn from the file.
///
/// ```no_run
/// use latsum::Precision;
/// use latsum::io::{ReadOptions, Reader};
///
/// let options = ReadOptions::new().with_extents([4, 4, 4, 8]).with_precision(Precision::F64);
/// let reader = Reader::open_with("bare.ildg", &options)?;
/// # Ok::<(), latsum::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct ReadOptions {
    pub(super) lanes: Lanes,
    pub(super) site_axes: Option<usize>,
    pub(super) axes: Option<Axes>,
    pub(super) parity: Option<Parity>,
    pub(super) extents: Option<Vec<usize>>,
    pub(super) precision: Option<Precision>,
    pub(super) field: Option<usize>,
    pub(super) is_unverified: bool,
}

impl ReadOptions {
    /// What [`Reader::open`](super::Reader::open) uses.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the lanes of the field.
    pub fn with_lanes(self, lanes: Lanes) -> Self {
        Self { lanes, ..self }
    }

    /// Takes an array's last `axes` axes as the site object; the axis before them is x. The default
    /// is 3 for a complex array of shape (T, Z, Y, X, 4, 3, 3), and else 0. Other formats allow only 0.
    pub fn with_site_axes(self, axes: usize) -> Self {
        Self { site_axes: Some(axes), ..self }
    }

    /// Names the leading axes of an array, which [`read_links`](super::Reader::read_links) needs.
    /// Without them, the lattice comes first and x is its last axis. Other formats keep their own order.
    pub fn with_axes(self, axes: Axes) -> Self {
        Self { axes: Some(axes), ..self }
    }

    /// The parity of a file of Grid's that holds only one, and does not say which. Without it, such a
    /// field is read as a whole lattice of half the extent in x.
    pub fn with_parity(self, parity: Parity) -> Self {
        Self { parity: Some(parity), ..self }
    }

    /// The extents, x first, of a LIME file that states none, or some that cannot be right.
    ///
    /// Other files keep their own. But if those differ and have the same volume, it is an error.
    pub fn with_extents(self, extents: impl AsRef<[usize]>) -> Self {
        Self { extents: Some(extents.as_ref().to_vec()), ..self }
    }

    /// The precision of a LIME file that states none, or one that cannot be right. Other files keep
    /// their own.
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision: Some(precision), ..self }
    }

    /// Chooses one of the fields in a LIME file, counted from 0. A file of several needs this.
    pub fn with_field(self, field: usize) -> Self {
        Self { field: Some(field), ..self }
    }

    /// With `false`, a file is read in spite of a wrong checksum, a wrong plaquette, link trace or
    /// norm in its header, or links that are not finite.
    pub fn with_verification(self, verifies: bool) -> Self {
        Self { is_unverified: !verifies, ..self }
    }

    /// A header value that serves only to verify, and so may be damaged if nothing is verified.
    pub(super) fn to_verify<T, E>(&self, value: Result<Option<T>, E>) -> Result<Option<T>, E> {
        if self.is_unverified { Ok(value.unwrap_or(None)) } else { value }
    }
}
